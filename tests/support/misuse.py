"""Every public callable, with one argument of a good call at a time replaced by a bad one."""

import faulthandler
import functools
import inspect
import itertools
import math
import operator
from functools import partial

import numpy as np

import tinycuda as tc
from tinycuda.lib.stride_tricks import as_strided

MODULES = (tc, tc.cuda, tc.fusion, tc.nn, tc.optim, tc.linalg, tc.fft, tc.random, tc.special)
OPERATORS = ("add", "iadd", "pow", "lshift", "matmul", "imatmul", "eq", "contains", "getitem")
REFUSALS = (
    TypeError,
    ValueError,
    IndexError,
    OverflowError,
    MemoryError,
    RuntimeError,
    BufferError,
)
# Hints that change nothing, and options that the good call does not come to.
UNREAD = {"assume_unique", "copy", "has_aux", "hermitian", "ignore_index", "maximize", "norm_type"}
UNREAD |= {"overwrite_b", "overwrite_input", "rng", "shuffle", "sorted", "stable", "subok"}
UNREAD |= {"check_bounds", "overwrite_a", "overwrite_ab", "overwrite_x"}
TAKE_ANYTHING = {"operator.contains", "operator.eq", "tc.stop_gradient"}
TAKE_ANYTHING |= {"tc.save", "tc.savez", "tc.savez_compressed"}  # and pickle it
TAKE_ANYTHING |= {"tc.genfromtxt", "tc.loadtxt"}  # NumPy reads an option when the text calls for it
USE_FILES = {f"tc.{name}" for name in ("load", "loadtxt", "genfromtxt", "fromfile", "savetxt")}
TAKE_ANYTHING |= {"tc.sparse.issparse"}
TAKE_ANYTHING |= {"tc.iscomplexobj", "tc.isrealobj", "tc.isscalar", "tc.min_scalar_type"}


class Wrong:
    """Of no type that anything takes, not even as a flag."""

    def __bool__(self):
        raise TypeError("neither true nor false")


def nested(depth, width=1):
    return functools.reduce(lambda inner, _: [inner] * width, range(depth), 1)


def bad_values(device):
    """Functions that make them, since a call may change its argument."""
    ones = partial(tc.ones, device=device)

    def cycle():
        items = [1]
        items += [items, items]
        return items

    plain = [None, "text", b"\xff", "\ud800\0", 1.5, np.nan, np.inf, 1j, ..., slice(None), int, ()]
    plain += [-1, 0, 2**40, -(2**40), 2**62, 2**63 - 1, -(2**63), 2**64, 10**400, 1e300]
    plain += [(2**40, 2**40), (2**62, 0), (2**63 - 1, 1), (-(2**63), 1), (1,) * 17, range(2**60)]
    return {repr(value)[:40]: partial(lambda x: x, value) for value in plain} | {
        "Wrong()": Wrong,
        "[Wrong()]": lambda: [Wrong(), Wrong()],
        "a dict": lambda: {1: 2},
        "an endless iterator": lambda: itertools.repeat(1),
        "a ragged list": lambda: [[1], [1, 2]],
        "a list in itself": cycle,
        "a deep list": partial(nested, 2000),
        "an array of text": lambda: np.array(["a", "b"]),
        "vast indices": lambda: tc.asarray([2**62, -(2**63)], device=device),
        "a 0-d tensor": partial(ones, ()),
        "a 16-d tensor": partial(ones, (1,) * 16),
        "no rows": partial(ones, (0, 2**40)),
        "no columns": partial(ones, (2**40, 0)),
        "bools": partial(ones, (2, 2), bool),
        "complex numbers": partial(ones, (2, 2), complex),
        "float8": partial(ones, (2, 2), tc.float8_e4m3fn),
    }


def good_values(device):
    """What the required parameters are tried with, until a call succeeds."""
    return [
        lambda: tc.asarray([[2.0, 1.0], [1.0, 3.0]], device=device),
        lambda: tc.asarray([0, 1], device=device),
        lambda: 1,
        lambda: tc.float32,
        lambda: (2, 2),
        lambda: tc.ones((1, 1, 2, 2), device=device),
        lambda: device,
        lambda: tc.sum,
    ]


def store(x, key, value):
    x[key] = value


