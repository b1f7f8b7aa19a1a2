"""Polynomials. NumPy lists coefficients in two orders, and `series` computes for both."""
