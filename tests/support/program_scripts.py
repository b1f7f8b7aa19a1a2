"""Seeded programs in the idioms of NumPy code, with the results that NumPy gives for them.

To print one, run it in every mode and see which results differ, from the folder `tests`:

    python -m support.program_scripts SEED [--device cuda] [--explain] [--steps N]
"""

import argparse
import functools

import numpy as np

import tinycuda as tc
from support.program_steps import STEPS, time_steps
from support.program_writer import Writer, helpers
from support.programs import canonical

MANY_STEPS = 1_000_000  # seeds below this have few steps, since a GPU compiles every kernel
LONG_EVERY = 199  # one seed in so many fills the queue


class UnfusedDraws:
    """Hands NumPy the numbers of our generator."""

    def __init__(self, seed, device):
        self.rng, self.device = tc.random.default_rng(seed), device

    def __getattr__(self, name):
        def draw(*args, **options):
            with tc.fusion.mode("off"):
                return getattr(self.rng, name)(*args, **options, device=self.device).numpy()

        return draw


class Script:
    """`source` is the program, and `steps` names its steps. `limit` leaves out the later ones."""

    def __init__(self, seed, device, limit=None):
        self.seed, self.device = seed, device
        w = Writer(seed, UnfusedDraws(seed, device))
        count = w.choose(3, 4, 6, 9) if seed >= MANY_STEPS else w.choose(1, 1, 1, 1, 2, 2)
        self.steps = w.random.choices([*STEPS], k=count)[:limit]
        for position, name in enumerate(self.steps):
            w.lines.append(f"# {name}")
            earlier = list(w.variables)
            w.prefix = f"with side[{w.choose(0, 1)}]: " if w.chance(0.15) else ""
            STEPS[name](w)
            w.prefix = ""
            if position == 0 and seed % LONG_EVERY == 0:
                time_steps(w, 160)
            between_steps(w, earlier)
        self.source = "\n".join(w.inputs + w.lines)
        self.code = compile(self.source, f"<program {seed}>", "exec")
        # Each read runs only a part of what is pending, so their order matters.
        self.names = [name for name in w.scope if name[0] in "atv" and name[1:].isdigit()]
        w.random.shuffle(self.names)
        self.expected = self.results(w.scope)

    def results(self, scope):
        found = {name: scope["read"](scope[name]) for name in self.names}
        return found | {f"seen[{i}]": values for i, values in enumerate(scope["seen"])}

    def run(self, *, rough=False):
        scope = helpers(tc, functools.partial(tc.tensor, device=self.device), rough=rough)
        scope |= {"rng": tc.random.default_rng(self.seed), "on": {"device": self.device}}
        scope |= {"read": tc.Tensor.numpy, "flush": tc.fusion.flush}
        if self.device != "cpu":
            scope["side"] = [tc.cuda.Stream(), tc.cuda.Stream()]
        try:
            exec(self.code, scope)
            return self.results(scope)
        except Exception as error:
            raise AssertionError(f"program {self.seed} raised {error!r}") from error

    def outcome(self):
        """The results that differ from NumPy's, and the bits of all, exact and rough."""
        exact, rough = self.run(), self.run(rough=True)
        wrong = [
            name
            for name, values in self.expected.items()
            if exact[name].dtype != values.dtype or not np.array_equal(exact[name], values)
        ]
        bits = {name: canonical(values) for name, values in exact.items()}
        return wrong, bits | {f"rough {name}": canonical(values) for name, values in rough.items()}


def between_steps(w, earlier):
    """Drops results that the last step may have used, and sometimes reads one of the others."""
    for name in earlier:
        if len(w.variables) > 1 and w.chance(0.5):
            w.variables.remove(name)
            w.emit(f"del {name}")
    if w.chance(0.15):
        w.emit(f"seen.append(read({w.choose(*w.variables)}))")
    elif w.chance(0.03):
        w.emit("flush()")


def modes(device):
    """On a GPU, "auto" goes before anything is compiled, and so runs the prebuilt kernels."""
    return ("off", "blocking") if device == "cpu" else ("off", "auto", "blocking")


def faults(outcome, unfused):
    wrong, bits = outcome
    changed = [name for name in bits if bits[name] != unfused[1][name]]
    return [f"{name} is not NumPy's" for name in wrong] + [f"{n} has other bits" for n in changed]


def main():
    parser = argparse.ArgumentParser(description="Prints a generated program and checks it.")
    parser.add_argument("seed", type=int)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--steps", type=int, help="keep only so many of its first steps")
    parser.add_argument("--explain", action="store_true", help="show its groups and kernels")
    arguments = parser.parse_args()
    script = Script(arguments.seed, arguments.device, arguments.steps)
    for number, line in enumerate(script.source.splitlines(), 1):
        print(f"{number:3}  {line}", flush=True)
    if arguments.explain:
        print(tc.fusion.explain(script.run))
    outcomes = {}
    for mode in modes(arguments.device):
        with tc.fusion.mode(mode):
            outcomes[mode] = script.outcome()
        print(f"{mode}: {'; '.join(faults(outcomes[mode], outcomes['off'])) or 'right'}")
        for name in outcomes[mode][0]:
            dtype, shape, data = outcomes[mode][1][name]
            found, expected = np.frombuffer(data, dtype).reshape(shape), script.expected[name]
            print(f"  {name}: {dtype}{shape}, and NumPy's is {expected.dtype}{expected.shape}")
            if shape == expected.shape:
                for place in map(tuple, np.argwhere(found != expected)[:5].tolist()):
                    print(f"    at {place}: {found[place]} for {expected[place]}")


if __name__ == "__main__":
    main()
