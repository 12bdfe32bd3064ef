"""The engine `jit` on an NVIDIA GPU."""
