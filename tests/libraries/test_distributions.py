"""Every distribution against SciPy's. Seeds are fixed, so a test always passes or always fails."""

import numpy as np
import pytest
from scipy import special, stats

import tinycuda as tc
from support.checking import check
from tinycuda import _core
from tinycuda.random import default_rng

SIGNIFICANCE = 1e-4
COUNT = 100_000
# Cells of a twentieth each, and finer ones in both tails.
LEVELS = np.r_[1e-4, 1e-3, 1e-2, np.linspace(0.05, 0.95, 19), 0.99, 0.999, 0.9999]


def normal_limit(mean, variance):
    return stats.norm(mean, variance**0.5)


# The method, its parameters, and the law of its numbers.
LAWS = [
    ("standard_exponential", (), stats.expon()),
    ("laplace", (1, 2), stats.laplace(1, 2)),
    ("logistic", (1, 2), stats.logistic(1, 2)),
    ("gumbel", (1, 2), stats.gumbel_r(1, 2)),
    ("lognormal", (1, 2), stats.lognorm(2, scale=np.e)),
    ("standard_cauchy", (), stats.cauchy()),
    ("rayleigh", (3,), stats.rayleigh(scale=3)),
    ("pareto", (0.5,), stats.lomax(0.5)),
    ("power", (0.3,), stats.powerlaw(0.3)),
    ("weibull", (1.7,), stats.weibull_min(1.7)),
    *(("triangular", (1, 1 + 4 * c, 5), stats.triang(c, 1, 4)) for c in (0, 0.25, 1)),
    *(("wald", (m, s), stats.invgauss(m / s, scale=s)) for m, s in [(2, 3), (1e9, 1)]),
    *(("vonmises", (0, kappa), stats.vonmises(kappa)) for kappa in (1e-3, 1, 30)),
    ("vonmises", (7, 0), stats.uniform(-np.pi, 2 * np.pi)),
    ("vonmises", (1 - 2 * np.pi, 1e8), stats.norm(1, 1e-4)),
    ("vonmises", (0, 1e200), stats.norm(0, 1e-100)),
    ("standard_gamma", (0.02,), stats.gamma(0.02)),
    *(("gamma", (a, 3), stats.gamma(a, scale=3)) for a in (0.999, 1, 2.5, 100)),
    ("gamma", (1e20, 1), normal_limit(1e20, 1e20)),
    *(("beta", pair, stats.beta(*pair)) for pair in [(2, 3), (0.05, 0.7), (0.5, 1e6)]),
    ("chisquare", (3,), stats.chi2(3)),
    *(("noncentral_chisquare", pair, stats.ncx2(*pair)) for pair in [(0.5, 3), (4, 900)]),
    ("noncentral_chisquare", (2, 1e22), normal_limit(1e22, 4e22)),
    ("f", (3, 0.5), stats.f(3, 0.5)),
    ("noncentral_f", (3, 5, 2), stats.ncf(3, 5, 2)),
    *(("standard_t", (df,), stats.t(df)) for df in (0.3, 5)),
    *(("poisson", (lam,), stats.poisson(lam)) for lam in (1e-3, 1, 9.99, 10, 37.5, 1e5)),
    *(("poisson", (lam,), normal_limit(lam, lam)) for lam in (1e15, 9e18)),
    *(
        ("binomial", pair, stats.binom(*pair))
        for pair in [(1, 0.3), (19, 0.5), (20, 0.5), (100, 0.97), (1000, 0.7), (10**7, 0.1)]
    ),
    *(("binomial", (10**15, p), stats.poisson(1e15 * p)) for p in (3e-15, 3e-14)),
    *(("binomial", (n, 0.75), normal_limit(n * 0.75, n * 3 / 16)) for n in (10**15, 2**63 - 1)),
    *(("negative_binomial", pair, stats.nbinom(*pair)) for pair in [(0.3, 0.2), (50, 0.5)]),
    *(("geometric", (p,), stats.geom(p)) for p in (0.9, 1e-12)),
    *(("logseries", (p,), stats.logser(p)) for p in (0.01, 0.95)),
    *(
        ("hypergeometric", (good, bad, n), stats.hypergeom(good + bad, good, n))
        for good, bad, n in [(1, 1, 1), (5, 3, 3), (3, 9, 8), (50, 20, 60), (1, 900, 3)]
    ),
    ("hypergeometric", (300, 500, 200), stats.hypergeom(800, 300, 200)),
    ("hypergeometric", (10**15, 10**15, 10**15), normal_limit(5e14, 1e15 / 8)),
    ("zipf", (3,), stats.zipf(3)),
]
FIRST = {name: parameters for name, parameters, _ in reversed(LAWS)}


