"""The command line: python -m tinycuda."""

import argparse
import os
import runpy
import sys

import tinycuda as tc
from tinycuda._runtime import diagnosis


def _profile_script(script: str, arguments: list[str], trace: str | None, rows: int) -> None:
    sys.argv[:] = [script, *arguments]
    sys.path[0] = os.path.dirname(os.path.abspath(script))
    profile = tc.profile()
    try:
        with profile:
            # The script's variables outlive the block, or work that it left pending is dropped.
            _variables = runpy.run_path(script, run_name="__main__")
    finally:
        print(profile.table(rows), file=sys.stderr)
        if trace is not None:
            profile.save_trace(trace)


def _main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tinycuda")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("info", help="show the driver, cards and libraries, and what to fix")
    profile = commands.add_parser("profile", help="run a script, and show where its time went")
    # Absolute, since the script may change the working folder.
    profile.add_argument(
        "--trace", metavar="FILE", type=os.path.abspath, help="also write a trace for Perfetto"
    )
    profile.add_argument("--rows", type=int, default=30, help="how many rows to show (30)")
    profile.add_argument("script")
    profile.add_argument("arguments", nargs=argparse.REMAINDER, help="for the script")
    options = parser.parse_args()

    if options.command == "info":
        print(diagnosis.report(tc.__version__))
    elif not os.path.isfile(options.script):
        profile.error(f"there is no script {options.script}")
    elif options.trace and not os.access(os.path.dirname(options.trace), os.W_OK):
        profile.error(f"cannot write the trace {options.trace}")
    else:
        _profile_script(options.script, options.arguments, options.trace, options.rows)


if __name__ == "__main__":
    _main()
