"""Seeds are fixed, so the statistical tests always pass or always fail."""

import copy
import ctypes
import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

import tinycuda as tc
from support.checking import Expected, check
from support.dtypes import FLOATS, INTEGERS, for_dtypes, named
from support.tolerances import ulps_for
from tinycuda.random import default_rng
from tinycuda.random._stream import Stream

SIGNIFICANCE = 1e-4
REALS = named("float32", "float64")


def raw(stream, count, device):
    return stream.draw("integers", count, np.uint64, device, 2**64 - 1).numpy().view(np.uint32)


def curand_words(seed, position):
    """cuRAND's generator for the host gives the block at one position of 65,536 streams in turn."""
    from cuda import pathfinder

    try:
        curand = ctypes.CDLL(pathfinder.load_nvidia_dynamic_lib("curand").abs_path)
    except pathfinder.DynamicLibNotFoundError:
        pytest.skip("needs cuRAND")
    philox4_32_10, generator, words = 161, ctypes.c_void_p(), np.empty((3, 65536, 4), np.uint32)
    assert curand.curandCreateGeneratorHost(ctypes.byref(generator), philox4_32_10) == 0
    assert curand.curandSetPseudoRandomGeneratorSeed(generator, ctypes.c_uint64(seed)) == 0
    assert (
        curand.curandSetGeneratorOffset(generator, ctypes.c_uint64(position * words[0].size)) == 0
    )
    assert curand.curandGenerate(generator, words.ctypes, ctypes.c_size_t(words.size)) == 0
    curand.curandDestroyGenerator(generator)
    return words


@pytest.mark.parametrize(("seed", "position"), [(0, 0), (0xFEDCBA9876543210, 2**32 - 2)])
def test_the_bits_are_curand_s(device, seed, position):
    words = curand_words(seed, position)
    for number in (0, 1, 65535):
        assert (
            raw(Stream(seed, number, position), 6, device).tolist()
            == words[:, number].ravel().tolist()
        )


def test_a_position_gives_the_same_bits_however_draws_are_cut(device):
    count = 3_000_000  # more than one for each thread of the largest grid
    whole, stream = raw(Stream(1, 2), count, "cpu"), Stream(1, 2)
    parts = [raw(stream, size, device) for size in (2, 0, 510, 70_000, count - 70_512)]
    assert np.array_equal(np.concatenate(parts), whole)
    assert stream.position() == count // 2


def test_normal_numbers_are_box_and_muller_s_transform_of_the_bits(device):
    bits = raw(Stream(1, 2), 100_000, "cpu").reshape(-1, 2)
    fraction = (bits[:, :1] | 1).astype(np.float32).astype(np.float64) / 2**32
    radii, angles = np.sqrt(-2 * np.log(fraction)), (bits[:, 1:] >> 8) * (2 * np.pi / 2**24)
    wanted = radii * np.hstack([np.cos(angles), np.sin(angles)])
    found = Stream(1, 2).draw("normal", wanted.shape, np.float32, device)
    assert np.max(abs(found.numpy() - wanted) / radii) < 3 * np.finfo(np.float32).eps


def draws(rng, device):
    return [
        rng.random(7, np.float32, device=device),
        rng.random((3, 1001), device=device),
        rng.random(9, np.float16, device=device),
        rng.uniform(-3, [5, 6], (50, 2), dtype=np.float32, device=device),
        rng.integers(-5, 2**62 + 2**61, 1001, device=device),
        rng.integers([1, 2, 3], 2**63 + 5, (99, 3), np.uint64, device=device),
        rng.permutation(100, device=device),
        rng.choice(1000, 5, replace=False, device=device),
        rng.choice(3, 50, p=[0.5, 0.2, 0.3], device=device),
    ]


def test_a_seed_gives_the_same_numbers_on_both_devices(gpu):
    for found, wanted in zip(draws(default_rng(5), gpu), draws(default_rng(5), "cpu"), strict=True):
        check(found, wanted.numpy(), device=gpu)
    for name, dtype in itertools.product(("standard_normal", "exponential"), REALS):
        found, wanted = (
            getattr(default_rng(5), name)(size=(5000, 2), dtype=dtype, device=place)
            for place in (gpu, "cpu")
        )
        radii = np.linalg.norm(wanted.numpy(), axis=1, keepdims=True)
        check(found, Expected(wanted.numpy(), dtype, ulps_for("random", dtype), radii, False))


