"""Functions that summarise values."""
