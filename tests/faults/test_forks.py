"""A fork copies one thread, and the locks that the others hold."""

from support.processes import run_script

FORK = """
def succeeds_in_a_child(work):
    if not (child := os.fork()):
        signal.alarm(20)
        work()
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
"""


def test_a_child_draws_from_a_generator_that_was_in_use():
    run_script(f"""{FORK}
rng, twin = tc.random.default_rng(0), tc.random.default_rng(0)
def draw():
    assert rng.random(3, device="cpu").tolist() == twin.random(3, device="cpu").tolist()
draw()
with rng._stream._lock:
    succeeds_in_a_child(draw)
    assert rng._stream._lock.locked()
draw()
""")


def test_a_child_adds_atomically_while_a_kernel_did():
    run_script(f"""{FORK}
from tinycuda._kernels import scalars
with scalars._adding:
    succeeds_in_a_child(lambda: scalars.atomic_add(np.zeros(1), (0,), 1))
""")
