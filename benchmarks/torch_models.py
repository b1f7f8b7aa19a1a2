"""The models of examples/ in PyTorch, line for line."""

from collections.abc import Callable

import torch
from torch.nn import functional as nn

Weights = dict[str, torch.Tensor]


def gpt2(
    weights: Weights, cache: list[torch.Tensor], tokens: torch.Tensor, places: torch.Tensor
) -> torch.Tensor:
    heads, length, size = cache[0].shape[2:]

    def norm(x: torch.Tensor, name: str) -> torch.Tensor:
        return nn.layer_norm(x, x.shape[-1:], weights[f"{name}.weight"], weights[f"{name}.bias"])

    def dense(x: torch.Tensor, name: str) -> torch.Tensor:
        return torch.addmm(weights[f"{name}.bias"], x, weights[f"{name}.weight"])

    visible = torch.arange(length, device=places.device) <= places[:, None]
    x = nn.embedding(tokens, weights["wte.weight"]) + nn.embedding(places, weights["wpe.weight"])
    for layer, remembered in enumerate(cache):
        h = f"h.{layer}"
        qkv = dense(norm(x, f"{h}.ln_1"), f"{h}.attn.c_attn")
        qkv = qkv.reshape(1, -1, 3, heads, size).permute(2, 0, 3, 1, 4)
        remembered[..., places, :] = qkv[1:]
        mixed = nn.scaled_dot_product_attention(qkv[0], remembered[0], remembered[1], visible)
        x = x + dense(mixed.transpose(1, 2).reshape(x.shape), f"{h}.attn.c_proj")
        hidden = nn.gelu(dense(norm(x, f"{h}.ln_2"), f"{h}.mlp.c_fc"), approximate="tanh")
        x = x + dense(hidden, f"{h}.mlp.c_proj")
    return nn.linear(norm(x[-1], "ln_f"), weights["wte.weight"])


def resnet(weights: Weights, x: torch.Tensor) -> torch.Tensor:
    def layer(x: torch.Tensor, conv: str, norm: str, stride: int = 1) -> torch.Tensor:
        kernel = weights[f"{conv}.weight"]
        parts = ("running_mean", "running_var", "weight", "bias")
        x = nn.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
        return nn.batch_norm(x, *[weights[f"{norm}.{part}"] for part in parts])

    def block(x: torch.Tensor, name: str) -> torch.Tensor:
        stride = 2 if f"{name}.downsample.0.weight" in weights else 1
        y = torch.relu(layer(x, f"{name}.conv1", f"{name}.bn1", stride))
        if stride == 2:
            x = layer(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return torch.relu(layer(y, f"{name}.conv2", f"{name}.bn2") + x)

    x = nn.max_pool2d(torch.relu(layer(x, "conv1", "bn1", 2)), 3, 2, 1)
    for stage in range(1, 5):
        x = block(block(x, f"layer{stage}.0"), f"layer{stage}.1")
    return nn.linear(x.mean((2, 3)), weights["fc.weight"], weights["fc.bias"])


def transformer_loss(weights: Weights, text: torch.Tensor, heads: int) -> torch.Tensor:
    x = nn.embedding(text[:, :-1], weights["bytes"]) + weights["places"]
    batch, length, width = x.shape

    def dense(x: torch.Tensor, norm: str, name: str) -> torch.Tensor:
        return nn.linear(nn.layer_norm(x, (width,), weights[norm]), weights[name])

    for n in range(sum(name.endswith(".qkv") for name in weights)):
        qkv = dense(x, f"{n}.norm1", f"{n}.qkv").reshape(batch, length, 3, heads, -1)
        mixed = nn.scaled_dot_product_attention(*qkv.permute(2, 0, 3, 1, 4), is_causal=True)
        x = x + nn.linear(mixed.transpose(1, 2).reshape(x.shape), weights[f"{n}.mix"])
        x = x + nn.linear(nn.gelu(dense(x, f"{n}.norm2", f"{n}.up")), weights[f"{n}.down"])
    return nn.cross_entropy(dense(x, "norm", "head").flatten(0, 1), text[:, 1:].reshape(-1))


def trainer(weights: Weights, heads: int, rate: float = 1e-3) -> Callable[..., torch.Tensor]:
    optimizer = torch.optim.AdamW([x.requires_grad_() for x in weights.values()], rate, fused=True)

    def step(text: torch.Tensor) -> torch.Tensor:
        value = transformer_loss(weights, text, heads)
        value.backward()
        optimizer.step()
        optimizer.zero_grad()
        return value.detach()

    return step
