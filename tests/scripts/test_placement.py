"""Where tinycuda.numpy runs a call, and how often it moves an array, at a GPU's costs."""

import textwrap

from support.processes import run_script

PREAMBLE = """
import collections
import tinycuda.numpy as np
from tinycuda._core import _side_of
from tinycuda._numpy import engine
engine.configure(**engine.Rates(opening=(0,) * 8)._asdict())
events = collections.Counter()
engine.set_hooks(observer=lambda event, *details: events.update([event]))
"""


def run(source, device):
    run_script(PREAMBLE + textwrap.dedent(source), TINYCUDA_DEVICE=device)


def test_phases_move_an_array_once_each(device):
    source = """
        x = np.array([[1.0] * 600] * 600)
        for phase in range(4):
            for _ in range(30):
                x += 1
            assert _side_of(x) == "device"
            for i in range(5000):
                x[i % 600, 1] += 1
            assert _side_of(x) == "host"
        assert (events["upload"], events["download"]) == (4, 4), events
    """
    run(source, device)


def test_a_few_elements_do_not_move_a_large_array(device):
    source = """
        x = np.zeros((2000, 2000))
        for step in range(100):
            x += 1
            x[3, 4] = x[5, 6] * 2
        assert events["download"] == 0 and x[3, 4] == 200, events
    """
    run(source, device)


def test_an_array_that_numpy_keeps_writing_stops_bouncing(device):
    source = """
        x = np.array([1.0] * 100_000)
        for step in range(200):
            x += 1
            x.partition(5)
        assert events["upload"] <= 10, events
    """
    run(source, device)


def test_the_work_counts_and_not_the_operands_sizes(device):
    source = """
        x = np.array([1.0] * 2000)
        assert _side_of(x + 1) == "host" and _side_of(x[:, None] - x) == "device"
        a = np.array([[1.0] * 300] * 300)
        assert _side_of(a @ a) == "device"
        assert type(np.ones(9)) is sys.modules["numpy"].ndarray
    """
    run(source, device)


def test_a_call_without_end_does_not_keep_the_device_from_starting(device):
    source = """
        import contextlib
        engine.configure()
        with contextlib.suppress(ValueError):
            np.arange(5000, np.inf)
        x = np.ones(1 << 22)
        for _ in range(150):
            x += 1
        assert _side_of(x) == "device"
    """
    run(source, device)


def test_numpy_finishes_a_call_whose_second_result_finds_no_memory(device):
    source = """
        numpy = sys.modules["numpy"]
        engine.configure(is_forced=True)
        x = np.arange(999.0)
        for allowed in range(12):
            out = numpy.zeros(999), numpy.zeros(999)
            tc._core._plan_refusals(allowed, 1)
            np.divmod(x, 7, out=out)
            tc._core._plan_refusals(0, 0)
            assert (out[0] * 7 + out[1]).tolist() == [*range(999)]
    """
    run(source, device)
