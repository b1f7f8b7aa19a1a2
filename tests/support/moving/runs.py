"""Runs the lines of a generated program over a module `np`, and records what each gives."""

import copy
import ctypes
import os
import pickle
import threading
import zlib

import numpy

from tinycuda._core import _Array


def describe(value):
    """It leaves an array valid on the device. Zeros of either sign count as equal."""
    if not isinstance(value, numpy.ndarray | _Array):
        return type(value), value
    elements = numpy.frombuffer(value.tobytes(), value.dtype) + 0
    summary = elements.tolist() if elements.size < 200 else zlib.crc32(elements)
    return value.dtype, value.shape, summary


def attempt(line, scope):
    try:
        exec(line, scope)
    except Exception as error:
        return type(error)
    return None


class Run:
    def __init__(self, np):
        self.outcomes = []
        self.scope = {"np": np, "real": numpy, "copy": copy, "ctypes": ctypes, "pickle": pickle}
        for helper in (self.note, self.note_all, self.in_threads, self.in_worker):
            self.scope[helper.__name__] = helper

    def step(self, line):
        self.outcomes.append([])
        self.outcomes[-1].append(attempt(line, self.scope))

    def close(self):
        self.scope.clear()

    def note(self, value):
        self.outcomes[-1].append(describe(value))

    def note_all(self):
        self.outcomes[-1] += [(k, describe(x)) for k, x in self.scope.items() if k[0] == "x"]

    def in_threads(self, jobs):
        errors = [[] for _ in jobs]
        start = threading.Barrier(len(jobs))

        def work(lines, errors):
            start.wait()
            errors += [attempt(line, self.scope) for line in lines]

        threads = [threading.Thread(target=work, args=x) for x in zip(jobs, errors, strict=True)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.outcomes[-1].append(errors)

    def in_worker(self, lines):
        reading, writing = os.pipe()
        child = os.fork()
        if child == 0:
            try:
                self.outcomes[-1] += [attempt(line, self.scope) for line in lines]
                self.note_all()
                with open(writing, "wb") as pipe:
                    pickle.dump(self.outcomes[-1], pipe)
            finally:
                os._exit(0)
        os.close(writing)
        with open(reading, "rb") as pipe:
            self.outcomes[-1] += pickle.load(pipe)
        os.waitpid(child, 0)
