"""Reading and writing through index arrays and masks."""

import math
import random

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import BFLOAT16, INTEGERS, ONE_OF_EACH_SIZE, for_dtypes, kind
from support.inputs import LAYOUTS, embed, place, sample, small_integers
from support.programs import counting
from tinycuda import _core


def random_key(shape, chance):
    """Valid for the shape, with at least one array. All index arrays broadcast to (rows, count)."""
    rng = np.random.default_rng(chance.getrandbits(32))
    rows, count = chance.randint(1, 3), chance.choice([0, 1, 4, 4, 9])
    key, axis = [], 0
    while axis < len(shape):
        length, form = shape[axis], chance.choice(["slice", "int", "array", "array", "mask"])
        span = chance.randint(1, len(shape) - axis) if form == "mask" else 1
        if form == "mask" and count <= math.prod(shape[axis : axis + span]):
            size = math.prod(shape[axis : axis + span])
            key.append((rng.permutation(size) < count).reshape(shape[axis : axis + span]))
        elif form == "array":
            index_shape = chance.choice([(), (count,), (rows, 1), (rows, count)])
            key.append(np.asarray(rng.integers(-length, length, index_shape)))
        elif form == "int":
            key.append(chance.randrange(-length, length))
        else:
            key += [slice(chance.choice([None, 1]), None, chance.choice([1, 1, -1, 2]))] * span
        axis += span
    start = chance.randint(0, len(key))
    if chance.random() < 0.3:
        key[start : start + chance.randint(0, 1)] = [...]
    elif chance.random() < 0.3:
        del key[start:]
    for extra in (None, True):
        if chance.random() < 0.15:
            key.insert(chance.randint(0, len(key)), extra)
    has_array = any(isinstance(entry, np.ndarray | bool) for entry in key)
    return tuple(key) if has_array else random_key(shape, chance)


def cases(dtype, device, count):
    """Gives a NumPy buffer and the tensor like it, their view, and a key for each of the two."""
    chance = random.Random(dtype.num)
    for _ in range(count):
        shape = tuple(chance.choice([1, 3, 4, 8]) for _ in range(chance.randint(1, 4)))
        buffer, view = embed(small_integers(shape, dtype), chance.choice([*LAYOUTS]))
        key = random_key(shape, chance)
        spellings = [
            lambda a: place(a, device),
            lambda a: a,
            lambda a: place(a, device, "reversed"),
        ]
        ours = tuple(chance.choice(spellings)(k) if isinstance(k, np.ndarray) else k for k in key)
        yield buffer, place(buffer, device), view, key, ours


@for_dtypes()
def test_reading(device, dtype):
    for buffer, base, view, key, ours in cases(dtype, device, 150):
        check(view(base)[ours], view(buffer)[key], str(key), device=device)


@for_dtypes()
@pytest.mark.parametrize("action", ["assign", "fill", "add", "maximum", "minimum"])
def test_writing(device, dtype, action):
    if kind(dtype) == "c" and action in ("maximum", "minimum"):
        with pytest.raises(TypeError, match="needs real values"):
            _core._update_at(action, tc.ones(2, dtype, device=device), [0], 1)
        return
    for seed, (buffer, base, view, key, ours) in enumerate(cases(dtype, device, 50)):
        selected = view(buffer)[key].shape
        values = small_integers(selected[seed % 2 :], dtype, seed)
        if action == "fill":
            view(buffer)[key] = view(base)[ours] = 5
        elif action == "assign":
            view(base)[ours] = place(values, device)
            # NumPy promises that the last write wins only for flat indices.
            places = np.arange(buffer.size).reshape(buffer.shape)
            targets = view(places)[key].ravel()
            buffer.reshape(-1)[targets] = np.broadcast_to(values, selected).ravel()
        else:
            _core._update_at(action, view(base), ours, place(values, device))
            getattr(np, action).at(view(buffer), key, np.broadcast_to(values, selected).copy())
        check(base, buffer, str(key))


