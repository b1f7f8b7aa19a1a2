"""What becomes one kernel, and what must not."""

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import ONE_OF_EACH_SIZE, for_dtypes
from support.inputs import place, sample
from support.programs import check_fused, counting


def floats(device, *shapes):
    return [place(sample(shape, np.float32, seed), device) for seed, shape in enumerate(shapes)]


def softmax(x):
    e = tc.exp(x - tc.max(x, axis=-1, keepdims=True))
    return e / tc.sum(e, axis=-1, keepdims=True)


def layer_norm(x, gain, bias):
    centred = x - tc.mean(x, axis=-1, keepdims=True)
    return centred / tc.sqrt(tc.mean(centred**2, axis=-1, keepdims=True) + 1e-5) * gain + bias


@for_dtypes(ONE_OF_EACH_SIZE)
def test_a_chain_with_casts_scalars_and_broadcasting(device, dtype):
    x, row = place(sample((37, 48), dtype), device), place(sample(48, dtype, 1), device)
    check_fused(lambda x, row: tc.where(x > row, x * 2 - row, 0.5) + 1, x, row, launches=1)


def test_a_stencil(device):
    def heat(u):
        inner = u[1:-1, 1:-1]
        return inner + 0.2 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * inner)

    check_fused(heat, *floats(device, (67, 131)), launches=1)


def test_a_stencil_in_place_reads_everything_before_it_writes(device):
    def smooth(u):
        u[1:-1] = 0.5 * (u[2:] + u[:-2])

    (u,) = floats(device, 5000)
    expected = u.numpy()
    smooth(expected)
    check_fused(smooth, u, launches=2)
    with tc.fusion.mode("blocking"):
        smooth(u)
    check(u, expected)


def test_an_optimiser_step(device):
    def adam(weight, gradient, mean, square):
        mean *= 0.9
        mean += 0.1 * gradient
        square[...] = 0.999 * square + 0.001 * gradient**2
        weight -= 0.01 * mean / (tc.sqrt(abs(square)) + 1e-8)

    check_fused(adam, *floats(device, *[(50, 30)] * 4), launches=1)


@pytest.mark.parametrize("axis", [None, 0, 1, 2, (0, 2), (1, 2)], ids=str)
def test_a_closing_reduction(device, axis):
    x, y = floats(device, (12, 9, 20), (9, 1))
    check_fused(lambda x, y: tc.sum((x - y) ** 2, axis=axis), x, y, launches=1)


@pytest.mark.parametrize(
    ("shape", "axis"), [(100_003, 0), ((3, 40_000), 1), ((9000, 36), 0)], ids=str
)
@pytest.mark.parametrize("reduce", [tc.mean, tc.argmax])
def test_a_closing_reduction_in_chunks(device, shape, axis, reduce):
    def program(x):
        kept = x * 3
        return kept, reduce(tc.abs(kept), axis=axis)

    assert check_fused(program, *floats(device, shape))["fused_launches"] == 1


@pytest.mark.parametrize("length", [3, 16, 100, 1000, 4096, 5001, 16_384])
def test_row_patterns(device, length):
    x, gain, bias = floats(device, (11, length), length, length)
    check_fused(softmax, x, launches=1)
    check_fused(layer_norm, x, gain, bias, launches=1)


def test_rows_too_long_for_a_block_fuse_in_parts(device):
    assert check_fused(softmax, *floats(device, (2, 16_385)))["fused_launches"] >= 1


def test_values_per_row_update_a_tensor_in_place(device):
    def running(x, total):
        total += tc.sum(x * total[:, None], axis=1)
        x /= total[:, None]

    check_fused(running, *floats(device, (70, 600), 70), launches=1)


def test_a_result_that_broadcasts_along_the_other_axis_is_not_per_row(device):
    check_fused(lambda x: x - tc.sum(x, axis=1), *floats(device, (40, 40)), launches=2)


def test_smaller_producers_run_first_and_fuse_among_themselves(device):
    x, row = floats(device, (30, 40), 40)
    check_fused(lambda x, row: (x * 2 + 1) * tc.exp(tc.sin(row * 3 - 1)) + 4, x, row, launches=2)


def test_interleaved_chains_are_sorted_out(device):
    def program(a, b):
        for _ in range(4):
            a, b = a * 2, b + 1
        return a, b

    check_fused(program, *floats(device, 10, 11), launches=2)


def test_a_pending_read_does_not_see_a_later_write(device):
    x = tc.arange(8, device=device)
    with tc.fusion.mode("blocking"):
        doubled, mirrored = x * 2, x[::-1] + 0
        x += 100
        x[::2] = -1
    check(doubled, np.arange(8) * 2)
    check(mirrored, np.arange(8)[::-1])
    check(x, np.where(np.arange(8) % 2, np.arange(8) + 100, -1))


def test_memory_shared_with_numpy_is_never_late():
    values = np.zeros(4)
    shared, own = tc.asarray(values), tc.ones(4)
    copied = shared + 1
    values += 5
    shared += own * 2
    assert values.tolist() == [7] * 4
    exported = np.asarray(own)
    own *= 3
    assert exported.tolist() == [3] * 4
    check(copied, np.ones(4))


def test_results_that_nobody_holds_are_not_computed(device):
    (x,) = floats(device, 100)
    with tc.fusion.mode("auto"), counting() as growth:
        for _ in range(200):
            tc.sum(tc.exp(x) + 1)
    assert (growth["operators"], growth["launches"]) == (600, 0)


def test_more_operands_than_a_kernel_takes(device):
    def program(*xs):
        return [x * (i + 0.5) for i, x in enumerate(xs)]

    assert 2 <= check_fused(program, *floats(device, *[33] * 130))["launches"] <= 4


def test_a_large_transposing_copy_joins_only_a_kernel_that_has_tiles(device):
    (x,) = floats(device, (300, 300))
    check_fused(lambda x: tc.ascontiguousarray(x.T) * 2 + 1, x, launches=1)
    check_fused(lambda x: softmax(tc.ascontiguousarray(x.T)), x, launches=2)


def test_past_32_bit_indices(device):
    length = 2**31 + 4100
    x = tc.zeros(length, dtype=tc.int8, device=device)
    x[-3] = 5
    with tc.fusion.mode("blocking"):
        tc.fusion.flush()
        x *= 3
        x += 1
        check(x[-4:], np.array([1, 16, 1, 1], np.int8))
        check(tc.argmax(x - 2), np.int64(length - 3))
        rows = x.reshape(-1, 4)
        rows -= tc.min(rows, axis=1, keepdims=True)
        check(x[-4:], np.array([0, 15, 0, 0], np.int8))
    del x, rows
    tc._core._empty_cache(device)


@pytest.mark.parametrize(
    ("program", "launches"),
    [
        (lambda x: (x[1:] * 2 + x[:-1]).reshape(-1, 20).max(1), 1),
        (lambda x: ((x[:0:-2] + 1).reshape(3, 20) * 2).reshape(5, 3, 4) - x[:4], 1),
        (lambda x: (x[1:].reshape(6, 20) + x[:20]).reshape(4, 30) * 2, 2),
        (lambda x: (x[1:] + 1).reshape(6, 20).T * 2, 1),
        (lambda x: (x[1:] + 1)[::-1].reshape(6, 20) * 2, 1),
    ],
)
def test_a_group_reaches_across_a_reshape_unless_it_merges_axes(device, program, launches):
    x = tc.arange(121, dtype=tc.float32, device=device)
    check_fused(program, x, launches=launches)
