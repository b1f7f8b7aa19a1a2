"""Neural networks, as functions with the signatures of torch.nn.functional."""

from tinycuda.nn._activations import dropout, gelu, silu
from tinycuda.nn._classes import cross_entropy, embedding
from tinycuda.nn._linear import linear
from tinycuda.nn._low_precision import quantize, scaled_matmul
from tinycuda.nn._normalization import batch_norm, layer_norm, rms_norm
from tinycuda.nn._pooling import avg_pool2d, max_pool2d

__all__ = [
    "avg_pool2d",
    "batch_norm",
    "cross_entropy",
    "dropout",
    "embedding",
    "gelu",
    "layer_norm",
    "linear",
    "max_pool2d",
    "quantize",
    "rms_norm",
    "scaled_matmul",
    "silu",
]
