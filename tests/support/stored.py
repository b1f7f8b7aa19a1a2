"""What a release stores under tests/data, for later ones to open.

With that release installed, run `python tests/support/stored.py tests/data/<commit>`.
"""

import pickle
import sys
from pathlib import Path
from types import FunctionType, ModuleType

import ml_dtypes
import numpy as np

import tinycuda as tc

PROTOCOLS = (0, 2, 5)
MATRIX = np.array([[4.0, 1, 0], [1, 3, 0], [0, 0, 2]])
GRID = np.arange(6).reshape(2, 3)
DTYPES = """
    bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 bfloat16 float32 float64
    complex64 complex128 float8_e4m3fn float8_e5m2
"""
ARRAYS = {name: GRID.astype(getattr(ml_dtypes, name, name)) for name in DTYPES.split()} | {
    "0-d": np.array(2.5),
    "empty": np.zeros((0, 2), np.float32),
    "column-major": GRID.T,
}
FILES = {
    "arrays.npz": [name for name in ARRAYS if not hasattr(ml_dtypes, name)],
    "arrays.safetensors": [name for name in ARRAYS if name != "complex128"],
}


def public_objects(module=tc, prefix="", with_methods=True):
    """Every public function and class, and the methods written in Python, by their paths."""
    for name in [*module.__all__, *(["__array_namespace_info__"] if module is tc else [])]:
        value = getattr(module, name)
        if isinstance(value, ModuleType):
            yield from public_objects(value, f"{name}.", with_methods)
        elif callable(value):
            yield prefix + name, value
            for attribute in dir(value) if with_methods and isinstance(value, type) else ():
                method = getattr(value, attribute, None)
                is_private = attribute.startswith("_") and not attribute.endswith("__")
                if isinstance(method, FunctionType) and not is_private:
                    yield f"{prefix}{name}.{attribute}", method


def results():
    x = tc.asarray(MATRIX)
    named = [f(x) for f in (tc.unique_all, tc.unique_counts, tc.unique_inverse)]
    named += [f(x) for f in (tc.linalg.eigh, tc.linalg.qr, tc.linalg.slogdet, tc.linalg.svd)]
    return [*named, tc.top_k(x, 2)]


def started_optimiser(name):
    """It has taken a step, so it has a state to lose."""
    params = {"w": tc.tensor(MATRIX)}
    options = {"momentum": 0.9} if name == "SGD" else {}
    optimiser = getattr(tc.optim, name)(params, lr=0.1, **options)
    optimiser.step({"w": tc.tensor(MATRIX)})
    return params, optimiser


def _values():
    generator = tc.random.default_rng(7)
    generator.random(5)
    with tc.profile() as profile:
        tc.exp(tc.ones(4)).tolist()
    profile._spans = [span._replace(place=("script.py", 1)) for span in profile._spans]
    return {
        "tensors": {name: tc.tensor(array) for name, array in ARRAYS.items()},
        "generator": generator,
        "next draws": pickle.loads(pickle.dumps(generator)).random(4).tolist(),
        "sparse": tc.sparse.csr_array(tc.asarray(MATRIX)),
        "results": results(),
        "result fields": [(type(r).__name__, [x.tolist() for x in r]) for r in results()],
        "devices": [tc.Device("cpu"), tc.Device("cuda:1")],
        "limits": [tc.finfo(tc.float32), tc.iinfo(tc.int8)],
        "grids": [tc.mgrid, tc.ogrid],
        "inspection": tc.__array_namespace_info__(),
        "bound methods": [tc.asarray(MATRIX).trace, tc.add.reduce],
        "error": tc.CudaError("no GPU"),
        "profile": profile,
    }


def _store(folder):
    folder.mkdir(parents=True)
    for protocol in PROTOCOLS:
        (folder / f"values-{protocol}.pickle").write_bytes(pickle.dumps(_values(), protocol))
    (folder / "names.pickle").write_bytes(pickle.dumps(dict(public_objects()), 4))
    optimisers = {name: started_optimiser(name) for name in ("SGD", "AdamW")}
    (folder / "optimisers.pickle").write_bytes(pickle.dumps(optimisers, 4))
    tc.save(folder / "matrix.npy", tc.asarray(MATRIX))
    for file, names in FILES.items():
        tc.save(folder / file, {name: tc.tensor(ARRAYS[name]) for name in names})


if __name__ == "__main__":
    _store(Path(sys.argv[1]))
