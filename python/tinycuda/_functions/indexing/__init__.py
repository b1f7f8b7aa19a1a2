"""Functions that choose elements by their positions."""
