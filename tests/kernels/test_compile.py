"""From CUDA C++ to a module, with no GPU."""

import itertools
import re
import threading
import time

import pytest

import tinycuda as tc
from support.processes import run_script
from tinycuda._runtime import toolkit

pytestmark = pytest.mark.nvrtc

VEC_ADD = """
__global__ void vecAdd(float *A, float *B, float *C, int N) {
    int i = blockDim.x * blockIdx.x + threadIdx.x;
    if (i < N) C[i] = A[i] + B[i];
}
"""
SCALE = "template <class T> __global__ void scale(T *x, T by) { x[threadIdx.x] *= by; }\n"


def build(source, *options):
    return tc.cuda.compile(source, options, arch=90)


def entries(module):
    return re.findall(r"\.entry (\w+)", module.ptx)


def test_a_textbook_kernel_has_ptx_with_its_lines():
    module = build(VEC_ADD)
    assert entries(module) == ["_Z6vecAddPfS_S_i"]
    assert re.search(r"\.loc\s+1 4 ", module.ptx)
    assert module.vecAdd is module["vecAdd"]
    assert repr(module.vecAdd) == "<CUDA kernel vecAdd>"


def test_sass():
    module = build(VEC_ADD)
    if toolkit.find_program("nvdisasm"):
        assert "FADD" in module.sass and "line 4" in module.sass
    else:
        with pytest.raises(tc.CudaError, match="pip install nvidia-cuda-nvdisasm"):
            module.sass  # noqa: B018


@pytest.mark.parametrize(
    ("arch", "target"), [(75, "sm_75"), ("sm_90a", "sm_90a"), ("120", "sm_120")]
)
def test_the_architecture(arch, target):
    assert f".target {target}\n" in tc.cuda.compile(VEC_ADD, arch=arch).ptx


def test_compiling_for_an_architecture_leaves_the_driver_alone():
    run_script(f"""
        assert "tinycuda._compiling" not in sys.modules
        tc.cuda.compile({VEC_ADD!r}, arch=90).vecAdd[1, 1]
        with open("/proc/self/maps") as maps:
            assert "libcuda." not in maps.read()
    """)


def test_with_neither_a_gpu_nor_an_architecture():
    output = run_script(
        f"""
        try:
            tc.cuda.compile({VEC_ADD!r})
        except tc.CudaError as error:
            print(error)
        """,
        CUDA_VISIBLE_DEVICES="",
    )
    assert "arch=90" in output


def test_an_error_shows_the_line_and_the_whole_log():
    lines = "".join(f"    x[0] = missing_{number};\n" for number in range(40))
    with pytest.raises(tc.CompileError) as caught:
        build(f"__global__ void f(int *x) {{\n{lines}}}")
    assert 'kernel.cu(2): error: identifier "missing_0"' in str(caught.value)
    assert "x[0] = missing_39;" in str(caught.value)


def test_a_line_directive_names_the_place():
    with pytest.raises(tc.CompileError, match=r"model\.py\(70\)"):
        build('#line 70 "model.py"\n__global__ void f() { oops; }')


@pytest.mark.parametrize(
    ("arguments", "error", "text"),
    [
        ({"source": b"code"}, TypeError, "string or a Path, got bytes"),
        ({"source": "kernels/add.cu"}, ValueError, r"pass Path\('kernels/add.cu'\)"),
        ({"source": VEC_ADD + "\0"}, ValueError, "null character"),
        ({"options": "-O3"}, TypeError, "tuple or list of strings"),
        ({"options": [3]}, TypeError, "tuple or list of strings"),
        ({"options": ["--no-such"]}, tc.CompileError, "--no-such"),
        ({"options": ["-arch=sm_80"]}, ValueError, "arch="),
        ({"options": ["-rdc=true"]}, ValueError, "linker"),
        ({"arch": "hopper"}, ValueError, "'hopper'"),
        ({"arch": 9.0}, ValueError, "9.0"),
        ({"arch": 35}, tc.CompileError, "architecture"),
    ],
)
def test_bad_arguments(arguments, error, text):
    with pytest.raises(error, match=text):
        tc.cuda.compile(**{"source": VEC_ADD, "arch": 90} | arguments)


