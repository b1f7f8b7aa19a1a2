"""Users' CUDA C, from its source to kernels that launch on tensors."""
