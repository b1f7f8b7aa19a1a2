"""The public names of this folder. Each module lists its own."""

# ruff: noqa: F403

from tinycuda._functions.shapes.manipulation import *
from tinycuda._functions.shapes.stacking import *
from tinycuda._functions.shapes.triangles import *
from tinycuda._functions.shapes.windows import *
