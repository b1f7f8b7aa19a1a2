"""The modules that load when one of their names is first used, which keeps `import` quick.

None of them may add a method to Tensor.
"""

# ruff: noqa: F403

from tinycuda._functions.creation.arrays import *
from tinycuda._functions.files.loading import *
from tinycuda._functions.files.saving import *
from tinycuda._functions.indexing.flat_indices import *
from tinycuda._functions.math.calculus import *
from tinycuda._functions.math.predicates import *
from tinycuda._functions.math.signals import *
from tinycuda._functions.polynomials.descending import *
from tinycuda._functions.products.cross_kron import *
from tinycuda._functions.shapes.applying import *
from tinycuda._functions.shapes.assembling import *
from tinycuda._functions.shapes.bits import *
from tinycuda._functions.shapes.editing import *
from tinycuda._functions.shapes.padding import *
from tinycuda._functions.sorting.sets import *
from tinycuda._functions.statistics.averages import *
from tinycuda._functions.statistics.binning import *
from tinycuda._functions.statistics.extremes import *
from tinycuda._functions.statistics.histograms import *
from tinycuda._functions.statistics.nan import *
from tinycuda._functions.statistics.quantiles import *
from tinycuda._functions.tensor.iterators import *
