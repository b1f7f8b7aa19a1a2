import numpy as np
import pytest

import tinycuda as tc
from support.checking import Expected, check
from support.dtypes import BFLOAT16, FLOAT32, for_dtypes, named
from support.matrices import complex_of, noise, real_of, wide
from support.tolerances import ulps_for
from tinycuda.fft import _passes

REALS = named("float32", "float64")
FROM_REAL = ("rfft", "ihfft", "rfftn", "rfft2")


def compare(name, a, x, *arguments, **options):
    __tracebackhide__ = True
    wanted = getattr(np.fft, name)(wide(a), *arguments, **options)
    dtype = (complex_of if wanted.dtype.kind == "c" else real_of)(a.dtype)
    expected = Expected(wanted, dtype, ulps_for("fft", dtype), abs(wanted).max(initial=0), False)
    found = getattr(tc.fft, name)(x, *arguments, **options)
    check(found, expected, f"{name} of {a.shape} with {arguments} {options}", device=x.device.type)
    found[...] = 0
    check(x, a, "the input")


def signal(name, shape, dtype, device):
    """A complex one is not Hermitian, which the transforms to real numbers must bear."""
    a = noise(shape, dtype if name in FROM_REAL else complex_of(dtype))
    return a, tc.array(a, device=device)


@for_dtypes(REALS)
@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft", "hfft", "ihfft"])
def test_one_axis(device, dtype, name):
    a, x = signal(name, (3, 8, 5), dtype, device)
    for axis, n in [(-1, None), (0, None), (1, 1), (1, 2), (1, 3), (-1, 12), (0, 7)]:
        compare(name, a, x, n, axis)
    for norm in ("backward", "ortho", "forward"):
        compare(name, a, x, norm=norm)
    for length in (1024, 1009, 10_000):
        compare(name, *signal(name, (length,), dtype, device), length)
    compare(name, *signal(name, (0, 4), dtype, device))


@for_dtypes(REALS)
@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn"])
def test_several_axes(device, dtype, name):
    a, x = signal(name, (3, 4, 2, 5, 6), dtype, device)
    compare(name, a, x)
    compare(name, a, x, axes=(3, 0, 4, 1), norm="ortho")
    for s, axes in [
        ((4, 7), (-1, 1)),
        ((1, 6), (0, 1)),
        ((5, 1), (3, 4)),
        ((1, 1), (0, 2)),
        ((-1, 3, 2), (1, 0, 3)),
    ]:
        compare(name, a, x, s, axes)
    compare(name.replace("n", "2"), a, x)
    compare(name.replace("n", "2"), *signal(name, (64, 129), dtype, device), norm="forward")
    assert getattr(tc.fft, name)(x, (4, 4)).shape[:4] == (3, 4, 2, 4)


@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn"])
def test_repeated_axes_and_default_lengths(device, name):
    a, x = signal(name, (4, 6), FLOAT32, device)
    for s, axes in [(None, (0, 0)), (None, (1, 0, -1)), ((6, 2, 4), (0, 0, 1)), ((4, -1), (1, 1))]:
        compare(name, a, x, s, axes, "ortho")
    function = getattr(tc.fft, name)
    check(function(a=x, s=(None, None), axes=(0, 1)), function(x).numpy())


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft", "rfft2", "irfft2"])
def test_any_layout(device, name):
    a, x = signal(name, (6, 9), FLOAT32, device)
    for view in (
        lambda m: m.T,
        lambda m: m[::-1, ::2],
        lambda m: m[1:],  # misaligned
        lambda m: np.broadcast_to(m[0], (4, 9)),
    ):
        compare(name, view(a), view(x))


@pytest.mark.parametrize("name", ["rfft", "irfft", "hfft", "ihfft", "rfftn", "irfftn"])
def test_odd_real_transforms_as_complex_ones(device, name, monkeypatch):
    monkeypatch.setattr(_passes, "_may_mix_rows", lambda x, rank, length: length % 2 == 1)
    a, x = signal(name, (2, 4, 5, 7), FLOAT32, device)
    if name.endswith("n"):
        for s, axes in [((4, 5, 7), (1, 2, 3)), ((6, 3), (3, 1)), ((2, 4, 5, 9), (0, 1, 2, 3))]:
            compare(name, a, x, s, axes)
    else:
        for n, axis in [(3, -1), (7, -1), (39, 1)]:
            compare(name, a, x, n, axis)
    if name in ("rfft", "ihfft"):
        assert not getattr(tc.fft, name)(x, 199)[..., 0].imag.any()


