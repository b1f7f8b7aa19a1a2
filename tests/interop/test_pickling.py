"""pickle, copy and deepcopy."""

import copy
import itertools
import pickle

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import BFLOAT16, for_dtypes
from support.inputs import LAYOUTS, place, sample

# People have such bytes on disk. Never change them.
VERSION_1 = (
    b"\x80\x03ctinycuda._pickling\nload_tensor\n(K\x01X\x08\x00\x00\x00bfloat16K\x02K\x02\x86"
    b"C\x08\x80?\x00@ \xc0\x00\x00X\x03\x00\x00\x00cputR."
)
VERSION_1_VALUES = np.array([[1, 2], [-2.5, 0]], BFLOAT16)


@for_dtypes()
def test_a_round_trip(device, dtype):
    for shape in [(), (3, 5), (0, 2)]:
        values = sample(shape, dtype)
        for number, layout in enumerate(LAYOUTS):
            protocol = number % (pickle.HIGHEST_PROTOCOL + 1)
            loaded = pickle.loads(pickle.dumps(place(values, device, layout), protocol))
            check(loaded, values, f"protocol {protocol}", device=device)
            loaded[...] = 0


def test_version_1_loads_and_is_what_we_write():
    x = pickle.loads(VERSION_1)
    check(x, VERSION_1_VALUES, device="cpu")
    loader, fields = x.__reduce_ex__(3)
    assert (loader.__module__, loader.__name__) == ("tinycuda._pickling", "load_tensor")
    assert fields == (1, "bfloat16", (2, 2), VERSION_1_VALUES.tobytes(), "cpu")


def test_a_column_major_pickle_loads():
    stored = b"\x80\x03ctinycuda._core\npermute_dims\n" + VERSION_1[2:-1] + b"K\x01K\x00\x86\x86R."
    check(pickle.loads(stored), VERSION_1_VALUES.T, device="cpu")


@pytest.mark.parametrize("shape", [(2, 3, 4), (3, 1, 2)])
def test_any_order_of_the_axes_is_kept(device, shape):
    values = sample(shape, np.float32)
    for protocol, axes in enumerate(itertools.permutations(range(3))):
        x = place(values, device).transpose(axes)
        for twin in (pickle.loads(pickle.dumps(x, protocol)), copy.copy(x), copy.deepcopy(x)):
            check(twin, values.transpose(axes), device=device)
            assert twin.squeeze().strides == x.squeeze().strides
            twin[...] = 0


def test_a_view_with_gaps_or_repeats_loads_in_c_order(device):
    x = place(sample((4, 6), np.int8), device)
    for view in (x.T[::2], x.T[::-1], tc.broadcast_to(x[0], (3, 6)).T):
        assert pickle.loads(pickle.dumps(view)).strides == (view.shape[1], 1)


def test_a_later_version_or_a_wrong_size_is_refused():
    with pytest.raises(ValueError, match=r"format 2.*upgrade"):
        pickle.loads(VERSION_1.replace(b"(K\x01", b"(K\x02"))
    with pytest.raises(ValueError, match="8 bytes"):
        pickle.loads(VERSION_1.replace(b"K\x02K\x02", b"K\x02K\x03"))


def test_a_missing_gpu_says_how_to_load(monkeypatch):
    pickled = VERSION_1.replace(b"\x03\x00\x00\x00cpu", b"\x07\x00\x00\x00cuda:63")
    monkeypatch.delenv("TINYCUDA_DEVICE", raising=False)
    with pytest.raises(tc.CudaError, match=r"cuda:63.*TINYCUDA_DEVICE=cpu"):
        pickle.loads(pickled)
    monkeypatch.setenv("TINYCUDA_DEVICE", "cpu")
    check(pickle.loads(pickled), VERSION_1_VALUES, device="cpu")


def test_the_bytes_can_travel_out_of_band(device):
    values, buffers = sample(1000, np.float32), []
    x = place(values, device)
    pickled = pickle.dumps(x, 5, buffer_callback=buffers.append)
    x += 1
    assert len(pickled) < 200
    check(pickle.loads(pickled, buffers=buffers), values, device=device)


def test_copies_are_independent_and_stay_on_the_device(device):
    values = sample((3, 4), np.int16)
    x = place(values, device, "fortran")
    with tc.forbid_sync():
        shallow, deep = copy.copy(x), copy.deepcopy([x, x])
    x += 1
    assert deep[0] is deep[1]
    for result in (shallow, deep[0]):
        check(result, values, device=device)
        assert result.strides == x.strides
