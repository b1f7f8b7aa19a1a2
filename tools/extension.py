"""Compiles csrc/ with the C compiler and cuda/ with nvcc, and links them into one extension."""

import os
import shlex
import subprocess
import sysconfig
from pathlib import Path

from setuptools import Extension
from setuptools.command.build_ext import build_ext

from tools.embed import embed_headers
from tools.steps import Step, run_steps
from tools.toolkit import Toolkit, cudnn_include_dirs, find_toolkit, target_archs

INCLUDE_FLAGS = ["-Icsrc", "-I."]

# No contraction: a fused chain must round exactly as its separate operators do.
CODE_FLAGS = shlex.split(
    "-O3 -fPIC -fno-plt -fvisibility=hidden -fwrapv"
    " -ffp-contract=off -fno-math-errno -fno-trapping-math"
)

# cuDNN's frontend is large, and most of it runs once for each plan.
FRONTEND_FLAGS = ["-O1", "-fvisibility-inlines-hidden"]

# The layers that every operator passes through are optimised as one, when they are linked.
HOST_PATH = ["csrc/binding", "csrc/core", "csrc/fusion", "csrc/gpu", "csrc/nogpu"]


def _from_environment(name: str, default: str = "") -> list[str]:
    return shlex.split(os.environ.get(name, default))


def _warnings_are_errors() -> bool:
    return os.environ.get("TINYCUDA_WERROR") == "1"


def c_sources(with_cuda: bool) -> list[Path]:
    left_out = "csrc/nogpu" if with_cuda else "csrc/gpu"
    sources = sorted([*Path("csrc").rglob("*.c"), *Path("csrc").rglob("*.cpp")])
    return [path for path in sources if not path.is_relative_to(left_out)]


def language_flags(source: Path, toolkit: Toolkit | None) -> list[str]:
    """How to read one C file. Each layer sees only the outside headers that it may include."""
    standard = "-std=c++17" if source.suffix == ".cpp" else "-std=c11"
    flags = [standard, *INCLUDE_FLAGS, "-D_GNU_SOURCE", "-Wall", "-Wextra"]
    if source.is_relative_to("csrc/binding"):
        import numpy as np  # not yet installed when pip first loads the build

        flags += ["-isystem", sysconfig.get_path("include"), "-isystem", np.get_include()]
    if source.is_relative_to("csrc/gpu") and toolkit is not None:
        flags += ["-isystem", str(toolkit.include_dir)]
        if source.is_relative_to("csrc/gpu/libs/cudnn"):
            flags += [f"-isystem{folder}" for folder in cudnn_include_dirs(toolkit)]
    return flags


def _nvcc_flags(archs: list[int]) -> list[str]:
    return [
        *("-std=c++17", "-O3", *INCLUDE_FLAGS),
        *(f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in archs),
        f"-gencode=arch=compute_{archs[-1]},code=compute_{archs[-1]}",
        "-Xfatbin=-compress-all",
        "-Xcompiler=-fPIC,-fvisibility=hidden",
        *(["-lineinfo"] if os.environ.get("TINYCUDA_DEBUG") == "1" else []),
        *(["-Werror=all-warnings"] if _warnings_are_errors() else []),
        *_from_environment("NVCCFLAGS"),
    ]


class BuildExtension(build_ext):
    def build_extension(self, ext: Extension) -> None:
        archs = target_archs()
        toolkit = find_toolkit() if archs else None
        self._cc = _from_environment("CC", "cc")
        self._cc_version = subprocess.check_output([*self._cc, "--version"], text=True)

        # The slowest files go first, so that no core idles at the end.
        steps = []
        sources = c_sources(with_cuda=toolkit is not None)
        if toolkit is not None:
            nvcc = [str(toolkit.nvcc), *_nvcc_flags(archs)]
            kernels = sorted(Path("cuda").rglob("*.cu"))
            steps += [self._compile(nvcc, source, toolkit.version) for source in kernels]
            embedded = Path(self.build_temp, "embedded.c")
            embed_headers(embedded, archs)
            sources.append(embedded)
        sources.sort(key=lambda source: (source.suffix == ".c", source.parts[1] != "cpu"))
        steps += [self._compile_c(source, toolkit) for source in sources]
        run_steps(steps, self.parallel, self.force)

        target = Path(self.get_ext_fullpath(ext.name))
        run_steps([self._link([step.output for step in steps], target, toolkit)], 1, self.force)

    def _compile(self, compiler: list[str], source: Path, version: str) -> Step:
        generated = source.is_relative_to(self.build_temp)
        output = Path(self.build_temp, f"{source.name if generated else source}.o")
        command = [*compiler, "-MD", "-MF", f"{output}.d", "-c", str(source), "-o", str(output)]
        return Step(command, [source], output, version, records=output.parent)

    def _compile_c(self, source: Path, toolkit: Toolkit | None) -> Step:
        is_hot = source.suffix == ".c" and any(map(source.is_relative_to, HOST_PATH))
        compiler = [
            *self._cc,
            *language_flags(source, toolkit),
            *CODE_FLAGS,
            *(["-flto"] if is_hot else []),
            *(FRONTEND_FLAGS if source.suffix == ".cpp" else []),
            *(["-Werror"] if _warnings_are_errors() else []),
            *_from_environment("CFLAGS"),
        ]
        return self._compile(compiler, source, self._cc_version)

    def _link(self, objects: list[Path], target: Path, toolkit: Toolkit | None) -> Step:
        libraries = ["-lm", "-ldl", "-lpthread"]
        if toolkit is not None:
            libraries = [str(toolkit.static_runtime), "-lstdc++", "-lrt", *libraries]
        command = [
            *self._cc,
            "-shared",
            "-flto=auto",
            *CODE_FLAGS,
            *map(str, objects),
            *libraries,
            # Other extensions carry CUDA runtimes of their own, which ours must not stand in for.
            "-Wl,--exclude-libs,ALL",
            # Nor may their instances of C++ templates, from another frontend, stand in for ours.
            "-Wl,-Bsymbolic",
            *(["-s"] if "bdist_wheel" in self.distribution.commands else []),
            *_from_environment("LDFLAGS"),
            *("-o", str(target)),
        ]
        return Step(command, objects, target, self._cc_version, records=Path(self.build_temp))
