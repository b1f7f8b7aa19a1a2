"""save and load."""

import io
import json
import os
import re
import stat
import zipfile

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.dtypes import ALL
from support.inputs import LAYOUTS, place, sample
from support.processes import run_script


@pytest.fixture(params=[".npy", ".npz", ".safetensors"])
def path(request, tmp_path):
    if request.param == ".safetensors":
        pytest.importorskip("safetensors")
    return tmp_path / f"data{request.param}"


def save(path, x):
    tc.save(path, x if path.suffix == ".npy" else {"x": x})


def load(path, **options):
    loaded = tc.load(path, **options)
    return loaded if path.suffix == ".npy" else loaded["x"]


def test_every_dtype_comes_back_or_is_refused_before_writing(device, path):
    for dtype in ALL:
        values = sample((3, 5), dtype)
        if dtype.name == ("complex128" if path.suffix == ".safetensors" else "bfloat16"):
            with pytest.raises(TypeError, match=f"cannot hold {dtype}"):
                save(path, place(values, device))
            assert os.listdir(path.parent) == []
            continue
        save(path, place(values, device))
        check(load(path, device=device), values, device=device)
        path.unlink()


def test_every_layout_comes_back(device, path):
    for shape in [(), (3, 5), (0, 2)]:
        values = sample(shape, np.float32)
        for layout in LAYOUTS:
            save(path, place(values, device, layout))
            check(load(path), values, layout, device="cpu")


def test_numpy_reads_our_files_and_we_read_its(tmp_path):
    values, path = sample((3, 4), np.float64), tmp_path / "data.npz"
    keys = ["file", "allow_pickle", "layer/0.wéight", "", "file.npy"]
    tc.save(path, {key: tc.tensor(values + number) for number, key in enumerate(keys)})
    assert list(tc.load(path)) == keys
    for number, x in enumerate(tc.load(path).values()):
        check(x, values + number)
    with np.load(path) as archive:
        assert archive["file"].tolist() == values.tolist()
    np.savez_compressed(path, swapped=np.asfortranarray(values.astype(">f8")))
    check(tc.load(path)["swapped"], values)


def test_a_truncated_file_is_named(path):
    save(path, tc.arange(100))
    whole = path.read_bytes()
    for length in (0, 5, 40, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=re.escape(str(path))):
            tc.load(path)


def npy_header(shape):
    file = io.BytesIO()
    np.lib.format.write_array_header_2_0(
        file, {"descr": "<f4", "fortran_order": False, "shape": shape}
    )
    return file.getvalue()


def write_safetensors(path, dtype, shape, nbytes, data):
    header = json.dumps({"x": {"dtype": dtype, "shape": shape, "data_offsets": [0, nbytes]}})
    path.write_bytes(len(header).to_bytes(8, "little") + header.encode() + data)


def test_a_truncated_file_is_refused_before_memory_is_taken(device, path):
    start = npy_header((2**48,)) + bytes(100)
    if path.suffix == ".npy":
        path.write_bytes(start)
    elif path.suffix == ".npz":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("x.npy", start)
    else:
        write_safetensors(path, "F32", [2**48], 2**50, bytes(100))
    with pytest.raises(ValueError, match="truncated"):
        tc.load(path, device=device)


@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
def test_the_sizes_in_an_archive_s_directory_are_not_trusted(tmp_path, compression):
    with zipfile.ZipFile(tmp_path / "x.npz", "w", compression) as archive:
        archive.writestr("x.npy", npy_header((2**48,)))
        archive.getinfo("x.npy").file_size = 2**51
    with pytest.raises(ValueError, match="truncated"):
        tc.load(tmp_path / "x.npz")


def test_a_save_that_runs_out_of_room_anywhere_leaves_the_old_file_whole(path):
    save(path, tc.ones(1300))
    size = path.stat().st_size
    save(path, tc.arange(3))
    printed = run_script(f"""
        import resource
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        x = tc.ones(1300)
        for room in ({size - 1}, {size - 500}, 4096, 50, 0):
            resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
            try:
                tc.save({str(path)!r}, x if {path.suffix == ".npy"} else dict(x=x))
            except OSError as error:
                print(error)
    """)
    assert printed.count(str(path)) == 5
    assert os.listdir(path.parent) == [path.name]
    check(load(path), np.arange(3))


