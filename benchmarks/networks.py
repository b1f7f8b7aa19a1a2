"""Set-ups for the rows of neural networks, as kernels.py describes them.

The models are those of examples/, with random weights. Their reference is PyTorch in float32.
"""

import functools
import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from benchmarks.kernels import Array, Program, SetUp

GPT2 = {"n_layer": 12, "n_head": 12, "n_embd": 768, "vocab_size": 50257, "n_positions": 1024}
PLACE = 512  # of the token that is decoded; the cache before it is random


def example(name: str) -> ModuleType:
    folder = str(Path(__file__).parents[1] / "examples")
    if folder not in sys.path:
        sys.path.append(folder)
    return importlib.import_module(name)


def _random(shapes: dict[str, tuple[int, ...]]) -> dict[str, np.ndarray]:
    """At scales that keep the activations near 1."""
    rng = np.random.default_rng(0)

    def draw(name: str, shape: tuple[int, ...]) -> np.ndarray:
        values = rng.random(shape, np.float32) - np.float32(0.5)
        if len(shape) == 1:
            return values + name.endswith(("weight", "var"))
        return values * np.float32(4 / np.sqrt(np.prod(shape[1:])))

    return {name: draw(name, shape) for name, shape in shapes.items()}


def gpt2_weights(config: dict[str, int] = GPT2) -> dict[str, np.ndarray]:
    width = config["n_embd"]
    layers = {"ln_1": (width,), "attn.c_attn": (width, 3 * width), "attn.c_proj": (width, width)}
    layers |= {"ln_2": (width,), "mlp.c_fc": (width, 4 * width), "mlp.c_proj": (4 * width, width)}
    parts = {f"h.{n}.{name}": s for n in range(config["n_layer"]) for name, s in layers.items()}
    shapes = {
        "wte.weight": (config["vocab_size"], width),
        "wpe.weight": (config["n_positions"], width),
    }
    for name, shape in (parts | {"ln_f": (width,)}).items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[-1:]}
    return _random(shapes)


