"""Writes NumPy programs whose arrays share memory in every way, and runs each line at once.

`np` is the module under test, and `real` is always NumPy. All values are small whole numbers, so
every result is exact whatever the order of its additions.
"""

import random

import numpy as np

from support.moving.runs import Run

DTYPES = ["float64", "float64", "float32", "int64", "int32"]
LIMIT = 50
MOST_ARRAYS = 9

# In these, {a} and {b} are arrays of one shape, {axis} is one of theirs, {i} indexes the first,
# {at} is the place of an element, and {n} is a number. {w} is writable and takes {v}, which is {b}
# in its dtype. The layouts of joined arrays and of `nonzero` may differ, so those are copied.
VALUES = """
    {a} + {b}; {a} * {b} - {n}; {n} - {a}; -{a}; abs({a}) // 2; np.maximum({a}, {b})
    np.where({a} > {b}, {a}, {n}); np.clip({a}, -2, 3); {a}.copy(); np.array({a}); {a}.flatten()
    {a}.astype('{dtype}'); np.zeros_like({a}); np.full({a}.shape, {n}); np.float32(2) * {a}
    {a}.sum(axis={axis}); {a}.max({axis}, keepdims=True); np.cumsum({a}, axis={axis})
    np.sort({a}, axis={axis}); np.roll({a}, 1, {axis}); np.stack([{a}, {b}]).copy()[1]; {a}[{i}]
    np.take({a}, {i}, axis=0); {a}[{a} > 0]; np.concatenate(({a}, {b})).copy()[::2]
    {a}[:4] @ {b}[:4].T; np.nonzero({a})[0] + 0; {a}.argmax({axis}); np.add.reduce({a}, {axis})
    np.divmod({a}, 3)[1]; np.argsort({a}, {axis}, kind='stable')
"""
VIEWS = """
    {a}[1:]; {a}[:-1]; {a}[::-1]; {a}[..., ::2]; {a}.T; {a}[0]; {a}[...]; {a}.view(); {a}[:0]
    {a}.reshape(-1); {a}.ravel(); np.flip({a}, {axis}); np.asarray({a}); {a}.real; {a}[*{at}, ...]
    np.ascontiguousarray({a}); np.array_split({a}, 2, {axis})[1]; np.atleast_2d({a})
    {a}.astype({a}.dtype, copy=False); np.broadcast_to({a}[..., :1], {a}.shape); {a}.diagonal()
"""
SCALARS = """
    {a}.sum(); {a}.min(); {a}[{at}]; {a}.item({at}); ({a} > {b}).any(); np.count_nonzero({a})
    float({a}[{at}]); np.array_equal({a}, {b}); {n} in {a}; np.shares_memory({a}, {b})
    {a}.flags.writeable; {a}.argmin(); np.vdot({a}[:1], {b}[:1]); {a}; {b}
"""
WRITES = """
    {w} += {v}; {w} -= {v}; {w} *= {v}; {w} += {n}; {w}[...] = {b}; {w}[{at}] = {n}; {w}[0] = {n}
    {w}[{at}] += {n}; {w}[{b} > 0] = {n}; {w}[{i}] = {n}; {w}[{i}] += 1; {w}.fill({n})
    {w}[1:] = {w}[:-1]; {w}[:-1] += {w}[1:]; {w}[...] = {w}[::-1]; {w} -= {w}[::-1]; {w} += {w}
    np.add({v}, {n}, out={w}); np.subtract({w}, {v}, {w}); np.negative({v}, out=({w},))
    np.add({v}, 1, out={w}, where={b} > 0); np.add({w}[1:], {v}[1:], out={w}[:-1])
    np.clip({v}, -1, 2, {w}); np.cumsum({v}, axis={axis}, out={w}); {v}.max(0, out={w}[0, ...])
    np.copyto({w}, {n}, where={b} < 0); np.copyto(src={v} + 1, dst={w}); np.add.at({w}, {i}, 1)
    np.putmask({w}, {b} > 0, {n}); {w}.sort(axis={axis}); real.add({v}, 1, out={w})
    np.divmod({v} + 1, 3, out=({w}, np.empty_like({w})))
"""
FALLBACKS = """
    np.ma.masked_less({a}, 0).filled({n}); np.sort(np.partition({a}, 0, {axis}), {axis})
    ({a}.astype('longdouble') + {b}).astype('float64'); np.negative({a}.astype('>f8'))
    ({a}.astype(object) + 1).astype('float32'); np.array({a}.tolist())
    np.apply_along_axis(lambda row: row + {b}.max(), 0, {a}[:4].T[:4])
    np.piecewise({a}, [{b} > 0], [lambda x: x + {b}.min(), 1]); real.maximum({a}, {b})
    pickle.loads(pickle.dumps({a})); pickle.loads(pickle.dumps({a}, 5)); copy.deepcopy({a})
    real.array({a}); real.concatenate([{a}, {b}])[1::2]
"""
WRITING_FALLBACKS = """
    {w}.put([0, -1], {n}); np.place({w}, {b} > 0, [{n}]); {w}.flat[::3] = {n}; {w}.flat = {n}
    np.random.RandomState(1).shuffle({w}); {w}.real = {n}; real.copyto({w}, {n})
    np.fromfunction(lambda _: {w}.__iadd__(1), (1,)); np.ma.array({w}).__imul__(2)
    np.apply_along_axis(lambda row: (row.fill({n}), {w}.sum())[1], 0, {w}[:4].T[:4])
"""
# The view keeps each from being the very same object in NumPy.
EXPORTS = """
    real.asarray({w})[...]; real.from_dlpack({w}); real.asarray(memoryview({w}))
    np.lib.stride_tricks.as_strided({w}); np.asarray(np.ma.array({w})); real.flip({w})
"""
HANDLES = {
    "memoryview({w})": "{h}[{at}] = {n}",
    "{w}.flat": "{h}[0] = {n}",
    "np.ma.array({w})": "{h}[{at}] = {n}",
    "np.nditer({w}, op_flags=['readwrite'])": "{h}[0] = {n}",
    "{w}.ctypes": "ctypes.memset({h}.data, 0, 4 * {words})",
    "({w}, {w}.__array_interface__['data'][0])": "ctypes.memset({h}[1], 0, 4 * {words})",
}
MISTAKES = """
    {a}[{i} + len({a}) * 2]; {w}[{i} - len({w}) * 2] = 1; {a}[len({a})]; {a}[0, 0, 0, 0]; {a}[0.5]
    np.take({a}, {i} + {a}.size * 2); np.add.at({w}, {i} + len({w}) * 2, 1); {a}.sum(axis=4)
    {a} + np.ones(1001); {a}.reshape(1001); {w}[...] = np.ones(1001); {a}[np.ones(1001, bool)]
    {w} += 1j; {a}[:0].max(); {a}.astype(int) ** (abs({b}).astype(int) * 0 - 1); bool({a})
    np.broadcast_to({a}, {a}.shape)[...] = 1; np.add({a}, 1, out=np.ones(1001)); {a} << 0.5
"""
LAYOUT_CHANGES = """
    {w}.shape = -1; {w}.shape = {w}.shape[::-1]; {w}.flags.writeable = False
    {w}.setflags(write=False); {w}.resize({w}.shape[::-1])
"""
# Each thread has rows of its own, {rows}.
THREAD_STEPS = """
    {w}[{rows}] += 1; {w}[{rows}] = {n}; {w}[{rows}] = -{w}[{rows}]; {w}[{rows}].sort()
    real.asarray({w})[{rows}] += 1; {w}[{rows}].flat[:1] = {n}; {w}[{rows}] -= {w}[{rows}].max()
    np.add({w}[{rows}], 1, {w}[{rows}]); np.clip({w}[{rows}], -3, 3, {w}[{rows}])
    {w}[np.arange(len({w}))[{rows}]] = {n}; np.add.at({w}, np.arange(len({w}))[{rows}], 1)
"""


