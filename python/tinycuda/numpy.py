"""NumPy itself, with large arrays on the GPU: `import tinycuda.numpy as np`."""

import sys

from tinycuda._numpy.mirror import install

sys.modules[__name__] = install()
