"""Tensors in .npy, .npz and .safetensors files."""

import io
import math
import os
from collections.abc import Iterator, Mapping
from types import ModuleType, SimpleNamespace
from typing import IO, Any, TypeAlias

import numpy as np

from tinycuda import _core
from tinycuda._common.typing import DeviceLike, Operand
from tinycuda._functions.files.replacing import replacing
from tinycuda._functions.tensor.dtypes import ML_DTYPES
from tinycuda._runtime.host_memory import making_room

__all__ = ["load", "save"]

_Path: TypeAlias = str | os.PathLike[str]

# For each format, the dtypes that it has no name for.
_UNNAMED = {".npy": ML_DTYPES, ".npz": ML_DTYPES, ".safetensors": ("complex128",)}
_FLOAT8 = {
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
    "F8_E4M3FNUZ": "float8_e4m3fnuz",
    "F8_E5M2FNUZ": "float8_e5m2fnuz",
    "F8_E8M0": "float8_e8m0fnu",
}
_PACKED = ("F4", "F6_E2M3", "F6_E3M2")
_LONGEST_NPY_HEADER = 2**16  # NumPy refuses far shorter ones
_DEFLATE_BEST_RATIO = 1032


class _PackedDtypeError(TypeError):
    """A sound file holds elements of less than a byte."""


def _format_of(function: str, path: str) -> str:
    suffix = os.path.splitext(path)[1].lower()
    if suffix not in _UNNAMED:
        raise ValueError(f"{function}: {path!r} must end in .npy, .npz or .safetensors")
    return suffix


def _safetensors() -> ModuleType:
    import ml_dtypes  # noqa: F401  (teaches NumPy its names)

    advice = "pip install 'safetensors>=0.7'"
    try:
        import safetensors.numpy
    except ImportError as error:
        raise ImportError(f".safetensors files need a library: {advice}") from error
    # Older ones take a header with a dtype that they lack, such as complex64, for a damaged one.
    version = safetensors.__version__
    if tuple(map(int, version.split(".")[:2])) < (0, 7):
        raise ImportError(f"safetensors {version} is too old: {advice}")
    return safetensors


def _stays_numpys(value: object) -> bool:
    """Whether this is an array of text, dates, records or another dtype that tensors lack."""
    if not isinstance(value, np.ndarray) or value.dtype.hasobject:
        return False
    try:
        _core.result_type(value.dtype.newbyteorder("="))
    except TypeError:
        return True
    return False


def _entries_to_save(contents: Operand | Mapping[str, Operand], suffix: str) -> dict[str, Any]:
    if isinstance(contents, Mapping) == (suffix == ".npy"):
        raise TypeError(
            "save: .npy holds one tensor, and .npz and .safetensors hold a dict of them; "
            f"got a {type(contents).__name__} for {suffix}"
        )
    entries: dict[str, Any] = {}
    for key, value in contents.items() if isinstance(contents, Mapping) else [("", contents)]:
        if not isinstance(key, str):
            raise TypeError(f"save: the keys must be strings, not {key!r}")
        # In an archive it is a file's name, which must stay in the folder that it is unpacked to.
        escapes = suffix == ".npz" and (key.startswith("/") or ".." in key.split("/")[:-1])
        if escapes or "\0" in key or (key, suffix) == ("__metadata__", ".safetensors"):
            raise ValueError(f"save: {suffix} cannot have the key {key!r}; rename it")
        # A .npz file would hold the types of ml_dtypes as nameless bytes.
        if suffix == ".npz" and _stays_numpys(value) and np.asarray(value).dtype.isbuiltin != 2:
            entries[key] = value
            continue
        x = entries[key] = _core._tensors("save", [value])[0]
        if x.dtype.name in _UNNAMED[suffix]:
            other = ".npz" if suffix == ".safetensors" else ".safetensors"
            raise TypeError(f"save: {suffix} cannot hold {x.dtype}; cast it, or use {other}")
    return entries


def _write_array(file: IO[bytes], x: Any) -> None:
    # Given a real file, NumPy writes through C's stdio, and misses an error of the last flush.
    writer: Any = SimpleNamespace(write=file.write)
    array = np.asarray(x.cpu() if isinstance(x, _core.Tensor) else x)  # in its own memory order
    np.lib.format.write_array(writer, array, allow_pickle=False)


def _write_npy(path: str, entries: dict[str, Any]) -> None:
    with open(path, "wb") as file:
        _write_array(file, entries[""])


def _write_npz(path: str, entries: dict[str, Any]) -> None:
    import zipfile

    # np.savez would take a key such as "file" for its own parameter.
    with zipfile.ZipFile(path, "w") as archive:
        for key, x in entries.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as file:
                _write_array(file, x)


