"""What the tests of convolution and attention share."""

import contextlib
from unittest import mock

import ml_dtypes
import numpy as np

import tinycuda as tc
from tinycuda._gradients import tracing


def values(rng, shape, dtype):
    """Random numbers that `dtype` holds exactly, in float64."""
    return rng.standard_normal(shape).astype(dtype).astype(np.float64)


def put(array, dtype, device):
    return tc.array(array if array.dtype == bool else array.astype(dtype), device=device)


def is_contiguous(x):
    return tc.ascontiguousarray(x).data_ptr() == x.data_ptr()


def unit(dtype):
    """The relative error of one rounding."""
    return float(ml_dtypes.finfo(dtype).eps) / 2


def assert_within(tensor, expected, bound, label=""):
    __tracebackhide__ = True
    got = tensor.numpy().astype(np.float64)
    assert got.shape == expected.shape, label
    error = abs(got - expected)
    wrong = ~(error <= bound)
    assert not wrong.any(), (
        f"{label}: {wrong.sum()} of {got.size} wrong, first at {np.argwhere(wrong)[0]}: "
        f"{got[wrong][0]} for {expected[wrong][0]}; the largest error is {error.max()}"
    )


def with_gradients(function, inputs, output_grad):
    """The output, and what its rule gives for each of the inputs.

    It goes round the tape, whose own kernels and layouts would hide those of the rule.
    """
    rules = []

    def primitive(name, given, forward):
        output, saved, backward = forward()
        rules.append((output, saved, backward, [any(x is y for y in inputs) for x in given]))
        return output

    def is_traced(*given):
        return any(x is y for x in given for y in inputs)

    with mock.patch.multiple(tracing, primitive=primitive, is_traced=is_traced):
        result = function(*inputs)
    ((_, saved, backward, wanted),) = rules
    return result, backward(output_grad, wanted, *saved)[: len(inputs)]


@contextlib.contextmanager
def kernels():
    """A list that gets the names of what ran."""
    names = []
    with tc.profile() as profile:
        yield names
    names += [row.name for row in profile._rows()]
