"""Scripts that use other packages print under the runner what they print under Python."""

import ast
import os
import subprocess
import sys
from importlib.util import find_spec
from textwrap import dedent

import pytest

from tinycuda._scripts.rewriting import Rewriter

FORCED = """
from tinycuda._numpy import engine
from tinycuda._scripts import running

engine.configure(is_forced=True)
running.run("script.py", [], is_module=False)
assert engine.state.device, "nothing ran on the device"
"""

# Eighths, whose sums are exact in any order.
ARRAYS = """
import numpy as np

n = 400
x, y, k = np.arange(n) % 7 / 8, np.arange(n) % 5 / 8 + 1, np.arange(n) % 3
table, mask = np.stack([x, y], axis=1), x > 0.25
"""


@pytest.fixture
def agrees(tmp_path, device):
    def check(script, *, needs=""):
        # Importing them here would take as long again.
        if missing := [name for name in needs.split() if not find_spec(name)]:
            pytest.skip(f"needs {missing}")
        (tmp_path / "script.py").write_text(ARRAYS + dedent(script))
        paths = os.pathsep.join(map(os.path.abspath, sys.path))
        env = {**os.environ, "TINYCUDA_DEVICE": device, "MPLBACKEND": "Agg", "PYTHONPATH": paths}
        del env["SCIPY_ARRAY_API"]
        options = {"cwd": tmp_path, "env": env, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen([sys.executable, "script.py"], **options) as plain:
            ours = subprocess.run([sys.executable, "-c", FORCED], **options, check=False)
            expected = plain.communicate()[0]
        assert (plain.returncode, ours.returncode) == (0, 0)
        assert ours.stdout == expected != ""

    return check


def test_pandas(agrees, tmp_path):
    # The script itself imports no package.
    (tmp_path / "tables.py").write_text("from pandas import DataFrame")
    agrees(
        """
        from tables import DataFrame

        class Model:
            def sum(self): ...

        def select(frame, i):
            return frame[i].shape

        for i in range(2):
            frame = DataFrame({"a": x, "b": y})
        print(select(frame, mask), frame.iloc[k + 1].sum(), frame.groupby(k).a.sum())
        print(frame.loc[lambda f: np.isin(f.a, [0, 0.5]), "b"].sum(), frame[lambda _: mask].shape)
        print((frame * table).sum(), (table - frame).sum(), frame.add(table).sum())
        print(type(x + frame.a), type(frame.a * x), np.where(frame.a > 0.5, x, y).sum())
        frame -= table / 2
        frame[["a", "b"]] *= table
        frame["a"] += x
        frame["c"] = x * 2
        frame.loc[mask, "b"] = x[mask]
        print(frame.sum(), frame.query("a > @x").shape, (frame.c.to_numpy() * y).sum())
        """,
        needs="pandas",
    )


def test_solvers_estimators_and_plots(agrees):
    agrees("""
        import matplotlib.pyplot as plt
        from PIL import Image
        from scipy import integrate, ndimage, optimize, sparse
        from sklearn.base import BaseEstimator, RegressorMixin
        from sklearn.model_selection import cross_val_score

        print(integrate.solve_ivp(lambda t, u: -x * u, (0, 1), y).y[:3, -1])
        print(optimize.minimize(lambda u: ((u - x) @ (u - x), 2 * (u - x)), y, jac=True,
                                method="L-BFGS-B").x.sum().round(5))
        matrix, smooth = sparse.diags_array(y).tocsr(), np.zeros(n)
        ndimage.maximum_filter(x, 3, output=smooth)
        print((matrix @ table).sum(), (x @ matrix).sum(), matrix[mask].shape, smooth.sum())

        class Scale(RegressorMixin, BaseEstimator):
            def fit(self, data, target):
                self.weights_ = np.max(data, axis=0)
                return self

            def predict(self, data):
                return np.dot(data, self.weights_)

        print(cross_val_score(Scale(), table, y, cv=2))
        picture = Image.fromarray((x * 200).astype(np.uint8).reshape(20, 20))
        print((np.asarray(picture.rotate(90)) * y.reshape(20, 20)).sum())
        print(plt.scatter(x, y, c=k).get_offsets().sum(), plt.cm.gray(x)[mask].shape)
        """)


def test_workers_get_functions_by_value(agrees):
    agrees("""
        from joblib import Parallel, delayed

        def work(values, keep):
            return np.cumsum(values[keep] * values.max())

        results = Parallel(2)(delayed(work)(x * i, mask) for i in range(2))
        print([(type(each), each[-1]) for each in results])
        """)


def test_numba(agrees):
    agrees(
        """
        from concurrent.futures import ThreadPoolExecutor

        import numba
        from numba.experimental import jitclass
        from numpy import floor

        @numba.njit
        def total(v):
            result = 0.0
            for i in numba.prange(v.size):
                result += inner(v[i]) + weights[i]
            return result

        def inner(t):
            return floor(t * 4) + np.ceil(t)

        inner, weights = numba.njit(inner), y * 2
        print(total(x), *map(total, [y]), ThreadPoolExecutor().submit(total, x).result())

        def pair(w):
            return numba.njit(lambda v: v.sum() + w[1]), numba.njit(lambda v: v.sum() - w[1])

        print([each(x) for each in pair(y * 3)])

        @numba.vectorize
        def larger(a, b):
            return np.maximum(inner(a), b)

        @jitclass([("v", numba.float64[:])])
        class Walker:
            def __init__(self, v):
                self.v = v

            def step(self, by):
                self.v[0] += np.floor(by.max())

        Walker(x).step(y)
        print((larger(x, y) * x).sum())
        """,
        needs="numba",
    )


def test_opencv_and_h5py(agrees):
    agrees(
        """
        import cv2, h5py

        image = (x * 200).astype(np.uint8).reshape(20, 20)
        cv2.circle(image, (9, 9), 5, 255, -1)
        print(image.sum(), (cv2.flip(image, 0) * y.reshape(20, 20)).sum())
        with h5py.File("data", "w", driver="core", backing_store=False) as file:
            file["x"], copy = x, np.zeros(n)
            file["x"][mask] = y[mask]
            file["x"].read_direct(copy)
            print(copy.sum(), (file["x"][:] * y).sum())
        """,
        needs="cv2 h5py",
    )


def test_torch_shares_memory(agrees):
    agrees(
        """
        import torch

        shared = torch.from_numpy(x)
        shared += 1
        x *= y
        print(shared[mask].sum().item(), (shared.numpy() - y).sum())
        """,
        needs="torch",
    )


def test_a_package_installed_beside_the_script_keeps_numpy(agrees, tmp_path):
    (tmp_path / "Vendored-1.dist-info").mkdir()
    (tmp_path / "Vendored-1.dist-info" / "RECORD").write_text("vendored.py,,\n")
    (tmp_path / "vendored.py").write_text(
        "import sys, numpy\n"
        "def is_real(a): return numpy is sys.modules['numpy'] and a.__class__ is numpy.ndarray"
    )
    agrees("import vendored; print(vendored.is_real(x))")


def test_rewriting_keeps_the_meaning(agrees):
    agrees("""
        import dataclasses, enum, sys, traceback
        import packaging

        def keep(thing):
            return thing

        class Colour(enum.Enum):
            "Its docstring."
            RED = [keep][0](1)

        @dataclasses.dataclass
        class Point:
            at: dict[str, keep(int)]
            __hidden = [3]

            def __peek(self, i):
                return self.__hidden[i]

            def peek(self, i):
                return self.__peek(i), super().__eq__(self), sorted(locals())

        match Point({"a": 1}):
            case Point(at={"a": found}) if Colour(found):
                print([*Colour], Colour.__doc__, Point.__annotations__, Point({}).peek(0))

        class Chain:
            def link(self):
                return self

        Chain.fail = lambda self, *args: 1 / 0
        for attempt in (
            lambda chain: (chain.link()
                .link()
                .fail(1)),
            lambda chain: (chain
                .fail(*[])),
            lambda chain, key=x: chain[key],
            lambda chain: chain(2),
        ):
            try:
                attempt(Chain())
            except (TypeError, ZeroDivisionError):
                traceback.print_exc(file=sys.stdout)
        """)


def rewritten(source):
    source = dedent(source)
    return ast.unparse(Rewriter().rewrite(ast.parse(source), source))


def test_annotations_and_the_docstring_stay_as_written():
    text = rewritten('''
        """About."""
        from __future__ import annotations
        import package
        def f(a: package.List[a]) -> package.make(a): package.run(a)
        ''')
    assert text.startswith('"""About."""\nfrom __future__')
    assert "def f(a: package.List[a]) -> package.make(a):" in text
    assert "guard__(package.run)" in text


def test_a_long_formula_compiles():
    source = "import packaging\none = 1\ntotal = " + " + ".join(["one.conjugate()"] * 600)
    names = {}
    exec(compile(Rewriter().rewrite(ast.parse(source), source), "formula", "exec"), names)
    assert names["total"] == 600


def test_loops_over_elements_have_no_guards():
    assert "guard" not in rewritten("""
        import math, numpy as np, package
        def step(a): return a
        def relax(a, order, weigh):
            rows, columns = a.shape
            b, seen = np.zeros(rows), []
            total = 0
            for i in range(1, rows):
                j = min(i + 1, len(order))
                b[order[i]] = a[i - 1, j] + math.sin(step(a[j, columns // 2]))
                seen.append(abs(b[a]))
                total += weigh(i)
        """)


@pytest.mark.parametrize(
    "source",
    [
        "def f(filter): filter(a)",
        "def f(): pass\nf = package.make()\nf(a)",
        "from package import *\nsum(a)",
        "for i in range(3): pass\ndef f(frame, i): frame[i]",
        "def f(frame):\n i = 0\n while True:\n  frame[i]\n  i = j\n  j = frame.mask",
        "rows = []\ndef f():\n global rows\n rows = package.load()\nrows[a]",
        "class A:\n rows = []\n def f(self): rows[a]",
    ],
)
def test_a_name_that_may_hold_a_packages_object_is_guarded(source):
    last = rewritten("import package\n" + source).replace("guard__(package.", "")
    assert "guard__(" in last or "guard_object__(" in last


def test_a_package_gets_the_very_container_and_subclasses_count_as_its_own(agrees):
    agrees(
        """
        import pandas as pd
        from scipy.integrate import ode
        from scipy.optimize import minimize

        settings = {"weights": x, "rate": 1.0, "steps": 0}
        solver = ode(lambda t, y, given: -given["rate"] * y).set_integrator("dopri5")
        solver.set_initial_value([1.0], 0).set_f_params(settings).integrate(1)
        settings["rate"] = 0.0
        print(solver.integrate(2))

        def count(point):
            state["steps"] += 1

        def loss(point, given):
            given["calls"] += 1
            return (point[0] - 1) ** 4

        state = {"weights": y, "steps": 0, "calls": 0}
        minimize(loss, [0.0], args=(state,), callback=count)
        print(state["steps"], state["calls"])

        class Table(pd.DataFrame):
            pass

        print(Table(table)[mask].shape)
        """,
        needs="pandas scipy",
    )


def test_scalars_that_do_not_fit_raise_and_functions_copy_as_themselves(agrees):
    agrees(
        """
        import copy

        for dtype, value in [("i4", y[0] * np.nan), ("i4", y[0] * 1e12), ("i1", k[2] * 150)]:
            try:
                k.astype(dtype)[3] = value
            except (ValueError, OverflowError) as error:
                print(repr(error))
        print(copy.deepcopy([np.tanh])[0] is np.tanh)
        """
    )