def test_options_reach_the_compiler():
    source = "__global__ void f(int *x) { *x = VALUE; }"
    assert "12345" in build(source, "-DVALUE=12345").ptx
    assert "54321" in build(source, "-DVALUE=54321", "--std=c++20").ptx


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ('extern "C" __global__ void f(int) {}', "f"),
        ("static __global__ void f(int) {}", "f"),
        ("namespace { __global__ void f(int) {} }", "f"),
        ("namespace a::b { __global__ void f(int) {} }", "a::b::f"),
        ("__global__ void __launch_bounds__(64) f(const __grid_constant__ int n) {}", "f"),
        ("#define KERNEL(name) __global__ void name(int)\nKERNEL(f) {}", "f"),
        ("#define N 4\n#define T int\n#define size 1\n#define I8 2\n__global__ void f(T) {}", "f"),
        ("typedef long long int64_t; __global__ void f(int64_t) {} // no newline", "f"),
        ("template <class T, int N> __global__ void f(T) {}", "f<unsigned long, -3>"),
        ("__global__ void ptx(int) {}", "ptx"),
    ],
)
def test_ways_to_declare_a_kernel(source, name):
    with pytest.raises(TypeError, match="takes 1 argument, but got 0"):
        build(source)[name][1, 1]()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("absent", "no __global__ function absent"),
        ("absent<int>", "no __global__ function absent<int>"),
        ("helper", "no __global__ function helper"),
        ("counter", "no __global__ function counter"),
        ("twice", "overloaded"),
        ("twice); int x = (0", "not a kernel's name"),
        ("twice\n", "not a kernel's name"),
        ("scale<int>>", "not a kernel's name"),
    ],
)
def test_names_that_are_no_kernels(name, text):
    module = build(
        "__device__ int counter; __device__ void helper() {}\n"
        "__global__ void twice(int) {} __global__ void twice(float) {}\n" + SCALE
    )
    with pytest.raises(KeyError, match=text):
        module[name]
    with pytest.raises(AttributeError, match=text):
        getattr(module, name)


def test_a_template_is_instantiated_once_for_each_type():
    module = build(SCALE)
    assert entries(module) == []
    for name in ("scale<float>", "scale< float >", "scale<int>"):
        module[name]
    assert entries(module) == ["_Z5scaleIfEvPT_S0_", "_Z5scaleIiEvPT_S0_"]


def test_an_error_in_an_instance_shows_the_line():
    with pytest.raises(tc.CompileError, match=r"(?s)kernel.cu\(1\).*\*= by"):
        build(SCALE)["scale<float2>"]


@pytest.mark.parametrize("dtype", ["bool", "uint16", "int64", "float16", "bfloat16", "complex64"])
def test_a_template_takes_the_type_of_its_first_tensor(dtype):
    module = build("template <class T> __global__ void f(int, T *x, const T *y) { *x = *y; }")
    x = tc.zeros(1, getattr(tc, dtype))
    with pytest.raises(TypeError, match=f"argument 3 must have dtype {dtype}, not float64"):
        module.f[1, 1](0, x, tc.zeros(1))


def test_a_template_that_cannot_be_deduced():
    module = build("template <class T, int N> __global__ void f(T *x) {}")
    with pytest.raises(TypeError, match="no tensor to take its type from"):
        module.f[1, 1](None)
    with pytest.raises(tc.CompileError, match=r'module\["f<\.\.\.>"\]'):
        module.f[1, 1](tc.zeros(1))


@pytest.mark.parametrize(
    "variable",
    ["__device__ int n[2];", "__constant__ int n[2];", "namespace { __device__ int n[2]; }"],
)
def test_an_instance_may_not_duplicate_a_variable(variable):
    source = f"""{variable}
        __global__ void fill() {{ asm volatile("" :: "l"(n) : "memory"); }}
        template <class T> __global__ void get(T *x) {{ *x = n[threadIdx.x]; }}
    """
    with pytest.raises(tc.CompileError, match="its own copy"):
        build(source)["get<int>"]
    module = build(source + "template __global__ void get<int>(int *);")
    module["get<int>"]
    assert len(entries(module)) == 2