def test_one_sequence_goes_on_across_devices_and_advances_without_the_host(gpu):
    wanted, rng = default_rng(3).random(24).numpy(), default_rng(3)
    parts = [rng.random(4, device=place) for place in ("cpu", gpu, "cpu", gpu)]
    moved = tc.stats()["bytes_to_device"]
    with tc.forbid_sync():
        parts += [rng.random(4, device=gpu), rng.random(4, device=gpu)]
    assert tc.stats()["bytes_to_device"] == moved
    assert np.array_equal(np.concatenate([x.numpy() for x in parts]), wanted)


def test_threads_never_share_numbers(device):
    rng = default_rng(0)
    with ThreadPoolExecutor(4) as pool:
        parts = list(pool.map(lambda _: rng.random(70_000, device=device).numpy(), range(8)))
    assert np.array_equal(np.sort(parts, None), np.sort(default_rng(0).random(560_000).numpy()))


@for_dtypes(REALS)
def test_distributions(device, dtype):
    rng, options = default_rng(1), {"size": 100_001, "dtype": dtype, "device": device}
    for x, law in [
        (rng.random(**options), stats.uniform()),
        (rng.uniform(-2, 3, **options), stats.uniform(-2, 5)),
        (rng.standard_normal(**options), stats.norm()),
        (rng.normal(4, 0.5, **options), stats.norm(4, 0.5)),
        (rng.exponential(3, **options), stats.expon(0, 3)),
    ]:
        assert (x.shape, x.dtype, x.device.type) == ((100_001,), dtype, device)
        fractions = law.cdf(x.numpy().astype(np.float64))
        assert stats.kstest(fractions, "uniform").pvalue > SIGNIFICANCE
        for lag in (1, 2):
            cells = np.histogram2d(
                fractions[: -lag : 2 * lag], fractions[lag :: 2 * lag], 10, [(0, 1)] * 2
            )[0]
            assert stats.chisquare(cells.ravel()).pvalue > SIGNIFICANCE


@for_dtypes(FLOATS)
def test_random_stays_below_one(device, dtype):
    x = default_rng(2).random(200_000, dtype, device=device)
    assert x.dtype == dtype and x.min() >= 0 and 0.99 < float(x.max()) < 1
    assert default_rng(2).normal(size=3, dtype=dtype, device=device).dtype == dtype


def test_integers_are_unbiased_where_a_plain_product_or_remainder_is_not(device):
    x = default_rng(3).integers(3 * 2**62, size=60_000, dtype=np.uint64, device=device).numpy()
    for classes in (x % 3, x >> 62):
        assert stats.chisquare(np.bincount(classes.astype(int))).pvalue > SIGNIFICANCE