def public_callables(device):
    """By name: each with a good call's positional arguments, or None where they can be guessed."""
    matrix, indices, *_ = good_values(device)
    ones = partial(tc.ones, device=device)
    found = {}

    def add_members(prefix, owner):
        for name in dir(owner):
            member = None if name.startswith("_") else getattr(owner, name)
            is_foreign = inspect.isclass(member) and (
                issubclass(member, Exception) or not member.__module__.startswith("tinycuda")
            )
            if callable(member) and not is_foreign and member is not vars(np).get(name):
                found[f"{prefix}.{name}"] = member, None

    for module in (*MODULES, tc.sparse):
        add_members(module.__name__.replace("tinycuda", "tc"), module)
    with tc.profile() as profile:
        (matrix() + 1).tolist()
    sparse = tc.sparse.csr_array(matrix())
    owners = {"Tensor": tc.Tensor, "add": tc.add, "rng": tc.random.default_rng(0)}
    owners |= {"csr": sparse, "profile": profile, "info": tc.__array_namespace_info__()}
    if device == "cuda":
        owners |= {"Stream": tc.cuda.Stream(), "Event": tc.cuda.Stream().record_event()}
    for prefix, owner in owners.items():
        add_members(prefix, owner)
    found["Tensor.partition"] = matrix().partition, None
    found["Tensor.sort"] = matrix().sort, None
    del found["tc.cuda.compile"]  # each call would run NVRTC
    for name in OPERATORS:
        found[f"operator.{name}"] = getattr(operator, name), None
    found["operator.setitem"] = store, None
    found["csr.__matmul__"] = (lambda other: sparse @ other), None
    found["mgrid"] = (lambda start, stop, step: tc.mgrid[start:stop:step, :2]), None
    found["r_"] = (lambda first, second: tc.r_[first, second]), None
    found["as_strided"] = as_strided, None
    found["vectorized"] = tc.vectorize(math.cos), None
    found["SGD.step"] = tc.optim.SGD([matrix()]).step, lambda: [[matrix()]]
    found["graphed"] = tc.graph(lambda x: tc.exp(x)), None
    found["gradient"] = tc.grad(lambda x: tc.sum(x)), None
    found["launch"] = (lambda shape, x, y: fill_first[shape](x, y)), lambda: [1, indices(), 1]

    quantized = partial(ones, (16, 16), tc.int8)
    for name, arguments in {
        "tc.einsum": lambda: ["ij,jk", matrix(), matrix()],
        "tc.save": lambda: ["x.npy", matrix()],
        "tc.load": lambda: [tc.save("y.npy", matrix()) or "y.npy"],
        "tc.savez": lambda: ["x.npz", matrix()],
        "tc.savez_compressed": lambda: ["x.npz", matrix()],
        "tc.savetxt": lambda: ["x.txt", matrix()],
        "tc.loadtxt": lambda: [["1 2"]],
        "tc.genfromtxt": lambda: [["1 2"]],
        "tc.fromfile": lambda: [matrix().tofile("x.bin") or "x.bin"],
        "tc.fromstring": lambda: ["1 2", float, -1, " "],
        "Tensor.tofile": lambda: [matrix(), "x.bin"],
        "csr.asformat": lambda: ["coo"],
        "tc.fusion.mode": lambda: ["off"],
        "tc.einsum_path": lambda: ["ij,jk", matrix(), matrix()],
        "tc.linalg.multi_dot": lambda: [[matrix()] * 3],
        "tc.linalg.tensorinv": lambda: [tc.eye(4, device=device).reshape(2, 2, 4)],
        "tc.linalg.cross": lambda: [ones(3), ones(3)],
        "tc.linalg.lu_solve": lambda: [tc.linalg.lu_factor(matrix()), ones(2)],
        "tc.linalg.cho_solve": lambda: [tc.linalg.cho_factor(matrix()), ones(2)],
        "tc.jvp": lambda: [tc.exp, [matrix()], [matrix()]],
        "tc.cross": lambda: [ones(3), ones(3)],
        "tc.nn.quantize": lambda: [matrix(), tc.int8, 1.0],
        "tc.nn.quantize_weight": lambda: [matrix(), "nvfp4"],
        "tc.nn.scaled_matmul": lambda: [quantized(), quantized(), 1.0, 1.0],
        "tc.random.set_state": lambda: [tc.random.get_state()],
        "tc.random.logseries": lambda: [0.5],
        "rng.logseries": lambda: [0.5],
        "add.at": lambda: [matrix(), indices(), 1],
        "tc.kernel": lambda: [store],
        "tc.Device": lambda: [device],
        "tc.arange": lambda: [1, 4],
        "Tensor.item": lambda: [ones(1)],
        "tc.put_along_axis": lambda: [matrix(), indices()[None], 1, 0],
        "tc.piecewise": lambda: [matrix(), [matrix() > 1], [tc.exp, 0]],
        "tc.select": lambda: [[matrix() > 1], [matrix()]],
        "tc.apply_along_axis": lambda: [tc.sum, 0, matrix()],
        "tc.packbits": lambda: [indices()],
        "tc.unpackbits": lambda: [ones(2, tc.uint8)],
        "tc.nn.batch_norm": lambda: [matrix(), ones(2), ones(2), None, None, True],
        "tc.cuda.set_memory_limit": lambda: [None],
        "Tensor.resize": lambda: [matrix(), 3],
        "Tensor.dump": lambda: [matrix(), "x.pickle"],
        "tc.fromiter": lambda: [[1, 2], tc.float32, 2],
        "tc.frombuffer": lambda: [bytes(16)],
        "tc.fromfunction": lambda: [tc.add, (2, 2)],
        "Tensor.reshape": lambda: [matrix(), 4],
        "profile.save_trace": lambda: ["trace.json"],
    }.items():
        found[name] = found[name][0], arguments
    if device == "cuda":
        for name, value in {
            "Tensor.pin_memory": partial(tc.ones, 2, device="cpu"),
            "Stream.wait_stream": tc.cuda.Stream,
            "Stream.wait_event": tc.cuda.Event,
            "Event.elapsed_time": tc.cuda.Stream().record_event,
        }.items():
            found[name] = found[name][0], lambda value=value: [value()]
    for name in ("tc.ufunc", "tc.index", "tc.atomic_add"):  # never to be called
        found[name] = found[name][0], list
    return found


