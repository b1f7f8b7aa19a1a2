"""einsum."""

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import BOOL, FLOAT32, HALVES, INEXACT, for_dtypes, named
from support.inputs import LAYOUTS, place, sample, small_integers
from support.mirroring import mirror
from support.tolerances import ulps_for
from tinycuda import _core
from tinycuda._functions.products import einsum_plan

SIZES = dict(zip("bhijklA", (2, 3, 4, 5, 3, 2, 3), strict=True))
COMMON = """
    ij,jk ij,kj->ki bij,bjk->bik bhik,bhjk->bhij i,i i,j ij,ij->i ij,j ii ii->i ji iA ij-> ij->j
    iji->j ij,k->i i,ij,j ij,jk,kl->li ,i ij,ij,ij->ji
"""


def operands_for(subscripts, make, dtype):
    terms = subscripts.partition("->")[0].split(",")
    return [make([SIZES[x] for x in term], dtype, seed) for seed, term in enumerate(terms)]


@for_dtypes()
def test_common_forms(device, dtype):
    make = small_integers if dtype in [BOOL, *INEXACT] else sample  # integers wrap
    ulps = 1 if dtype in HALVES else 0  # selects the reference that rounds once
    for subscripts in COMMON.split():
        mirror("einsum", device, subscripts, *operands_for(subscripts, make, dtype), ulps=ulps)


def random_call(rng):
    """Terms with repeated labels, ellipses, and axes of length 0 and 1."""
    sizes = dict(zip("abcdXY", rng.choice(5, 6, p=[0.02, 0.13, 0.4, 0.3, 0.15]), strict=True))
    unnamed = rng.integers(1, 4, rng.integers(3))
    terms, shapes = [], []
    for _ in range(rng.integers(1, 6)):
        term = list(rng.choice(list(sizes), rng.integers(5)))
        own = {label: 1 if rng.random() < 0.1 else sizes[label] for label in term}
        shape = [own[label] for label in term]
        if rng.random() < 0.3:
            at, tail = rng.integers(len(term) + 1), unnamed[rng.integers(len(unnamed) + 1) :]
            shape[at:at] = [1 if rng.random() < 0.2 else extent for extent in tail]
            term.insert(at, "...")
        terms.append(term)
        shapes.append(shape)
    if rng.random() < 0.3:
        return terms, None, shapes
    labels = sorted({label for term in terms for label in term})
    output = [x for x in rng.permutation(labels) if x == "..." or rng.random() < 0.5]
    return terms, output, shapes


@pytest.mark.parametrize("seed", range(8))
def test_random_calls(device, seed):
    rng = np.random.default_rng(seed)
    dtypes = named("float64", "int64", "complex128", "int8")
    for case in range(80):
        terms, output, shapes = random_call(rng)
        arrays = [small_integers(s, dtypes[rng.integers(4)], case) for s in shapes]
        if case % 3:
            arrow = "" if output is None else " -> " + "".join(output)
            arguments = [", ".join(map("".join, terms)) + arrow, *arrays]
        else:
            number = {"...": ..., **dict(zip("abcdXY", (26, 3, 51, 0, 9, 30), strict=True))}
            lists = [[number[x] for x in term] for term in [*terms, output or []]]
            arguments = [x for pair in zip(arrays, lists, strict=False) for x in pair]
            arguments += [] if output is None else lists[-1:]
        mirror("einsum", device, *arguments, layout=rng.choice(list(LAYOUTS)))


@for_dtypes([*HALVES, FLOAT32])
def test_long_sums_are_accurate(device, dtype):
    a, b = abs(sample((3, 3000), dtype)), abs(sample((3000, 2), dtype, 1))
    ulps = ulps_for("matmul", FLOAT32)
    mirror("einsum", device, "ij,ij->i", a, a, ulps=ulps)
    # The partial results lie beyond the range of float16.
    mirror("einsum", device, "ij,jk,l->l", a, b, np.full(2, 2**-10, dtype), ulps=ulps)


def test_a_sum_of_nothing_is_zero(device):
    mirror("einsum", device, "i,j->j", np.ones(0), np.array([np.inf, np.nan]))


def test_one_operand_gives_a_writable_view(device):
    x = tc.zeros((3, 3), device=device)
    tc.einsum("ii->i", x)[...] = 1
    tc.einsum("ij->ji", x)[0, 2] = 5
    check(x, np.array([[1, 0, 0], [0, 1, 0], [5, 0, 1.0]]))


def test_a_view_of_what_is_read_only_is_so_too(device):
    x = tc.broadcast_to(tc.zeros(3, device=device), (3, 3))
    with pytest.raises(ValueError, match="read-only"):
        tc.einsum("ii->i", x)[...] = 1


