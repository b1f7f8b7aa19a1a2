"""Runs one expression with NumPy and with tinycuda, and compares what they give."""

import contextlib

import numpy as np

import tinycuda as tc
from support.checking import check
from support.inputs import place


def compare(expression, arrays, device, layout="contiguous", *, waits=False):
    """`expression` uses `xp` and the names in `arrays`. What it writes to those is compared too."""
    __tracebackhide__ = True
    code = compile(expression, expression, "eval")
    theirs = {name: x.copy() for name, x in arrays.items() if name in code.co_names}
    ours = {name: place(x, device, layout) for name, x in theirs.items()}
    expected = eval(code, {"xp": np, "np": np, **theirs})
    # Fusion changes no bit, and on a GPU each group would cost a compile.
    with (
        tc.fusion.mode("auto" if device == "cpu" else "off"),
        contextlib.nullcontext() if waits else tc.forbid_sync(),
    ):
        result = eval(code, {"xp": tc, "np": np, **ours})
    if isinstance(expected, list | tuple):
        assert type(result) is type(expected), expression
        pairs = list(zip(result, expected, strict=True))
    else:
        pairs = [] if expected is None else [(result, expected)]
    for got, wanted in pairs:
        check(got, wanted, expression, device=device)
        assert tc._core._is_scalar(got) == isinstance(wanted, np.generic), expression
    for name, x in theirs.items():
        check(ours[name], x, f"{name} after {expression}")


def each(table):
    """The expressions of a text that has one or more to a line, between semicolons."""
    return [part.strip() for line in table.strip().splitlines() for part in line.split(";")]
