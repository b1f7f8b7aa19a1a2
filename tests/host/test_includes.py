"""Dependencies point one way, and each foreign header stays in the layer that owns it."""

import re

import pytest

from support.processes import ROOT

SUFFIXES = {".c", ".h", ".inc", ".def", ".cu", ".cuh", ".cpp"}
INCLUDES = [
    (path.relative_to(ROOT).as_posix(), header)
    for folder in ("csrc", "cuda")
    for path in sorted((ROOT / folder).rglob("*"))
    if path.suffix in SUFFIXES
    for header in re.findall(r'^\s*#\s*include\s*([<"].+?[>"])', path.read_text(), re.MULTILINE)
]

# A pattern of headers, and the only places that may include them.
OWNERS = {
    r"<(Python\.h|structmember\.h|numpy/)": ("csrc/binding/",),
    r"<(cuda|cublas|cufft|cusolver|cusparse|cudnn|nvrtc|cub/)": ("csrc/gpu/", "cuda/"),
    r'"binding/': ("csrc/binding/",),
    r'"fusion/': ("csrc/fusion/", "csrc/binding/"),
    r'"cpu/': ("csrc/cpu/", "csrc/binding/"),
    r'"gpu/': ("csrc/gpu/", "csrc/nogpu/", "cuda/", "csrc/binding/"),
}


@pytest.mark.parametrize("pattern", OWNERS, ids=range(len(OWNERS)))
def test_headers_are_included_only_by_their_owners(pattern):
    users = [(path, header) for path, header in INCLUDES if re.match(pattern, header)]
    assert users, f"nothing includes {pattern}, so the rule is out of date"
    assert [use for use in users if not use[0].startswith(OWNERS[pattern])] == []


@pytest.mark.parametrize(("layer", "allowed"), [("ops", ["ops"]), ("core", ["core", "ops"])])
def test_the_lower_layers_know_nothing_of_the_upper(layer, allowed):
    used = {
        header[1:].split("/")[0]
        for path, header in INCLUDES
        if path.startswith(f"csrc/{layer}/") and header.startswith('"')
    }
    assert used == set(allowed)


def test_scalar_functions_take_system_headers_only_from_the_prelude():
    """NVRTC has none."""
    users = {path for path, header in INCLUDES if path.startswith("csrc/ops/") and header[0] == "<"}
    assert users == {"csrc/ops/prelude.h"}


def test_device_work_names_its_stream():
    """Launches go through gpu/launch.h, and nothing is left to CUDA's default stream."""
    forbidden = re.compile(r"<<<|\bcuda(Memcpy|Memset|LaunchKernel|SetDevice)\(|\bcub::Device")
    found = {
        (path.name, match[0])
        for folder in ("csrc", "cuda")
        for path in (ROOT / folder).rglob("*")
        if path.suffix in SUFFIXES and "cub_algorithm.h" not in (text := path.read_text())
        for match in forbidden.finditer(text)
    }
    assert found == {("context.c", "cudaSetDevice(")}
