"""Compiled kernels outlive their process, and no state of the folder gives a wrong one."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.nvidia import hiding
from support.processes import run_script

pytestmark = pytest.mark.nvrtc

BUILD = """
import hashlib
text = tc.fusion.explain(lambda x: tc.exp(x) + 1, tc.ones(8))
cubin = tc._core._build_cubin(text[text.index("#") :], int(os.environ.get("ARCHITECTURE", 90)))
print(hashlib.sha256(cubin).hexdigest(), tc.stats()["compiles"] - 1)
"""


def build(folder, preamble="", **environment):
    """The cubin's hash, and whether NVRTC ran."""
    output = run_script(preamble + BUILD, TINYCUDA_CACHE_DIR=str(folder), **environment)
    digest, compiles = output.split()
    return digest, compiles == "1"


def test_a_second_process_needs_no_compiler(tmp_path):
    folder = tmp_path / "not yet" / "there"
    digest, compiled = build(folder)
    assert compiled
    assert build(folder, hiding("nvrtc")) == (digest, False)
    other, compiled = build(folder, ARCHITECTURE="80")
    assert compiled and other != digest


def test_the_default_folder(tmp_path):
    build("", HOME=str(tmp_path), XDG_CACHE_HOME="")
    assert len(list((tmp_path / ".cache/tinycuda").iterdir())) == 1


def test_a_damaged_file_is_replaced(tmp_path):
    digest, _ = build(tmp_path)
    (file,) = tmp_path.iterdir()
    whole = file.read_bytes()
    for damaged in (b"", whole[:-100], whole[:-9] + bytes([whole[-9] ^ 1]) + whole[-8:]):
        file.write_bytes(damaged)
        assert build(tmp_path) == (digest, True)
        assert file.read_bytes() == whole


def test_a_folder_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    assert build(tmp_path / "file" / "kernels")[1]


def test_a_full_disk_leaves_no_file_behind(tmp_path):
    assert build(
        tmp_path, "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))"
    )[1]
    assert list(tmp_path.iterdir()) == []


def test_the_oldest_of_its_own_files_make_room(tmp_path):
    names = ["notes.txt", *(f"fused-{age:016x}.kernel" for age in range(3))]
    for modified, name in enumerate(names):
        (tmp_path / name).touch()
        os.truncate(tmp_path / name, 50 << 20)
        os.utime(tmp_path / name, (modified, modified))
    build(tmp_path)
    assert [(tmp_path / name).exists() for name in names] == [True, False, True, True]


def test_processes_share_a_folder(tmp_path):
    with ThreadPoolExecutor(3) as pool:
        digests = {digest for digest, _ in pool.map(build, [tmp_path] * 3)}
    assert len(digests) == len(list(tmp_path.iterdir())) == 1
