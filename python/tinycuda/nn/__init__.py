"""Neural networks, as functions with the signatures of torch.nn.functional."""

from tinycuda.nn._attention import scaled_dot_product_attention as scaled_dot_product_attention
from tinycuda.nn._convolution import conv2d as conv2d
from tinycuda.nn._linear import linear as linear
