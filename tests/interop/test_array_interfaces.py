"""The CUDA Array Interface, the buffer protocol, and other libraries' arrays as operands."""

import hashlib
import io
import weakref

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import ALL, BFLOAT16, for_dtypes
from support.inputs import LAYOUTS, place, sample
from support.lending import InterfaceLender, Lender

NUMPYS = [dtype for dtype in ALL if dtype != BFLOAT16]


class HostArray:
    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return np.asarray(self.values, dtype, copy=copy)


def test_the_interface_says_what_the_specification_does(gpu):
    x = tc.zeros((4, 6), tc.float32, device=gpu)
    assert x.__cuda_array_interface__ == {
        "version": 3,
        "shape": (4, 6),
        "strides": None,
        "typestr": "<f4",
        "data": (x.data_ptr(), False),
        "stream": 1,
    }
    assert x[::-1, ::2].__cuda_array_interface__["strides"] == (-24, 8)
    assert x[:0].__cuda_array_interface__["data"] == (0, False)
    assert tc.broadcast_to(x, (2, 4, 6)).__cuda_array_interface__["data"][1] is True


def test_a_host_tensor_has_no_interface():
    assert not hasattr(tc.ones(2), "__cuda_array_interface__")


@for_dtypes(NUMPYS)
def test_the_interface_shares_every_layout(gpu, dtype):
    for shape in [(), (3, 1, 5), (0, 3)]:
        values = sample(shape, dtype)
        for layout in LAYOUTS:
            x = place(values, gpu, layout)
            y = tc.asarray(InterfaceLender(x), copy=False)
            check(y, values, layout, device=gpu)
            assert x.size == 0 or y.data_ptr() == x.data_ptr()


def test_the_interfaces_owner_lives_as_long_as_the_tensor(gpu):
    lender = InterfaceLender(tc.ones(3, device=gpu), stream=2)
    alive = weakref.ref(lender)
    x = tc.asarray(lender)
    del lender
    assert alive() is not None
    del x
    tc.cuda.synchronize()
    assert alive() is None


def test_misaligned_gpu_memory_is_copied(gpu):
    values = sample(5, np.complex64)
    raw = place(np.frombuffer(b"." + values.tobytes(), np.uint8), gpu)
    lender = InterfaceLender(raw[1:], shape=(5,), typestr="<c8")
    check(tc.asarray(lender), values, device=gpu)
    with pytest.raises(ValueError, match="misaligned"):
        tc.asarray(lender, copy=False)


def test_host_memory_does_not_pass_for_a_gpus(gpu):
    values = np.ones(3)
    with pytest.raises(BufferError, match="not in a GPU"):
        tc.asarray(InterfaceLender(tc.ones(3, device=gpu), data=(values.ctypes.data, False)))


@pytest.mark.parametrize(
    ("changes", "error", "reason"),
    [
        ({"stream": 0}, ValueError, "stream"),
        ({"version": 4}, ValueError, "version"),
        ({"mask": object()}, ValueError, "mask"),
        ({"typestr": ">f4"}, ValueError, "byte-swapped"),
        ({"typestr": "<V2"}, TypeError, "dtype"),
        ({"strides": (4, 4)}, ValueError, "strides"),
        ({"strides": (2**64,)}, ValueError, "strides"),
        ({"shape": None}, TypeError, "shape"),
        ({"shape": (0.5,)}, TypeError, "shape"),
        ({"shape": (0,) * 17}, ValueError, "16 dimensions"),
        ({"typestr": "|O"}, TypeError, "dtype"),
        ({"typestr": None}, ValueError, "typestr"),
        ({"data": 0}, ValueError, "data"),
        ({"data": (0,)}, ValueError, "data"),
        ({"data": (None, False)}, ValueError, "data"),
        ({"data": (-8, False)}, ValueError, "data"),
        ({"stream": "1"}, ValueError, "stream"),
        ({"version": None}, ValueError, "version"),
    ],
)
def test_an_interface_that_cannot_be_honoured(changes, error, reason):
    class Array:
        __cuda_array_interface__ = {"shape": (0,), "typestr": "<f4", "data": (0, False)} | changes

    with pytest.raises(error, match=f"asarray.*{reason}"):
        tc.asarray(Array())