@tc.kernel
def fill_first(x, value):
    x[tc.index()] = value


def parameters_of(function):
    try:
        return list(inspect.signature(function).parameters.values())
    except ValueError:
        return [inspect.Parameter("x", inspect.Parameter.VAR_POSITIONAL)]


def call(function, args, kwargs):
    try:
        result = function(*args, **kwargs)
        tc.fusion.flush()
        return result
    finally:
        if tc._core._has_started_gpu():
            tc.cuda.set_memory_limit(None)
            tc.cuda.synchronize()  # raises what the kernels found
        tc.set_default_device("cpu")


def is_refusal(error, name):
    """An error of another type must be deliberate, and so name the function."""
    if name in USE_FILES and isinstance(error, OSError | LookupError | AttributeError):
        return True  # no such file or encoding, or one of NumPy's readers' own refusals
    message = str(error).lstrip("'\"")  # a KeyError quotes it
    return isinstance(error, REFUSALS) or message.startswith(name.rpartition(".")[2] + ":")


def misuses(function, arguments, device):
    """Gives (what was replaced, by what, the call). The first is the good call, if there is one."""
    parameters = [p for p in parameters_of(function) if p.kind != p.VAR_KEYWORD]
    required = [p for p in parameters if p.default is p.empty and p.kind != p.KEYWORD_ONLY]
    keywords = {"rng": tc.random.default_rng(0), "out_dtype": tc.float32, "device": device}
    keywords = {p.name: keywords[p.name] for p in parameters if p.name in keywords}
    keywords = {name: x for name, x in keywords.items() if name not in [p.name for p in required]}
    guesses = [
        partial(lambda makers: [make() for make in makers], makers)
        for makers in itertools.product(good_values(device), repeat=len(required))
    ]
    for make in [arguments] if arguments else guesses:
        try:
            call(function, make(), keywords)
        except Exception:
            continue
        yield None, None, None
        break
    else:
        make = arguments or guesses[0]
    count = len(make())
    optional = [p for p in parameters[count:] if p.kind != p.VAR_POSITIONAL]
    for label, bad in bad_values(device).items():
        for position in range(count):
            args = make()
            args[position] = bad()
            yield position, label, partial(call, function, args, keywords)
        for p in optional:
            if p.kind == p.POSITIONAL_ONLY:
                yield p.name, label, partial(call, function, [*make(), bad()], keywords)
            else:
                yield p.name, label, partial(call, function, make(), keywords | {p.name: bad()})


def find_faults(device, share, prefixes=""):
    """Prints each callable's name before it is tried, and a line for each fault."""
    for name, (function, arguments) in list(public_callables(device).items())[share]:
        if not name.startswith(prefixes):
            continue
        print(name, flush=True)
        faulthandler.dump_traceback_later(60, exit=True)
        has_good_call = False
        for where, label, attempt in misuses(function, arguments, device):
            if attempt is None:
                has_good_call = True
                continue
            try:
                attempt()
            except Exception as error:
                if not is_refusal(error, name):
                    print(f"fault: {name} with {where}={label} raised {error!a}")
            else:
                if label == "Wrong()" and where not in UNREAD and name not in TAKE_ANYTHING:
                    print(f"fault: {name} takes anything for {where}")
        needs_gpu = device == "cpu" and any(word in name for word in ("cuda", "pin_memory"))
        if not (has_good_call or needs_gpu or arguments is list):
            print(f"fault: {name} has no good call to start from")
        assert tc.ones(3, device=device).sum() == 3
    faulthandler.cancel_dump_traceback_later()
