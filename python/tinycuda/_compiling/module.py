"""A compiled source, whose kernels are found by name."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from tinycuda import _core
from tinycuda._compiling import code
from tinycuda._compiling.template import Template
from tinycuda._compiling.unit import Unit

if TYPE_CHECKING:
    from tinycuda._core import _Kernel

# All that is ever passed on to the compiler as a name.
_NAME = re.compile(r"[A-Za-z_]\w*(::[A-Za-z_]\w*)*( ?<[\w ,:<>*+-]*>)?", re.ASCII)
_SIGNATURE = '"cuda/language/signature.cuh"'


def _queries(name: str) -> list[str]:
    """For a kernel's symbol, and for one that spells its parameters."""
    return [f"&{name}", f"&tc_signature::encoded_<decltype(tc_signature::describe_(&{name}))>"]


def _parameters(encoded: str) -> tuple[tuple[int, ...], ...]:
    numbers = [int(digits) for digits in re.findall(r"Li(\d+)E", encoded)]
    return tuple(
        tuple(numbers[at : at + _core._PARAMETER_FIELDS])
        for at in range(0, len(numbers), _core._PARAMETER_FIELDS)
    )


def lone_kernel(unit: Unit, name: str) -> _Kernel:
    """One kernel of a source of ours, in one run of the compiler."""
    compiled = unit.including(_SIGNATURE).compile(_queries(name))
    symbol, encoded = compiled.symbols
    awaits_predecessor = "griddepcontrol.wait" in compiled.ptx
    library = _core._kernel_library(compiled.cubin, int(unit.arch), awaits_predecessor)
    return _core._kernel(library, name.partition("<")[0], symbol, _parameters(encoded))


class Module:
    """Compiled CUDA C++. Get a kernel as `module.name`, or as `module["space::name<float>"]`."""

    def __init__(self, unit: Unit) -> None:
        self._image = _Image(unit)
        self._kernels: dict[str, _Kernel | Template] = {}

    @property
    def ptx(self) -> str:
        """The virtual assembly that NVRTC made, of the source and of each template used so far."""
        return "\n".join(image.code.ptx for image in self._image.with_instances())

    @property
    def sass(self) -> str:
        """The machine code that was made from the PTX, as text. It needs nvdisasm."""
        images = self._image.with_instances()
        return "\n".join(code.disassemble(image.code.cubin) for image in images)

    def __getitem__(self, name: str) -> _Kernel | Template:
        if not isinstance(name, str):
            raise TypeError(f"expected a kernel's name, got {type(name).__name__}")
        if name not in self._kernels:
            self._kernels.setdefault(name, self._find(name))
        return self._kernels[name]

    def __getattr__(self, name: str) -> _Kernel | Template:
        if name.startswith("_"):  # what notebooks and pickle ask for is not worth a compile
            raise AttributeError(f"no attribute {name!r}; for a kernel, use module[{name!r}]")
        try:
            kernel = self[name]
        except KeyError as error:
            raise AttributeError(*error.args) from None
        setattr(self, name, kernel)  # so that the next lookup runs no Python
        return kernel

    def __repr__(self) -> str:
        unit = self._image.unit
        return f"<CUDA module {unit.filename} for sm_{unit.arch}>"

    def _find(self, name: str) -> _Kernel | Template:
        if not _NAME.fullmatch(name) or name.count("<") != name.count(">"):
            raise KeyError(f"{name!r} is not a kernel's name, such as 'add' or 'scale<float>'")
        try:
            return self._image.kernel(name)
        except _core.CompileError as error:
            # NVRTC puts the names that it is asked for in a file of its own, in any order.
            log = str(error)
            places = re.findall(r"^(.*): error", log, re.M)
            if not places or not all(place.startswith("__nv_name_map") for place in places):
                raise
            stem, bracket, _ = name.partition("<")
            if bracket and f'identifier "{stem}" is undefined' not in log:
                raise
            if "which instance of function template" in log:
                return Template(name, self._image.kernel)
            if "which instance of overloaded function" in log:
                raise KeyError(f"{name} is overloaded; give each kernel its own name") from None
            raise KeyError(f"the source has no __global__ function {name}") from None


class _Image:
    """One cubin. Kernels refer to it and not to their module, so that no cycle holds it loaded."""

    def __init__(self, unit: Unit, *expressions: str) -> None:
        self.unit = unit
        self.code = unit.compile(expressions)
        self.symbols = code.kernel_symbols(self.code.ptx)
        self.library = _core._kernel_library(self.code.cubin, int(unit.arch.rstrip("af")), False)
        self.instances: list[_Image] = []

    def with_instances(self) -> list[_Image]:
        return [self, *self.instances]

    def kernel(self, name: str, header: str | None = None) -> _Kernel:
        """`header` declares a type that the name uses."""
        unit = self.unit.including(header) if header else self.unit
        symbol, encoded = unit.including(_SIGNATURE).symbols(_queries(name))
        holders = [image for image in self.with_instances() if symbol in image.symbols]
        image = holders[0] if holders else self._instantiate(unit, name)
        return _core._kernel(image.library, name, symbol, _parameters(encoded))

    def _instantiate(self, unit: Unit, name: str) -> _Image:
        image = _Image(unit, f"&{name}")
        if variables := code.variables_in_use(image.code.ptx):
            raise _core.CompileError(
                f"{name} would be compiled apart from the module, with its own copy of the "
                f"__device__ or __constant__ variable {variables[0]}; instantiate it in the "
                f"source: template __global__ void {name}(...);"
            )
        self.instances.append(image)
        return image
