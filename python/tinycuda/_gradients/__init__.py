"""Gradients in reverse mode. The tape is in tinycuda._tracing, and the rules are here."""

from tinycuda._gradients.custom import custom_vjp as custom_vjp, stop_gradient as stop_gradient
from tinycuda._gradients.transform import grad as grad, value_and_grad as value_and_grad
