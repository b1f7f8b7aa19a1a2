"""What the extras bring, and which GPUs a build covers."""

import re
import tomllib

from support.processes import ROOT
from tools import toolkit


def test_the_cuda_extra_has_the_headers_that_the_runtime_s_include():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    (requirement,) = project["optional-dependencies"]["cuda13"]
    assert {"cudart", "crt", "cccl"} <= set(re.split(r"[][,]", requirement))


def test_all_has_a_binary_for_each_jetson(monkeypatch):
    monkeypatch.setenv("TINYCUDA_ARCHS", "all")
    archs = toolkit.target_archs()
    assert {87, 110} <= set(archs) and archs == sorted(archs)
