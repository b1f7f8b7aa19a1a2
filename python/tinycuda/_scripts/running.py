"""Runs a script or a module as `python` does."""

import builtins
import os
import runpy
import sys
from importlib import import_module
from types import ModuleType, TracebackType

from tinycuda._numpy import engine
from tinycuda._numpy.packages import included
from tinycuda._scripts import loading
from tinycuda._scripts.lines import PACKAGE

# Those of the driver on Linux, and on Windows' subsystem for it.
_DEVICE_FILES = ("/dev/nvidiactl", "/dev/dxg")


def _without_our_frames(traceback: TracebackType | None) -> TracebackType | None:
    kept = []
    while traceback:
        file = traceback.tb_frame.f_code.co_filename
        is_launcher = file.startswith(("<frozen runpy", "<frozen importlib"))
        if not file.startswith(PACKAGE) and not is_launcher:
            kept.append(traceback)
        traceback = traceback.tb_next
    for entry in reversed(kept):
        entry.tb_next, traceback = traceback, entry
    return traceback


def _hide_our_frames() -> None:
    hook = sys.excepthook

    def report(kind: type[BaseException], error: BaseException, _: TracebackType | None) -> None:
        error.__traceback__ = _without_our_frames(error.__traceback__)
        hook(kind, error, error.__traceback__)

    sys.excepthook = report


def _put_first_on_path(folder: str) -> None:
    if not sys.flags.safe_path:
        sys.path[0] = folder


def _run_file(main: ModuleType, script: str) -> None:
    path = os.path.join(os.getcwd(), script)
    if os.path.isdir(path):
        _put_first_on_path(path)
        runpy._run_module_as_main("__main__", alter_argv=False)  # type: ignore[attr-defined]
        return
    _put_first_on_path(os.path.dirname(os.path.realpath(path)))
    loader = loading.Loader("__main__", path)
    vars(main).update(__file__=path, __cached__=None, __loader__=loader)
    exec(loader.get_code("__main__"), vars(main))


def run(target: str, arguments: list[str], *, is_module: bool) -> None:
    # Asking the driver would take longer than a small script does.
    if not os.environ.get("TINYCUDA_DEVICE") and not any(map(os.path.exists, _DEVICE_FILES)):
        engine.announce_cpu()
    import_module("tinycuda.numpy")
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__builtins__=builtins, __annotations__={})
    sys.argv[:] = [target, *arguments]
    loading.install()
    try:
        if is_module:
            included.add(target.partition(".")[0])
            # As `python -m` does. `run_module` undoes `__main__` too early for threads.
            runpy._run_module_as_main(target)  # type: ignore[attr-defined]
        else:
            _run_file(main, target)
    except BaseException:
        # The interpreter still prints it and chooses the exit status.
        _hide_our_frames()
        raise
