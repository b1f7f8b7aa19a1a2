"""The methods and protocols of the arrays. csrc/binding/numpy/slots.c has their operators."""

import operator
from functools import partial
from typing import Any

import numpy as np

from tinycuda import _core
from tinycuda._core import _Array, _in_numpy, _lend
from tinycuda._numpy import catalog, twins
from tinycuda._numpy.catalog import Cost
from tinycuda._numpy.classes import stand_in
from tinycuda._numpy.functions import make

_PROTOCOLS = [
    "__repr__",
    "__str__",
    "__format__",
    "__contains__",
    "__bool__",
    "__int__",
    "__float__",
    "__complex__",
    "__index__",
    "__dlpack__",
    "__setstate__",
]

_construct = make(np.ndarray)


def _new(cls: type, /, *args: Any, **kwargs: Any) -> Any:
    if cls is ndarray:
        return _construct(*args, **kwargs)
    return _in_numpy(np.ndarray.__new__, cls, *args, **kwargs)


ndarray = stand_in(
    np.ndarray,
    _Array,
    __new__=_new,
    # It has instances too, from `view(np.ndarray)` on NumPy's own arrays.
    __repr__=lambda x: repr(np.asarray(x)),
    __reduce_ex__=lambda x, protocol: np.asarray(x).__reduce_ex__(protocol),
)


def _operator(name: str) -> Any:
    function = getattr(operator, name, divmod)
    return make(function, catalog.OPERATORS[name], partial(twins.adapted, name, function))


def _method(name: str) -> Any:
    host = getattr(np.ndarray, name)
    cost = catalog.METHODS_THAT_DIFFER.get(name) or catalog.FUNCTIONS.get(name)
    if cost:
        return make(host, cost, partial(twins.of_method, name))
    return make(host, catalog.READER if name in catalog.READERS else Cost())


def _attribute(name: str) -> property:
    read, write = operator.attrgetter(name), make(setattr)
    if name in ("real", "imag"):
        write = make(setattr, catalog.FUNCTIONS["copyto"], lambda: setattr)
    cost = catalog.FUNCTIONS.get(name, Cost())
    return property(
        make(read, cost, partial(twins.adapted, name, read)), lambda x, value: write(x, name, value)
    )


def _array(self: Any, dtype: Any = None, /, *, copy: bool | None = None) -> Any:
    return _lend(self).__array__(dtype, copy=copy)


def _array_function(self: Any, func: Any, types: Any, args: Any, kwargs: Any) -> Any:
    # `func` would come back here for an array in a container that we do not look into.
    if all(issubclass(kind, ndarray) for kind in types):
        func = getattr(func, "_implementation", func)
    return _in_numpy(func, *args, **kwargs)


def _resize(self: Any, *args: Any, **kwargs: Any) -> None:
    resized = _in_numpy(np.copy, self)
    resized.resize(*args, **{**kwargs, "refcheck": False})
    if resized.size == self.size:
        _in_numpy(np.ndarray.resize, self, *args, **kwargs)
    else:
        _core._rebind(self, resized)


_MEMBERS = {
    "itemsize": property(lambda x: x.dtype.itemsize),
    "nbytes": property(lambda x: x.size * x.dtype.itemsize),
    "device": "cpu",
    "to_device": lambda x, *args, **kwargs: (np.empty(0).to_device(*args, **kwargs), x)[1],
    "setflags": lambda x, *args, **kwargs: _core._layout_of(x).setflags(*args, **kwargs),
    "resize": _resize,
    "ctypes": property(lambda x: _lend(x, True).ctypes),
    "__array_interface__": property(lambda x: _lend(x, True).__array_interface__),
    "__array__": _array,
    "__array_function__": _array_function,
    "__array_wrap__": lambda x, *args: _in_numpy(np.empty(0).__array_wrap__, *args),
    "__array_priority__": 0.0,
    # A DataFrame would take a table of ours for a list of rows, so it leaves the operator to us.
    "__pandas_priority__": property(lambda x: 5000 if x.ndim > 1 else 0),
    "__array_namespace__": lambda x, **kwargs: np.empty(0).__array_namespace__(**kwargs),
    "__dlpack_device__": lambda x: np.empty(0).__dlpack_device__(),
    "__copy__": lambda x: x.copy("K"),
    "__deepcopy__": lambda x, memo: x.copy("K"),
    "__reduce__": lambda x: _in_numpy(np.ndarray.__reduce__, x),
    "__reduce_ex__": lambda x, protocol: _in_numpy(np.ndarray.__reduce_ex__, x, protocol),
    "__sizeof__": lambda x: np.empty((0,) * x.ndim).__sizeof__() + (x.base is None) * x.nbytes,
    "__hash__": None,
}


def _install() -> None:
    members = dict(_MEMBERS)
    for name, member in vars(np.ndarray).items():
        is_wanted = name in _PROTOCOLS or not name.startswith("_")
        if is_wanted and name not in members and (name in _PROTOCOLS or name not in vars(_Array)):
            members[name] = _method(name) if callable(member) else _attribute(name)
    for name, member in members.items():
        setattr(_Array, name, member)
        if type(member) is _core._Function and not name.startswith("_"):
            setattr(ndarray, name, member)  # for `np.ndarray.flatten(x)`
    _core._install_operators(_operator, ndarray)


_install()