def test_a_trace_that_runs_out_of_room_leaves_the_old_file_whole(tmp_path):
    (path := tmp_path / "trace.json").write_text("old")
    printed = run_script(f"""
        import resource
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        with tc.profile() as profile:
            pass
        resource.setrlimit(resource.RLIMIT_FSIZE, (5, 5))
        try:
            profile.save_trace({str(path)!r})
        except OSError as error:
            print(error)
        profile.save_trace("/dev/stdout")
    """)
    assert str(path) in printed and "traceEvents" in printed
    assert os.listdir(tmp_path) == [path.name] and path.read_text() == "old"


def test_only_a_regular_file_is_replaced(path):
    pipe, folder, loop = (path.with_stem(name) for name in ("pipe", "folder", "loop"))
    os.mkfifo(pipe), folder.mkdir(), loop.symlink_to(loop), path.symlink_to(pipe)
    for target in (pipe, folder, loop, path):
        with pytest.raises(OSError, match=target.name):
            save(target, tc.ones(2))
    assert stat.S_ISFIFO(path.stat().st_mode) and folder.is_dir() and loop.is_symlink()
    assert len(os.listdir(path.parent)) == 4


@pytest.mark.parametrize("path", [".npy", ".npz"], indirect=True)
def test_column_major_order_is_kept(device, path):
    x = place(sample((2, 3, 4), np.int16), device, "fortran")
    save(path, x)
    assert load(path, device=device).strides == x.strides


@pytest.mark.filterwarnings("ignore:Stored array in format 3.0")
def test_entries_of_dtypes_that_tensors_lack_stay_numpy_s(device, tmp_path):
    others = {
        "text": np.array("first run"),
        "bytes": np.array([b"a", b"bc"]),
        "dates": np.array(["2001-02-03"], ">M8[D]"),
        "records": np.array([(1, 2.5)], [("\N{GREEK SMALL LETTER PI}", "i4"), ("b", "f8")]),
        "long": np.ones(2, np.longdouble),
    }
    np.savez_compressed(path := tmp_path / "run.npz", x=np.ones(2), **others)
    tc.save(path, tc.load(path))
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("notes.txt", "hello")
    loaded = tc.load(path, device=device)
    check(loaded.pop("x"), np.ones(2), device=device)
    assert loaded.pop("notes.txt") == b"hello" and loaded.keys() == others.keys()
    for key, array in others.items():
        assert type(loaded[key]) is np.ndarray
        np.testing.assert_array_equal(loaded[key], array, strict=True)


@pytest.mark.parametrize("path", [".safetensors"], indirect=True)
def test_safetensors_with_dtypes_that_tensors_lack_are_not_called_damaged(path):
    write_safetensors(path, "F8_E8M0", [2], 2, bytes([127, 129]))
    assert type(load(path)) is np.ndarray and load(path).astype(float).tolist() == [1, 4]
    write_safetensors(path, "F4", [2], 1, bytes(1))
    with pytest.raises(TypeError, match="'x' has the dtype F4"):
        load(path)


@pytest.mark.parametrize("path", [".safetensors"], indirect=True)
def test_the_error_names_an_old_safetensors_and_not_the_file(path, monkeypatch):
    save(path, tc.ones(2))
    monkeypatch.setattr("safetensors.__version__", "0.6.2")
    with pytest.raises(ImportError, match=r"0\.6\.2 is too old.*>=0\.7"):
        load(path)


def test_saving_keeps_links_and_permissions(path):
    plain, link = path.with_name("plain"), path.with_stem("link")
    plain.touch()
    save(path, tc.zeros(2))
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(0o640)
    link.symlink_to(path)
    save(link, tc.ones(2))
    assert link.is_symlink() and path.stat().st_mode & 0o777 == 0o640
    check(load(path), np.ones(2))


def test_objects_are_refused(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}]))
    np.savez(tmp_path / "objects.npz", x=np.array([{}]))
    for file in tmp_path.iterdir():
        with pytest.raises(ValueError, match=file.name):
            tc.load(file)


def test_mistakes(path):
    x = tc.ones(2)
    with pytest.raises(FileNotFoundError, match=path.name):
        tc.load(path)
    with pytest.raises(FileNotFoundError, match=path.name):
        save(path.parent / "absent" / path.name, x)
    with pytest.raises(TypeError, match="save"):
        tc.save(path)
    for wrong in [] if path.suffix == ".npy" else [x, {1: x}, {"x": {"y": x}}]:
        with pytest.raises(TypeError, match="save"):
            tc.save(path, wrong)
    assert os.listdir(path.parent) == []
