"""Tensors as files and as text."""
