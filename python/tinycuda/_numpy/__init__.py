"""What tinycuda.numpy is made of. docs/architecture.md has its design."""
