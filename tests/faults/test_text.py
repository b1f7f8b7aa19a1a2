"""Users' names and text stay text in generated source, file names and traces."""

import json
import os
import runpy

import pytest

import tinycuda as tc
from tinycuda._kernels import runners

ODD = "a\"b'c\\ é{0}%s\n#error "
KERNEL = """
import tinycuda as tc

@tc.kernel
def écrire(float, __global__, thread):
    "*/ #error"
    float[tc.index()] = __global__ + thread
"""


@pytest.mark.nvrtc
def test_a_python_kernels_names_and_file(tmp_path, monkeypatch):
    file, modules, nvrtc = tmp_path / f"{ODD}.py", [], tc.cuda.compile
    file.write_text(KERNEL, encoding="utf-8")

    def compile_for_hopper(source, options):
        modules.append(nvrtc(source, options, arch=90))
        return modules[-1]

    monkeypatch.setattr(tc.cuda, "compile", compile_for_hopper)
    monkeypatch.setattr(runners, "on_cpu", runners.on_gpu)
    runpy.run_path(str(file))["écrire"][0](tc.zeros(1), 1, 2)
    assert ".entry py_crire" in modules[0].ptx


@pytest.mark.nvrtc
@pytest.mark.parametrize("stem", [ODD, ODD.replace('"', "")], ids=["quote", "no quote"])
def test_a_cuda_sources_file(tmp_path, stem):
    file = tmp_path / f"{stem}.cu"
    file.write_text("__global__ void fill(float *x) { *x = 1; }")
    module = tc.cuda.compile(file, arch=90)
    assert "fill" in repr(module.fill)
    for name in ("fill; int x", "fill<int>(), &fill<int>", "fill\n#error", "fill\0", "../fill"):
        with pytest.raises(KeyError, match="not a kernel's name"):
            module[name]


def test_a_trace(tmp_path):
    with tc.profile() as profile:
        exec(compile("(tc.ones(3) + 1).tolist()", ODD, "exec"), {"tc": tc})
    profile.save_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert {event["args"]["line"] for event in events if event["ph"] == "X"} == {f"{ODD}:1"}
    assert ODD in profile.table()


def test_a_number_is_not_taken_for_a_file_descriptor(tmp_path):
    with tc.profile() as profile:
        pass
    with open(tmp_path / "other", "w") as file, pytest.raises(TypeError, match="PathLike"):
        profile.save_trace(file.fileno())


@pytest.mark.parametrize("key", ["../x", "a/../../x", "/x"])
def test_a_key_cannot_lead_out_of_an_archive(tmp_path, key):
    with pytest.raises(ValueError, match="cannot have the key"):
        tc.save(tmp_path / "x.npz", {key: tc.ones(1)})
    assert os.listdir(tmp_path) == []
