"""The public names of this folder. Each module lists its own."""

# ruff: noqa: F403

from tinycuda._functions.sorting.ordering import *
from tinycuda._functions.sorting.partitions import *
