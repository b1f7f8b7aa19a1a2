"""The public names of this folder. Each module lists its own."""

# ruff: noqa: F403

from tinycuda._functions.shapes.applying import *
from tinycuda._functions.shapes.assembling import *
from tinycuda._functions.shapes.bits import *
from tinycuda._functions.shapes.editing import *
from tinycuda._functions.shapes.manipulation import *
from tinycuda._functions.shapes.padding import *
from tinycuda._functions.shapes.stacking import *
from tinycuda._functions.shapes.triangles import *
from tinycuda._functions.shapes.windows import *
