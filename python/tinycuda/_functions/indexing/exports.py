"""The public names of this folder. Each module lists its own."""

# ruff: noqa: F403

from tinycuda._functions.indexing.conditions import *
from tinycuda._functions.indexing.diagonals import *
from tinycuda._functions.indexing.index_arrays import *
