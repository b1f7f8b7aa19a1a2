"""Indexing, assignment, reshaping and joining, mostly at random against NumPy."""

import itertools
import operator
import random

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import ONE_OF_EACH_SIZE, convert, for_dtypes, named, promote
from support.inputs import LAYOUTS, place, sample, small_integers

for_seeds = pytest.mark.parametrize("seed", range(3))


def random_shape(rng):
    return tuple(rng.choice([1, 2, 3, 4, 6, 7]) for _ in range(rng.randint(0, 5)))


def random_slice(rng, extent):
    def bound():
        return rng.choice([None, None, None, rng.randint(-extent - 2, extent + 2)])

    return slice(bound(), bound(), rng.choice([None, None, 1, -1, 2, -2, 3]))


def random_index(rng, shape):
    """A basic index with an ellipsis, so that NumPy too gives a view."""
    index = [
        rng.randrange(-extent, extent)
        if extent and rng.random() < 0.2
        else random_slice(rng, extent)
        for extent in shape
    ]
    start = rng.randint(0, len(index))
    index[start : start + rng.randint(0, 2)] = [...]
    if rng.random() < 0.3:
        index.insert(rng.randint(0, len(index)), None)
    return tuple(index)


def random_factors(rng, size):
    factors = []
    for _ in range(rng.randint(0, 3)):
        factors.append(rng.choice([n for n in range(1, max(size, 3) + 1) if size % n == 0]))
        size //= factors[-1]
    factors.insert(rng.randint(0, len(factors)), rng.choice([size, -1]))
    return tuple(factors)


def random_view(rng, tensor, array):
    """The same few steps on both, and their description."""
    steps = [f"{array.shape}"]
    for _ in range(rng.randint(1, 3)):
        if rng.random() < 0.6:
            index = random_index(rng, array.shape)
            tensor, array = tensor[index], array[index]
            steps.append(f"[{index}]")
        else:
            axes = tuple(rng.sample(range(array.ndim), array.ndim))
            tensor, array = tc.permute_dims(tensor, axes), array.transpose(axes)
            steps.append(f".transpose{axes}")
    return tensor, array, "".join(steps)


def meaningful_strides(x):
    return [stride for stride, extent in zip(x.strides, x.shape, strict=True) if extent > 1]


@for_seeds
def test_random_views_read_and_write_what_numpy_does(device, seed):
    rng = random.Random(seed)
    for trial in range(150):
        values = sample(random_shape(rng), rng.choice(ONE_OF_EACH_SIZE), trial)
        base = place(values, device)
        view, model, label = random_view(rng, base, values)
        check(view, model, label)
        assert not model.size or meaningful_strides(view) == meaningful_strides(model), label
        index = random_index(rng, model.shape)
        shape = [rng.choice([extent, extent, 1]) for extent in model[index].shape]
        source = sample(shape[rng.randint(0, 1) :], values.dtype, trial + 1)
        view[index], model[index] = place(source, device), source
        check(base, values, f"{label}[{index}] = {source.shape}")


@for_seeds
def test_random_reshapes_copy_only_when_numpy_does(device, seed):
    rng = random.Random(seed)
    for trial in range(150):
        values = sample(random_shape(rng), np.int32, trial)
        base = place(values, device)
        view, model, label = random_view(rng, base, values)
        shape = random_factors(rng, model.size)
        label += f".reshape{shape}"
        reshaped, expected = tc.reshape(view, shape), model.reshape(shape)
        check(reshaped, expected, label)
        if model.size and not np.shares_memory(expected, values):
            with pytest.raises(ValueError, match="copy"):
                tc.reshape(view, shape, copy=False)
        reshaped[...] = expected[...] = 7
        check(base, values, f"{label}[...] = 7")


@for_seeds
def test_random_overlapping_assignments(device, seed):
    rng = random.Random(seed)
    values = sample((9, 9, 9), np.int16, seed)
    x = place(values, device)

    def window(extent):
        step = rng.choice([1, 2] if extent <= 4 else [1])
        start = rng.randint(0, 8 - (extent - 1) * step)
        return slice(start, start + (extent - 1) * step + 1, step)

    for _ in range(100):
        shape = [rng.randint(1, 9) for _ in range(3)]
        target, source = (tuple(map(window, shape)) for _ in range(2))
        direction = slice(None, None, rng.choice([1, -1]))
        x[target] += x[source][direction]
        values[target] += values[source][direction].copy()
        check(x, values, f"[{target}] += [{source}][{direction}]")


