"""Arithmetic, comparisons, running sums, calculus on samples, and window functions."""
