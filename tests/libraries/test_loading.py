"""NVIDIA's libraries open without a GPU, so this holds our names for their functions to theirs."""

import pytest

from support.processes import run_script
from tinycuda import _core

LIBRARIES = ["cublas", "cublasLt", "cudnn", "cufft", "cusolver", "cusparse"]
HIDE = """
    import cuda.pathfinder
    load, hidden = cuda.pathfinder.load_nvidia_dynamic_lib, {"cufft", "cusolver", "cusparse"}
    def find(name):
        if name in hidden:
            raise cuda.pathfinder.DynamicLibNotFoundError(name)
        return load(name)
    cuda.pathfinder.load_nvidia_dynamic_lib = find
"""


@pytest.mark.nvrtc
@pytest.mark.parametrize("name", LIBRARIES)
def test_every_symbol_exists(name):
    assert _core._open_library(name) is None


@pytest.mark.nvrtc
def test_a_library_without_our_symbols_is_refused():
    output = run_script("""
        tc._host.find_library = lambda name: b"libm.so.6"
        try:
            tc._core._open_library("cufft")
        except tc.CudaError as error:
            print(error)
    """)
    assert "has no cufftCreate" in output and "tinycuda[cuda13]" in output


@pytest.mark.nvrtc
def test_cudnn_has_an_extra_of_its_own():
    output = run_script("""
        from tinycuda._runtime import diagnosis
        find = tc._host.find_library
        tc._host.find_library = lambda name: find("absent" if name == "cudnn" else name)
        print(diagnosis.report())
        try:
            tc._core._open_library("cudnn")
        except tc.CudaError as error:
            print(error)
    """)
    assert "cudnn: missing" in output and output.count("tinycuda[cudnn]") == 2


def test_a_missing_library_names_the_extra_and_stops_nothing_else(gpu):
    output = run_script(
        HIDE
        + """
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
    )
    lines = output.splitlines()
    for name, line in zip(("cufft", "cusolver", "cusparse"), lines, strict=True):
        assert name in line and "tinycuda[cuda13]" in line
