"""The readers and writers of .npy, .npz and .safetensors files."""

import io
import math
import os
from collections.abc import Iterator
from types import ModuleType, SimpleNamespace
from typing import IO, Any, NamedTuple

import numpy as np

from tinycuda import _core

_FLOAT8 = {
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
    "F8_E4M3FNUZ": "float8_e4m3fnuz",
    "F8_E5M2FNUZ": "float8_e5m2fnuz",
    "F8_E8M0": "float8_e8m0fnu",
}
_PACKED = ("F4", "F6_E2M3", "F6_E3M2")
_DEFLATE_BEST_RATIO = 1032


class PackedDtypeError(TypeError):
    """A sound file holds elements of less than a byte."""


class Unpickling(NamedTuple):
    """What the caller of `load` allows."""

    allow_pickle: bool
    fix_imports: bool
    encoding: str
    max_header_size: int


class Refused:
    """Stands for an array of objects that may not be unpickled."""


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


def write_npy(file: IO[bytes], x: Any) -> None:
    # Given a real file, NumPy writes through C's stdio, and misses an error of the last flush.
    writer: Any = SimpleNamespace(write=file.write)
    array = np.asarray(x.cpu() if isinstance(x, _core.Tensor) else x)  # in its own memory order
    np.lib.format.write_array(writer, array)


def write_npz(file: IO[bytes], entries: dict[str, Any], compress: bool) -> None:
    import zipfile

    # np.savez would take a key such as "file" for its own parameter, and hold all on the host.
    method = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
    with zipfile.ZipFile(file, "w", method) as archive:
        for key, x in entries.items():
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                write_npy(member, x)


def write_safetensors(path: str, entries: dict[str, Any]) -> None:
    library = _safetensors()
    # The library writes an array's memory as it lies, whatever the strides.
    arrays = {key: np.asarray(x, order="C") for key, x in entries.items()}
    try:
        library.numpy.save_file(arrays, path)
    except library.SafetensorError as error:
        raise OSError(str(error)) from error


def position(file: IO[bytes]) -> int:
    """NumPy asks only for `read` and `seek` of a file object."""
    return file.tell() if hasattr(file, "tell") else file.seek(0, os.SEEK_CUR)


def bytes_left(file: IO[bytes]) -> float:
    """Infinite for a stream that would have to be read to tell, as one that decompresses."""
    if not isinstance(file, io.BufferedReader | io.BufferedRandom | io.FileIO | io.BytesIO):
        return math.inf
    start = position(file)
    size = file.seek(0, os.SEEK_END) - start
    file.seek(start)
    return size


def read_npy(file: IO[bytes], size: float, rules: Unpickling, mapping: Any = None) -> Any:
    """The next array in at most `size` bytes. NumPy would allocate it before looking.

    `mapping` is a mode of np.memmap, for a file that was opened by its name.
    """
    npy, start = np.lib.format, position(file)
    # Version 3 differs from 2 only in the encoding of the fields' names.
    is_version_1 = npy.read_magic(file) == (1, 0)
    length = int.from_bytes(file.read(2 if is_version_1 else 4), "little")
    if length > size:
        raise ValueError(f"the header needs {length} bytes, but {size} are there")
    file.seek(start + npy.MAGIC_LEN)
    longest = length if rules.allow_pickle else rules.max_header_size
    read_header = npy.read_array_header_1_0 if is_version_1 else npy.read_array_header_2_0
    shape, _, dtype = read_header(file, max_header_size=longest)
    needed, left = math.prod(shape) * dtype.itemsize, size - (position(file) - start)
    if needed > left and not dtype.hasobject:
        raise ValueError(f"{dtype} of shape {shape} needs {needed} bytes, but {left} are there")
    file.seek(start)
    if dtype.hasobject and not rules.allow_pickle:
        return Refused
    if mapping and not dtype.hasobject:
        return npy.open_memmap(file.name, mapping, max_header_size=longest)
    options = {"fix_imports": rules.fix_imports, "encoding": rules.encoding}
    return npy.read_array(file, rules.allow_pickle, options, max_header_size=longest)


def read_npz(file: IO[bytes], rules: Unpickling) -> Iterator[tuple[str, Any]]:
    import zipfile

    # The sizes in the archive's directory may be damaged too.
    size = position(file) + bytes_left(file)
    most = {zipfile.ZIP_STORED: size, zipfile.ZIP_DEFLATED: size * _DEFLATE_BEST_RATIO}
    magic = np.lib.format.MAGIC_PREFIX
    with zipfile.ZipFile(file) as archive:
        for member in archive.infolist():
            with archive.open(member) as part:
                is_array = member.filename.endswith(".npy") or part.read(len(magic)) == magic
                part.seek(0)
                limit = min(member.file_size, most.get(member.compress_type, math.inf))
                entry = read_npy(part, limit, rules) if is_array else part.read()
            yield member.filename.removesuffix(".npy"), entry


def read_safetensors(path: str) -> Iterator[tuple[str, Any]]:
    import json

    with _safetensors().safe_open(path, framework="np") as file, open(path, "rb") as raw:
        # The library has checked the header, but cannot hand float8 to NumPy.
        header = json.loads(raw.read(int.from_bytes(raw.read(8), "little")))
        data = raw.tell()
        for key in file.offset_keys():
            entry = header[key]
            if entry["dtype"] in _PACKED:
                raise PackedDtypeError(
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
