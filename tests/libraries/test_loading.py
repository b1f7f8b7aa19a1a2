"""NVIDIA's libraries open without a GPU, so this checks how we find them, and their symbols."""

import os
import subprocess
import textwrap

import pytest

from support.nvidia import altering, hiding
from support.processes import run_script
from tinycuda import _core

pytestmark = pytest.mark.nvrtc

LIBRARIES = ["cublas", "cublasLt", "cudnn", "cufft", "cusolver", "cusparse", "nvrtc"]
OPEN = """
for name in {}:
    try:
        print(tc._core._open_library(name))
    except tc.CudaError as error:
        print(error)
"""


def build_library(path, source):
    path.parent.mkdir(parents=True, exist_ok=True)
    command = ["cc", "-shared", "-fPIC", f"-Wl,-soname,{path.name}", "-o", path, "-xc", "-"]
    subprocess.run(command, input=source.encode(), check=True)
    return f"import ctypes; ctypes.CDLL({str(path)!r})\n"


@pytest.mark.parametrize("name", LIBRARIES)
def test_every_symbol_exists(name):
    assert f"/lib{name}.so." in _core._open_library(name)


def test_a_library_without_our_symbols_is_refused(tmp_path):
    output = run_script(build_library(tmp_path / "libcufft.so.12", "") + OPEN.format(["cufft"]))
    assert "has no cufftCreate" in output and "tinycuda[cuda13]" in output


def test_those_of_cuda_12_are_passed_over_or_named(tmp_path):
    loaded = {
        "cuda_nvrtc/lib/libnvrtc.so.12": "",
        "cublas/lib/libcublasLt.so.12": "",
        "cusparse/lib/libcusparse.so.12": "int cusparseGetProperty(int t,int*v){return !(*v=5);}",
        "cudnn/lib/libcudnn.so.9": "long cudnnGetCudartVersion(void) { return 12090; }",
    }
    script = "".join(build_library(tmp_path / "nvidia" / name, loaded[name]) for name in loaded)
    script += f"sys.path.insert(0, {str(tmp_path)!r})"
    script += OPEN.format(["nvrtc", "cublasLt", "cusparse", "cudnn"])
    script += "tc.cuda.compile('#include <cuda_fp16.h>', arch=90)\n"
    script += "print(tc._runtime.diagnosis.report(tc.__version__))"
    lines = run_script("import tinycuda._runtime.diagnosis\n" + script).splitlines()
    for line, name in zip(lines, ("nvrtc", "cublasLt", "cusparse"), strict=False):
        assert os.path.samefile(line, _core._open_library(name))
    complaints = [line for line in lines if "libcudnn.so.9 is for another version of CUDA" in line]
    assert len(complaints) == 2 and all("tinycuda[cudnn]" in line for line in complaints)


def test_a_card_that_nvrtc_does_not_know_gets_ptx(tmp_path):
    older = altering(
        "nvrtc",
        "int nvrtcGetNumSupportedArchs(int *n) { return !(*n = 2); }\n"
        "int nvrtcGetSupportedArchs(int *a) { a[0] = 75; a[1] = 80; return 0; }",
        tmp_path,
    )
    script = """
        module = tc.cuda.compile("__global__ void twice(double *x) { *x *= 2; }", arch=arch)
        assert ".target sm_80" in module.ptx
        if arch is None:
            x = tc.ones(1, device="cuda")
            module.twice[1, 1](x)
            with tc.fusion.mode("blocking"):
                assert (tc.exp(x - 2) + x).item() == 3
            assert tc.stats()["fused_launches"] and not tc._core._failed_compiles()
    """
    choice = "arch = None if tc.cuda.is_available() else 130\n"
    run_script(older + choice + textwrap.dedent(script), TINYCUDA_CACHE_DIR=str(tmp_path / "cache"))


def test_a_missing_library_names_the_extra_and_stops_nothing_else(gpu):
    script = """
        x = tc.eye(2, device="cuda")
        for use in (tc.fft.fft, tc.linalg.det, tc.sparse.csr_array(x).__matmul__):
            try:
                use(x)
            except tc.CudaError as error:
                print(error)
        assert (x @ x + tc.random.default_rng(0).random(device="cuda") * 0).sum() == 2
        hidden.clear()
        assert tc.fft.fft(x).tolist() == [[1, 1], [1, -1]]
    """
    names = "cufft", "cusolver", "cusparse"
    lines = run_script(hiding(*names) + textwrap.dedent(script)).splitlines()
    for name, line in zip(names, lines, strict=True):
        assert name in line and "tinycuda[cuda13]" in line
