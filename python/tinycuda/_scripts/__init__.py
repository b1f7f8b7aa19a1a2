"""Running scripts and notebooks with tinycuda.numpy in the place of NumPy."""
