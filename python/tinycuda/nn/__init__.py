"""Neural networks, as functions with the signatures of torch.nn.functional."""

from tinycuda.nn._linear import linear as linear
from tinycuda.nn._low_precision import quantize as quantize, scaled_matmul as scaled_matmul
