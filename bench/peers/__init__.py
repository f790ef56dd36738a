"""The workloads in the tools that people use today. Peers may contract, reorder, approximate and skip checks."""
