"""Functions that rearrange, join, split and extend tensors."""
