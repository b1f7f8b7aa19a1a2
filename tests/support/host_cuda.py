"""Stands in for tc.cuda.compile: builds a translated Python kernel for the host, and runs it."""

import ctypes
import itertools
import os
import re
import shutil
import subprocess

import ml_dtypes
import numpy as np

from support.processes import ROOT

# A signed overflow is a mistake of the translation, whatever the kernel computes.
FLAGS = ["-std=c++17", "-w", "-fPIC", "-ffp-contract=off", "-ftrapv"]
SCALARS = {
    "bool": ctypes.c_bool,
    "tc_f32": ctypes.c_float,
    "tc_f64": ctypes.c_double,
    **{f"int{bits}_t": getattr(ctypes, f"c_int{bits}") for bits in (32, 64)},
    **{f"tc_i{bits}": getattr(ctypes, f"c_int{bits}") for bits in (8, 16, 32, 64)},
    **{f"tc_u{bits}": getattr(ctypes, f"c_uint{bits}") for bits in (8, 16, 32, 64)},
}
STRUCTS = {
    "tc_f16": (np.float16, ctypes.c_uint16),
    "tc_bf16": (ml_dtypes.bfloat16, ctypes.c_uint16),
    "tc_c64": (np.complex64, ctypes.c_float),
    "tc_c128": (np.complex128, ctypes.c_double),
}
FAULTS = {1: (ValueError, "negative"), 2: (IndexError, "out of bounds"), 3: (ValueError, "range")}


class HostCompiler:
    def __init__(self, folder):
        self.folder, self.count = folder, 0
        self.header = shutil.copy(ROOT / "tests/support/host_cuda.h", folder)
        # Parsed once, the scalar functions cost each kernel almost nothing.
        self.run("-x", "c++-header", self.header, "-o", f"{self.header}.gch")

    def run(self, *arguments, source=None):
        command = [os.environ.get("CXX", "c++"), *FLAGS, f"-I{ROOT}", f"-I{ROOT}/csrc", *arguments]
        done = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
        assert done.returncode == 0, f"{done.stderr}\n{source}"

    def compile(self, source):
        self.count += 1
        path = self.folder / f"{self.count}.so"
        self.run("-include", self.header, "-shared", "-x", "c++", "-", "-o", path, source=source)
        name, parameters = re.search(r"__global__ void (\w+)\((.*)\) \{", source).groups()
        types = re.findall(r"((?:[\w:]+)(?:<.*?>)?) \w+(?:, |$)", parameters)
        return HostKernel(ctypes.CDLL(path), name, types[:-1])


def convert(declared, value):
    if declared in SCALARS:
        return SCALARS[declared](value)
    if declared in STRUCTS:
        dtype, part = STRUCTS[declared]
        fields = [("parts", part * (np.dtype(dtype).itemsize // ctypes.sizeof(part)))]
        struct = type(declared, (ctypes.Structure,), {"_fields_": fields})
        return struct.from_buffer_copy(np.array(value, dtype).tobytes())
    if not declared.startswith("tc::Array<const"):
        value[...] = value  # fails if it is read-only, as a launch does
    axes = ctypes.c_int64 * max(value.ndim, 1)

    class Array(ctypes.Structure):
        _fields_ = (("data", ctypes.c_void_p), ("shape", axes), ("strides", axes))

    strides = (stride // value.itemsize for stride in value.strides)
    return Array(value.data_ptr(), axes(*value.shape), axes(*strides))


class HostKernel:
    def __init__(self, library, name, types):
        self.library, self.name, self.types = library, name, types
        self.dry_run = lambda launch, values: None

    def __getitem__(self, launch):
        def run(*values):
            self.dry_run(launch, values)
            flag, function = ctypes.c_int(), self.library[self.name]
            arguments = [convert(*pair) for pair in zip(self.types, values, strict=True)]
            for block, thread in itertools.product(*map(range, launch)):
                self.library.become(block, thread)
                function(*arguments, ctypes.byref(flag))
            if flag.value:
                error, message = FAULTS[flag.value]
                raise error(message)

        return run
