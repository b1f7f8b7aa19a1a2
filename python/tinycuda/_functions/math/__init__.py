"""Arithmetic, comparisons, and running sums and products."""
