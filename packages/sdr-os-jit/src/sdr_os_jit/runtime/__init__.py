"""Running compiled kernels on memory, over threads."""