class Writer:
    def __init__(self, seed, side):
        self.random = random.Random(seed)
        self.run = Run(np)
        self.side = side
        self.lines, self.arrays, self.handles = [], [], {}

    def emit(self, line):
        self.lines.append(line)
        self.run.step(line)

    def pick(self, templates):
        return self.random.choice(templates.strip().replace("\n", ";").split(";")).strip()

    def value(self, name):
        return self.run.scope[name]

    def forget(self, name):
        self.emit(f"del {name}")
        self.arrays = [each for each in self.arrays if each != name]
        self.handles.pop(name, None)

    def define(self, expression):
        name = f"x{len(self.lines)}"
        self.emit(f"{name} = {expression}")
        if type(self.run.scope.get(name)) is np.ndarray:
            self.arrays.append(name)

    def create(self):
        rows, columns = (self.side * self.random.choice([2, 3]) for _ in range(2))
        shape = self.random.choice([(rows, columns), (rows, columns), (rows * columns,)])
        module = self.random.choice(["np", "np", "np", "real"])
        count = f"{module}.arange({rows * columns}) * {self.random.randrange(1, 11)}"
        self.define(f"({count} % 11 - 5).reshape({shape}).astype('{self.random.choice(DTYPES)}')")

    def usable(self, is_writable):
        return [
            name
            for name in self.arrays
            if (x := self.value(name)).size and x.ndim and x.flags.writeable >= is_writable
        ]

    def fields(self, is_writable=False):
        while not self.usable(is_writable):
            self.create()
        choose = self.random.choice
        a = choose(self.usable(is_writable))
        x = self.value(a)
        others = [name for name in self.arrays if self.value(name).shape == x.shape]
        b = choose(others)
        places = [self.random.randrange(-len(x), len(x)) for _ in range(4)]
        return {
            "a": a,
            "w": a,
            "b": b,
            "v": b if self.value(b).dtype == x.dtype else f"{b}.astype({a}.dtype)",
            "axis": self.random.randrange(x.ndim),
            "i": f"{choose(['np', 'np', 'real'])}.array({places})",
            "at": tuple(map(self.random.randrange, x.shape)),
            "n": self.random.randrange(-4, 5),
            "dtype": choose(DTYPES),
            "words": x.itemsize // 4,
        }

    def fill(self, templates):
        template = self.pick(templates)
        fields = self.fields("{w}" in template)
        x, y = self.value(fields["a"]), self.value(fields["b"])
        # Along one axis, NumPy assigns with no regard for an overlap at another stride.
        if template == "{w}[...] = {b}" and x.ndim == 1 and x.strides != y.strides:
            template += ".copy()"
        return template.format(**fields)

    def keep_handle(self):
        making, writing = self.random.choice(list(HANDLES.items()))
        name, fields = f"h{len(self.lines)}", self.fields(True)
        self.emit(f"{name} = {making.format(**fields)}")
        if name in self.run.scope:
            self.handles[name] = writing.format(h=name, **fields)

    def use_handle(self):
        if self.handles:
            name = self.random.choice(list(self.handles))
            self.emit(self.handles[name])
            if self.random.random() < 0.5:
                self.forget(name)

    def change_layout(self):
        # A handle has a view of its own, which keeps the layout that it was made with.
        for name in list(self.handles):
            self.forget(name)
        self.emit(self.fill(LAYOUT_CHANGES))

    def use_threads(self):
        fields = self.fields(True)
        jobs = [
            [self.pick(THREAD_STEPS).format(rows=f"{k}::3", **fields) for _ in range(4)]
            for k in range(min(3, len(self.value(fields["w"]))))
        ]
        self.emit(f"in_threads({jobs})")

    def use_worker(self):
        self.emit(f"in_worker({[self.fill(WRITES), self.fill(WRITES)]})")

    def tidy(self):
        """Keeps the values small and the arrays few."""
        for name in self.arrays:
            x = self.value(name)
            if x.size and abs(x).max() > LIMIT:
                self.emit(f"{name} %= 7") if x.flags.writeable else self.forget(name)
        while len(self.arrays) > MOST_ARRAYS:
            self.forget(self.random.choice(self.arrays))

    def write(self, length):
        steps = {
            self.create: 6,
            lambda: self.define(self.fill(VALUES)): 20,
            lambda: self.define(self.fill(VIEWS)): 14,
            lambda: self.emit(f"note({self.fill(SCALARS)})"): 10,
            lambda: self.emit(self.fill(WRITES)): 25,
            lambda: self.define(self.fill(FALLBACKS)): 4,
            lambda: self.emit(self.fill(WRITING_FALLBACKS)): 4,
            lambda: self.define(self.fill(EXPORTS)): 3,
            lambda: self.emit(self.fill(MISTAKES)): 4,
            self.change_layout: 2,
            self.keep_handle: 2,
            self.use_handle: 4,
            self.use_threads: 1.5,
            self.use_worker: 0.15,
        }
        for step in self.random.choices(list(steps), list(steps.values()), k=length):
            step()
            self.tidy()
        self.emit("note_all()")


def generate(seed, side, length):
    """The lines, and what each gives in NumPy. A new array has 4 to 9 times `side`² elements."""
    writer = Writer(seed, side)
    writer.write(length)
    writer.run.close()
    return writer.lines, writer.run.outcomes