def resnet_weights() -> dict[str, np.ndarray]:
    layers = {("conv1", "bn1"): (64, 3, 7, 7)}
    for stage, width in enumerate((64, 128, 256, 512), 1):
        before = max(width // 2, 64)
        for block, n in np.ndindex(2, 2):
            names = f"layer{stage}.{block}.conv{n + 1}", f"layer{stage}.{block}.bn{n + 1}"
            layers[names] = (width, width if block or n else before, 3, 3)
        if before != width:
            layers[f"layer{stage}.0.downsample.0", f"layer{stage}.0.downsample.1"] = (
                width,
                before,
                1,
                1,
            )
    shapes: dict[str, tuple[int, ...]] = {"fc.weight": (1000, 512), "fc.bias": (1000,)}
    for (conv, norm), shape in layers.items():
        shapes[f"{conv}.weight"] = shape
        for part in ("running_mean", "running_var", "weight", "bias"):
            shapes[f"{norm}.{part}"] = shape[:1]
    return _random(shapes)


def _in_tinycuda(arrays: dict[str, np.ndarray], dtype: str) -> dict[str, Array]:
    import tinycuda as tc

    last = example("resnet").channels_last
    return {name: last(tc.asarray(x, dtype, device="cuda")) for name, x in arrays.items()}


def _torch_array(x: Array, dtype: str) -> Array:
    import torch

    x = torch.as_tensor(x).to("cuda", getattr(torch, dtype))
    return x.contiguous(memory_format=torch.channels_last) if x.ndim == 4 else x


def _in_torch(arrays: dict[str, np.ndarray], dtype: str) -> dict[str, Array]:
    return {name: _torch_array(x, dtype) for name, x in arrays.items()}


def reference(set_up: SetUp) -> Program:
    def program(xp: Any, *inputs: np.ndarray) -> np.ndarray:
        import torch

        torch.backends.cudnn.allow_tf32 = False
        tensors = [torch.from_numpy(x).cuda() for x in inputs]
        result = set_up(*tensors, dtype="float32")(*tensors).cpu().numpy()
        torch.cuda.empty_cache()
        return result

    return program


def decode_in_tinycuda(cache: Array) -> Program:
    import tinycuda as tc

    weights, cache = _in_tinycuda(gpt2_weights(), "float16"), cache.astype("float16")
    token, place = tc.asarray([[7], [PLACE]], device="cuda")
    predict = example("gpt2").predict
    decode = tc.graph(lambda: predict(weights, cache, token, place))
    return lambda cache: decode()


def decode_in_torch(cache: Array, dtype: str = "float16", compiles: bool = False) -> Program:
    import torch

    from benchmarks.torch_models import gpt2

    weights, layers = (
        _in_torch(gpt2_weights(), dtype),
        [_torch_array(x, dtype).clone() for x in cache],
    )
    token, place = (torch.tensor([n], device="cuda") for n in (7, PLACE))
    for x in (*weights.values(), *layers, token, place):
        torch._dynamo.mark_static_address(x)

    def decode() -> Array:
        return gpt2(weights, layers, token, place)

    run = torch.compile(decode, mode="reduce-overhead", fullgraph=True) if compiles else decode
    return torch.inference_mode()(lambda cache: run())


def classify_in_tinycuda(x: Array) -> Program:
    import tinycuda as tc

    resnet = example("resnet")
    weights, pictures = (
        _in_tinycuda(resnet_weights(), "float16"),
        resnet.channels_last(x.astype("float16")),
    )
    classify = tc.graph(functools.partial(resnet.classify, weights))
    return lambda x: classify(pictures)


def classify_in_torch(x: Array, dtype: str = "float16") -> Program:
    import torch

    from benchmarks.torch_models import resnet

    weights, pictures = _in_torch(resnet_weights(), dtype), _torch_array(x, dtype)
    return torch.inference_mode()(lambda x: resnet(weights, pictures))


# At a rate of 0 a step does all of its work, and every step has the same loss to check. Each
# optimiser is made in the first call, so that its state counts towards the peak of memory.
def train_in_tinycuda(text: Array) -> Program:
    transformer = example("transformer")
    weights = _in_tinycuda(transformer.first_weights(), "float32")
    trainer = functools.cache(lambda: transformer.trainer(weights, 0))
    return lambda text: trainer()(text)


def train_in_torch(text: Array, dtype: str = "float32") -> Program:
    from benchmarks import torch_models

    transformer = example("transformer")
    return torch_models.trainer(_in_torch(transformer.first_weights(), dtype), transformer.HEADS, 0)


def _rounded(
    operation: Callable[..., Array], cast: Callable[[Array], Array], *inputs: Array
) -> Program:
    arguments = [cast(x) for x in inputs]
    return lambda *inputs: operation(*arguments)


def attend_in_tinycuda(*qkv: Array) -> Program:
    import tinycuda as tc

    attend = functools.partial(tc.nn.scaled_dot_product_attention, is_causal=True)
    return _rounded(attend, lambda x: x.astype(tc.bfloat16), *qkv)


def attend_in_torch(*qkv: Array, dtype: str = "bfloat16") -> Program:
    import torch

    attend = functools.partial(torch.nn.functional.scaled_dot_product_attention, is_causal=True)
    return _rounded(attend, lambda x: x.to(getattr(torch, dtype)), *qkv)


def bfloat16_in_tinycuda(a: Array, b: Array) -> Program:
    import tinycuda as tc

    return _rounded(tc.matmul, lambda x: x.astype(tc.bfloat16), a, b)


def bfloat16_in_torch(a: Array, b: Array, dtype: str = "bfloat16") -> Program:
    import torch

    return _rounded(torch.matmul, lambda x: x.to(getattr(torch, dtype)), a, b)


def float8_in_tinycuda(a: Array, b: Array) -> Program:
    import tinycuda as tc

    one = tc.ones((), tc.float32, device="cuda")
    return _rounded(
        lambda a, b: tc.nn.scaled_matmul(a, b, one, one, out_dtype=tc.bfloat16),
        lambda x: x.astype(tc.float8_e4m3fn),
        a,
        b.T,
    )


def float8_in_torch(a: Array, b: Array, dtype: str | None = None) -> Program:
    import torch

    one = torch.ones((), device="cuda")
    if dtype:
        return _rounded(torch.matmul, lambda x: x.to(torch.float8_e4m3fn).float(), a, b.T)
    multiply = functools.partial(
        torch._scaled_mm, scale_a=one, scale_b=one, out_dtype=torch.bfloat16
    )
    return _rounded(multiply, lambda x: x.to(torch.float8_e4m3fn), a, b.T)
