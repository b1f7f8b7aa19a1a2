"""The public names of this folder. Each module lists its own."""

# ruff: noqa: F403

from tinycuda._functions.files.printing import *
from tinycuda._functions.files.text import *
