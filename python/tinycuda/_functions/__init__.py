"""The functions of the namespace that are composed in Python, one module for each topic."""
