"""The public names of this folder and of `polynomials`. Each module lists its own."""

# ruff: noqa: F403

from tinycuda._functions.math.arithmetic import *
from tinycuda._functions.math.closeness import *
from tinycuda._functions.math.scans import *