def assert_follows(x, cdf, edges):
    edges = np.unique(edges)
    expected = x.size * np.diff(np.r_[0, cdf(edges), 1])
    found = np.bincount(np.searchsorted(edges, x), minlength=len(expected))
    is_possible = expected > 1e-6
    assert not found[~is_possible].any()
    deviation = ((found - expected)[is_possible] ** 2 / expected[is_possible]).sum()
    assert stats.chi2.sf(deviation, is_possible.sum() - 1) > SIGNIFICANCE


@pytest.mark.parametrize(("name", "parameters", "law"), LAWS, ids=[f"{n}{p}" for n, p, _ in LAWS])
def test_numbers_follow_their_law(device, name, parameters, law):
    with tc.forbid_sync():
        x = getattr(default_rng(1), name)(*parameters, size=COUNT, device=device)
    like = getattr(np.random.default_rng(0), name)(*FIRST[name], size=1)
    assert (x.shape, x.dtype, x.device.type) == ((COUNT,), like.dtype, device)
    # A sample's own quantiles would fit it too well, but another's are as good as the law's.
    pilot = getattr(default_rng(2), name)(*parameters, size=COUNT // 2, device="cpu").numpy()
    assert_follows(x.numpy(), law.cdf, np.quantile(pilot, LEVELS, method="lower"))


@pytest.mark.parametrize("name", [name for name in FIRST if FIRST[name]])
def test_parameters_broadcast_and_each_element_has_its_own(device, name):
    """An element depends only on its place and its parameters."""
    cases = [parameters for other, parameters, _ in LAWS if other == name][:3]
    columns = [tc.asarray(column, device=device) for column in zip(*cases, strict=True)]
    with tc.forbid_sync():
        x = getattr(default_rng(3), name)(*columns, size=(200, len(cases)))
    assert x.device.type == device
    for i, parameters in enumerate(cases):
        # As arrays on the host, since numbers may take a shorter way.
        lone = [np.full(1, value) for value in parameters]
        wanted = getattr(default_rng(3), name)(*lone, size=x.shape, device="cpu").numpy()
        np.testing.assert_allclose(x.numpy()[:, i], wanted[:, i], rtol=1e-9)
    method = getattr(default_rng(3), name)
    assert _core._is_scalar(method(*cases[0], device=device))
    assert method(*(column[:0] for column in columns)).shape == (0,)


def test_neighbours_and_successive_draws_are_independent(device):
    rng = default_rng(4)
    x = np.stack([rng.gamma(0.7, size=20_001, device=device).numpy() for _ in range(2)])
    fractions = stats.gamma(0.7).cdf(x)
    for a, b in [(fractions[0, 1::2], fractions[0, :-1:2]), fractions]:
        cells = np.histogram2d(a, b, 8, [(0, 1)] * 2)[0]
        assert stats.chisquare(cells.ravel()).pvalue > SIGNIFICANCE


def test_threads_with_more_than_a_batch_draw_what_smaller_draws_do(gpu):
    whole, rng = default_rng(5).poisson(12, 17 * 2**20 + 5, device=gpu), default_rng(5)
    parts = [rng.poisson(12, size, device=gpu) for size in [2**20] * 17 + [5]]
    assert tc.array_equal(whole, tc.concat(parts))


def test_vast_counts_keep_their_last_bits(device):
    rng, options = default_rng(6), {"size": 8000, "device": device}
    for x in (
        rng.poisson(9e18, **options),
        rng.binomial(2**63 - 1, 0.3, **options),
        rng.hypergeometric(2**62, 2**61, 2**62, **options),
    ):
        assert stats.chisquare(np.bincount(x.numpy() % 8, minlength=8)).pvalue > SIGNIFICANCE
    failures = 2**62 - rng.binomial(2**62, 1 - 2.0**-53, **options).numpy()
    assert_follows(failures, stats.poisson(512).cdf, np.arange(460, 570, 10))


def test_heavy_tails_end_at_the_greatest_integer(device):
    rng, a = default_rng(7), 1.01
    x = rng.zipf(a, 20_000, device=device).numpy()
    whole = special.zeta(a, 1) - special.zeta(a, 2.0**63)
    edges = np.r_[1, 2, 3, 10 ** np.arange(1, 19)]
    assert_follows(x, lambda k: (special.zeta(a, 1) - special.zeta(a, k + 1.0)) / whole, edges)
    check(rng.geometric(1e-300, 2, device=device), np.full(2, 2**63 - 1))


def test_tiny_shapes(device):
    rng, options = default_rng(8), {"size": 20_000, "device": device}
    assert_follows(rng.gamma(1e-4, **options).numpy(), stats.gamma(1e-4).cdf, [1e-300, 1e-30, 0.01])
    assert not rng.gamma(1e-10, **options).any()
    for a in (1e-10, 1e-320):
        for x in (rng.beta(a, 3 * a, **options), rng.dirichlet([a, 3 * a], **options)[:, 0]):
            assert set(x.tolist()) == {0, 1}
            assert stats.binomtest(int(x.sum()), x.size, 0.25).pvalue > SIGNIFICANCE


def test_parameters_that_leave_no_choice(device):
    rng = default_rng(9)
    for name, parameters, value in [
        ("gamma", (0,), 0.0),
        ("gamma", (np.inf,), np.inf),
        ("gamma", (np.nan,), np.nan),
        ("beta", (np.nan, 1), np.nan),
        ("noncentral_chisquare", (1, np.nan), np.nan),
        ("vonmises", (1, np.inf), 1.0),
        ("vonmises", (1, np.nan), np.nan),
        ("weibull", (0,), 0.0),
        ("poisson", (0,), 0),
        ("binomial", (0, 0.5), 0),
        ("binomial", (1e6, 0), 0),
        ("binomial", (2.9, 1), 2),
        ("binomial", (2**63 - 1, 1), 2**63 - 1),
        ("negative_binomial", (3, 1), 0),
        ("geometric", (1,), 1),
        ("logseries", (0,), 1),
        ("zipf", (np.inf,), 1),
        ("hypergeometric", (0, 0, 0), 0),
        ("hypergeometric", (7, 0, 3), 3),
        ("hypergeometric", (7, 5, 12), 7),
    ]:
        check(getattr(rng, name)(*parameters, size=50, device=device), np.full(50, value), name)


@pytest.mark.parametrize("dtype", [np.float16, np.float32])
def test_narrow_dtypes_round_once(device, dtype):
    for name in ("standard_gamma", "pareto"):
        wide, narrow = (
            getattr(default_rng(10), name)(2.5, 99, dtype=each, device=device)
            for each in (np.float64, dtype)
        )
        check(narrow, wide.numpy().astype(dtype), device=device)
    out = tc.zeros((3, 2), dtype, device=device)
    assert default_rng(10).standard_gamma([1, 2], out=out) is out and out.all()


def test_vectors_of_counts(device):
    rng, p, colors = default_rng(11), np.array([0.1, 0, 0.45, 0.25, 0.2]), [7, 0, 30, 2, 11]
    with tc.forbid_sync():
        x = rng.multinomial(60, tc.asarray(p, device=device), 20_000)
        y = rng.multivariate_hypergeometric(colors, 20, 20_000, device=device)
    for places in ([0], [2], [4], [0, 3], [2, 4]):
        laws = (
            stats.binom(60, p[places].sum()),
            stats.hypergeom(50, sum(np.take(colors, places)), 20),
        )
        for counts, law in zip((x, y), laws, strict=True):
            assert_follows(counts.numpy()[:, places].sum(1), law.cdf, law.ppf(LEVELS[1:-1]))
    assert (x.sum(1) == 60).all() and (y.sum(1) == 20).all() and not (x + y)[:, 1].any()
    certain = rng.multinomial([[3], [4]], [[1, 0], [0, 0]], device=device)
    check(certain, np.array([[[3, 0], [0, 3]], [[4, 0], [0, 4]]]), device=device)
    check(rng.multinomial(5, [1], device=device), np.array([5]), device=device)
    assert rng.multinomial(5, p, 0, device=device).shape == (0, 5)
    assert rng.multivariate_hypergeometric([], 0, 2, device=device).shape == (2, 0)


def test_dirichlet(device):
    alpha = np.array([0.2, 0, 3, 1])
    with tc.forbid_sync():
        x = default_rng(12).dirichlet(alpha, 20_000, device=device)
    x = x.numpy()
    assert np.allclose(x.sum(1), 1, 0, 1e-15) and not x[:, 1].any()
    for i in (0, 2, 3):
        assert stats.kstest(x[:, i], stats.beta(alpha[i], 4.2 - alpha[i]).cdf).pvalue > SIGNIFICANCE
    check(default_rng(12).dirichlet([0, 0], device=device), np.zeros(2))


@pytest.mark.parametrize("method", ["svd", "eigh", "cholesky"])
def test_multivariate_normal(device, method):
    rng, mean, cov = default_rng(13), np.array([1, -2]), np.array([[4, 1.5], [1.5, 1]])
    with tc.forbid_sync():
        x = rng.multivariate_normal(tc.asarray(mean, device=device), cov, (2, 5000), method=method)
    assert (x.shape, x.device.type) == ((2, 5000, 2), device)
    for way in np.array([[1, 0], [0, 1], [1, -2]]):
        law = normal_limit(mean @ way, way @ cov @ way)
        assert stats.kstest((x.numpy() @ way).ravel(), law.cdf).pvalue > SIGNIFICANCE


def test_covariances_that_are_singular_or_invalid():
    rng, invalid = default_rng(14), [[1, 2], [2, 1]]
    first, second = rng.multivariate_normal([0, 0], [[1, 1], [1, 1]], check_valid="raise").tolist()
    assert first == pytest.approx(second, abs=1e-7)
    with pytest.warns(RuntimeWarning, match="semidefinite"):
        rng.multivariate_normal([0, 0], invalid)
    with pytest.raises(ValueError, match="semidefinite"):
        rng.multivariate_normal([0, 0], invalid, check_valid="raise", method="eigh")
    assert rng.multivariate_normal([0, 0], invalid, check_valid="ignore").shape == (2,)


def test_gradients_pass_through_scales_and_refuse_shapes(device):
    def total(shape, scale):
        return default_rng(15).gamma(shape, scale, device=device).sum()

    x = tc.asarray([1.0, 2.0], device=device)
    wanted = default_rng(15).gamma(3, size=2, device=device).numpy()
    check(tc.grad(lambda scale: total(3, scale))(x), wanted)
    for function in (lambda a: total(a, 1), lambda a: default_rng(15).beta(a, 1).sum()):
        with pytest.raises(RuntimeError, match="grad"):
            tc.grad(function)(x)


INVALID = [
    ("gamma", (-1,), "shape must not be negative"),
    ("beta", (1, 0), "b must be positive"),
    ("vonmises", (0, -1), "kappa"),
    ("triangular", (2, 1, 3), "left"),
    ("triangular", (1, 1, 1), "below right"),
    *(("poisson", (lam,), "lam") for lam in (-1, np.nan, 1e19)),
    *(("binomial", (3, p), r"p must be in \[0, 1\]") for p in (1.5, np.nan)),
    *(("binomial", (n, 0.5), "n must be") for n in (-1, np.nan, 2**63)),
    ("negative_binomial", (2**62, 0.1), "too large"),
    ("geometric", (0,), "p must be"),
    ("logseries", (1,), "p must be"),
    *(("zipf", (a,), "above 1") for a in (1, np.nan)),
    ("hypergeometric", (2, 3, 6), "nsample"),
    ("hypergeometric", (2**62, 2**62, 1), r"ngood \+ nbad"),
]


def test_invalid_parameters(device):
    rng = default_rng(16)
    for name, parameters, text in INVALID:
        for given in (parameters, [[value] for value in parameters]):
            with pytest.raises(ValueError, match=f"{name}: .*{text}"):
                getattr(rng, name)(*given, device=device)
        with pytest.raises(ValueError):  # on a GPU the kernel runs first, and must end
            getattr(rng, name)(*(tc.asarray([x], device=device) for x in parameters)).numpy()
    for name, parameters, text in [
        ("multinomial", (3, [0.7, 0.7, 0]), "more than 1"),
        ("multinomial", (3, [np.nan, 1]), "pvals must be in"),
        ("multinomial", ([1, 2], [1], 1), "do not fit"),
        ("binomial", ([2.5], 0.5), "must be an integer"),
        ("dirichlet", ([[1, 2]],), "must be 1-d"),
        ("dirichlet", ([1, -2],), "negative"),
        ("multivariate_normal", ([0, 0], [[1]]), "cov has shape"),
        ("multivariate_hypergeometric", ([1, 2], 4), "nsample"),
        ("multivariate_hypergeometric", ([1, 2], 1, None, "other"), "method"),
    ]:
        with pytest.raises(ValueError, match=f"{name}: .*{text}"):
            getattr(rng, name)(*parameters, device=device)
