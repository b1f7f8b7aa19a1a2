"""Every public name of NumPy is ours, with its parameters, or is left out on purpose."""

import inspect
from importlib import import_module

import numpy as np
import pytest

import tinycuda as tc
from tinycuda._interop.exclusions import REASONS

SUBMODULES = ["linalg", "fft", "random", "lib.stride_tricks", "polynomial.polynomial", "testing"]
# Bit generators compute on the host, and the class is an interface of its own over the functions.
LEFT_OUT = {
    "": set(REASONS),
    "random": {"get_bit_generator", "set_bit_generator"},
    "polynomial.polynomial": {"Polynomial"},
    "ndarray": {"ctypes", "getfield", "setfield"},
}
# The standard has another name in the same place. Both work as keywords.
IN_THE_STANDARD = {"a_min": "min", "a_max": "max"}


def owners(title):
    if title == "ndarray":
        return np.ndarray, tc.ndarray
    if title in ("Generator", "RandomState"):
        return getattr(np.random, title), getattr(tc.random, title)
    return [import_module(f"{top}.{title}".rstrip(".")) for top in ("numpy", "tinycuda")]


def public_names(owner):
    names = getattr(owner, "__all__", dir(owner))
    return sorted(name for name in names if not name.startswith("_"))


TITLES = ["", *SUBMODULES, "ndarray", "Generator", "RandomState"]


@pytest.mark.parametrize("title", TITLES)
def test_every_name_is_ours_or_left_out_on_purpose(title):
    theirs, ours = owners(title)
    absent = {name for name in public_names(theirs) if not hasattr(ours, name)}
    assert sorted(absent - LEFT_OUT.get(title, set())) == []


@pytest.mark.parametrize("name", REASONS)
def test_asking_for_what_is_left_out_says_so(name):
    with pytest.raises(AttributeError, match=f"leaves out .*; use numpy.{name} "):
        getattr(tc, name)


def differences(theirs, ours):
    """The parameters of NumPy's function that ours does not take by that name and in that place."""
    try:
        wanted = inspect.signature(theirs).parameters.values()
    except (TypeError, ValueError):
        return []
    offered = inspect.signature(ours).parameters.values()
    kinds = {p.kind for p in offered}
    by_name = {p.name for p in offered if p.kind != p.POSITIONAL_ONLY}
    by_place = [p for p in offered if p.kind <= p.POSITIONAL_OR_KEYWORD]

    def is_taken(place, p):
        if p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) or p.name == "self":
            return True
        has_name = p.kind == p.POSITIONAL_ONLY or p.name in by_name or p.VAR_KEYWORD in kinds
        if p.kind == p.KEYWORD_ONLY or p.VAR_POSITIONAL in kinds:
            return has_name
        # One that is positional only here may have its name further on, as a synonym.
        here = by_place[place] if place < len(by_place) else None
        is_free = here is not None and p.POSITIONAL_ONLY in (p.kind, here.kind)
        is_alike = here is not None and here.name in (p.name, IN_THE_STANDARD.get(p.name))
        return has_name and here is not None and (is_free or is_alike or place == 0)

    return [p.name for place, p in enumerate(wanted) if not is_taken(place, p)]


@pytest.mark.parametrize("title", TITLES)
def test_functions_take_numpys_parameters(title):
    theirs, ours = owners(title)
    pairs = {
        name: (getattr(theirs, name), getattr(ours, name, None)) for name in public_names(theirs)
    }
    found = {
        name: differences(a, b)
        for name, (a, b) in pairs.items()
        if callable(b) and a is not b and not isinstance(a, np.ufunc)
    }
    assert {name: missing for name, missing in found.items() if missing} == {}
