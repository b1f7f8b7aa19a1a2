"""Says what is in a photograph, with ResNet-18."""

import argparse
import json
from pathlib import Path

import numpy as np

import tinycuda as tc
from pretrained import locate
from tinycuda import nn

Weights = dict[str, tc.Tensor]


def channels_last(x: tc.Tensor) -> tc.Tensor:
    """The layout in which a GPU convolves fastest. Other ranks stay as they are."""
    return tc.ascontiguousarray(x.transpose(0, 2, 3, 1)).transpose(0, 3, 1, 2) if x.ndim == 4 else x


def load(model: str) -> Weights:
    stored = tc.load(locate(model, "model.safetensors"))
    return {name: channels_last(x) for name, x in stored.items()}


def classify(weights: Weights, x: tc.Tensor) -> tc.Tensor:
    """The logits of a batch of pictures."""

    def layer(x: tc.Tensor, conv: str, norm: str, stride: int = 1) -> tc.Tensor:
        kernel = weights[f"{conv}.weight"]
        parts = ("running_mean", "running_var", "weight", "bias")
        x = nn.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
        return nn.batch_norm(x, *[weights[f"{norm}.{part}"] for part in parts])

    def block(x: tc.Tensor, name: str) -> tc.Tensor:
        stride = 2 if f"{name}.downsample.0.weight" in weights else 1
        y = tc.relu(layer(x, f"{name}.conv1", f"{name}.bn1", stride))
        if stride == 2:
            x = layer(x, f"{name}.downsample.0", f"{name}.downsample.1", stride)
        return tc.relu(layer(y, f"{name}.conv2", f"{name}.bn2") + x)

    x = nn.max_pool2d(tc.relu(layer(x, "conv1", "bn1", 2)), 3, 2, 1)
    for stage in range(1, 5):
        x = block(block(x, f"layer{stage}.0"), f"layer{stage}.1")
    return nn.linear(x.mean((2, 3)), weights["fc.weight"], weights["fc.bias"])


def read_picture(path: str | None, settings: dict) -> np.ndarray:
    """The central square, scaled as in training, as a batch of one."""
    from PIL import Image, ImageOps
    from sklearn.datasets import load_sample_image

    picture = Image.open(path) if path else Image.fromarray(load_sample_image("flower.jpg"))
    side = settings["input_size"][-1]
    margin = (1 - settings["crop_pct"]) / 2
    picture = ImageOps.fit(
        ImageOps.exif_transpose(picture).convert("RGB"), (side, side), bleed=margin
    )
    pixels = (np.asarray(picture) / 255 - settings["mean"]) / settings["std"]
    return pixels.astype(np.float32)[None].transpose(0, 3, 1, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", help="by default, scikit-learn's flower")
    parser.add_argument("--model", default="timm/resnet18.a1_in1k", help="a name or a folder")
    parser.add_argument(
        "--labels", default="microsoft/resnet-50", help="whose config names classes"
    )
    options = parser.parse_args()

    tc.set_default_device("cuda" if tc.cuda.is_available() else "cpu")
    config, names = (
        json.loads(Path(locate(model, "config.json")).read_text())
        for model in (options.model, options.labels)
    )
    picture = tc.array(read_picture(options.picture, config["pretrained_cfg"]))
    chances, classes = tc.top_k(tc.softmax(classify(load(options.model), picture)[0]), 5)
    for chance, index in zip(chances.tolist(), classes.tolist(), strict=True):
        print(f"{chance:6.1%}  {names['id2label'][str(index)]}")


if __name__ == "__main__":
    main()
