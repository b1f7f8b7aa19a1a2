"""Files as NumPy's users write them."""

import copy
import gzip
import io
import os
import pickle
import zipfile
from types import SimpleNamespace

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.inputs import place

MATRIX = np.arange(6.0).reshape(2, 3) / 7
TABLE = ["1,2.5,3", "4,nan,6", "# x,y,z", "7,8,-9"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_names_get_their_suffix_and_load_goes_by_the_contents(device, tmp_path):
    x = place(MATRIX, device)
    tc.save("a", x), tc.save(file=tmp_path / "b.1", arr=x), tc.save(path="c.npy", tensor_or_dict=x)
    tc.savez(tmp_path / "d", x), tc.savez_compressed("e.npz", x)
    assert sorted(os.listdir()) == ["a.npy", "b.1.npy", "c.npy", "d.npz", "e.npz"]
    os.rename("a.npy", "a"), os.rename("d.npz", "d.npy")
    check(tc.load(file="a", device=device), MATRIX, device=device)
    check(tc.load(path="d.npy", device=device)["arr_0"], MATRIX, device=device)


@pytest.mark.parametrize("opener", [open, gzip.open])
def test_a_stream_holds_arrays_one_after_another(device, opener):
    with opener("stream", "wb") as file:
        tc.save(file, place(MATRIX, device).T), tc.save(file, [1, 2]), tc.save(file, ["a"])
    with opener("stream", "rb") as file:
        check(tc.load(file, device=device), MATRIX.T, device=device)
        assert np.load(file).tolist() == [1, 2]
        assert tc.load(SimpleNamespace(read=file.read, seek=file.seek)).tolist() == ["a"]
        with pytest.raises(EOFError):
            tc.load(file)


@pytest.mark.parametrize("name", ["savez", "savez_compressed"])
def test_archives_are_numpys(device, name):
    x, ours, theirs = place(MATRIX, device), io.BytesIO(), io.BytesIO()
    getattr(tc, name)(ours, x, [x[0], x[1]], step=3, title="run", total=x[0, 1])
    getattr(np, name)(theirs, MATRIX, MATRIX, step=3, title="run", total=MATRIX[0, 1])
    members = [
        [(part.filename, part.CRC, part.compress_type) for part in zipfile.ZipFile(file).infolist()]
        for file in (ours, theirs)
    ]
    assert members[0] == members[1]
    theirs.seek(0)
    with tc.load(theirs, device=device) as archive:
        assert archive.files == ["step", "title", "total", "arr_0", "arr_1"]
        for entry in (archive["arr_0"], archive["arr_0.npy"], archive.f.arr_1):
            check(entry, MATRIX, device=device)
        assert (int(archive["step"]), str(archive["title"])) == (3, "run")
    assert not theirs.closed
    with pytest.raises(ValueError, match="arr_0"):
        getattr(tc, name)("clash", x, arr_0=x)


def test_an_archive_is_a_dict():
    tc.savez("weights", w=MATRIX)
    weights = tc.load("weights.npz")
    assert isinstance(weights, dict) and weights.get("b") is None
    check(tc.grad(lambda p: p["w"].sum())(weights)["w"], np.ones((2, 3)))
    weights["b"] = weights.pop("w")
    for twin in (pickle.loads(pickle.dumps(weights)), copy.deepcopy(weights), {**weights}):
        assert type(twin) is dict
        check(twin["b"], MATRIX)


class MakesAFolder:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


def test_nothing_is_unpickled_unless_allowed():
    tc.save("one", MakesAFolder()), tc.savez("mixed", x=MATRIX, other=MakesAFolder())
    with open("plain", "wb") as file:
        pickle.dump(MakesAFolder(), file)
    mixed = tc.load("mixed.npz")
    check(mixed["x"], MATRIX)
    for read in (
        lambda: tc.load("one.npy"),
        lambda: tc.load("one.npy", "r"),
        lambda: tc.load("plain"),
        lambda: mixed["other"],
        lambda: mixed.get("other"),
        lambda: mixed.pop("other"),
        lambda: dict(mixed),
        lambda: tc.save("again.npz", mixed),
        mixed.values,
    ):
        with pytest.raises(ValueError, match="allow_pickle=True"):
            read()
    assert not os.path.exists("unpickled")
    for name in ("one.npy", "mixed.npz", "plain"):
        tc.load(name, allow_pickle=True)
        os.rmdir("unpickled")


def test_a_dict_is_pickled_as_in_numpy(device):
    state = {"w": place(MATRIX, device), "name": None}
    for write in (tc.save, tc.savez):
        with pytest.raises(ValueError, match="pickled"):
            write("state", state, allow_pickle=False)
    assert os.listdir() == []
    tc.save("state", state)
    check(tc.load("state.npy", allow_pickle=True).item()["w"], MATRIX, device=device)


def test_a_mapped_file_is_shared_on_the_cpu():
    np.save("x.npy", np.zeros(3))
    reader, private, writer = (tc.load("x.npy", mode) for mode in ("r", "c", "r+"))
    private += 5
    writer[1:] += 1
    assert np.load("x.npy").tolist() == reader.tolist() == [0, 1, 1]
    assert private.tolist() == [5, 5, 5]
    with pytest.raises(ValueError, match="read-only"):
        reader[0] = 1


def test_a_mapped_file_is_copied_where_it_cannot_be_shared(device):
    np.save("x.npy", MATRIX.astype(">f8" if device == "cpu" else "f8"))
    check(tc.load("x.npy", "r", device=device), MATRIX, device=device)
    with pytest.raises(tc._core.NotSupportedError, match="r\\+"):
        tc.load("x.npy", "r+", device=device)


def test_wrong_options_of_load():
    np.save("x.npy", MATRIX)
    for options in ({"mmap_mode": "w+"}, {"encoding": "utf-8"}, {"max_header_size": 10}):
        with pytest.raises(ValueError, match=next(iter(options))):
            tc.load("x.npy", **options)
    with open("x.npy") as file, pytest.raises(TypeError, match="binary"):
        tc.load(file)
    check(tc.load("x.npy"), MATRIX)


@pytest.mark.parametrize("name", ["loadtxt", "genfromtxt"])
def test_tables_are_read_as_numpy_reads_them(device, name):
    ours, theirs = getattr(tc, name), getattr(np, name)
    for options in (
        {},
        {"dtype": np.float32, "unpack": True},
        {"dtype": int, "usecols": (0, 2), "max_rows": 2},
        {"usecols": 1, "ndmin": 2, "converters": {1: lambda text: 2 * float(text)}},
    ):
        with tc.forbid_sync():
            table = ours(TABLE, delimiter=",", device=device, **options)
        check(table, theirs(TABLE, delimiter=",", **options), str(options), device=device)
    columns = place(np.array([2, 0]), device)
    check(ours(["1 2 3"], usecols=columns, like=columns), np.array([3.0, 1.0]), device=device)
    names, ages = ours(["ann 3", "bob 4"], dtype="U3,i4", unpack=True, device=device)
    assert names.tolist() == ["ann", "bob"]
    check(ages, np.array([3, 4], np.int32), device=device)


def test_missing_values_and_strings_of_numbers(device):
    filled = tc.genfromtxt(["1,,3"], delimiter=",", filling_values=-1, device=device)
    check(filled, np.array([1.0, -1, 3]), device=device)
    assert tc.genfromtxt(["1,,3"], delimiter=",", usemask=True).mask.tolist() == [0, 1, 0]
    check(tc.fromstring("1, 2, 3", int, 2, sep=",", device=device), np.array([1, 2]), device=device)


def test_savetxt_writes_numpys_text(device):
    for values in (MATRIX, MATRIX[0], MATRIX * 1j, MATRIX[:0], np.array([1.5], tc.bfloat16)):
        for options in ({}, {"fmt": "%.2f", "delimiter": ",", "header": "h", "footer": "f"}):
            ours, theirs = io.StringIO(), io.StringIO()
            tc.savetxt(ours, place(values, device), **options)
            np.savetxt(theirs, values.astype(np.result_type(values, np.float32)), **options)
            assert ours.getvalue() == theirs.getvalue()


def test_a_mistake_in_savetxt_leaves_the_file_alone():
    tc.savetxt("x.gz", MATRIX)
    for values, options in [(MATRIX, {"fmt": "%d %d"}), (1, {}), (MATRIX, {"encoding": "none"})]:
        with pytest.raises((ValueError, LookupError)):
            tc.savetxt("x.gz", values, **options)
    check(tc.loadtxt("x.gz"), MATRIX)


@pytest.mark.parametrize("sep", ["", ","])
def test_raw_elements(device, sep):
    place(MATRIX, device).T.tofile("x", sep)
    assert np.fromfile("x", sep=sep).tolist() == MATRIX.T.ravel().tolist()
    check(tc.fromfile("x", count=4, sep=sep, device=device), MATRIX.T.ravel()[:4], device=device)
    MATRIX.astype(">f4").tofile("x")
    check(tc.fromfile("x", ">f4", offset=12, device=device), MATRIX[1].astype("f4"), device=device)
