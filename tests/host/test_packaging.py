"""What the extras bring, and which GPUs a build covers."""

import re
import tomllib

import pytest

from support.processes import ROOT
from tools import toolkit
from tools.requirements import requirements


def test_the_cuda_extra_has_the_headers_that_the_runtime_s_include():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (requirement,) = project["optional-dependencies"]["cuda13"]
    assert {"cudart", "crt", "cccl"} <= set(re.split(r"[][,]", requirement))


def test_all_has_a_binary_for_each_jetson(monkeypatch):
    monkeypatch.setenv("TINYCUDA_ARCHS", "all")
    archs = toolkit.target_archs()
    assert {87, 110} <= set(archs) and archs == sorted(archs)


@pytest.mark.parametrize(
    ("setting", "gpus", "archs"),
    [("native", [], []), ("native", [90], [90]), ("", [], [75]), ("80", [90], [80])],
)
def test_which_gpus_a_build_is_for(monkeypatch, setting, gpus, archs):
    monkeypatch.setenv("TINYCUDA_ARCHS", setting)
    monkeypatch.setattr(toolkit, "visible_archs", lambda: gpus)
    assert toolkit.target_archs() == archs


def test_a_first_run_without_a_gpu_installs_little(monkeypatch):
    monkeypatch.chdir(ROOT)
    monkeypatch.setenv("TINYCUDA_ARCHS", "native")
    monkeypatch.setattr(toolkit, "visible_archs", list)
    names = {re.match(r"[\w-]+", line)[0] for line in requirements(["build", "run"])}
    assert names == {"setuptools", "ninja", "numpy", "ml_dtypes", "scikit-learn"}
