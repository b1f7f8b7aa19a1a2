"""The public names of this folder. Each module lists its own."""

# ruff: noqa: F403

from tinycuda._functions.products.contractions import *
from tinycuda._functions.products.einsum import *
