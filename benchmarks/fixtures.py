"""The inputs and NumPy's results, made once and shared between processes as mapped files."""

import contextlib
import math
import os
import zlib
from collections.abc import Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.libraries import NumPy
from benchmarks.workloads import WORKLOADS, Array, Input, unchanged

BLOCK = 1 << 16  # elements compared at a time, so that the temporaries stay in the cache


class WrongResult(Exception):
    pass


class Fixtures:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @contextlib.contextmanager
    def create(self, rows: list[str]) -> Iterator[dict[str, Future[None]]]:
        """Writes the inputs, and gives each row's result as a future. A row whose result cannot be
        computed fails alone, when it is checked."""
        inputs = {
            self._input_path(position, spec): spec
            for row in rows
            for position, spec in enumerate(WORKLOADS[row].inputs)
        }
        pool = ProcessPoolExecutor(len(os.sched_getaffinity(0)), get_context("spawn"))
        try:
            list(pool.map(_write_random, inputs.keys(), inputs.values()))
            yield {row: pool.submit(self._write_expected, row) for row in rows}
        finally:
            pool.shutdown(cancel_futures=True)

    def input(self, position: int, spec: Input) -> Array:
        return _map(self._input_path(position, spec)).reshape(spec.shape)

    def check(self, row: str, result: Array) -> None:
        """Raises WrongResult unless every element of `result` agrees with NumPy's."""
        workload = WORKLOADS[row]
        if workload.program is unchanged:
            expected = self.input(0, workload.inputs[0])
        else:
            expected = _map(self.folder / f"{row}.npy")
        if workload.digest:
            result = workload.digest(result)
        indices = expected.dtype.kind == result.dtype.kind == "i"  # JAX's have only 32 bits
        if result.shape != expected.shape or not (indices or result.dtype == expected.dtype):
            raise WrongResult(
                f"{result.dtype}{result.shape} where NumPy has {expected.dtype}{expected.shape}"
            )
        if indices:
            if (wrong := np.count_nonzero(result != expected)) > workload.near_ties:
                raise WrongResult(f"{wrong} of {expected.size} indices differ from NumPy's")
            return
        result, expected = result.reshape(-1), expected.reshape(-1)
        block = math.ceil(expected.size / math.ceil(expected.size / BLOCK))  # no tiny last one
        for start in range(0, expected.size, block):
            got, wanted = result[start : start + block], expected[start : start + block]
            error = np.abs(got - wanted)
            if not error.max() <= workload.tolerance * np.abs(wanted).max():
                worst = error.argmax()
                raise WrongResult(
                    f"element {start + worst} is {got[worst]!s} where NumPy has {wanted[worst]!s}"
                )

    def _input_path(self, position: int, spec: Input) -> Path:
        """Rows share their random numbers, whatever the shape. The arguments of one row do not."""
        size = math.prod(spec.shape)
        form = f"_{spec.form.__name__}" if spec.form else ""
        return self.folder / f"input{position}_{size}_{spec.low}_{spec.high}_{spec.dtype}{form}.npy"

    def _write_expected(self, row: str) -> None:
        workload = WORKLOADS[row]
        if workload.program is unchanged:
            return
        numpy = NumPy("cpu")
        program = numpy.bind(workload.program)
        inputs = [self.input(*argument) for argument in enumerate(workload.inputs)]
        result, *others = numpy.arguments(workload, inputs)
        dtype = result.dtype
        if workload.reference:  # once, and not in each link of the chain
            result = result.astype(workload.reference)
            others = [x.astype(result.dtype) if x.dtype == dtype else x for x in others]
        for _ in range(workload.chain):
            result = program(result, *others)
        result = result.astype(dtype) if workload.reference else result
        np.save(self.folder / f"{row}.npy", workload.digest(result) if workload.digest else result)


def _map(path: Path) -> Array:
    # Copy-on-write, since PyTorch warns about read-only arrays.
    return np.asarray(np.load(path, mmap_mode="c"))


def _write_random(path: Path, spec: Input) -> None:
    values = np.random.default_rng(zlib.crc32(path.name.encode())).random(spec.shape, np.float32)
    values *= spec.high - spec.low
    values += spec.low
    if spec.form:
        values = spec.form(values)
    np.save(path, values.astype(spec.dtype, copy=False))