def spoils_neighbours(name, lengths, dtype, device):
    """Whether a batch's ordinary members go wrong beside ones with NaN, infinity or huge values."""
    stored = (*lengths[:-1], lengths[-1] // 2 + 1) if name.startswith(("ir", "h")) else lengths
    a = noise((9, *stored), dtype if name in (*FROM_REAL, "fft") else complex_of(dtype))
    arguments = (lengths, range(-len(lengths), 0)) if name.endswith("n") else lengths
    ordinary = [1, 2, 4, 6, 8]
    wanted = getattr(np.fft, name)(wide(a[ordinary]), *arguments)
    a[0], a[3], a[5], a[7] = np.nan, a[3] * 1e30, np.inf, np.nan
    found = getattr(tc.fft, name)(tc.array(a, device=device), *arguments).numpy()
    bound = 256 * np.finfo(dtype).eps * abs(wanted).max()
    return not (abs(found[ordinary] - wanted).max() <= bound and np.isnan(found[[0, 7]]).any())


@for_dtypes(REALS)
def test_the_members_of_a_batch_stay_apart(device, dtype):
    primes = [509, 1009, 4099, 10_007]
    lengths = [*range(1, 261), *primes, *(2 * p for p in primes), 4 * 199, 1000, 2187, 4096]
    few = [2, 3, 34, 39, 64, 78, 199, 398]
    planes = [(4, 39), (39, 4), (39, 78), (199, 6), (3, 199), (2, 398), (3, 5, 51), (51, 3, 34)]
    cases = [
        *((name, (n,)) for name in ("rfft", "irfft") for n in lengths),
        *((name, (n,)) for name in ("hfft", "ihfft", "fft") for n in few),
        *((name, shape) for name in ("rfftn", "irfftn") for shape in planes),
    ]
    spoiled = [case for case in cases if spoils_neighbours(*case, dtype, device)]
    assert not spoiled, f"{len(spoiled)} of {len(cases)}: {spoiled}"


def test_dtypes(device):
    a = np.array([1, 0, 3, 2])
    for dtype, computed in [(np.int8, np.float64), (np.float16, FLOAT32), (BFLOAT16, FLOAT32)]:
        x = tc.array(a, dtype, device=device)
        for name in ("fft", "rfft", "irfft"):
            function = getattr(tc.fft, name)
            check(function(x), function(x.astype(computed)).numpy())
    assert tc.fft.hfft(tc.array([True, False], device=device)).dtype == np.float64
    assert tc.fft.fftn(tc.array(3.0, device=device)).item() == 3


def test_numpy_s_functions_come_here(device):
    x, out = tc.ones(4, device=device), tc.empty(3, np.complex128, device=device)
    assert np.fft.rfft(x, out=out) is out
    assert out.tolist() == [4, 0, 0]
    check(np.fft.fftshift(tc.arange(5, device=device)), np.array([3, 4, 0, 1, 2]), device=device)


def test_more_plans_than_are_kept_and_no_wait(gpu):
    x = tc.ones((80, 4), np.complex64, device=gpu)
    with tc.forbid_sync():
        results = [tc.fft.fft(x[:rows]) for rows in [*range(1, 81), 1, 80]]
    assert [abs(y).sum().item() for y in results] == [4 * len(y) for y in results]


def test_frequencies_and_shifts(device):
    for n in (1, 2, 7, 8):
        check(tc.fft.fftfreq(n, 0.3, device=device), np.fft.fftfreq(n, 0.3), device=device)
        found = tc.fft.rfftfreq(n, d=2, dtype=FLOAT32, device=device)
        check(found, np.fft.rfftfreq(n, 2).astype(FLOAT32), device=device)
    times = tc.arange(0, 6, 2, dtype=np.int8, device=device)
    check(tc.fft.fftfreq(100, times[1] - times[0]), np.fft.fftfreq(100, 2), device=device)
    a = np.arange(60).reshape(3, 4, 5)
    for name in ("fftshift", "ifftshift"):
        for axes in (None, 0, (2, -2)):
            found = getattr(tc.fft, name)(tc.array(a, device=device), axes=axes)
            check(found, getattr(np.fft, name)(a, axes))


def test_bad_arguments(device):
    x = tc.ones((2, 1), device=device)
    for error, text, call in [
        (ValueError, "fft: axis 1 needs at least one point", lambda: tc.fft.fft(x, 0)),
        (ValueError, "irfft: axis 1 needs at least one", lambda: tc.fft.irfft(x)),
        (ValueError, "norm must be", lambda: tc.fft.fft(x, norm="unitary")),
        (ValueError, "do not pair up", lambda: tc.fft.fftn(x, (2, 2), (0,))),
        (TypeError, "integer for the length", lambda: tc.fft.fftfreq(2.5)),
        (ValueError, "at least one axis", lambda: tc.fft.rfftn(x, axes=())),
        (ValueError, "must be positive", lambda: tc.fft.fftfreq(0)),
        (ZeroDivisionError, "fftfreq: the spacing", lambda: tc.fft.fftfreq(4, 0)),
        (TypeError, "rfftfreq: needs real values", lambda: tc.fft.rfftfreq(4, 1j)),
        (np.exceptions.AxisError, "axis 2", lambda: tc.fft.fft(x, axis=2)),
        (TypeError, "rfft: needs real values", lambda: tc.fft.rfft(x * 1j)),
        (TypeError, "integer for the length", lambda: tc.fft.fft(x, 2.5)),
        (TypeError, "real floating dtype", lambda: tc.fft.fftfreq(4, dtype=int)),
        (tc.OutOfMemoryError, "", lambda: tc.fft.fft(x, 2**50)),
    ]:
        with pytest.raises(error, match=text or None):
            call()
