"""`python -m tinycuda run` acts as `python` does."""

import os
import signal
import subprocess
import sys
import textwrap

import pytest

from support.processes import ROOT

RUN = ["-m", "tinycuda", "run"]


def write(folder, **files):
    for name, text in files.items():
        path = folder / f"{name.replace('_in_', '/')}.py"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text))


def launch(folder, *arguments, **environment):
    paths = [os.path.abspath(path) for path in os.environ.get("PYTHONPATH", "").split(":") if path]
    defaults = {"TINYCUDA_DEVICE": "cpu", "PYTHONPATH": ":".join([*paths, "site-packages"])}
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=folder,
        env=os.environ | defaults | environment,
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    return done.returncode, done.stdout, done.stderr


def check_same(folder, *arguments):
    plain = launch(folder, *arguments)
    assert launch(folder, *RUN, *arguments) == plain
    return plain


SURROUNDINGS = """
    '''Its docstring.'''
    from __future__ import annotations
    import atexit, sys
    import numpy as np
    print(sys.argv, sys.path[0], __name__, __file__, __doc__, __package__, type(np.ones(999)))
    print(__spec__ and __spec__.name, vars(sys.modules["__main__"]) is globals())
    atexit.register(lambda: print(sys.modules["__main__"].np.pi))
"""


@pytest.mark.parametrize("target", [["app/main.py"], ["-m", "app.main"], ["-m", "app"], ["app"]])
def test_a_script_sees_the_same_surroundings(tmp_path, target):
    write(tmp_path, app_in_main=SURROUNDINGS, app_in___main__=SURROUNDINGS)
    status, output, _ = check_same(tmp_path, *target, "--report", "--", "-m", "a b")
    assert status == 0 and "'--report', '--', '-m', 'a b']" in output


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ("sys.exit(3)", 3),
        ("sys.exit('a message')", 1),
        ("os.kill(os.getpid(), 2); time.sleep(9)", -signal.SIGINT),
        ("helper.fail(np.zeros((40, 40)))", 1),
        ("np.ones(999).resize(-1)", 1),
        ("import broken", 1),
        ("from numpy import nothing", 1),
        ("import numpy.nothing", 1),
        ("1 +", 1),
    ],
)
def test_it_ends_in_the_same_way(tmp_path, ending, status):
    write(
        tmp_path,
        main=f"import os, sys, time, helper, numpy as np\n{ending}\n",
        helper="import scipy\ndef fail(x):\n    return abs(x[x > 0].sum() + x.T[40, :] * 2)\n",
        broken="def (",
    )
    assert check_same(tmp_path, "main.py")[0] == status


def test_every_way_to_import_numpy_gives_ours_in_the_users_modules(tmp_path):
    ways = {
        "import numpy": "numpy.ones",
        "import os, numpy as np": "np.ones",
        "import numpy.linalg": "numpy.linalg.norm",
        "import numpy.linalg as la": "la.norm",
        "from numpy import *": "ones",
        "from numpy import fft": "fft.fft",
        "from numpy.random import rand as r": "r",
        "from numpy.lib.stride_tricks import sliding_window_view as w": "w",
        "import importlib": "importlib.import_module('numpy').ones",
        "pass": "__import__('numpy').ones",
        "def f():\n  try: import numpy as np\n  finally: return np": "f().ones",
    }
    report = "print(hasattr({}, '_find_twin'))"
    modules = {f"m{i}": f"{way}\n{report.format(ways[way])}" for i, way in enumerate(ways)}
    installed = {f"site-packages_in_{name}": modules["m0"] for name in ("left", "included")}
    write(tmp_path, main=f"import left, included, {', '.join(modules)}", **modules, **installed)
    _, output, errors = launch(tmp_path, "-W", "ignore", *RUN, "--include", "included", "main.py")
    assert output.split() == ["False", *["True"] * (1 + len(ways))], errors
    assert not list(tmp_path.glob("__pycache__/*"))


def test_a_class_can_convert_to_a_large_array(tmp_path):
    source = """
        import numpy as np
        class Ramp:
            def __array__(self, dtype=None, copy=None):
                return np.arange(999.0)
        print(np.sum(Ramp()), np.ones(999) @ Ramp())
    """
    write(tmp_path, main=source)
    assert check_same(tmp_path, "main.py")[:2] == (0, "498501.0 498501.0\n")


def test_workers_of_every_kind_go_on(tmp_path, device):
    source = """
        import multiprocessing
        import numpy as np
        shared = np.arange(4e6).reshape(2000, -1)
        def total(row):
            return (shared[row] + 1).sum(), shared[row] * 2
        if __name__ == "__main__":
            for _ in range(200):
                shared *= 1
            for method in ("fork", "spawn", "forkserver"):
                with multiprocessing.get_context(method).Pool(1) as pool:
                    print(pool.map(total, [3, 1999]))
    """
    write(tmp_path, main=source.replace("200)", "200 * ('tinycuda' in __import__('sys').modules))"))
    status, output, errors = launch(tmp_path, *RUN, "--report", "main.py", TINYCUDA_DEVICE=device)
    assert (status, output) == launch(tmp_path, "main.py")[:2]
    assert errors.count(f"calls on {device}") == 1


def test_without_a_gpu_it_says_so_once(tmp_path):
    write(tmp_path, main="import numpy as np\nx = np.ones(1 << 22)\nfor _ in range(99): x *= 1\n")
    _, _, errors = launch(tmp_path, *RUN, "main.py", TINYCUDA_DEVICE="", CUDA_VISIBLE_DEVICES="")
    assert errors == "tinycuda: there is no usable GPU, so this runs on the CPU\n"


