"""tinycuda.numpy against NumPy, with everything on the device that can go there."""

import json
import os
import sys

from tests.scripts.mirror_calls import CALLS
from tests.support.processes import ROOT, run_python, run_script

FORCED = """
import pickle, warnings
import pytest
import tinycuda.numpy as ours
from tinycuda._core import _side_of
from tinycuda._numpy import engine
engine.configure(is_forced=True, smallest=1)
"""


def test_every_call_gives_what_numpy_does(device):
    path = os.pathsep.join([str(ROOT), *sys.path])
    printed = run_python(
        "-m", "tests.scripts.mirror_walk", 9, TINYCUDA_DEVICE=device, PYTHONPATH=path
    )
    outcome = json.loads(printed)
    assert outcome["differences"] == []
    # NumPy would agree with itself.
    assert len(outcome["on_device"]) > 0.9 * len(CALLS)


def test_warnings_and_the_class_are_numpys(device):
    source = """
x = ours.array([[1, np.nan], [2, np.nan]])
for name in "nanmax nanmin nanmean nanvar nanstd nanmedian".split():
    with pytest.warns(RuntimeWarning) as expected:
        getattr(np, name)(np.array([[1, np.nan], [2, np.nan]]), 0)
    with pytest.warns(RuntimeWarning) as got:
        assert _side_of(getattr(ours, name)(x, 0)) == "device"
    assert [str(w.message) for w in got] == [str(w.message) for w in expected], name
    assert got[0].filename == "<string>"
    with warnings.catch_warnings(action="error"):
        getattr(ours, name)(x, 1)

assert ours.ndarray.flatten(x.T)[:2].tolist() == [1, 2]
assert pickle.loads(pickle.dumps(ours.ndarray)) is np.ndarray
viewed = np.arange(3).view(ours.ndarray)
assert repr(viewed) == "array([0, 1, 2])"
assert type(pickle.loads(pickle.dumps(viewed))) is np.ndarray
increment = np.frompyfunc(lambda value: value + 1, 1, 1)
references = sys.getrefcount(increment)
assert increment(x)[1, 0] == 3 and sys.getrefcount(increment) == references
assert x.__array_wrap__(np.ones(2)).tolist() == [1, 1]
"""
    run_script(FORCED + source, TINYCUDA_DEVICE=device)
