"""The public names of this folder. Each module lists its own."""

# ruff: noqa: F403

from tinycuda._functions.creation.grids import *
from tinycuda._functions.creation.ranges import *
from tinycuda._functions.creation.sources import *
