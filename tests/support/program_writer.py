"""Writes a program as lines of Python over a namespace `xp`, and runs each line in NumPy at once.

NumPy's results must be the only right ones, so that they can be compared exactly. Arithmetic and
square roots are rounded alike everywhere. The writer looks at NumPy's values for the rest: it lets
a sum have only terms that add exactly in any order, and rounds the result of a function such as
`sin` to a whole number where no value is near a tie.

Expressions are strings, so nothing holds their temporaries when the program runs.
"""

import math
import random
from contextlib import nullcontext

import numpy as np

from support.inputs import LAYOUTS, embed, sample, small_integers

SHAPES = [(5,), (64,), (1031,), (33, 3), (3, 37), (40, 9), (17, 17), (9, 64), (6, 130), (12, 16)]
SHAPES += [(4, 5, 6), (7, 9, 3), (8, 8, 8), (3, 1, 32), (5, 12, 7), (2, 3, 4, 5)]
LARGE_SHAPES = [(20_000,), (70_001,), (5, 512), (3, 1500), (2, 17_000), (3000, 5), (131, 67)]
LARGE_SHAPES += [(260, 260), (21, 19, 23)]
DTYPES = ["float32"] * 6 + ["float64"] * 3 + ["int32", "int64", "int16", "int8", "float16"]
LIMIT = 100  # values are clipped to this, so that no float16 overflows and any cast is defined


def helpers(xp, upload, *, rough=False):
    """The names that a program uses. A `rough` run has the same kernels, but all of it rounds."""
    grain = 1000.1 if rough else 1.0

    def new(shape, dtype, seed, layout="contiguous"):
        draw = sample if rough and "float" in dtype else small_integers
        buffer, view = embed(draw(shape, dtype, seed), layout)
        return view(upload(buffer))

    def new_index(shape, low, high, dtype, seed):
        return upload(np.random.default_rng(seed).integers(low, high, shape, dtype))

    return {
        "xp": xp,
        "new": new,
        "new_index": new_index,
        "coarse": lambda x: xp.rint(xp.clip(x, -3, 3) * grain) / grain,
        "windows": xp.lib.stride_tricks.sliding_window_view,
        "STEP": 0.1 if rough else 0.25,
        "on": {},
        "side": [nullcontext()] * 2,
        "seen": [],
    }


