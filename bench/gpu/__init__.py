"""The workloads at the sizes of a large GPU, beside its peers."""