def test_the_compilers_own_variables_do_not_count():
    build("""
        #include <assert.h>
        #include <cuda/std/utility>
        __device__ int unused;
        template <class T> __global__ void f(T *x, int i) {
            __shared__ T tile[4];
            const T weights[] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
            assert(i > 0);
            printf("%f", tile[i] + sin(x[0]) + weights[i]);
        }
    """)["f<double>"]


@pytest.mark.parametrize(
    ("headers", "statement"),
    [
        ("<stdint.h> <limits.h>", "uint8_t a = UINT8_MAX; int64_t b = INT_MAX; *x = a + b"),
        ("<math.h> <float.h>", "constexpr float low = -INFINITY; *x = low + FLT_MAX * M_PI + NAN"),
        ("<cmath> <cstdint>", "*x = std::sqrt(*x) + std::int32_t(1) + std::isnan(*x)"),
        ('<stdio.h> <stdlib.h> "cuda_runtime.h" <device_launch_parameters.h>', 'printf("a")'),
        ('"cuda_fp16.h" <cuda_bf16.h>', "*x = float(half(*x)) + float(nv_bfloat16(*x))"),
        ("<cooperative_groups.h>", "cooperative_groups::this_thread_block().sync()"),
        ('<stdint.h> "cuda/array.cuh" <cub/warp/warp_reduce.cuh> <math.h>', "*x = INT64_MAX"),
        ("<cuda/std/limits> <cuda/std/cstdint> <stdint.h>", "*x = INT64_MAX + FLT_MAX"),
        ('"ops/scalar.h" "cuda/array.cuh" <stdint.h>', "*x = tc_exp_f32(*x)"),
    ],
)
def test_headers(headers, statement):
    includes = "".join(f"#include {header}\n" for header in headers.split())
    assert "f" in repr(build(f"{includes}__global__ void f(float *x) {{ {statement}; }}").f)


def test_a_second_process_needs_no_compiler(tmp_path):
    script = f"""
        module = tc.cuda.compile({'#include "cuda/array.cuh"' + VEC_ADD + SCALE!r}, arch=90)
        module.vecAdd, module["scale<float>"]
        with open("/proc/self/maps") as maps:
            print(tc.stats()["compiles"], "libnvrtc" in maps.read(), module.ptx)
    """
    first, second = (run_script(script, TINYCUDA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert first.startswith("2 True ")
    assert second == first.replace("2 True ", "0 False ", 1)


@pytest.mark.parametrize("way", ["beside", "folder", "macro", "absolute"])
def test_a_changed_header_is_read_again(tmp_path, way):
    header, file = tmp_path / "value.h", tmp_path / "main.cu"
    include = {
        "beside": '#include "value.h"',
        "folder": "#include <value.h>",
        "macro": '#define HEADER "value.h"\n#include HEADER',
        "absolute": f"#include <{header}>",
    }[way]
    file.write_text(f"{include}\n__global__ void f(int *x) {{ *x = VALUE; }}")
    for value in ("12345", "54321"):
        header.write_text(f"#define VALUE {value}")
        assert value in build(file, *[f"-I{tmp_path}"] * (way == "folder")).ptx


def test_a_file_is_named_in_errors_and_in_the_line_information(tmp_path):
    file = tmp_path / "my kernels.cu"
    with pytest.raises(FileNotFoundError):
        build(file)
    file.write_bytes(VEC_ADD.replace("\n", "\r\n").encode("utf-8-sig"))
    assert f'"{file}"' in build(file).ptx
    file.write_text("\n\noops")
    with pytest.raises(tc.CompileError, match=re.escape(f"{file}(3)")):
        build(file)


def test_other_threads_run_during_a_compile():
    slow = f"#include <cuda/std/complex>\n// {time.time()}"
    build("#include <cuda_fp16.h>")  # loading NVRTC lets threads run anyway
    thread = threading.Thread(target=build, args=[slow])
    ticks = [time.perf_counter()]
    thread.start()
    while thread.is_alive():
        time.sleep(0.001)
        ticks.append(time.perf_counter())
    longest = max(after - before for before, after in itertools.pairwise(ticks))
    assert longest < (ticks[-1] - ticks[0]) / 2