@for_dtypes(ONE_OF_EACH_SIZE)
def test_rows_of_every_width_and_alignment(device, dtype):
    table, rows = sample((50, 70), dtype), np.random.default_rng(0).integers(-50, 50, 300)
    x = place(np.pad(table, ((0, 0), (0, 10))), device)
    for start, width in [(0, 64), (0, 48), (0, 6), (0, 7), (1, 64), (2, 64), (16, 32)]:
        columns = slice(start, start + width)
        check(x[place(rows, device), columns], table[rows, columns])
        table[rows, columns] = x[rows, columns] = sample((300, width), dtype, width)
        check(x[:, :70], table)


@pytest.mark.parametrize("places", [1, 23, 50_000, 3_000_000])
def test_the_last_of_repeated_indices_wins(device, places):
    rng = np.random.default_rng(places)
    index = rng.choice(rng.integers(0, places, 5000), 40_000)
    expected, x = np.zeros(places, np.int32), tc.zeros(places, tc.int32, device=device)
    updates = np.arange(index.size, dtype=np.int32)
    expected[index] += updates
    x[place(index, device)] += place(updates, device)
    check(x, expected)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_last_write_wins_in_any_layout(device, layout):
    rng = np.random.default_rng(0)
    rows, columns = rng.integers(-30, 30, 2000), rng.integers(-12, 12, 2000)
    for key in [
        rows,
        rows[:1],
        rows.reshape(40, 50),
        (rows, 5),
        (slice(None), columns),
        (rows, columns),
        (rows[:50, None], columns[:40]),
    ]:
        expected = np.zeros((30, 12), np.int32)
        x, values = place(expected, device, layout), sample(expected[key].shape, np.int32)
        x[key] = place(values, device, layout)
        expected[key] = values
        check(x, expected)


@for_dtypes()
@pytest.mark.parametrize("places", [3, 700, 20_000])
def test_add_at_counts_every_repeat(device, dtype, places):
    count = 100 if dtype.itemsize == 2 and kind(dtype) == "f" else 3000
    count = 800_000 if dtype.itemsize >= 4 else count
    index = np.random.default_rng(0).integers(0, places, count)
    values, expected = small_integers(count, dtype), np.zeros(2 * places, dtype)
    x = place(expected, device)
    tc.add_at(x[::-2], place(index, device), place(values, device))
    np.add.at(expected[::-2], index, values)
    check(x, expected)


def test_add_at_keeps_subnormals(device):
    tiny = np.finfo(np.float32).smallest_subnormal
    x = tc.zeros(2, tc.float32, device=device)
    tc.add_at(x, [0, 0, 0, 1], tiny)
    check(x, np.array([3 * tiny, tiny]))


def test_add_at_takes_slices_and_refuses_a_higher_kind(device):
    x = tc.zeros(4, tc.uint8, device=device)
    tc.add_at(x, slice(1, None), 2)
    tc.add_at(x, [0, 0], [1, 3])
    check(x, np.array([4, 2, 2, 2], np.uint8))
    with pytest.raises(TypeError, match="add_at: cannot cast the float64"):
        tc.add_at(x, [0], 0.5)


@pytest.mark.parametrize("index", [slice(2), ..., [0, 1], np.array([True, True])])
def test_add_at_takes_the_same_values_with_every_index(device, index):
    for values in ([1, -2], np.array([1, -2]), np.int64(3), place(np.array([1, -2]), device)):
        expected = np.array([5, 5], np.uint8)
        x = place(expected, device)
        tc.add_at(x, index, values)
        np.add.at(expected, index, np.array(tc.asarray(values)))
        check(x, expected)


@for_dtypes(INTEGERS)
def test_values_beyond_the_dtype_do_not_wrap_and_win(device, dtype):
    own = np.iinfo(dtype)
    for other in INTEGERS:
        if not np.can_cast(other, dtype, "same_kind"):
            continue
        given = np.iinfo(other)
        for function, best, loser in [(tc.minimum, min, given.max), (tc.maximum, max, given.min)]:
            start, values = [own.min, own.max, 100, 100], [loser, loser, loser, 101]
            x = place(np.array(start, dtype), device)
            function.at(x, [0, 1, 2, 3], place(np.array(values, other), device))
            check(x, np.array(list(map(best, start, values)), dtype))


