"""Into tensors from whatever people have, and back out."""

import array
import gc
import operator
import weakref

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import BFLOAT16, convert, for_dtypes, named
from support.inputs import LAYOUTS, embed, place, sample, special_values


def test_python_values(device):
    scalars = [True, -3, 2**63, 2.5, 1 - 2j, np.float32(0.1), np.int8(4)]
    nested = [[], [[], []], [1, 2.5], (True, 2), [[1, 2], [3, 4]], range(4), [np.ones(2, "f4")] * 2]
    for source in [*scalars, *nested, array.array("h", [1, -2]), memoryview(b"ab")]:
        for create in (tc.asarray, tc.tensor, tc.array):
            check(create(source, device=device), np.asarray(source), repr(source), device=device)


@for_dtypes()
def test_numpy_arrays_in_every_layout(device, dtype):
    for shape in [(), (0, 3), (5, 7, 3)]:
        values = sample(shape, dtype)
        for layout in LAYOUTS:
            buffer, view = embed(values, layout)
            check(tc.asarray(view(buffer), device=device), values, f"{shape} {layout}")
    repeated = np.broadcast_to(sample((4, 1), dtype), (2, 4, 3))
    check(tc.asarray(repeated, device=device), repeated, "broadcast")


@for_dtypes()
def test_the_dtype_argument(device, dtype):
    for source in ([0, 1, 100], np.array([0, 1.5, 100]), place(np.array([0, 1, 100]), device)):
        result = tc.asarray(source, dtype=dtype, device=device)
        check(result, convert(np.asarray(source), dtype), type(source).__name__)


@for_dtypes(named("uint16", "int64", "float16", "float32", "complex128"))
def test_byte_swapped_unaligned_and_packed_arrays(device, dtype):
    values = sample(301, dtype)
    unaligned = np.zeros(values.nbytes + 1, np.uint8)[1:].view(dtype)
    packed = np.zeros(301, [("value", dtype), ("tag", "u1")])["value"]
    unaligned[...] = packed[...] = values
    swapped = values.astype(dtype.newbyteorder())
    for label, source in {"swapped": swapped, "unaligned": unaligned, "packed": packed}.items():
        x = tc.asarray(source, device=device)
        check(x + x, values + values, label)
        x = tc.zeros_like(x)
        x[...] = source
        check(x, values, f"{label}, assigned")
        check(tc.concat([source, source]), np.concat([values, values]), f"{label}, as an operand")


def test_complex_fields_whose_stride_is_no_multiple_of_their_size(device):
    field = np.zeros(9, [("value", "c8"), ("weight", "f4")])["value"]
    field[...] = sample(9, np.complex64)
    check(-tc.asarray(field, device=device), -field)


@pytest.mark.parametrize("mode", ["r", "r+", "c"])
def test_memory_mapped_arrays(device, mode, tmp_path):
    values = sample((40, 50), np.float32)
    np.save(tmp_path / "values.npy", values)
    x = tc.asarray(np.load(tmp_path / "values.npy", mmap_mode=mode)[::2], device=device)
    check(x * 2, values[::2] * 2)


def test_read_only_arrays_are_never_written(device):
    source = np.frombuffer(bytes(range(40)), np.uint8)
    x = tc.asarray(source, device=device)
    if device == "cpu":
        with pytest.raises(ValueError, match="read-only"):
            x += 1
        assert not np.asarray(x).flags.writeable
        x = tc.tensor(source)
    x += 1
    check(x, np.arange(1, 41, dtype=np.uint8))
    assert source.tobytes() == bytes(range(40))


def test_asarray_shares_host_memory_in_both_directions():
    values = np.zeros((4, 6), np.float32)
    x = tc.asarray(values[::-1, ::2])
    x += 1
    assert values.sum() == 12
    before = x * 2
    values[...] = 5
    check(before, np.full((4, 3), 2, np.float32))
    check(x, values[::-1, ::2])


def test_copies_are_independent_of_their_source(device):
    values = np.zeros(5)
    copies = [
        tc.tensor(values, device=device),
        tc.array(values, device=device),
        tc.asarray(values, device=device, copy=True),
    ]
    copies += [tc.tensor(copies[0]), tc.asarray(copies[0], copy=True)]
    values += 1
    copies[0] += 2
    for copy in copies[1:]:
        check(copy, np.zeros(5), device=device)


