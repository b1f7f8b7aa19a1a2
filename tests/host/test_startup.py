"""What importing does, and what happens where there is no GPU."""

import re

from support.processes import run_script


def test_import_and_host_work_leave_the_driver_and_its_libraries_alone():
    run_script("""
        x = tc.asarray(np.ones((8, 8), np.float32))
        assert tc.sum(tc.softmax(x @ x + 1)).item() == 8
        repr(x), tc.stats(), tc.Device("cuda:0")
        with open("/proc/self/maps") as maps:
            loaded = maps.read()
        for library in ("libcuda.", "libcublas", "libnvrtc"):
            assert library not in loaded, library
    """)


def test_without_a_gpu_every_way_to_one_says_why():
    output = run_script(
        """
        assert tc.cuda.is_available() is False
        assert tc.cuda.device_count() == 0
        x = tc.ones(2)
        ways = [x.cuda, lambda: x.to("cuda:0"), lambda: tc.zeros(2, device="cuda")]
        for way in [*ways, tc.cuda.get_device_properties, tc.cuda.memory_stats]:
            try:
                way()
            except tc.CudaError as error:
                print(repr(error))
        assert (x + 1).tolist() == [2, 2]
        """,
        CUDA_VISIBLE_DEVICES="",
    )
    reasons = re.compile("driver|CUDA_VISIBLE_DEVICES|built without CUDA")
    assert [bool(reasons.search(line)) for line in output.splitlines()] == [True] * 5, output


def test_import_loads_nothing_of_the_gradients():
    output = run_script("print(*sorted(m for m in sys.modules if 'tinycuda._gradients.' in m))")
    assert output.split() == []


def test_what_loads_on_demand_adds_names_but_no_methods():
    run_script("""
        import pickle
        methods, names = set(vars(tc.Tensor)), set(vars(tc))
        from tinycuda import median
        assert "median" not in names and median([1, 2, 6]) == 2
        assert b"_functions" not in pickle.dumps(median)
        assert set(vars(tc.Tensor)) == methods
        assert {"median", "polyval", "sum", "linalg"} <= set(tc.__all__) <= set(dir(tc))
    """)