@for_dtypes(INTEGERS)
def test_indices_of_every_dtype(device, dtype):
    x, index = place(np.arange(300), device), np.array([0, 127, 5], dtype)
    for spelling in (place(index, device), index, index.astype(dtype.newbyteorder()), [0, 127, 5]):
        check(x[spelling], np.array([0, 127, 5]))
    check(x[[]], np.arange(0))
    check(x[range(2, 4)], np.arange(2, 4))


def test_operands_that_overlap_the_target_are_read_first(device):
    order = np.random.default_rng(0).permutation(5000)
    expected, x = order.copy(), place(order, device)
    expected[order] = order
    x[x] = x
    check(x, expected)
    x[x > 10] = x[:4989]
    expected[expected > 10] = expected[:4989].copy()
    check(x, expected)


@pytest.mark.parametrize("bad", [9, -10, 2**32 + 1, -(2**63)])
def test_an_index_out_of_range_raises_once(device, bad):
    x = tc.arange(9, device=device)
    uses = [lambda i: x[i], lambda i: x.__setitem__(i, x[:3]), lambda i: tc.add_at(x, i, 0)]
    uses += [lambda i: tc.take_along_axis(x, i), lambda i: x.reshape(1, 9)[[0], i]]
    for use in uses:
        with pytest.raises(IndexError, match=f"index {bad} is out of bounds .* size 9"):
            use([0, bad, 2])
        with pytest.raises(IndexError, match="out of bounds"):
            use(tc.tensor([0, bad, 2], device=device))
            x.numpy()
        check(x, np.arange(9))


def test_a_bad_index_on_a_gpu_reads_zero(gpu):
    result = tc.ones(3, device=gpu)[tc.tensor([0, 3], device=gpu)]
    with pytest.raises(IndexError):
        tc.cuda.synchronize()
    check(result, np.array([1.0, 0.0]))


def test_a_scalar_index_gives_a_view(device):
    x, one = tc.zeros((3, 2), device=device), tc.asarray([0, 1], device=device).argmax()
    x[one][one] = 5
    column = x[:, one - 2]
    column += 1
    check(x, np.array([[0.0, 1], [0, 6], [0, 1]]))
    with tc.forbid_sync():
        row = x[one]
    check(row, np.array([0.0, 6]))
    with pytest.raises(IndexError):
        x[one + 2]


def test_what_needs_no_size_does_not_wait(gpu):
    x, index = tc.arange(9, device=gpu), tc.tensor([1, 2], device=gpu)
    with counting() as growth:
        x[x > 6] = 0
        x[[0, 1]] = x[index] + x[x.argmax()]
    assert growth["syncs"] == 0
    check(x, np.array([7, 8, 2, 3, 4, 5, 6, 0, 0]))


def test_bad_subscripts(device):
    x = tc.zeros((3, 4), device=device)
    mistakes = [
        ([0.5], "integers or bools, not float64"),
        (["a"], "not this list"),
        ([True, False], r"mask of shape \(2,\) does not match .* \(3,\)"),
        (([0, 1], [0, 1, 2]), r"broadcast together with shapes \(2,\) and \(3,\)"),
        (([0], [0], [0]), "too many indices"),
        (np.zeros((1,) * 16, int), "at most 16 dimensions"),
    ]
    for key, message in mistakes:
        with pytest.raises(IndexError, match=message):
            x[key]
        with pytest.raises(IndexError, match=message):
            x[key] = 1
    with pytest.raises(IndexError, match="size 0"):
        x[:0][tc.tensor([0], device=device)]
    with pytest.raises(ValueError, match=r"shape \(3,\) into the indexed shape \(2, 4\)"):
        x[[0, 1]] = [1, 2, 3]
    for key in ([0], x > 0):
        with pytest.raises(ValueError, match="read-only"):
            tc.broadcast_to(x, x.shape)[key] = 1