def _write_safetensors(path: str, entries: dict[str, Any]) -> None:
    library = _safetensors()
    # The library writes an array's memory as it lies, whatever the strides.
    arrays = {key: np.asarray(x, order="C") for key, x in entries.items()}
    try:
        library.numpy.save_file(arrays, path)
    except library.SafetensorError as error:
        raise OSError(str(error)) from error


@making_room
def save(path: _Path, tensor_or_dict: Operand | Mapping[str, Operand]) -> None:
    """Write a tensor to a .npy file, or a dict of tensors to a .npz or .safetensors file.

    If this fails, a file that was there before stays whole. Pipes and devices are refused.
    """
    path = os.fsdecode(path)
    suffix = _format_of("save", path)
    entries = _entries_to_save(tensor_or_dict, suffix)
    write = {".npy": _write_npy, ".npz": _write_npz, ".safetensors": _write_safetensors}[suffix]
    with replacing("save", path) as draft:
        write(draft, entries)


def _read_array(file: IO[bytes], size: float) -> Any:
    """The array in a stream of at most `size` bytes. NumPy would allocate it before looking."""
    npy = np.lib.format
    head = io.BytesIO(file.read(_LONGEST_NPY_HEADER))
    # Version 3 differs from 2 only in the encoding of the fields' names.
    is_version_1 = npy.read_magic(head) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
    shape, _, dtype = read_header(head)
    needed, left = math.prod(shape) * dtype.itemsize, size - head.tell()
    if needed > left and not dtype.hasobject:
        raise ValueError(f"{dtype} of shape {shape} needs {needed} bytes, but {left} are there")
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)


def _read_npy(path: str) -> Iterator[tuple[str, Any]]:
    with open(path, "rb") as file:
        yield "", _read_array(file, os.fstat(file.fileno()).st_size)


def _read_npz(path: str) -> Iterator[tuple[str, Any]]:
    import zipfile

    # The sizes in the archive's directory may be damaged too.
    size = os.path.getsize(path)
    most = {zipfile.ZIP_STORED: size, zipfile.ZIP_DEFLATED: size * _DEFLATE_BEST_RATIO}
    magic = np.lib.format.MAGIC_PREFIX
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            with archive.open(member) as file:
                is_array = member.filename.endswith(".npy") or file.read(len(magic)) == magic
                file.seek(0)
                limit = min(member.file_size, most.get(member.compress_type, math.inf))
                entry = _read_array(file, limit) if is_array else file.read()
            yield member.filename.removesuffix(".npy"), entry


def _read_safetensors(path: str) -> Iterator[tuple[str, Any]]:
    import json

    with _safetensors().safe_open(path, framework="np") as file, open(path, "rb") as raw:
        # The library has checked the header, but cannot hand float8 to NumPy.
        header = json.loads(raw.read(int.from_bytes(raw.read(8), "little")))
        data = raw.tell()
        for key in file.offset_keys():
            entry = header[key]
            if entry["dtype"] in _PACKED:
                raise _PackedDtypeError(
                    f"load: in {path!r}, {key!r} has the dtype {entry['dtype']}, whose packed "
                    "elements neither tinycuda nor NumPy can hold"
                )
            if dtype := _FLOAT8.get(entry["dtype"]):
                start, end = entry["data_offsets"]
                raw.seek(data + start)
                yield (
                    key,
                    np.fromfile(raw, np.uint8, end - start).view(dtype).reshape(entry["shape"]),
                )
            else:
                yield key, file.get_tensor(key)


def _read(path: str, suffix: str) -> Iterator[tuple[str, Any]]:
    """One array at a time, so that the host need not hold a file that is bound for a GPU."""
    read = {".npy": _read_npy, ".npz": _read_npz, ".safetensors": _read_safetensors}[suffix]
    open(path, "rb").close()  # a missing or unreadable file gets the usual error
    try:
        yield from read(path)
    except (ImportError, MemoryError, _PackedDtypeError):
        raise
    except Exception as error:  # damage shows up as one of a dozen types
        raise ValueError(
            f"load: {path!r} is truncated, damaged or not a {suffix} file of numbers: {error}"
        ) from error


@making_room
def load(path: _Path, *, device: DeviceLike | None = None) -> Any:
    """Read a tensor from a .npy file, or a dict of tensors from a .npz or .safetensors file.

    They go to `device`, or else to the default device. An entry of a dict whose dtype tensors
    lack, such as text, stays a NumPy array. Pickled objects are never loaded.
    """
    path = os.fsdecode(path)
    suffix = _format_of("load", path)
    place = None if device is None else _core.Device(device)
    tensors = {}
    for key, array in _read(path, suffix):
        if suffix != ".npy" and (isinstance(array, bytes) or _stays_numpys(array)):
            tensors[key] = array
            continue
        try:
            tensors[key] = _core.tensor(array, device=place)
        except (TypeError, ValueError) as error:
            raise type(error)(f"load: in {path!r}, {error}") from None
    return tensors[""] if suffix == ".npy" else tensors
