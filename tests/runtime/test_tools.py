import inspect
import json
import subprocess
import sys

import numpy as np
import pytest

import tinycuda as tc
from support.processes import run_python, run_script


def next_line():
    return inspect.currentframe().f_back.f_lineno + 1


def test_rows_have_the_users_line_counts_and_bytes(device):
    x = tc.ones((100, 100), tc.float32, device=device)
    with tc.fusion.mode("blocking"), tc.profile() as p:
        for _ in range(3):
            line = next_line()
            y = tc.exp(x) + 1
            z = tc.dot(y, x)
    assert z.shape == (100, 100)
    assert {(r.kind, r.name, r.calls, r.nbytes, r.file, r.line) for r in p._rows()} == {
        ("kernel", "fused: exp add", 3, 3 * 80_000, __file__, line),
        ("kernel", "matmul", 3, 3 * 120_000, __file__, line + 1),
    }
    assert all(row.seconds > 0 and row.device == x.device for row in p._rows())
    assert f"test_tools.py:{line}" in str(p) and "kernels: 6 in" in str(p)
    assert "and 1 more rows" in p.table(1)


def test_it_does_not_change_what_fuses(device):
    def launches():
        before = tc.stats()["launches"]
        y = tc.softmax(tc.ones((8, 8), device=device) * 2 + 1).sum()
        assert y.item() == 8
        return tc.stats()["launches"] - before

    with tc.fusion.mode("blocking"):
        plain = launches()
        with tc.profile():
            assert launches() == plain


def test_transfers_waits_graphs_and_users_kernels(gpu, spin):
    step, x = tc.graph(tc.exp), tc.ones(4, device=gpu)
    for _ in range(4):
        step(x)
    with tc.profile() as p:
        y = tc.asarray(np.ones(1000, np.float32)).cuda()
        spin(y, 0.02)
        y.numpy()
        step(x)
        tc.cuda.synchronize()
    rows = {(row.kind, row.name): row for row in p._rows()}
    assert rows.keys() == {
        *[("transfer", "to device"), ("transfer", "to host"), ("wait", "to host")],
        *[("kernel", "spin"), ("kernel", "exp"), ("wait", "synchronize")],
    }
    assert rows["transfer", "to host"].nbytes == 4000
    assert rows["kernel", "spin"].seconds > 0.01


def test_the_trace_has_every_span_in_order(device, tmp_path):
    x = tc.ones(4, device=device)
    with tc.fusion.mode("off"), tc.profile() as p:
        for _ in range(5000):
            x += 1
    p.save_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    tracks = {e["tid"]: e["args"]["name"] for e in events if e["ph"] == "M"}
    assert len(tracks) == (1 if device == "cpu" else 2)
    for track in tracks:
        starts = [e["ts"] for e in events if e["ph"] == "X" and e["tid"] == track]
        assert len(starts) == 5000 and starts == sorted(starts) and starts[0] > -100


def test_misuse_and_failures_leave_it_off():
    with pytest.raises(KeyError), tc.profile() as p:
        with pytest.raises(RuntimeError, match="already"), tc.profile():
            pass
        with pytest.raises(RuntimeError, match="has ended"):
            p._rows()
        raise KeyError
    with tc.profile() as p:
        pass
    assert str(p) == "No operator ran."


def test_the_command_profiles_a_script(tmp_path):
    script, trace = tmp_path / 'a "b".py', tmp_path / "trace.json"
    (tmp_path / "neighbour.py").write_text("SIZE = 5")
    script.write_text(
        "import sys, neighbour, tinycuda as tc\n"
        "print(tc.arange(neighbour.SIZE).sum().item(), __name__, sys.argv[1:])\n"
        "sys.exit(3)"
    )
    command = [sys.executable, "-m", "tinycuda", "profile", "--trace", trace, script, "--rows"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (3, "10 __main__ ['--rows']\n")
    assert 'a "b".py:2' in done.stderr
    assert json.loads(trace.read_text())["traceEvents"][-1]["args"]["line"] == f"{script}:2"


@pytest.mark.nvrtc
def test_info_gives_a_fix_for_each_problem(tmp_path):
    (tmp_path / "file").touch()
    text = run_script(
        """
        from tinycuda import _host
        from tinycuda._runtime import diagnosis
        paths = _host.library_paths
        _host.library_paths = lambda name: b"" if "cufft" in name else paths(name)
        print(diagnosis.report(tc.__version__))
        """,
        CUDA_VISIBLE_DEVICES="",
        TINYCUDA_FUSION="off",
        TINYCUDA_CACHE_DIR=str(tmp_path / "file" / "cache"),
    )
    facts, problems = text.split("\n\n", 1)
    for fact in ("built: with CUDA 13", "cublas: 13.", "cudnn: 9.", "nvrtc: 13.", "cufft: missing"):
        assert fact in facts
    for fix in ("on the CPU", "tinycuda[cuda13]", "unset TINYCUDA_FUSION", "set TINYCUDA_CACHE"):
        assert fix in problems


def test_info_describes_the_card(gpu):
    text = run_python("-m", "tinycuda", "info")
    assert f"cuda:0: {tc.cuda.get_device_properties().name}" in text
    assert text.endswith("No problem was found.\n")
