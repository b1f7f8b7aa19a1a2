"""The public names of this folder. Each module lists its own."""

# ruff: noqa: F403

from tinycuda._functions.tensor.casting import *
from tinycuda._functions.tensor.dtypes import *
from tinycuda._functions.tensor.flags import *
from tinycuda._functions.tensor.flat import *
from tinycuda._functions.tensor.memory import *
