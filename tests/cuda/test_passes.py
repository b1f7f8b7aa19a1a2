"""Small launches of the kernels that work in several passes, to run under compute-sanitizer."""

import numpy as np

import tinycuda as tc
from support.checking import check
from support.dtypes import FLOATS, ONE_OF_EACH_SIZE, for_dtypes
from support.inputs import place, sample
from support.reductions import SOFTMAXES, check_reduction


def check_assignment(device, shape, index, dtype=np.float32):
    expected = np.zeros(shape, dtype)
    x, values = place(expected, device), sample(expected[index].shape, dtype)
    x[place(index, device)] = place(values, device)
    expected[index] = values
    check(x, expected, f"{index.shape} into {shape}")


@for_dtypes(FLOATS)
def test_softmax_in_two_passes(device, dtype):
    short, one_batch, two_batches, split = (3, 600), (70, 45), (200, 70), (2100, 19)
    for name in SOFTMAXES:
        for shape in (short, one_batch, two_batches, split):
            check_reduction(name, sample(shape, dtype), device, 0)
        check_reduction(name, sample((2, 16_385), dtype), device, 1)


@for_dtypes(ONE_OF_EACH_SIZE)
def test_assignment_by_one_range(device, dtype):
    index = np.random.default_rng(0).integers(-1100, 1100, 1500)
    check_assignment(device, 1100, index, dtype)
    check_assignment(device, (1100, 3), index, dtype)


def test_assignment_by_several_ranges(device):
    places = 2**23 + 5
    index = np.random.default_rng(0).integers(0, places, places // 7)
    index[:4] = 0, places // 2, places // 2 + 1, places - 1
    check_assignment(device, places, index, np.int8)
    check_assignment(device, (places, 3), index, np.int8)


def test_assignment_by_hashing(device):
    check_assignment(device, 50_000, np.random.default_rng(0).integers(0, 500, 1100) * 100)


def test_assignment_to_a_reversed_target(device):
    expected, index = np.zeros(1100, np.int32), np.random.default_rng(0).integers(0, 1100, 1500)
    x, values = place(expected, device, "reversed"), sample(1500, np.int32)
    x[place(index, device)] = place(values, device)
    expected[index] = values
    check(x, expected)


@for_dtypes(FLOATS)
def test_products_with_four_bit_weights(device, dtype):
    w = np.resize([6.0, -1, 0.5, 0], (19, 2464))
    w[3] *= 4  # a scale of mxfp4 that takes the slower way
    x = np.eye(9, 2464, 2455, dtype)
    for format in ("mxfp4", "nvfp4"):
        weight = tc.nn.quantize_weight(place(w, device), format)
        y = tc.nn.linear(place(x, device), weight).numpy().astype(float)
        np.testing.assert_allclose(y, w[:, -9:].T, 2.0**-23)


def test_a_product_with_four_bit_weights_awaits_its_input(device):
    size = 1024
    weight = tc.nn.quantize_weight(place(np.roll(np.eye(size), 1, 0), device), "mxfp4")
    x = place(values := np.arange(size, dtype=np.float16), device)
    for _ in range(20):
        x = tc.nn.linear(x, weight)
    check(x, np.roll(values, 20))
