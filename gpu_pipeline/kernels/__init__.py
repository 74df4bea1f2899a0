"""Pure batched tensor functions, written once for the CPU and the GPU."""