@for_dtypes(NUMPYS)
def test_a_buffer_is_like_numpys(dtype):
    for shape in [(), (3, 5), (0, 3)]:
        values = sample(shape, dtype)
        for layout in LAYOUTS:
            view = memoryview(place(values, "cpu", layout))
            assert (view.format, view.shape) == (values.data.format, shape)
            assert view.tobytes() == values.tobytes()


def test_a_buffer_shares_memory_in_program_order():
    x = tc.zeros(4, tc.uint8) + 1
    before = x * 2
    assert io.BytesIO(b"abcd").readinto(x) == 4
    assert hashlib.sha256(x).digest() == hashlib.sha256(b"abcd").digest()
    view = memoryview(x)
    x += 1
    del x
    assert (view.tobytes(), before.tolist()) == (b"bcde", [2] * 4)
    assert memoryview(tc.broadcast_to(before, (2, 4))).readonly


def test_what_has_no_buffer_still_converts(device):
    x = tc.ones(2, tc.bfloat16 if device == "cpu" else tc.float32, device=device)
    with pytest.raises(BufferError):
        memoryview(x)
    assert np.asarray(x).dtype == x.dtype


def test_foreign_arrays_are_operands(device):
    values = sample((3, 3), np.int32)
    x = place(values, device)
    others = [Lender(x), InterfaceLender(x) if x.is_cuda else HostArray(values)]
    for other in others:
        check(tc.asarray(other), values, device=device)
        check(x + other, values + values, device=device)
        check(other @ x, values @ values, device=device)
        check(tc.max(other), values.max(), device=device)
        check(tc.concat([other, x]), np.concatenate([values, values]), device=device)
    for other in [*others, HostArray(values)]:
        y = tc.zeros_like(x)
        y[...] = other
        y[[0, 1, 2]] = other
        check(y, values)


def test_asarray_copies_a_foreign_array_on_request(device):
    x = tc.ones(3, device=device)
    shared, copied = tc.asarray(Lender(x)), tc.array(Lender(x))
    x += 1
    assert (shared.tolist(), copied.tolist()) == ([2] * 3, [1] * 3)
    check(tc.asarray(Lender(x), tc.int8), np.full(3, 2, np.int8), device=device)


def test_operators_defer_to_arrays_with_ufuncs_of_their_own_but_not_in_place():
    class Labelled(HostArray):
        def __array_ufunc__(self, *args, **kwargs):
            return "theirs"

        def __radd__(self, other):
            return "theirs"

    x = alias = tc.ones(2)
    other = Labelled(np.ones(2))
    assert x + other == np.add(x, other) == "theirs"
    x += other
    assert x is alias and x.tolist() == [2, 2]


def test_a_host_array_that_refuses_dlpack_goes_through_numpy():
    class Picky(HostArray):
        def __dlpack_device__(self):
            return 1, 0

        def __dlpack__(self, **options):
            raise BufferError("not this one")

    check(tc.asarray(Picky(np.arange(3))), np.arange(3))


@pytest.mark.parametrize(
    "share",
    [
        np.frombuffer,
        lambda x: np.ndarray(4, buffer=x),
        lambda x: np.ndarray(4, buffer=memoryview(x)),
        lambda x: np.ctypeslib.as_array((np.ctypeslib.as_ctypes_type(float) * 4).from_buffer(x)),
    ],
)
def test_every_way_to_the_bytes_sees_writes_in_program_order(share):
    x = tc.zeros(4)
    array, before = share(x), x + 1
    array[:] = 5
    x += 1
    assert (before.tolist(), array.tolist()) == ([1] * 4, [6] * 4)


ROUND_TRIPS = {
    "numpy": lambda x: tc.asarray(np.asarray(x)[::-1]),
    "buffer": lambda x: tc.asarray(np.frombuffer(x, np.uint8).view(x.dtype)),
    "numpy's dlpack": lambda x: tc.from_dlpack(np.from_dlpack(x)),
    "dlpack": lambda x: tc.from_dlpack(Lender(x)),
    "interface": lambda x: tc.asarray(InterfaceLender(x)),
}


@pytest.mark.parametrize("name", ROUND_TRIPS)
def test_round_trips_build_no_chain_of_owners(device, name):
    if name != "dlpack" and (name == "interface") != (device == "cuda"):
        pytest.skip("the protocol is not for this device")
    first = x = tc.zeros(3, device=device)
    before = tc.stats()["live_storages"]
    for _ in range(200):
        x = ROUND_TRIPS[name](x)
        x += 1
    assert first.tolist() == [200] * 3
    assert tc.stats()["live_storages"] - before <= 2
