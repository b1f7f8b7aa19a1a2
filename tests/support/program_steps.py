"""The steps of generated programs. Each writes a few lines, in one idiom, with a Writer."""

import math

STEPS = {}


def step(function):
    STEPS[function.__name__] = function
    return function


def resized(shape, axis, length):
    return (*shape[:axis], length, *shape[axis + 1 :])


def along(axis, index):
    return f"[{':, ' * axis}{index}]"


def short_shape(w):
    n = w.choose(37, 256, 1001, 1001, 5000)
    k = w.choose(3, 3, 3, 2, 4, 9, 12, 13, 16, 17)
    return w.choose((n, k), (n, k), (k, n), (n // 30 + 2, 29, k), (n // 30 + 2, k, 8))


def reduced(w, x, axis, keepdims=False):
    shape = w.value(x).shape
    keepdims = keepdims or axis is None or len(shape) == 1
    name = w.choose("sum", "sum", "sum", "mean", "max", "min", "argmax")
    if name in ("sum", "mean"):
        x = w.summable(x, math.prod(shape) if axis is None else shape[axis])
    return w.tame(f"xp.{name}({x}, axis={axis}, keepdims={keepdims})")


# Maps, views and reductions


@step
def arithmetic(w):
    w.keep(w.expression(w.some_shape()))


@step
def update(w):
    shape = w.some_shape()
    w.assign(w.target(shape), w.operand(shape), w.choose("+=", "-="))


@step
def view_of_expression(w):
    shape = w.some_shape()
    x, axis = w.expression(shape), w.axis(shape)
    view = w.choose(
        x + w.window(shape, [max(n // 2, 1) for n in shape]),
        f"xp.flip({x}, {axis})",
        f"xp.moveaxis({x}, {axis}, -1)",
        f"{x}.reshape(-1)[1:]",
        f"{x}.reshape{shape[::-1]}",
        f"xp.broadcast_to({x}, {(2, *shape)})" if len(shape) < 4 else f"{x}[0]",
        f"{x}[..., -1:]",
    )
    w.keep(w.combine(view, w.value(view).shape))


@step
def sliding_windows(w):
    shape = w.some_shape()
    axis = w.axis(shape)
    length = min(w.choose(2, 3, 5), shape[axis])
    w.keep(reduced(w, f"windows({w.expression(shape)}, {length}, {axis})", -1))


@step
def reduction(w):
    shape = w.some_shape()
    x, axis = w.let(w.operand(shape)), w.choose(None, -1, w.axis(shape))
    w.keep(f"({x} - {reduced(w, x, axis, True)})" if w.chance(0.5) else reduced(w, x, axis))
    w.release(x)


@step
def transposed_operand(w):
    shape = w.choose((260, 260), (257, 257), (300, 225), (2, 190, 181), (33, 33), (65, 31))
    x = w.let(w.operand(shape))
    square = shape[-1] == shape[-2]
    other = x if square else w.operand((*shape[:-2], shape[-1], shape[-2]))
    if square and w.chance(0.3):
        w.emit(f"{w.publish(x)} = {x} * 1; {x} += {x}.mT")
    else:
        w.keep(f"({x} + {other}.mT)")
        w.release(x)


@step
def reinterpret(w):
    shape = w.some_shape()
    x = w.target(shape)
    size = w.value(x).itemsize
    bits = f"{x}.view('uint{8 * size}')"
    if w.chance(0.3):
        w.emit(f"{bits}[...] &= {256**size - 4}")
    elif w.is_float(x):
        # The exponent alone: the sign of a zero and the payload of a NaN are not promised.
        w.keep(f"({bits} >> { {2: 10, 4: 23, 8: 52}[size] } & 31).astype('int32')")
    else:
        w.keep(f"xp.ascontiguousarray({x} + 1).view('int8').astype('int16')")


@step
def complex_parts(w):
    shape = w.some_shape()
    z = w.let(f"xp.roll({w.cast(w.operand(shape), 'float32')} + 1j * {w.array(shape)}, 1, -1)")
    if w.chance(0.5):
        w.assign(f"{z}.imag[...]", w.expression(shape))
    pairs = f"xp.ascontiguousarray({z}).view({z}.real.dtype)"
    w.keep(w.choose(f"({z}.real - {z}.imag)", f"({pairs} * 2)"))
    w.release(z)


@step
def several_readers(w):
    shape = w.some_shape()
    x = w.expression(shape)
    x = w.let(w.expensive(x) if w.chance(0.5) else x)
    readers = [reduced(w, x, w.axis(shape)), f"({x}[::2] * 2)", f"({x}.T + 1)", f"({x} - {x}[-1])"]
    for reader in w.random.sample(readers, w.choose(2, 2, 3)):
        w.keep(reader)
    w.release(x)


# Ranges and draws


@step
def ranges(w):
    shape = w.some_shape()
    axis = w.axis(shape)
    n, dtype = shape[axis], w.choose("float32", "float64", "int32", "int64")
    line = w.choose(
        f"xp.arange({n}, dtype='{dtype}', **on)",
        f"xp.arange({3 * n - 5}, -5, -3, dtype='{dtype}', **on)",
        f"xp.arange({2 * n + 1}, **on)[1::2]",
        f"xp.arange(0, {n - 0.5} * STEP, STEP, **on)",
        f"xp.linspace(-1, {n - 1} * STEP - 1, {n}, **on)",
        f"xp.linspace(0, {n} * STEP, {n}, endpoint=False, dtype='float32', **on)",
    )
    line += f".reshape{resized((1,) * len(shape), axis, n)}"
    grid = w.choose(line, line, line, f"xp.arange({math.prod(shape)}, **on).reshape{shape}")
    w.keep(f"({grid} % 61 + {w.operand(shape)})")


@step
def grids(w):
    shape = w.some_shape(2)
    if w.chance(0.5):
        call = f"xp.indices({shape}, sparse={w.chance(0.3)}, **on)"
    else:
        lines = (w.choose(w.operand((n,)), f"xp.arange({n}, **on)") for n in shape)
        options = f"indexing='{w.choose('ij', 'xy')}', sparse={w.chance(0.2)}"
        call = f"xp.meshgrid({', '.join(lines)}, {options})"
    grid = w.let(call)
    w.keep(f"({grid}[0] % 7 * 2 - {grid}[-1] % 5)")
    w.emit(f"del {grid}")


@step
def triangles(w):
    shape, k = w.some_shape(2), w.choose(0, 0, 1, -1, 3, -40)
    name, x = w.choose("eye", "tri", "tril", "triu"), w.operand(shape)
    made = f"(xp.{name}({shape[-2]}, {shape[-1]}, {k}, '{w.dtypes[0]}', **on) * {x})"
    w.keep(made if name in ("eye", "tri") else f"xp.{name}({x}, {k})")


def drawn(w, shape):
    rest = f"size={shape}, dtype='{w.choose('float32', 'float64')}', **on"
    calls = [f"random({rest})", f"uniform(-2, 3, {rest})", f"standard_normal({rest})"]
    calls += [f"normal(1, 2, {rest})", f"exponential(2, {rest})", f"gamma(2.5, {rest})"]
    calls += [f"integers(-3, 8, {shape}, '{w.choose('int32', 'int64')}', **on)"]
    return w.let(f"rng.{w.choose(*calls)}")


@step
def draws(w):
    shape = w.some_shape()
    larger = tuple(n + w.choose(0, 1, 3) for n in shape) if w.chance(0.4) else shape
    if w.chance(0.2):
        w.emit(f"del {drawn(w, (7,))}")  # unread, it still moves the generator on
    x, y = drawn(w, larger), drawn(w, shape)
    result = f"({x}{w.window(larger, shape)} * 2 - {y})"
    w.keep(reduced(w, result, w.choose(None, -1)) if w.chance(0.3) else result)
    w.release(x, y)


# Gathers


def gathered(w, source):
    shape = w.value(source).shape
    count = len(shape) if len(shape) > 3 else w.random.randint(1, len(shape))
    out = w.choose((7,), (64,), (301,), (5, 12)) if math.prod(shape[count:]) < 600 else (3,)
    spread = w.chance(0.3)
    shapes = [tuple(w.choose(1, n) for n in out) if spread else out for _ in range(count)]
    return f"{source}[{', '.join(map(w.index, shapes, shape))}]"


@step
def gather(w):
    w.keep(gathered(w, w.operand(w.some_shape())))


@step
def gather_with_many_indices(w):
    w.keep(gathered(w, w.operand(w.choose((3, 4, 2, 5), (3, 2, 4, 3, 5)))))


@step
def gather_along_axis(w):
    shape = w.some_shape()
    axis, x = w.axis(shape), w.operand(shape)
    if w.chance(0.5):
        index = w.index(resized(shape, axis, w.choose(1, 3, shape[axis])), shape[axis])
        w.keep(f"xp.take_along_axis({x}, {index}, {axis})")
    else:
        index = w.index((w.choose(1, 4, min(shape[axis], 50)),), shape[axis])
        w.keep(w.choose(x + along(axis, index), f"xp.take({x}, {index}, {axis})"))


@step
def gather_then_write(w):
    shape = w.some_shape()
    source, index = w.target(shape), w.let(f"{w.index(shape[:1], shape[0])} + 0")
    rows = w.let(f"{source}[{index}]")
    w.emit(w.choose(f"{source} += 1", f"{source}[...] = {rows} - 1", f"{index} //= 2"))
    w.keep(f"({rows} + {source}[{index}])")
    w.release(rows, index)


@step
def part_of_gather(w):
    x = gathered(w, w.operand(w.some_shape()))
    shape = w.value(x).shape
    w.keep(f"({x}{w.window(shape, [max(n // 2, 1) for n in shape])} + 1)")


# Pieces


def rolled(w, x, shape):
    def shift(n):
        return w.choose(1, -1, 1, -1, 0, n // 2, n + 2)

    if w.chance(0.2):
        return f"xp.roll({x}, {shift(math.prod(shape))})"
    axes = w.random.sample(range(len(shape)), min(w.choose(1, 1, 2, 3), len(shape)))
    return f"xp.roll({x}, {[shift(shape[axis]) for axis in axes]}, {axes})"


@step
def roll(w):
    shape = w.some_shape()
    x = w.let(w.operand(shape))
    terms = [rolled(w, x, shape) for _ in range(w.choose(1, 2, 4))]
    if w.chance(0.3):
        terms[0] = rolled(w, terms[0], shape)
    w.keep(f"({' + '.join(terms)})")
    w.release(x)


@step
def pad(w):
    shape = w.some_shape()
    widths = w.choose(1, 1, 2, [(w.choose(0, 1, 4), w.choose(0, 1, 2)) for _ in shape])
    mode = w.choose("'constant'", "constant_values=2", "'edge'", "'wrap'", "'reflect'")
    p = w.let(f"xp.pad({w.operand(shape)}, {widths}, {mode})")
    terms = [p + w.window(w.value(p).shape, shape) for _ in range(3)]
    w.keep(f"({' + '.join(terms)})" if w.chance(0.6) else f"({p} * 2)")
    w.release(p)


@step
def concat(w):
    shape, equal = w.some_shape(), w.chance(0.4)
    axis = w.axis(shape)
    lengths = [shape[axis] if equal else w.choose(1, 2, shape[axis]) for _ in range(3)]
    parts = [w.operand(resized(shape, axis, n)) for n in lengths[: w.choose(2, 3)]]
    if w.chance(0.3):
        parts[0] = w.cast(parts[0], w.choose("int16", "float32", "float64"))
    w.keep(f"xp.concat([{', '.join(parts)}], axis={None if w.chance(0.1) else axis})")


@step
def stack(w):
    shape = w.some_shape()[-3:]
    parts = [w.operand(shape) for _ in range(w.choose(2, 3, 3, 5))]
    axis = w.random.randint(0, len(shape))
    x = f"xp.stack([{', '.join(parts)}], {axis})"
    w.keep(reduced(w, x, axis) if w.chance(0.3) else x)


# Writes to parts of an array


def finish(w, name):
    """The array that was written is the result, or only a temporary of it."""
    if w.chance(0.6):
        w.keep(w.combine(name, w.value(name).shape))
        w.release(name)
    else:
        w.publish(name)


@step
def slice_assignments(w):
    shape = w.some_shape()
    x = w.array(shape)
    out = w.let(w.choose(f"xp.zeros_like({x})", f"xp.full_like({x}, 3)", w.expression(shape)))
    for _ in range(w.choose(1, 2, 3)):
        part = tuple(max(w.choose(n, n - 1, n - 2, n // 2, 1), 1) for n in shape)
        target = out + w.window(shape, part)
        if w.chance(0.25):
            w.emit(f"{target} = 2")
        else:
            w.assign(target, w.expression(part), w.choose("=", "=", "+="))
    finish(w, out)


@step
def empty_then_assigned(w):
    shape = w.some_shape()
    axis = shape.index(max(shape))
    cut = w.random.randint(1, shape[axis] - 1)
    out = w.let(f"xp.empty_like({w.array(shape)})")
    for index in w.choose((f":{cut}", f"{cut}:"), (f"{cut}:", f":{cut}"), ("::2", "1::2")):
        target = out + along(axis, index)
        w.assign(target, w.expression(w.value(target).shape))
    finish(w, out)


@step
def components(w):
    shape, count = w.some_shape()[-3:], w.choose(2, 3, 3, 4, 9)
    axis = w.choose(len(shape), len(shape), 0)
    whole = (*shape[:axis], count, *shape[axis:])
    out = w.let(f"xp.{w.choose('zeros', 'empty')}({whole}, '{w.dtypes[0]}', **on)")
    common = w.let(w.operand(shape))
    for i in w.random.sample(range(count), count):
        w.assign(out + along(axis, i), w.combine(common, shape))
    w.release(common)
    finish(w, out)


@step
def boundaries(w):
    shape = w.some_shape()
    out = w.let(w.expression(shape))
    for axis in (axis for axis, n in enumerate(shape) if n > 1):
        low, high = w.choose((1, -2), (1, -2), (-2, 1))
        first, last = out + along(axis, 0), out + along(axis, -1)
        sources = out + along(axis, low), out + along(axis, high)
        if w.chance(0.5):
            w.emit(f"{first}, {last} = {', '.join(sources)}")
        else:
            w.emit(f"{first} = {w.choose('', '-')}{sources[0]}; {last} = {sources[1]}")
    finish(w, out)


@step
def diagonals(w):
    n = w.choose(3, 17, 40)
    out = w.let(f"xp.ascontiguousarray({w.expression((n, n))})")
    if w.chance(0.3):
        w.emit(f"xp.fill_diagonal({out}, 2)")
    elif w.chance(0.6):
        w.assign(f"{out}.reshape(-1)[::{n + 1}]", w.expression((n,)), w.choose("=", "+="))
    w.keep(w.choose(f"({out} - xp.diagonal({out}))", f"(xp.diagonal({out}, 1) * 2)"))
    w.release(out)


# Stencils


def stencil(w, shape):
    """The index of the interior, and a formula for it in terms of `{0}`."""
    axes = [axis for axis, n in enumerate(shape) if n > 2]
    inner = ["1:-1" if axis in axes else ":" for axis in range(len(shape))]
    shifted = [resized(inner, axis, side) for axis in axes[-3:] for side in ("2:", ":-2")]
    terms = [f"{{0}}[{', '.join(index)}]" for index in (inner, *shifted)]
    return f"[{', '.join(inner)}]", f"({w.choose(' + ', ' - ').join(terms)})"


@step
def stencil_of_expression(w):
    shape = w.some_shape()
    x = w.expression(shape)
    names = [w.let(w.expensive(x) if w.chance(0.25) else x)]
    for _ in range(w.choose(1, 1, 2, 4)):
        formula = stencil(w, w.value(names[-1]).shape)[1]
        names.append(w.let(w.tame(formula.format(names[-1]))))
    w.keep(f"({names[-1]} - 1)")
    w.release(*names)


@step
def overlapping_write(w):
    shape = w.some_shape()
    u, axis = w.target(shape), shape.index(max(shape))
    inner, formula = stencil(w, shape)
    ahead, behind = w.random.sample([u + along(axis, "1:"), u + along(axis, ":-1")], 2)
    lines = [f"{u}{inner} {operator} {formula.format(u)}" for operator in ("=", "+=")]
    lines += [f"{ahead} = {behind}", f"{ahead} -= {behind}", f"{u}[...] = {u}[::-1] * 2"]
    w.emit(w.choose(*lines))
    if w.tame(u) != u:
        w.emit(f"{u}[...] = {w.tame(u)}")


@step
def time_steps(w, count=None):
    shape = w.some_shape()
    u = w.target(shape)
    inner, formula = stencil(w, shape)
    wrap = "xp.clip({} / 2, -9, 9)" if w.is_float(u) else "{} % 7"
    periodic = f"({rolled(w, u, shape)} + {rolled(w, u, shape)} - {u})"
    body = w.choose(
        f"old = {u}.copy(); {u}{inner} = {wrap.format(formula.format('old'))}; del old",
        f"{u}{inner} = {wrap.format(formula.format(u))}; {u}[0] = {u}[-1]",
        f"{u} = {wrap.format(periodic)}",
    )
    for _ in range(count or w.choose(1, 2, 3, 5)):
        w.emit(body)


# Short axes and products


@step
def short_axis(w):
    shape = short_shape(w)
    x = w.let(w.operand(shape))
    axis = w.choose(shape.index(min(shape)), shape.index(min(shape)), len(shape) // 2)
    forms = [reduced(w, f"({x} * {x})", axis), f"({x} - {reduced(w, x, axis, True)})"]
    w.keep(w.choose(*forms, f"({x}{along(axis, 0)} * {x}{along(axis, -1)})"))
    w.release(x)


@step
def all_pairs(w):
    n, k = w.choose(9, 40, 101), w.choose(2, 3, 3)
    points = w.let(w.operand((n, k)))
    gap = w.let(w.tame(f"({points}[None] - {points}[:, None])"))
    w.keep(reduced(w, f"({gap} * {reduced(w, f'({gap} * {gap})', 2, True)})", 1))
    w.release(points, gap)


@step
def tiny_product(w):
    n, k, m = w.choose(5000, 5000, 4099, 50), w.choose(3, 3, 2, 4, 5), w.choose(3, 3, 1, 4)
    form, *shapes = w.choose(
        ("({} @ {})", (n, k), (k, m)),
        ("({} @ {}.T)", (n, k), (m, k)),
        ("({} @ {})", (m, k), (k, n)),
        ("({} @ {})", (n, k), (k,)),
        ("({} @ {})", (n, m, k), (n, k, m)),
        ("xp.einsum('nij,nj->ni', {}, {})", (n, m, k), (n, k)),
        ("xp.vecdot({}, {})", (n, k), (n, k)),
    )
    w.keep(form.format(*(w.summable(w.operand(shape), k, factors=2) for shape in shapes)))


# Scans


@step
def scan(w):
    shape = w.some_shape()
    axis, x = w.choose(len(shape) - 1, w.axis(shape)), w.operand(shape)
    total = f"xp.cumsum({w.summable(x, shape[axis])}, {axis})"
    signs = f"xp.cumprod(xp.where({x} > 0, 1, -1), {axis})"
    x = w.tame(w.choose(total, total, total, signs, f"xp.maximum.accumulate({x}, {axis})"))
    w.keep(reduced(w, x, axis) if w.chance(0.4) else x)


# Masks


def masked(w):
    """An array, another of its shape and dtype, and a mask of their elements or rows."""
    shape = w.choose((33, 3), (1001, 3)) if w.chance(0.2) else w.some_shape()
    z = w.target(shape)
    c = w.let(w.cast(w.operand(shape), w.value(z).dtype))
    own = f"abs({z}) < 2"
    return z, c, w.let(w.choose(own, w.mask(shape), w.mask(shape[:1])))


@step
def masked_update(w):
    z, c, m = masked(w)
    forms = [f"= {z}[{m}] * 2 + {c}[{m}]", f"+= {c}[{m}]", "-= 1", "= 0", f"= -{c}[{m}]"]
    if not w.is_float(z):
        # Only where the mask is false would these powers raise.
        w.emit(f"{m} = {c} >= 0")
        forms = [*forms, f"= {z}[{m}] ** xp.minimum({c}[{m}], 2) % 5"]
    w.emit(f"{z}[{m}] {w.choose(*forms)}")
    w.release(c, m)


@step
def masked_read(w):
    z, c, m = masked(w)
    # Its length depends on the values, so no later step may use it.
    w.let(w.choose(f"{z}[{m}]", f"{z}[{m}] - {c}[{m}]", f"{z}[{m}].max(initial=0)"))
    w.release(c, m)


@step
def change_between_masked_read_and_write(w):
    z, c, m = masked(w)
    chosen = w.let(f"{z}[{m}] + {c}[{m}]")
    keeping_the_count = f"{m}[...] = xp.roll({m}, 1)"
    w.emit(w.choose(keeping_the_count, f"{m} = {m}[::-1]", f"{z} += 1", f"{c}[...] = 1"))
    w.emit(f"{z}[{m}] = {chosen}")
    w.release(c, m, chosen)
