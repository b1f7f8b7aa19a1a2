"""ndimage's filters and morphology against SciPy's."""

import numpy as np
import pytest
import scipy.ndimage

import tinycuda as tc
from support.scientific.images import MODES, REALS, Draws, agree, same

# SciPy's sums into a bool array wrap around in bytes that are no truth values.
NUMBERS = [*REALS[:-1], "c8", "c16"]


def names(text):
    return pytest.mark.parametrize("name", text.split())


@names("correlate1d convolve1d")
def test_weights_along_an_axis(name, device, image_draws):
    for d in image_draws:
        x, weights = d.image(NUMBERS), d.rng.uniform(-1, 1, d.between(1, d.pick(4, 12, 60)))
        weights = d.pick(weights, weights + weights[::-1], weights - weights[::-1]) / len(weights)
        options = {**d.boundary(), **d.output(x), "origin": d.origins(weights.shape)[0]}
        if x.dtype.kind == "c":
            weights = weights * d.pick(1, 1 - 2j)
        agree(d, device, name, x, weights, d.between(-x.ndim, x.ndim - 1), **options)


@names("correlate convolve")
def test_arrays_of_weights(name, device, image_draws):
    for d in image_draws:
        x = d.image(NUMBERS)
        axes, count = d.axes(x.ndim)
        counts = d.footprint(count)
        weights = counts * d.rng.uniform(-1, 1, counts.shape) / counts.sum() ** 0.5
        weights = weights * (d.pick(1, 1, 1, 2 + 1j) if x.dtype.kind in "fc" else 1)
        output = {} if weights.dtype.kind == "c" else d.output(x)
        options = {**d.boundary(), **output, **axes, "origin": d.origins(weights.shape)}
        agree(d, device, name, x, weights, **options)


@names("gaussian_filter gaussian_filter1d gaussian_laplace gaussian_gradient_magnitude")
def test_gaussians(name, device, image_draws):
    for d in image_draws:
        x = d.image(["f4", "f8", "u1"] if name.endswith("magnitude") else NUMBERS)
        options = {**d.boundary(), "truncate": d.pick(4.0, 2.5)}
        if name.startswith("gaussian_filter"):
            options |= {"order": d.pick(0, 0, 1, 2), "radius": d.pick(None, None, 2)}
        if name != "gaussian_filter1d":
            options |= d.axes(x.ndim)[0]
        agree(d, device, name, x, d.pick(0.7, 1, 3), **options)


@names("sobel prewitt laplace")
def test_differences(name, device, image_draws):
    for d in image_draws:
        x = d.image(NUMBERS)
        options = {"mode": [d.pick(*MODES) for _ in x.shape], "cval": 3, **d.output(x)}
        axis = () if name == "laplace" else (d.between(-1, x.ndim - 1),)
        agree(d, device, name, x, *axis, **options)


@names("uniform_filter minimum_filter maximum_filter")
def test_boxes_and_their_sides(name, device, image_draws):
    for d in image_draws:
        x = d.image(NUMBERS if name == "uniform_filter" else REALS)
        axes, count = d.axes(x.ndim)
        sizes = d.sizes(count)
        options = {**d.boundary(), **d.output(x)}
        if name == "uniform_filter" and x.dtype.kind in "fc":
            options.pop("output", None)  # SciPy's running sum drifts across an integer
        # The drift is also why SciPy's float64 is no closer.
        agree(d, device, name, x, sizes, origin=d.origins(sizes), **options, **axes, ulps=64)
        size = d.between(1, 30)
        origin = d.origins([size])[0]
        agree(d, device, f"{name}1d", x, size, d.between(-1, 0), origin=origin, **options, ulps=64)


@names("median_filter rank_filter percentile_filter minimum_filter")
def test_ranks(name, device, image_draws):
    for d in image_draws:
        x = d.image(shape=d.shape(d.pick(2, 2, 3, 4)))
        axes, count = d.axes(x.ndim)
        footprint = d.footprint(count)
        taps = int(footprint.sum())
        rank = {
            "rank_filter": [d.between(-taps, taps - 1)],
            "percentile_filter": [d.between(-99, 100)],
        }
        options = {**d.boundary(), **d.output(x), **axes, "origin": d.origins(footprint.shape)}
        agree(d, device, name, x, *rank.get(name, ()), footprint=footprint, **options, ulps=0)


