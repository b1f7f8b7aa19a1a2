"""Neural networks, as functions with the signatures of torch.nn.functional."""

from tinycuda.nn._linear import linear as linear