@for_dtypes(INTEGERS)
def test_integers_reach_both_ends(device, dtype):
    rng, limits = default_rng(4), np.iinfo(dtype)
    for low in (limits.min, limits.max - 2):
        for x in (
            rng.integers(low, low + 3, 100, dtype, device=device),
            rng.integers(low, low + 2, 100, dtype, True, device=device),
            rng.integers(tc.full(100, low, dtype, device=device), low + 3, dtype=dtype),
        ):
            check(tc.unique(x), np.array([low, low + 1, low + 2], dtype), device=device)
    whole = rng.integers(limits.min, limits.max + 1, 1000, dtype, device=device).numpy()
    assert 0.4 < np.mean(whole > limits.min // 2 + limits.max // 2) < 0.6
    for bounds in ((limits.min - 1, 1), (0, limits.max + 2)):
        with pytest.raises(ValueError, match=f"must fit {dtype}"):
            rng.integers(*bounds, dtype=dtype, device=device)


def test_floats_as_bounds_count_as_the_integers_that_they_truncate_to(device):
    for dtype, low, high in [
        (np.int64, -(2.0**63), 2.0**63),
        (np.int8, -2.9, 3.9),
        (np.uint64, 1e19, 1.5e19),
        (np.uint64, -0.5, 2.0**64),
    ]:
        bounds = (tc.full(50, bound, device=device) for bound in (low, high))
        wanted = default_rng(0).integers(int(low), int(high), 50, dtype).numpy()
        check(default_rng(0).integers(*bounds, dtype=dtype), wanted, device=device)


def test_parameters_broadcast_and_choose_the_device(device):
    rng, centres = default_rng(5), tc.array([[0.0], [100], [200]], device=device)
    for x in (rng.normal(centres, [0, 0]), rng.uniform(centres, centres, (3, 2))):
        check(x, np.array([[0.0, 0], [100, 100], [200, 200]]), device=device)
    check(rng.uniform(centres[1], [100, 100]), np.array([100.0, 100]), device=device)
    check(rng.uniform([1, 5], [1, 5], device=device), np.array([1.0, 5]), device=device)
    check(rng.integers([1, 5], [2, 6], device=device), np.array([1, 5]), device=device)
    check(tc.unique(rng.integers(2, size=50, dtype=bool, device=device)), np.array([False, True]))
    assert rng.exponential(np.float32(2), device=device).shape == ()
    assert rng.integers(1e3, size=(2, 0), device=device).shape == (2, 0)
    out = tc.zeros((2, 4), np.float32, device=device)
    assert rng.random(out=out[:, ::2]).dtype == np.float32
    assert (out != 0).sum() == 4


def test_every_order_is_as_likely(device):
    rng = default_rng(6)
    for draw in (
        lambda: rng.permutation(3, device=device),
        lambda: rng.choice(3, 2, replace=False, device=device),
    ):
        counts = np.unique(
            tc.stack([draw() for _ in range(600)]).numpy(), axis=0, return_counts=True
        )[1]
        assert len(counts) == 6 and stats.chisquare(counts).pvalue > SIGNIFICANCE


def test_permutation_and_choice_take_slices(device):
    rng, a = default_rng(7), np.arange(40).reshape(4, 10)
    x = tc.array(a, device=device)
    shuffled = rng.permutation(x, axis=1)
    check(shuffled, a[:, shuffled[0].numpy()], device=device)
    assert sorted(shuffled[0].tolist()) == list(range(10)) != shuffled[0].tolist()
    picked = rng.choice(x, (2, 3), axis=1)
    check(picked, a[:, picked[0].numpy()], device=device)
    assert rng.choice(x).shape == (10,)
    check(rng.choice([7], dtype=np.int8, device=device), np.int8(7), device=device)
    assert rng.permutation(0, device=device).shape == rng.choice(0, 0, device=device).shape == (0,)
    check(x, a, "the input")


def test_a_few_distinct_members_of_a_vast_population(device):
    rng = default_rng(8)
    assert len(set(rng.choice(10**15, 50, replace=False, device=device).tolist())) == 50
    sample = rng.choice(32_000, 2000, replace=False, device=device).numpy()
    assert len(set(sample)) == 2000
    assert stats.kstest(sample[:500] / 32_000, "uniform").pvalue > SIGNIFICANCE


def test_choice_follows_its_probabilities(device):
    rng, p = default_rng(9), np.array([0, 0.7, 0, 0.2, 0.1, 0])
    counts = np.bincount(rng.choice(6, 50_000, p=tc.array(p, device=device)).numpy(), minlength=6)
    assert not counts[p == 0].any()
    assert stats.chisquare(counts[p > 0], 50_000 * p[p > 0]).pvalue > SIGNIFICANCE
    samples = tc.stack([rng.choice(6, 3, False, p, device=device) for _ in range(400)]).numpy()
    assert (np.sort(samples) == [1, 3, 4]).all()
    firsts = np.bincount(samples[:, 0], minlength=6)
    assert stats.chisquare(firsts[p > 0], 400 * p[p > 0]).pvalue > SIGNIFICANCE


def test_seeds_and_children_give_distinct_repeatable_streams():
    def firsts():
        parent = default_rng(0)
        family = [
            parent,
            *parent.spawn(2),
            *parent.spawn(1),
            default_rng([0, 1]),
            default_rng(2**70),
        ]
        return [float(rng.random()) for rng in family + family[1].spawn(1)]

    assert firsts() == firsts() and len(set(firsts())) == 7
    assert default_rng().random() != default_rng().random()
    rng = default_rng(np.random.SeedSequence(4))
    assert default_rng(rng) is rng and rng.random() == default_rng(np.int32(4)).random()


@for_dtypes(FLOATS)
@pytest.mark.parametrize("as_tensor", [False, True])
def test_uniform_numbers_stay_inside_their_interval(device, dtype, as_tensor):
    eps, working = tc.finfo(dtype).eps, np.float64 if dtype == np.float64 else np.float32
    fractions = default_rng(4).random(2000, dtype).numpy().astype(working)
    for low, high in [(3, 5), (-5, -3), (0.1, 0.7), (1, 1 + 4 * eps), (1 + eps / 4, 1 + 3.3 * eps)]:
        end = tc.full(2000, high, np.float64, device=device) if as_tensor else high
        x = default_rng(4).uniform(low, end, 2000, dtype=dtype, device=device)
        assert low <= float(x.min()) and float(x.max()) < high and (x < high).all()
        plain = (fractions * working(high - low) + working(low)).astype(dtype)
        inside = (plain.astype(float) >= low) & (plain < dtype.type(high))
        assert np.array_equal(x.numpy()[inside], plain[inside])


def test_uniform_numbers_at_the_limits_of_a_dtype(device):
    rng, options = default_rng(0), {"size": 100, "dtype": np.float16, "device": device}
    check(rng.uniform(0.1, 0.1, **options), np.full(100, 0.1, np.float16))
    check(rng.uniform(65504, 65536, **options), np.full(100, 65504, np.float16))
    for high in (1e5, [1e5]):
        with pytest.raises(OverflowError, match="range of float16"):
            rng.uniform(0, high, **options)


def test_a_copy_goes_on_where_the_generator_is(device):
    rng = default_rng(10).spawn(2)[1]
    rng.random(5, device=device), rng.spawn(3)
    copies = [rng, copy.deepcopy(rng), pickle.loads(pickle.dumps(rng))]
    assert (
        len({(float(x.random(device=device)), float(x.spawn(1)[0].random())) for x in copies}) == 1
    )


def test_a_pickle_of_format_1_loads():
    rng = pickle.loads(
        b"\x80\x02ctinycuda._pickling\nload_generator"
        b"\nq\x00K\x01}q\x01(X\x07\x00\x00\x00entropyq\x02K\x07X\t\x00\x00\x00spawn_"
        b"keyq\x03)X\t\x00\x00\x00pool_sizeq\x04K\x04X\x12\x00\x00\x00n_child"
        b"ren_spawnedq\x05K\x00uK\x03\x87q\x06Rq\x07."
    )
    assert rng.integers(1000, size=4).tolist() == [341, 804, 55, 727]


def test_bad_arguments(device):
    rng = default_rng(0)
    for error, text, name, arguments, options in [
        (ValueError, "negative dimensions", "random", [-1], {}),
        (TypeError, "integer for the size", "random", [2.5], {}),
        (TypeError, "real floating dtype", "standard_normal", [2, int], {}),
        (ValueError, "scale must not be negative", "normal", [0, -1], {}),
        (ValueError, "scale must not be negative", "exponential", [[1, -1]], {}),
        (TypeError, "real values", "normal", [1j], {}),
        (ValueError, "do not fit the size", "normal", [[[1], [2]], 1, 2], {}),
        (ValueError, "high - low", "uniform", [1, 0], {}),
        (OverflowError, "not finite", "uniform", [0, np.inf], {}),
        (OverflowError, "not finite", "uniform", [0, [1, np.inf]], {}),
        (OverflowError, "not finite", "uniform", [[np.nan], 1], {}),
        (OverflowError, "not finite in float32", "uniform", [-3e38, 3e38], {"dtype": "f4"}),
        (OverflowError, "not finite in float32", "uniform", [[-3e38], 3e38], {"dtype": "f4"}),
        (ValueError, "high - low", "uniform", [[0, 2], 1], {}),
        (ValueError, r"normal: .* \(2,\) and \(3,\)", "normal", [[1, 2], [1, 2, 3]], {}),
        (ValueError, r"normal: .* size .* \(2,\) and \(3,\)", "normal", [[1, 2], 1, 3], {}),
        (ValueError, "integers: the bounds must be finite", "integers", [np.inf], {}),
        (ValueError, "must fit int64", "integers", [[np.nan], 5], {}),
        (ValueError, "must fit int64", "integers", [[-1e30], 5], {}),
        (ValueError, "must fit int64", "integers", [[2.0**63]], {"endpoint": True}),
        (ValueError, "low must be below high", "integers", [0], {}),
        (ValueError, "low must be below high", "integers", [[1, 5], 5], {}),
        (TypeError, "integer dtype", "integers", [3], {"dtype": float}),
        (ValueError, "population of -1", "permutation", [-1], {}),
        (TypeError, "integer for the population", "choice", [2.5], {}),
        (OverflowError, "299", "permutation", [300], {"dtype": np.int8}),
        (ValueError, "cannot draw 1 of 0", "choice", [[]], {}),
        (ValueError, "4 of 3 without replacement", "choice", [3, 4, False], {}),
        (ValueError, "p has shape", "choice", [3], {"p": [0.5, 0.5]}),
        (ValueError, "sum to 1", "choice", [2], {"p": [0.5, 0.6]}),
        (ValueError, "negative or NaN", "choice", [2], {"p": [1.5, -0.5]}),
        (ValueError, "fewer than 2", "choice", [2, 2, False], {"p": [1, 0]}),
    ]:
        with pytest.raises(error, match=text):
            getattr(rng, name)(*arguments, **options, device=device)
    for error, seed in ((ValueError, -1), (TypeError, 0.5)):
        with pytest.raises(error, match="as a seed"):
            default_rng(seed)
    with pytest.raises(ValueError):
        rng.normal(0, tc.array([1, -1], device=device)).numpy()
    assert rng.random(device=device) < 1
