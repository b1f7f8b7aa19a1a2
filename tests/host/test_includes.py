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
    r'"gpu/': ("csrc/gpu/", "csrc/nogpu/", "csrc/binding/"),
    r'"gpu/(?!api/)': ("csrc/gpu/",),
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


MANUAL = (ROOT / "docs/architecture.md").read_text()


@pytest.mark.parametrize("layer", ["csrc/core", "csrc/gpu", "csrc/binding", "cuda"])
def test_folders_depend_one_way_in_the_order_of_the_manual(layer):
    order = re.findall(rf"^\| `{layer}/(\w+)` \|", MANUAL, re.MULTILINE)
    assert sorted(order) == sorted(path.name for path in (ROOT / layer).iterdir() if path.is_dir())

    def rank(path):
        folder = path.removeprefix(f"{layer}/").split("/")[0]
        return order.index(folder) if folder in order else len(order)  # the layer's own files

    inside = [
        (path, header)
        for path, name in INCLUDES
        for header in (name[1:-1], f"csrc/{name[1:-1]}")
        if path.startswith(f"{layer}/") and header.startswith(f"{layer}/") and name[0] == '"'
    ]
    assert inside
    upwards = [(path, header) for path, header in inside if rank(header) > rank(path)]
    assert [use for use in upwards if use[1] != "cuda/array.cuh"] == []


def test_the_files_that_the_manual_names_exist():
    names = re.findall(r"`([\w/]+/\w+\.(?:c|h|cu|cuh|inc|def|py))`", MANUAL)
    roots = [ROOT, ROOT / "csrc", ROOT / "python/tinycuda"]
    assert len(names) > 30
    assert [name for name in names if not any((root / name).exists() for root in roots)] == []


def test_a_header_with_a_source_of_its_name_declares_only_what_that_defines():
    declared = re.compile(r"^(?!static|typedef)\w[\w *]*?\b(tc\w+)\([^;{]*;", re.MULTILINE)
    pairs = [(path, path.with_suffix(".c")) for path in (ROOT / "csrc").rglob("*.h")]
    elsewhere = [
        (header.name, name)
        for header, source in pairs
        if source.exists()
        for name in declared.findall(header.read_text())
        if not re.search(rf"^\w[\w *]*?\b{name}\(", source.read_text(), re.MULTILINE)
    ]
    assert elsewhere == []


def test_scalar_functions_take_system_headers_only_from_the_prelude():
    """NVRTC has none."""
    users = {path for path, header in INCLUDES if path.startswith("csrc/ops/") and header[0] == "<"}
    assert users == {"csrc/ops/prelude.h"}


def test_device_work_names_its_stream():
    """Launches go through gpu/runtime/launch.h, and nothing is left to CUDA's default stream."""
    forbidden = re.compile(r"<<<|\bcuda(Memcpy|Memset|LaunchKernel|SetDevice)\(|\bcub::Device")
    found = {
        (path.name, match[0])
        for folder in ("csrc", "cuda")
        for path in (ROOT / folder).rglob("*")
        if path.suffix in SUFFIXES and "cub_algorithm.h" not in (text := path.read_text())
        for match in forbidden.finditer(text)
    }
    assert found == {("context.c", "cudaSetDevice(")}