class Writer:
    def __init__(self, seed, rng):
        self.random = random.Random(seed)
        self.scope = helpers(np, np.array) | {"rng": rng, "read": np.array, "flush": lambda: None}
        self.inputs, self.lines = [], []  # inputs come first, since an upload may end a group
        self.variables, self.names, self.prefix = [], 0, ""
        self.shape = self.choose(*(LARGE_SHAPES if self.chance(0.12) else SHAPES))
        self.dtypes = [self.choose(*DTYPES)] * 3
        if self.chance(0.3):
            self.dtypes.append(self.choose(*DTYPES))

    def choose(self, *options):
        return self.random.choice(options)

    def chance(self, probability):
        return self.random.random() < probability

    def axis(self, shape):
        return self.random.randrange(len(shape))

    def value(self, source):
        return eval(source, self.scope)

    def is_float(self, source):
        return self.value(source).dtype.kind == "f"

    # Statements

    def emit(self, line):
        exec(line, self.scope)
        self.lines.append(self.prefix + line)

    def name(self, letter):
        self.names += 1
        return f"{letter}{self.names}"

    def let(self, source):
        """A name that later steps do not see."""
        self.emit(f"{(name := self.name('t'))} = {source}")
        return name

    def release(self, *names):
        """Mostly nobody holds a temporary when it runs, but sometimes it must be stored."""
        if dropped := [name for name in names if self.chance(0.85)]:
            self.emit(f"del {', '.join(dropped)}")

    def publish(self, name):
        self.variables.append(name)
        return name

    def keep(self, source):
        """Makes a variable of a new array, mostly after further operators."""
        if self.chance(0.6):
            source = self.combine(self.tame(source), self.value(source).shape)
        self.emit(f"{(name := self.name('v'))} = {self.tame(source)}")
        return self.publish(name)

    def assign(self, target, source, operator="="):
        self.emit(f"{target} {operator} {self.cast(source, self.value(target).dtype)}")

    def upload(self, letter, call):
        line = f"{(name := self.name(letter))} = {call}"
        exec(line, self.scope)
        self.inputs.append(line)
        return name

    # Arrays

    def new(self, shape):
        layout = self.choose(*LAYOUTS) if self.chance(0.2) else "contiguous"
        arguments = shape, self.choose(*self.dtypes), self.random.getrandbits(16), layout
        return self.upload("a", f"new{arguments}")

    def some_shape(self, ndim=1):
        """Mostly that of the last result, so that steps build on each other."""
        last = self.scope[self.variables[-1]].shape if self.variables else self.shape
        for shape in (last if self.chance(0.8) and math.prod(last) < 100_000 else (), self.shape):
            if len(shape) >= ndim and math.prod(shape) > 1:
                return shape
        return self.choose(*(shape for shape in SHAPES if len(shape) >= ndim))

    def window(self, have, want):
        """An index that cuts one shape out of another, with steps and flips."""
        parts = []
        for n, length in zip(have, want, strict=True):
            step = 2 if 2 * length <= n + 1 and self.chance(0.4) else 1
            start = self.random.randint(0, n - (length - 1) * step - 1)
            last = start + (length - 1) * step
            if self.chance(0.07):
                parts.append(f"{last}:{start - 1 if start else ''}:{-step}")
            else:
                parts.append(f"{start}:{last + 1}:{step}".removesuffix(":1"))
        return f"[{', '.join(parts)}]"

    def array(self, shape, *, writeable=False):
        """A variable or a view of one, if one is large enough, and otherwise a new input."""
        for name in reversed(self.variables):
            have = self.scope[name].shape
            if self.chance(0.25):
                continue
            if have == shape:
                return name
            if have[::-1] == shape:
                return f"{name}.T"
            if len(have) == len(shape) and all(map(int.__ge__, have, shape)):
                return name + self.window(have, shape)
            if math.prod(have) == math.prod(shape) and not writeable:
                return f"{name}.reshape{(*shape,)}"
        self.variables.insert(0, name := self.new(shape))
        return name

    def target(self, shape):
        """The name of an array to write to: an old one, or one that is itself still pending."""
        fresh = self.chance(0.5)
        name = self.let(self.expression(shape) if fresh else self.array(shape, writeable=True))
        return self.publish(name)

    def index(self, shape, n):
        """Valid indices into n elements: given or computed, and some negative."""
        if self.chance(0.3):
            whole = f"{self.tame(self.array(shape))}.astype('int64')"
            return f"({whole} * 7 % {n} - {self.choose(0, n)})"
        low, dtype = self.choose((0, "int64"), (-n, "int64"), (-n, "int32"), (0, "uint32"))
        given = self.upload("i", f"new_index{(shape, low, n, dtype, self.random.getrandbits(16))}")
        return f"(({given} + 1) % {n})" if self.chance(0.25) else given

    def mask(self, shape):
        x = self.operand(shape)
        dense, sparse = f"({x} > -3)", f"(({x} > 2) & ({self.array(shape)} < -2))"
        return self.choose(f"({x} > 0)", f"(abs({x}) < 2)", dense, sparse, f"({x} > {2 * LIMIT})")

    # Expressions

    def operand(self, shape):
        return self.expression(shape) if self.chance(0.65) else self.array(shape)

    def expression(self, shape):
        """A new array, from one to three operations."""
        source = self.array(shape)
        for _ in range(self.choose(1, 1, 2, 3)):
            source = self.combine(source, shape)
        return source

    def partner(self, shape):
        if self.chance(0.3):
            return self.choose("2", "3", "-1", "1", "0.5" if "float" in self.dtypes[0] else "2")
        if self.chance(0.2):
            shape = tuple(self.choose(1, n) for n in shape)
        return self.array(shape)

    def combine(self, x, shape):
        if self.chance(0.15):
            return self.function(x)
        y = self.partner(shape)
        forms = ["({} + {})", "({} - {})", "({1} - {0})", "({} * {})", "({} * {})"]
        forms += ["xp.maximum({}, {})", "(2 * {} + {})"]
        if self.chance(0.1):
            return f"xp.where({self.array(shape)} > 0, {x}, {y})"
        return self.tame(self.choose(*forms).format(x, y))

    def function(self, x):
        forms = ["(-{})", "abs({})", "({} ** 2)", "({} % 3)", "xp.minimum({}, 1)"]
        if self.is_float(x):
            forms += ["xp.floor({})", "({} / 4)", "({} / 3)", "xp.sqrt(abs({}))"]
        if self.chance(0.15):
            return f"{self.tame(x)}.astype('{self.choose(*self.dtypes)}')"
        return self.tame(self.choose(*forms).format(x))

    def expensive(self, x):
        form = self.choose("3 * xp.sin({})", "xp.exp(-abs({})) * 3", "2 * xp.tanh({})")
        if self.value(x).dtype not in ("float32", "float64"):
            x = f"{x}.astype('float32')"
        if np.any(abs(self.value(form.format(x)) % 1 - 0.5) < 1e-3):
            x = f"coarse({x})"  # no form is near a tie at a whole number
        return f"coarse({form.format(x)})"

    def tame(self, x):
        values = self.value(x)
        fits = values.min(initial=0) >= -LIMIT and values.max(initial=0) <= LIMIT
        return x if fits else f"xp.clip({x}, -3, 3)"

    def cast(self, x, dtype):
        return x if self.value(x).dtype == dtype else f"{self.tame(x)}.astype('{dtype}')"

    def summable(self, x, terms, factors=1):
        """x, or a coarser x, such that so many products of so many factors add up exactly."""
        values = self.value(x)
        if values.dtype.kind != "f":
            # Integers wrap alike in any order, but another factor may be a float.
            return x if factors == 1 else f"({x} % 4)"
        if values.dtype == "float16":
            x, values = f"{x}.astype('float32')", values.astype("float32")
        quarters = 4 * values
        largest = float(abs(quarters).max(initial=0))
        if terms * largest**factors < 2**24 and np.array_equal(quarters, np.rint(quarters)):
            return x
        return f"coarse({x})"
