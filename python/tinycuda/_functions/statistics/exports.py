"""The public names of this folder. Each module lists its own."""

# ruff: noqa: F403

from tinycuda._functions.statistics.averages import *
from tinycuda._functions.statistics.binning import *
from tinycuda._functions.statistics.extremes import *
from tinycuda._functions.statistics.histograms import *
from tinycuda._functions.statistics.nan import *
from tinycuda._functions.statistics.quantiles import *
