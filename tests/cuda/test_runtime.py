"""The CUDA runtime as a process sees it: devices, forks, libraries and exit."""

import numpy as np
import pytest

import tinycuda as tc
from support.checking import check
from support.processes import run_script


def test_devices_are_counted_and_described(gpu):
    assert tc.cuda.device_count() >= 1
    properties = tc.cuda.get_device_properties(0)
    assert properties.name
    assert (properties.major, properties.minor) >= (7, 5)
    assert properties.multiprocessor_count > 0
    assert properties.total_memory > 2**30


def test_the_bare_name_resolves_to_an_index(gpu):
    x = tc.ones(2, device=gpu)
    assert (x.device.type, x.device.index) == ("cuda", 0)
    assert x.device == "cuda:0"
    assert x.to("cuda:0") is x


def test_a_device_that_does_not_exist(gpu):
    count = tc.cuda.device_count()
    with pytest.raises(tc.CudaError, match=str(count)):
        tc.ones(2, device=f"cuda:{count}")
    check(tc.ones(2, device=gpu), np.ones(2))


def test_operators_do_not_wait_for_the_device(gpu):
    x = tc.ones((64, 64), dtype=tc.float32, device=gpu)

    def compute():
        return tc.sum(tc.softmax(tc.relu(x @ x + 1)), axis=1)

    compute().numpy()
    before = tc.stats()
    result = compute()
    assert tc.stats()["syncs"] == before["syncs"]
    assert tc.stats()["bytes_to_host"] == before["bytes_to_host"]
    check(result, np.ones(64, np.float32))


def test_a_child_forked_after_host_work_can_use_the_device(device):
    run_script(f"""
        def works(device):
            x = tc.arange(400_000, device=device)
            return tc.sum(x * 2).item() == 400_000 * 399_999

        assert works("cpu")
        pending = tc.ones(9) + 1
        if os.fork() == 0:
            signal.alarm(100)
            assert works("{device}") and pending.tolist() == [2] * 9
            os._exit(0)
        assert os.wait()[1] == 0
        assert works("cpu")
    """)


def test_a_child_forked_too_late_gets_an_error_and_the_parent_goes_on(gpu):
    output = run_script("""
        x = tc.ones(4, device="cuda")
        x.numpy()
        if os.fork() == 0:
            signal.alarm(60)
            for use in (lambda: (x + 1).numpy(), x.numpy, lambda: tc.ones(4).cuda().numpy()):
                try:
                    use()
                except tc.CudaError as error:
                    print(repr(error), flush=True)
            del x
            assert tc.sum(tc.ones(4)).item() == 4
            os._exit(0)
        assert os.wait()[1] == 0
        assert (x + 1).tolist() == [2] * 4
    """)
    assert ["fork" in line for line in output.splitlines()] == [True] * 3, output


def test_a_missing_library_names_the_extra_and_spares_other_operators(gpu):
    output = run_script("""
        tc._host.library_paths = lambda file_name: b""
        x = tc.ones((4, 4), dtype=tc.float16, device="cuda")
        try:
            (x @ x).numpy()
        except tc.CudaError as error:
            print(error)
        assert tc.sum(x + 1).item() == 32
    """)
    assert "cuda13" in output
    assert "cublas" in output.lower()


def test_exit_with_live_tensors_and_unfinished_work(device):
    run_script(f"""
        x = tc.asarray(np.ones(3_000_000), device="{device}")
        cycle = [x * 2 + 1]
        cycle.append(cycle)
    """)