def test_past_32_bit_offsets(device):
    x = tc.zeros(2**31 + 99, tc.int8, device=device)
    places = np.array([5, 2**31 + 7, 2**31 + 98])
    x[place(places, device)] = place(np.array([1, 2, 3], np.int8), device)
    tc.add_at(x, places, 1)
    check(x[places], np.array([2, 3, 4], np.int8))
    check(tc.flatnonzero(x), places)
    del x
    _core._empty_cache(device)


@pytest.mark.parametrize("axis", [None, 0, 1, -1])
def test_take_and_repeat(device, axis):
    a = sample((3, 4, 5), BFLOAT16)
    x = place(a, device, "padded")
    for index in (2, [[0, -1], [2, 2]], []):
        check(x.take(index, axis), a.take(index, axis))
    for mode in ("wrap", "clip"):
        check(tc.take(x, [-70, 1, 70], axis, mode=mode), np.take(a, [-70, 1, 70], axis, mode=mode))
    each = np.arange(a.size if axis is None else a.shape[axis]) % 3
    for counts in (0, 3, [2], each):
        check(x.repeat(counts, axis), a.repeat(counts, axis))
    check(tc.repeat(x, place(each, device), axis=axis), a.repeat(each, axis))
    with pytest.raises(ValueError, match="-1 times"):
        x.repeat(each - 1, axis)


@pytest.mark.parametrize("counts", [[2**62] * 2, [2**62] * 4, [2**62] * 4 + [3]])
def test_repeat_refuses_counts_whose_total_wraps(device, counts):
    with pytest.raises(ValueError, match="repeat: the counts add up"):
        tc.repeat(tc.arange(len(counts), device=device), counts)


def test_bincount_refuses_complex_weights(device):
    with pytest.raises(TypeError, match="bincount: the weights must be real"):
        tc.bincount(tc.arange(2, device=device), [1j, 2])


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_along_an_axis(device, axis):
    a = sample((5, 6, 7), np.float32)
    for shape in [(5, 6, 7), (1, 1, 1), (5, 1, 7)]:
        shape = [*shape]
        shape[axis] = 9
        index = np.random.default_rng(1).integers(-5, 5, shape)
        x = place(a, device, "fortran")
        check(
            tc.take_along_axis(x, place(index, device), axis=axis),
            np.take_along_axis(a, index, axis),
        )
        values = sample(np.take_along_axis(a, index, axis).shape, np.float32, 2)
        tc.put_along_axis(x, index, place(values, device), axis)
        np.put_along_axis(a, index, values, axis)
        check(x, a)
    tc.put_along_axis(x, [8], 3, None)
    a.flat[8] = 3
    check(x, a)


@for_dtypes()
def test_nonzero(device, dtype):
    for shape in [(0,), (1,), (100_003,), (7, 0), (30, 40, 5)]:
        a = small_integers(shape, dtype)
        x = place(a, device, "transposed")
        for ours in (tc.nonzero(x), x.nonzero(), tc.where(x)):
            for found, expected in zip(ours, np.nonzero(a), strict=True):
                check(found, expected, device=device)
        check(tc.argwhere(x), np.argwhere(a))
        check(x[x != 0], a[a != 0])


def test_bincount(device):
    a, weights = np.random.default_rng(0).integers(0, 200, 400_000), np.arange(400_000) % 7 / 2
    x = place(a.astype(np.uint8), device)
    check(tc.bincount(x), np.bincount(a))
    check(tc.bincount(x, place(weights, device), 300), np.bincount(a, weights, 300))
    check(tc.bincount(x[:0], minlength=2), np.zeros(2, np.int64))
    with pytest.raises(ValueError, match="one is -1"):
        tc.bincount(tc.tensor([3, -1], device=device))
    with pytest.raises(TypeError, match="must be integers"):
        tc.bincount(x / 2)