def test_small_work_starts_no_device(tmp_path, device):
    source = """
        import numpy as np
        a = np.eye(100)
        for i in range(20_000):
            a[i % 100, 3] += a[5, :50] @ a[:50, 7] + np.linalg.solve(np.eye(3), np.ones(3)).sum()
        print("libcuda." in open("/proc/self/maps").read())
    """
    write(tmp_path, main=source)
    assert launch(tmp_path, *RUN, "main.py", TINYCUDA_DEVICE=device) == (0, "False\n", "")


@pytest.mark.parametrize("arguments", [[], ["missing.py"], ["-m"]])
def test_a_missing_script_is_named(tmp_path, arguments):
    status, _, errors = launch(tmp_path, *RUN, *arguments)
    assert status == 2 and ("name a script" in errors or "no script missing.py" in errors)


def test_the_report_names_lines_reasons_and_remedies(tmp_path, device):
    source = """\
        import numpy as np
        x = np.random.default_rng(0).normal(size=(3000, 3000))
        for _ in range(12):
            x = np.sin(x)
        y = np.partition(x.ravel(), 4_000_000)
        for i in range(300_000):
            y[i] += 1
    """
    write(tmp_path, main=source)
    _, _, report = launch(tmp_path, *RUN, "--report", "main.py", TINYCUDA_DEVICE=device)
    rows = {line.split()[0]: line.split(maxsplit=5)[1:] for line in report.splitlines()}
    assert "seed" in rows["main.py:2"][4]
    assert rows["main.py:4"][0] == "12" and rows["main.py:4"][3] == "72.0"
    assert rows["main.py:5"][3:] == ["72.0", "partition: the device lacks the function"]
    assert rows["main.py:7"][0] == "600,000"
    assert report.partition("What would help most:\n")[2].startswith("- main.py:")


def test_the_check_names_the_first_line_that_differs(tmp_path, device):
    source = """\
        import numpy as np, tinycuda as tc
        from tinycuda._numpy import engine
        engine.configure(is_forced=True)
        x = np.linspace(-1, 1, 5000) + np.empty(5000)[:0].sum() * np.random.rand(5000)
        x[1:] += np.sin(x[:-1]).sum() + np.sin(x).astype("float32").sum()
        tc.cbrt = tc.tanh = tc.negative
        np.cbrt(x)
        np.tanh(x)
    """
    write(tmp_path, main=source)
    status, _, errors = launch(tmp_path, *RUN, "--check", "main.py", TINYCUDA_DEVICE=device)
    first, text, summary = errors.splitlines()
    assert status == 0 and first.startswith("tinycuda: main.py:7 differs first: cbrt gives")
    assert text.strip() == "np.cbrt(x)" and summary.endswith("2 differ, first main.py:7")


def test_a_seed_gives_numpys_numbers_unless_speed_is_asked_for(tmp_path, device):
    source = """
        import copy, sys
        import numpy as np
        if engine := sys.modules.get("tinycuda._numpy.engine"):
            engine.configure(is_forced=True)
        def side(x):
            return sys.modules["tinycuda._core"]._side_of(x) if engine else "device"
        print(side(np.random.rand(999)), side(np.random.default_rng().normal(3, 2, (40, 40))))
        rng = np.random.default_rng()
        twin, state = copy.deepcopy(rng), np.random.get_state()
        first = np.random.randn(999)
        np.random.set_state(state)
        print((rng.random(999) == twin.random(999)).all(), (np.random.randn(999) == first).all())
        np.random.seed(1)
        rows = [np.full(300, i) for i in range(5)]
        np.random.shuffle(rows)
        print([row[0] for row in rows])
        for source in (np.random, np.random.RandomState(2), np.random.default_rng(3)):
            print(source.uniform(1, 2, 999)[-1])
    """
    write(tmp_path, main=source)
    plain = launch(tmp_path, "main.py")
    assert launch(tmp_path, *RUN, "main.py", TINYCUDA_DEVICE=device) == plain
    fast, again = (
        launch(tmp_path, *RUN, "--fast-random", "main.py", TINYCUDA_DEVICE=device)[1].split()[-3:]
        for _ in range(2)
    )
    assert fast == again and all(1 <= float(x) < 2 and x not in plain[1] for x in fast)


def test_the_example_prints_the_same_both_ways(device):
    arguments = ["examples/both_ways.py", "examples/waves.py", "--size", "512", "--steps", "250"]
    status, output, errors = launch(ROOT, *arguments, TINYCUDA_DEVICE=device)
    assert status == 0 and "Both print the same" in output, errors


def test_a_notebook_kernel(tmp_path, monkeypatch):
    pytest.importorskip("ipykernel")
    from jupyter_client import KernelManager

    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.setenv("TINYCUDA_DEVICE", "cpu")
    cells = [
        "import numpy as early",
        "%load_ext tinycuda",
        "import numpy as np, pandas as pd, tinycuda as tc\nx = np.arange(4e6)",
        "for _ in range(99): x += 1\ntc._core._side_of(x), tc._core._side_of(early.sqrt(x))",
        "pd.Series(x)[x < 101].tolist()",
        "x[:3]",
    ]
    shown = []
    manager = KernelManager(transport="ipc", ip=str(tmp_path / "k"))
    manager.start_kernel()
    client = manager.blocking_client()
    try:
        client.start_channels()
        client.wait_for_ready(60)
        for cell in cells:
            reply = client.execute_interactive(cell, timeout=60, output_hook=shown.append)
            assert reply["content"]["status"] == "ok", reply["content"]
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
    results = [x["content"]["data"]["text/plain"] for x in shown if "data" in x["content"]]
    assert results == ["('device', 'device')", "[99.0, 100.0]", "array([ 99., 100., 101.])"]
