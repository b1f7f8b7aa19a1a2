"""Whatever happens to the compiler, programs give the same results and end cleanly."""

import pytest

from support.nvidia import altering, hiding
from support.processes import run_script

pytestmark = pytest.mark.cuda

PROGRAMS = """
import warnings
heard = []
warnings.showwarning = lambda message, *rest: heard.append(str(message))
x = tc.linspace(0, 1, 1000, device="cuda")
def exact(): return (x * 2 + 1).numpy()
def inexact(): return tc.exp(tc.sin(x * 3 - 1) / 2 + x).numpy()
with tc.fusion.mode("off"):
    expected = exact(), inexact()
def run(times):
    for _ in range(times):
        assert (exact() == expected[0]).all() and (inexact() == expected[1]).all()
def warm_up():
    for _ in range(3):
        run(4)
        tc.fusion.wait()
"""


@pytest.fixture
def run(tmp_path):
    def run_with_programs(*lines, first=""):
        return run_script(
            "\n".join([first, PROGRAMS, *lines]), TINYCUDA_CACHE_DIR=str(tmp_path / "cache")
        )

    return run_with_programs


@pytest.fixture
def altered_nvrtc(tmp_path):
    """Gives the line that makes a script use NVRTC with some functions replaced."""
    return lambda source: altering("nvrtc", source, tmp_path)


def test_a_second_process_starts_warm(run):
    report = "warm_up(); print(tc.stats()['compiles'], tc.stats()['fused_launches'] > 0, heard)"
    assert [run(report), run(report)] == ["2 True []\n", "0 True []\n"]


def test_without_nvrtc(run):
    run(
        "warm_up()",
        "assert tc.stats()['fused_launches'] == 0",
        "assert len(heard) == 1 and 'tinycuda[cuda13]' in heard[0], heard",
        first=hiding("nvrtc"),
    )


@pytest.mark.parametrize("mode", ["auto", "blocking"])
def test_a_failed_compile_is_counted_and_not_tried_again(run, altered_nvrtc, mode):
    run(
        f"with tc.fusion.mode('{mode}'): warm_up()",
        "assert (tc.stats()['fused_launches'], tc._core._failed_compiles()) == (0, 2)",
        "assert len(heard) == 1 and 'NVRTC_ERROR_COMPILATION' in heard[0], heard",
        first=altered_nvrtc("int nvrtcCompileProgram(void) { return 6; }"),
    )


def test_another_nvrtc_fuses_only_exact_operators(run, altered_nvrtc):
    run(
        "warm_up()",
        "before = tc.stats(); inexact(); after = tc.stats()",
        "assert [after[n] - before[n] for n in ('launches', 'fused_launches')] == [4, 2]",
        "assert len(heard) == 1 and 'version 13.99' in heard[0], heard",
        first=altered_nvrtc(
            "int nvrtcVersion(int *major, int *minor) { *major = 13; return !(*minor = 99); }"
        ),
    )


@pytest.mark.parametrize("delay", [0, 0.1, 0.3, 0.45, 0.6, 0.8])
def test_exit_during_a_compile(run, delay):
    run("import time", "run(3)", f"time.sleep({delay})")


@pytest.mark.parametrize("delay", [0, 0.3, 0.5, 0.7])
def test_fork_during_a_compile(run, delay):
    run(
        "import time",
        f"run(3); time.sleep({delay})",
        "if not (child := os.fork()):",
        "    tc.fusion.wait()",
        "    sys.exit((tc.ones(2) * 2 + 1).tolist() != [3, 3])",
        "assert os.waitpid(child, 0)[1] == 0",
        "warm_up()",
        "assert tc.stats()['fused_launches'] > 0",
    )


def test_ctrl_c_interrupts_the_wait_and_no_operator_waits(run, altered_nvrtc):
    waits_for_a_byte = (
        "#include <unistd.h>\n"
        "int nvrtcVersion(int *major, int *minor) { *major = 13, *minor = 0; "
        "return read(100, (char[1]){0}, 1) != 1; }"
    )
    run(
        "import threading",
        "run(10)",
        "threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()",
        "try: tc.fusion.wait()",
        "except KeyboardInterrupt: os.write(release, b'.')",
        "warm_up()",
        "assert tc.stats()['fused_launches'] > 0 and not heard",
        first=altered_nvrtc(waits_for_a_byte) + "held, release = os.pipe(); os.dup2(held, 100)",
    )


def test_the_compiler_needs_no_turn_at_the_gil(run):
    run(
        "sys.setswitchinterval(1000)",
        "run(4)",
        "while tc._core._is_compiling(): pass",
        "run(1)",
        "assert tc.stats()['fused_launches'] > 0",
    )


def test_a_warning_hook_may_use_the_gpu_in_blocking_mode(run, altered_nvrtc):
    run(
        "warnings.showwarning = lambda *arguments: heard.append((x * 5 - 4).sum().item())",
        "with tc.fusion.mode('blocking'): warm_up()",
        "assert len(heard) == 1",
        first=altered_nvrtc("int nvrtcCompileProgram(void) { return 6; }"),
    )
