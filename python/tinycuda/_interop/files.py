"""Tensors in .npy, .npz and .safetensors files."""

import errno
import os
import stat
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from tinycuda import _core
from tinycuda._core import Tensor
from tinycuda._functions.dtypes import ML_DTYPES
from tinycuda._typing import DeviceLike, Operand

_Path: TypeAlias = str | os.PathLike[str]

# For each format, the dtypes that it has no name for.
_UNNAMED = {".npy": ML_DTYPES, ".npz": ML_DTYPES, ".safetensors": ("complex128",)}
_FLOAT8 = {"F8_E4M3": "float8_e4m3fn", "F8_E5M2": "float8_e5m2"}


def _format_of(function: str, path: str) -> str:
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in _UNNAMED:
        raise ValueError(f"{function}: {path!r} must end in .npy, .npz or .safetensors")
    return suffix


def _safetensors() -> ModuleType:
    import ml_dtypes  # noqa: F401  (teaches NumPy its names)

    try:
        import safetensors.numpy
    except ImportError as error:
        raise ImportError(".safetensors files need a library: pip install safetensors") from error
    return safetensors


@contextmanager
def _replacing(path: str) -> Iterator[str]:
    """Gives a new file's name. That file takes the place of `path` only once it is whole."""
    target = os.path.realpath(path)
    exists = os.path.exists(target)
    if exists and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    draft = os.path.join(os.path.dirname(target), f".tinycuda-{os.urandom(8).hex()}.tmp")
    try:
        # Nobody may read the draft who may not read the file.
        mode = stat.S_IMODE(os.stat(target).st_mode) if exists else 0o666
        os.close(os.open(draft, os.O_CREAT | os.O_EXCL, mode))
        if not exists:
            mode = stat.S_IMODE(os.stat(draft).st_mode)
        yield draft
        with open(draft, "rb") as file:
            os.fsync(file.fileno())
        os.chmod(draft, mode)
        os.replace(draft, target)
    except OSError as error:
        if error.errno is None:
            raise OSError(f"save: cannot write {path!r}: {error}") from error
        raise OSError(error.errno, error.strerror, path) from None
    finally:
        with suppress(OSError):
            os.unlink(draft)


def _tensors_to_save(contents: Operand | Mapping[str, Operand], suffix: str) -> dict[str, Tensor]:
    if isinstance(contents, Mapping) == (suffix == ".npy"):
        raise TypeError(
            "save: .npy holds one tensor, and .npz and .safetensors hold a dict of them; "
            f"got a {type(contents).__name__} for {suffix}"
        )
    tensors = {}
    for key, value in contents.items() if isinstance(contents, Mapping) else [("", contents)]:
        if not isinstance(key, str):
            raise TypeError(f"save: the keys must be strings, not {key!r}")
        # In an archive it is a file's name, which must stay in the folder that it is unpacked to.
        escapes = suffix == ".npz" and (key.startswith("/") or ".." in key.split("/")[:-1])
        if escapes or "\0" in key or (key, suffix) == ("__metadata__", ".safetensors"):
            raise ValueError(f"save: {suffix} cannot have the key {key!r}; rename it")
        x = tensors[key] = _core._tensors("save", [value])[0]
        if x.dtype.name in _UNNAMED[suffix]:
            other = ".npz" if suffix == ".safetensors" else ".safetensors"
            raise TypeError(f"save: {suffix} cannot hold {x.dtype}; cast it, or use {other}")
    return tensors


def _write_npy(path: str, tensors: dict[str, Tensor]) -> None:
    with open(path, "wb") as file:
        np.save(file, np.asarray(tensors[""]), allow_pickle=False)


def _write_npz(path: str, tensors: dict[str, Tensor]) -> None:
    import zipfile

    # np.savez would take a key such as "file" for its own parameter.
    with zipfile.ZipFile(path, "w") as archive:
        for key, x in tensors.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as file:
                np.save(file, np.asarray(x), allow_pickle=False)


def _write_safetensors(path: str, tensors: dict[str, Tensor]) -> None:
    library = _safetensors()
    # The library writes an array's memory as it lies, whatever the strides.
    arrays = {key: np.asarray(x, order="C") for key, x in tensors.items()}
    try:
        library.numpy.save_file(arrays, path)
    except library.SafetensorError as error:
        raise OSError(str(error)) from error


def save(path: _Path, tensor_or_dict: Operand | Mapping[str, Operand]) -> None:
    """Write a tensor to a .npy file, or a dict of tensors to a .npz or .safetensors file.

    If this fails, a file that was there before stays whole.
    """
    path = os.fsdecode(path)
    suffix = _format_of("save", path)
    tensors = _tensors_to_save(tensor_or_dict, suffix)
    write = {".npy": _write_npy, ".npz": _write_npz, ".safetensors": _write_safetensors}[suffix]
    with _replacing(path) as draft:
        write(draft, tensors)


def _read_npy(path: str) -> Iterator[tuple[str, Any]]:
    with open(path, "rb") as file:
        yield "", np.lib.format.read_array(file, allow_pickle=False)


def _read_npz(path: str) -> Iterator[tuple[str, Any]]:
    import zipfile

    with zipfile.ZipFile(path) as archive:
        for member in archive.namelist():
            with archive.open(member) as file:
                array = np.lib.format.read_array(file, allow_pickle=False)
            yield member.removesuffix(".npy"), array


def _read_safetensors(path: str) -> Iterator[tuple[str, Any]]:
    import json

    with _safetensors().safe_open(path, framework="np") as file, open(path, "rb") as raw:
        # The library has checked the header, but cannot hand float8 to NumPy.
        header = json.loads(raw.read(int.from_bytes(raw.read(8), "little")))
        data = raw.tell()
        for key in file.offset_keys():
            entry = header[key]
            if dtype := _FLOAT8.get(entry["dtype"]):
                start, end = entry["data_offsets"]
                raw.seek(data + start)
                yield key, np.frombuffer(raw.read(end - start), dtype).reshape(entry["shape"])
            else:
                yield key, file.get_tensor(key)


def _read(path: str, suffix: str) -> Iterator[tuple[str, Any]]:
    """One array at a time, so that the host need not hold a file that is bound for a GPU."""
    read = {".npy": _read_npy, ".npz": _read_npz, ".safetensors": _read_safetensors}[suffix]
    open(path, "rb").close()  # a missing or unreadable file gets the usual error
    try:
        yield from read(path)
    except (ImportError, MemoryError):
        raise
    except Exception as error:  # damage shows up as one of a dozen types
        raise ValueError(
            f"load: {path!r} is truncated, damaged or not a {suffix} file of numbers: {error}"
        ) from error


def load(path: _Path, *, device: DeviceLike | None = None) -> Any:
    """Read a tensor from a .npy file, or a dict of tensors from a .npz or .safetensors file.

    They go to `device`, or else to the default device. Pickled objects are never loaded.
    """
    path = os.fsdecode(path)
    suffix = _format_of("load", path)
    place = None if device is None else _core.Device(device)
    tensors = {}
    for key, array in _read(path, suffix):
        try:
            tensors[key] = _core.tensor(array, device=place)
        except (TypeError, ValueError) as error:
            raise type(error)(f"load: in {path!r}, {error}") from None
    return tensors[""] if suffix == ".npy" else tensors