@pytest.mark.parametrize("dtype", ["f4", "f8", "i2", "u8"])
def test_medians_of_large_windows(dtype, device):
    d = Draws("medians", 0)
    agree(d, device, "median_filter", d.image([dtype], (30, 41)), 13, ulps=0)
    agree(d, device, "median_filter", d.image([dtype], (1500,)), 601, ulps=0)


@pytest.mark.parametrize("mode", MODES[:5])
def test_a_window_may_be_longer_than_the_array(mode, device):
    d = Draws("long", 0)
    for shape in ((1, 3), (2, 5), (4, 1)):
        agree(d, device, "gaussian_filter", d.image(["f8"], shape), 4, mode=mode, cval=9)


@names(
    "grey_erosion grey_dilation grey_opening grey_closing morphological_gradient "
    "morphological_laplace white_tophat black_tophat"
)
def test_grey_morphology(name, device, image_draws):
    for d in image_draws:
        x = d.image(REALS[:-1], d.shape(d.pick(1, 2, 2, 3)))
        footprint = d.footprint(x.ndim)
        heights = d.rng.integers(0, 9, footprint.shape) / d.pick(1, 2)
        element = d.pick(
            {"size": footprint.shape},
            {"footprint": footprint},
            {"structure": heights},
            {"footprint": footprint, "structure": heights},
        )
        x = x + 20 if x.dtype.kind == "u" else x  # a negative float64 has no unsigned value
        options = {"mode": d.pick(*MODES), "cval": 30, "origin": d.origins(footprint.shape)}
        agree(d, device, name, x, **element, **options)


@names("binary_erosion binary_dilation binary_opening binary_closing")
def test_binary_morphology(name, device, image_draws):
    for d in image_draws:
        x = d.mask(d.shape()).astype(d.pick(*REALS))
        axes, count = d.axes(x.ndim)
        structure = d.pick(None, d.footprint(count), np.ones((9, 7, 1, 1)[:count]))
        options = {
            "iterations": d.between(1, 3),
            "mask": d.pick(None, d.mask(x.shape)),
            "border_value": d.pick(0, 1),
            "origin": d.origins((3,) * count if structure is None else structure.shape),
            "brute_force": True,
        }
        agree(d, device, name, x, structure, **options, **axes)


@names("binary_propagation binary_erosion binary_fill_holes binary_hit_or_miss")
def test_binary_morphology_to_the_end(name, device, image_draws):
    for d in image_draws:
        x = d.mask(d.shape(d.pick(2, 2, 3)))
        structure = d.pick(None, np.ones((3,) * x.ndim), d.rng.random((3,) * x.ndim) < 0.7)
        if structure is not None:
            structure[(1,) * x.ndim] = True
        options = {"iterations": 0} if name == "binary_erosion" else {}
        if name in ("binary_propagation", "binary_erosion"):
            options |= {"mask": d.mask(x.shape), "border_value": d.pick(0, 1)}
        agree(d, device, name, x, structure, **options)


@pytest.mark.parametrize("dtype", ["f4", "u1"])
def test_a_window_has_the_same_bits_before_its_kernel_is_ready(dtype, device, monkeypatch):
    monkeypatch.setattr(tc._scipy.kernels.Specialised, "waits", False)
    x = tc.array(Draws("ready", 0).image([dtype], (61, 173)), device=device)
    first, _ = (tc.ndimage.gaussian_filter(x, 2.3) for _ in range(2))
    tc.fusion.wait()
    monkeypatch.delattr(tc.ndimage._windows, "_by_offsets")
    assert (tc.ndimage.gaussian_filter(x, 2.3) == first).all()