def test_einsum_path_is_numpy_s(device):
    subscripts = "ij,jk,kl,lb->ib"
    arrays = operands_for(subscripts, sample, FLOAT32)
    tensors = [place(a, device) for a in arrays]
    path = ["einsum_path", (2, 3), (0, 1), (0, 1)]
    for optimize in (False, True, "optimal", ("greedy", 1), path):
        with tc.forbid_sync():
            found = tc.einsum_path(subscripts, *tensors, optimize=optimize)
        assert found == np.einsum_path(subscripts, *arrays, optimize=optimize)
    assert tc.einsum_path(tensors[0], [0, 1]) == np.einsum_path(arrays[0], [0, 1])


def test_options(device):
    a, b, c = operands_for("ij,jk,kl", sample, np.int8)
    path = np.einsum_path("ij,jk,kl", a, b, c)[0]
    for optimize in (True, "optimal", ("greedy", 1), path, ["einsum_path", (0, 2), (0, 1)]):
        mirror("einsum", device, "ij,jk,kl", a, b, c, optimize=optimize)
    mirror("einsum", device, "ij,jk", a, b, dtype=np.float32)
    mirror("einsum", device, "ij,jk", a / 50, b, dtype=np.int32, casting="unsafe")
    mirror("einsum", device, "ij,,j", a, 2.5, [1, 2, 3, 4, 5])
    x, y = place(a, device), place(b, device)
    out = tc.empty((4, 3), np.int64, device=device)
    assert tc.einsum("ij,jk", x, y, out=out) is out
    check(out, a.astype(np.int64) @ b)
    assert tc.einsum("ij,jk", x, y, order="F").strides == (1, 4)
    assert tc.einsum("ij,jk", x.copy("F"), y.copy("F"), order="a").strides == (1, 4)
    assert tc.einsum("ij,jk", x.copy("F"), y, order="A").strides == (3, 1)
    check(tc.einsum(x, tc.arange(2, device=device), [1, 0]), a.T)
    assert tc.einsum("ij->ji", x, order="C").strides == (4, 1)
    assert tc.einsum("ij,jk->ki", x, y).strides == (4, 1)


def test_the_order_of_a_chain_keeps_partial_results_small(device):
    tall = tc.ones((4000, 2), device=device)
    tc.fusion.flush()
    before = _core._memory_stats(device)["live_bytes"]
    _core._reset_peak(device)
    check(tc.einsum("ij,kj,kl->il", tall, tall, tall), np.full((4000, 2), 8000.0))
    assert _core._memory_stats(device)["peak_bytes"] - before < 4000 * 4000 * 8 // 2


def test_a_plan_is_made_once():
    x = tc.ones((7, 7))
    tc.einsum("ab,bc,cd", x, x, x)
    misses = einsum_plan.make_plan.cache_info().misses
    tc.einsum("ab,bc,cd", x + 1, x.T, x)
    assert einsum_plan.make_plan.cache_info().misses == misses


@pytest.mark.parametrize(
    "subscripts",
    [
        *("ij", "ij,jk,kl", "i,jk", "ijk,jk", "ijk...,jk", "ij,ij", "ii,jk", "i1,jk", "i..j,jk"),
        *(
            "...i...,jk",
            "ij,jk->ii",
            "ij,jk->z",
            "...j,jk->k",
            "ij,jk-ik",
            "ij,jk->i->k",
            "...,...",
        ),
    ],
)
def test_bad_subscripts(subscripts):
    a, b = np.ones((2, 3)), np.ones((3, 4))
    with pytest.raises(ValueError):
        np.einsum(subscripts, a, b)
    with pytest.raises(ValueError, match="einsum: "):
        tc.einsum(subscripts, a, b)


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda x: tc.einsum("i")),
        (ValueError, lambda x: tc.einsum("ii", x[:1])),
        (ValueError, lambda x: tc.einsum(x, [0, 52])),
        (TypeError, lambda x: tc.einsum(x, [0, "j"])),
        (TypeError, lambda x: tc.einsum(x, x)),
        (TypeError, lambda x: tc.einsum("ij", x, dtype=np.float32)),
        (TypeError, lambda x: tc.einsum("ij", x, out=x.astype(np.float32))),
        (ValueError, lambda x: tc.einsum("ij->i", x, out=x)),
        (ValueError, lambda x: tc.einsum("ij", x, order="Z")),
        (TypeError, lambda x: tc.einsum("ij", x, optimize="best")),
        (ValueError, lambda x: tc.einsum("ij,jk", x, x, optimize=["einsum_path", (0, 2)])),
        (ValueError, lambda x: tc.einsum("ij", x, casting="any")),
        (TypeError, lambda x: tc.einsum_path("ij", x, optimize="best")),
        (ValueError, lambda x: tc.einsum_path("ii", x[:1])),
        (ValueError, lambda x: tc.einsum("ij,jk,kl", x, x, x, optimize=["einsum_path", (0, 1)])),
    ],
)
def test_bad_input(error, call):
    with pytest.raises(error, match="einsum: "):
        call(tc.ones((2, 2)))
