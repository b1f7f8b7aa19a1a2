"""The three ways in which the tests run a Python kernel."""

from functools import partial

import numpy as np
import pytest

import tinycuda as tc
from support.host_cuda import HostCompiler
from tinycuda._kernels import runners


class Engine:
    def __init__(self, name):
        self.name, self.device = name, "cuda" if name == "cuda" else "cpu"

    def tensor(self, values, dtype=None):
        return tc.array(np.asarray(values, dtype), device=self.device)

    def zeros(self, shape, dtype=np.float64):
        return tc.zeros(shape, dtype, device=self.device)


def dry_run(kernel, launch, values):
    """The device is the last thing that a launch checks."""
    try:
        kernel[launch](*values)
    except ValueError as error:
        if "is on the CPU" not in str(error):
            raise


@pytest.fixture(scope="session")
def host_compiler(tmp_path_factory):
    return HostCompiler(tmp_path_factory.mktemp("host-kernels"))


@pytest.fixture(params=["python", "host", pytest.param("cuda", marks=pytest.mark.cuda)])
def engine(request, monkeypatch):
    """With "host", CPU tensors go the GPU's way. Define the kernels inside the test."""
    if request.param == "host":
        compiler, nvrtc = request.getfixturevalue("host_compiler"), tc.cuda.compile
        # Where the "cuda" engine is skipped, NVRTC and the launcher still get to see everything.
        has_dry_runs = "__global__" in tc.fusion.explain(lambda: tc.ones(2) + 1)
        has_dry_runs &= not tc.cuda.is_available()

        def compile_for_host(source, options):
            kernel = compiler.compile(source)
            if has_dry_runs:
                kernel.dry_run = partial(dry_run, nvrtc(source, options, arch=90)[kernel.name])
            return {kernel.name: kernel}

        monkeypatch.setattr(tc.cuda, "compile", compile_for_host)
        monkeypatch.setattr(runners, "on_cpu", runners.on_gpu)
    return Engine(request.param)