def test_a_constant_may_exceed_the_dtype(device):
    x = Draws("constant", 0).image(["f4"], (40, 50))
    got = tc.ndimage.gaussian_filter1d(tc.array(x, device=device), 2, cval=1e300)
    same(got, scipy.ndimage.gaussian_filter1d(x, 2, cval=1e300), device)


def test_structures_are_scipys():
    for rank, connectivity in ((0, 1), (2, 0), (2, 2), (3, 2)):
        expected = scipy.ndimage.generate_binary_structure(rank, connectivity)
        same(tc.ndimage.generate_binary_structure(rank, connectivity), expected, "cpu")
    diamond = tc.ndimage.iterate_structure(tc.ndimage.generate_binary_structure(2, 1), 2)
    assert diamond.sum(1).tolist() == [1, 3, 5, 3, 1]


@pytest.mark.parametrize(
    ("name", "argument"),
    [("gaussian_filter", 2), ("correlate", np.eye(3)), ("median_filter", 3), ("uniform_filter", 1)],
)
def test_the_output_may_be_the_input_and_is_otherwise_new(name, argument, device):
    image = Draws("output", 0).image(["f8"], (40, 50))
    x, function = tc.array(image, device=device), getattr(tc.ndimage, name)
    function(x, argument)[...] = 0
    assert function(x, argument, output=x) is x
    same(x, getattr(scipy.ndimage, name)(image, argument), device)


def test_weights_may_be_tensors_and_images_empty(device):
    x, weights = tc.ones((0, 4), device=device), tc.ones((5, 5), device=device)
    assert tc.ndimage.convolve(x, weights).shape == (0, 4)
    assert tc.ndimage.convolve(weights, weights).tolist() == [[25] * 5] * 5


def test_a_small_filter_joins_the_arithmetic_around_it(monkeypatch):
    monkeypatch.setattr("tinycuda._scipy.dispatch.own_device_types", {"cpu"})
    text = tc.fusion.explain(lambda u: u + 0.1 * tc.ndimage.laplace(u * 2), tc.ones((40, 80)))
    assert "Group 1" in text and "Group 2" not in text


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (RuntimeError, "boundary mode", lambda x: tc.ndimage.sobel(x, mode="edge")),
        (RuntimeError, "length", lambda x: tc.ndimage.gaussian_filter(x, [1, 2, 3])),
        (RuntimeError, "weights.ndim", lambda x: tc.ndimage.convolve(x, [1, 2])),
        (RuntimeError, "rank not within", lambda x: tc.ndimage.rank_filter(x, 9, 3)),
        (RuntimeError, "output shape", lambda x: tc.ndimage.laplace(x, output=x[1:])),
        (RuntimeError, "not supported", lambda x: tc.ndimage.laplace(x.astype("f2"))),
        (ValueError, "origin", lambda x: tc.ndimage.uniform_filter(x, 3, origin=2)),
        (TypeError, "Complex", lambda x: tc.ndimage.median_filter(x * 1j, 3)),
    ],
)
def test_bad_arguments_are_named(error, message, call, device):
    with pytest.raises(error, match=message):
        call(tc.ones((5, 6), device=device))


@pytest.mark.parametrize("shape", [(1031, 1283), (70, 130, 150), (400, 500, 3), (3_000_001,)])
def test_filters_of_many_tiles_on_a_side_stream(shape, gpu):
    d = Draws("large", 0)
    with tc.cuda.Stream():
        for dtype in ("f4", "u1"):
            x = d.image([dtype], shape)
            agree(d, gpu, "gaussian_filter", x, 2.5)
            agree(d, gpu, "median_filter", x, 3, mode="wrap")
            agree(d, gpu, "correlate", x, d.rng.random((4,) * x.ndim) / 4**x.ndim, mode="constant")
        agree(d, gpu, "binary_fill_holes", d.mask(shape))


def test_a_vast_number_of_iterations_ends_once_nothing_changes(device):
    seed = tc.arange(40, device=device) == 3
    grown = tc.ndimage.binary_dilation(seed, [0, 1, 1], 2**30)
    assert grown.tolist() == [False] * 3 + [True] * 37
