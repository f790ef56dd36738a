"""Programs of other kinds than the workloads, each beside a straightforward version in C."""