def test_an_element_is_a_copy_and_an_ellipsis_makes_it_a_view(device):
    x = place(np.arange(4), device)
    x[0], x[3] = x[3], x[0]
    check(x, np.array([3, 1, 2, 0]), "swap")
    copy, view = x[1], x[1, ...]
    x[1] = 9
    check(copy, np.int64(1))
    check(view, np.int64(9))


def test_slices_clip_their_bounds(device):
    values = np.arange(6)
    x, huge = place(values, device), 10**30
    for index in np.s_[-huge:huge, huge:, huge::-1, ::huge, ::-huge, 4:2, np.int8(2) :]:
        check(x[index], values[index], str(index))
    check(x[np.uint8(5)], values[5])


def test_a_view_outlives_its_base(device):
    values = sample((50, 50), np.float32)
    view = (place(values, device) * 2)[10:, ::-3]
    clutter = [tc.full((50, 50), 9.0, dtype=tc.float32, device=device) for _ in range(4)]
    check(clutter[0], np.full((50, 50), 9, np.float32))
    check(view, values[10:, ::-3] * 2)


def test_iteration(device):
    values = sample((3, 4), np.int32)
    x = place(values, device)
    assert len(x) == 3
    for row, expected in zip(x, values, strict=True):
        check(row, expected)


def test_assignment_takes_scalars_lists_and_arrays(device):
    values = np.zeros((2, 3), np.int32)
    x = place(values, device)
    sources = [True, -4, 2.9, np.float32(-7.5), [1, 2, 3], [[4], [5]], np.array([1.5, -2.5, 9])]
    for source in [*sources, np.arange(6).reshape(1, 1, 2, 3)]:
        x[...] = values[...] = source
        check(x, values, repr(source))


def test_transposes(device):
    values = sample((2, 3, 4), np.float32)
    x = place(values, device)
    check(x.mT, values.mT)
    check(x[0].T, values[0].T)
    check(tc.permute_dims(x, (-1, 0, 1)), values.transpose(2, 0, 1))


def test_reshape_can_be_made_to_copy(device):
    x = tc.zeros(6, dtype=tc.int8, device=device)
    tc.reshape(x, (2, 3), copy=True)[...] = 1
    check(x.reshape(2, 3), np.zeros((2, 3), np.int8))
    tc.reshape(x, (2, 3), copy=False)[...] = 1
    check(x.reshape((3, -1)), np.ones((3, 2), np.int8))


def test_broadcast_views_follow_their_base_and_are_read_only(device):
    x = place(np.arange(3), device)
    wide = tc.broadcast_to(x, (2, 4, 3))
    x += 1
    assert wide.strides == (0, 0, 8)
    writes = [
        lambda: operator.setitem(wide, 0, 1),
        lambda: operator.iadd(wide[0], 1),
        lambda: tc.negative(x, out=wide),
    ]
    for write in writes:
        with pytest.raises(ValueError, match="read-only"):
            write()
    check(wide, np.broadcast_to([1, 2, 3], (2, 4, 3)))


@for_dtypes(ONE_OF_EACH_SIZE)
def test_concat_along_each_axis(device, dtype):
    layouts = itertools.cycle(LAYOUTS)
    for axis, extents in itertools.product([0, 1, -1, None], [(4,), (1, 64, 3), (0, 5, 0, 16)]):
        shapes = [np.insert([5, 32], 2 if axis == -1 else axis or 0, n) for n in extents]
        parts = [sample(shape, dtype, seed) for seed, shape in enumerate(shapes)]
        result = tc.concat([place(part, device, next(layouts)) for part in parts], axis=axis)
        check(result, np.concat(parts, axis=axis), f"extents {extents}, axis={axis}", device=device)


@for_dtypes(named("uint8", "float16", "float32"))
def test_concat_puts_computed_parts_at_any_offset(device, dtype):
    values = small_integers((6, 512), dtype)
    x = place(values, device)
    for cut in range(1, 6):
        result = tc.concat((x[:, :cut] + x[:, :1], x + x, x[:, cut:]), axis=1)
        parts = (values[:, :cut] + values[:, :1], values + values, values[:, cut:])
        check(result, np.concat(parts, axis=1), f"cut at {cut}")


def test_concat_promotes(device):
    for names in [("int8", "uint8"), ("bool", "float16", "int16"), ("complex64", "float64")]:
        parts = [sample(5, dtype) for dtype in named(*names)]
        expected = np.concat([convert(part, promote(*parts)) for part in parts])
        check(tc.concat([place(part, device) for part in parts]), expected, str(names))


def test_concat_of_hundreds_of_parts(device):
    values = sample(900, np.int32)
    x = place(values, device)
    starts = range(897, -1, -3)
    check(tc.concat([x[i : i + 3] for i in starts]), values.reshape(-1, 3)[::-1].ravel())