def test_asarray_leaves_a_tensor_alone(device):
    x = tc.zeros(3, device=device)
    assert tc.asarray(x) is x
    assert tc.asarray(x, dtype=x.dtype, device=device, copy=False) is x


def test_copy_false_refuses_to_copy():
    swapped = np.ones(3, np.dtype("f4").newbyteorder())
    for source, dtype in [([1, 2], None), (swapped, None), (np.ones(3), "f4"), (tc.ones(3), "f4")]:
        with pytest.raises(ValueError, match="copy"):
            tc.asarray(source, dtype=dtype, copy=False)


def test_a_shared_array_lives_exactly_as_long_as_its_tensors():
    source = np.arange(5000.0)
    alive = weakref.ref(source)
    view = tc.asarray(source)[10:]
    del source
    gc.collect()
    assert alive() is not None
    check(view, np.arange(10.0, 5000))
    del view
    assert alive() is None


def test_numpy_gives_a_writable_copy(device):
    x = place(np.arange(6), device)
    x.numpy()[...] = -1
    check(x, np.arange(6))


def test_np_asarray_never_loses_a_write(device):
    x = place(np.arange(6), device) + 1
    exported = np.asarray(x[::-1])
    np.testing.assert_array_equal(exported, np.arange(6, 0, -1), strict=True)
    if device == "cuda":
        assert not exported.flags.writeable
        return
    exported[0] = 60
    x *= 2
    del x
    assert exported.tolist() == [120, 10, 8, 6, 4, 2]


@for_dtypes()
def test_item_and_tolist(device, dtype):
    values = special_values(dtype)
    x = place(values, device)
    plain = (values.astype(np.float32) if dtype == BFLOAT16 else values).tolist()
    # repr tells types and signed zeros apart, and takes NaN for equal to itself.
    assert repr(x.tolist()) == repr(plain)
    assert repr(x[None, ::-1].tolist()) == repr([plain[::-1]])
    for position in (0, 1, -1):
        assert repr(x[position].item()) == repr(plain[position])
    assert repr(x[None, 1:2].item()) == repr(plain[1])


def test_python_number_protocols(device):
    x = place(np.array([0.0, -2.75, np.nan]), device)
    assert (bool(x[0]), bool(x[1]), bool(x[2])) == (False, True, True)
    assert (int(x[1]), float(x[1]), complex(x[1])) == (-2, -2.75, -2.75 + 0j)
    assert operator.index(place(np.array(2**64 - 1, np.uint64), device)) == 2**64 - 1
    with pytest.raises(TypeError):
        operator.index(x[1])


def test_attributes(device):
    x = tc.zeros((2, 3, 4), dtype=tc.float32, device=device)[:, ::-1, ::2]
    assert (x.shape, x.strides, x.ndim, x.size) == ((2, 3, 2), (48, -16, 8), 3, 12)
    assert (x.itemsize, x.nbytes) == (4, 48)
    assert isinstance(x.dtype, np.dtype)
    assert x.is_cuda == (device == "cuda")
    assert isinstance(x.device, tc.Device)


def test_repr_shows_values_dtype_and_device(device):
    text = repr(place(np.array([[1.5, 2], [3, -4]], np.float32), device))
    for part in ["1.5", "-4.", "float32", *(["cuda:0"] if device == "cuda" else [])]:
        assert part in text
    assert "7" in repr(place(np.array(7), device))
    assert "2.5" in repr(place(np.array([2.5], BFLOAT16), device))
    assert "[]" in repr(tc.zeros((0, 3), device=device))
    long = repr(tc.arange(1_000_000, device=device))
    assert "..." in long and "999999" in long and len(long) < 300


def test_printing_copies_only_what_it_shows(device):
    values, shape = np.arange(10**5), (10**5,) * 3
    x = tc.broadcast_to(place(values, device), shape)
    assert str(x) == str(np.broadcast_to(values, shape))


def test_pythons_round_takes_a_reduction(device):
    mean = place(np.array([2.0, 3.25]), device).mean()
    assert repr(round(mean)) == "3"
    check(round(mean, 1), np.float64(2.6))
