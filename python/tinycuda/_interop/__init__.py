"""The protocols and file formats through which tensors meet other libraries."""
