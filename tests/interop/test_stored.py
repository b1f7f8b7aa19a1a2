"""What release e5a9a4b stored still opens, whole. Never write those files again."""

import operator
import pickle
import pickletools

import numpy as np
import pytest

import tinycuda as tc
from support import stored
from support.checking import check
from support.processes import ROOT, run_python
from support.stored import ARRAYS, MATRIX

FOLDER = ROOT / "tests/data/e5a9a4b"


@pytest.fixture(params=stored.PROTOCOLS)
def load(request):
    data = (FOLDER / f"values-{request.param}.pickle").read_bytes()
    return lambda *keys: operator.itemgetter(*keys)(pickle.loads(data))


def check_arrays(tensors, names, device):
    assert sorted(tensors) == sorted(names)
    for name in names:
        x, array = tensors[name], ARRAYS[name]
        assert (x.dtype, x.shape, x.device) == (array.dtype, array.shape, tc.Device(device)), name
        assert x.numpy().tobytes() == array.tobytes(), name


def test_files(device):
    check(tc.load(FOLDER / "matrix.npy", device=device), MATRIX, device=device)
    for file, names in stored.FILES.items():
        check_arrays(tc.load(FOLDER / file, device=device), names, device)


def test_tensors_generators_and_sparse_matrices(load):
    tensors, generator, draws, sparse = load("tensors", "generator", "next draws", "sparse")
    check_arrays(tensors, ARRAYS, "cpu")
    assert generator.random(4).tolist() == draws
    check(sparse.toarray(), MATRIX, device="cpu")


def test_named_tuples(load):
    results, fields = load("results", "result fields")
    assert [type(result) for result in results] == [type(result) for result in stored.results()]
    assert [(type(r).__name__, [x.tolist() for x in r]) for r in results] == fields


def test_optimisers_go_on_from_their_state():
    for name, loaded in pickle.loads((FOLDER / "optimisers.pickle").read_bytes()).items():
        fresh = stored.started_optimiser(name)
        for _, optimiser in (loaded, fresh):
            optimiser.step({"w": tc.tensor(MATRIX - 2)})
        np.testing.assert_allclose(loaded[0]["w"].numpy(), fresh[0]["w"].numpy(), 1e-14)


def test_other_objects(load):
    assert load("devices") == ["cpu", "cuda:1"]
    floats, integers = load("limits")
    assert floats == tc.finfo(tc.float32) and (integers.min, integers.max) == (-128, 127)
    assert [type(grid) for grid in load("grids")] == [type(tc.mgrid), type(tc.ogrid)]
    assert type(load("inspection")) is tc.__array_namespace_info__
    trace, add_up = load("bound methods")
    assert trace().item() == 9 and add_up(tc.arange(4)).item() == 6
    assert repr(load("error")) == repr(tc.CudaError("no GPU"))
    assert "script.py:1" in load("profile").table()


def test_functions_and_classes_load_before_tinycuda_is_imported():
    script = f"""
import operator, pathlib, pickle
loaded = pickle.loads(pathlib.Path({str(FOLDER / "names.pickle")!r}).read_bytes())
import tinycuda as tc
assert len(loaded) > 350
for path, value in loaded.items():
    assert value is operator.attrgetter(path)(tc), path
"""
    run_python("-c", script)


def test_new_pickles_name_only_permanent_modules():
    permanent = {"_core", "_pickling", "_functions.results", "linalg._results"}
    objects = [value for _, value in stored.public_objects(with_methods=False)]
    objects += [tc.mgrid, tc.ogrid, tc.finfo(tc.float32), *stored.results()]
    objects += [stored.started_optimiser("AdamW"), tc.random.default_rng(0)]
    codes = pickletools.genops(pickle.dumps(objects, 2))
    modules = {argument.split()[0] for code, argument, _ in codes if code.name == "GLOBAL"}
    private = {name for name in modules if name.startswith("tinycuda") and "._" in name}
    assert private == {f"tinycuda.{name}" for name in permanent}


def test_a_name_that_no_release_had_is_missing():
    with pytest.raises(AttributeError, match="nonsense"):
        pickle.loads(b"ctinycuda._functions.sets\nnonsense\n.")
    with pytest.raises(ModuleNotFoundError):
        pickle.loads(b"ctinycuda._sets\nunique\n.")
