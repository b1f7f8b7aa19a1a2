"""The layers and the models of examples/, tested against PyTorch, transformers and timm."""

import json

import numpy as np
import pytest

import tinycuda as tc
from benchmarks import networks
from support.layer_cases import CASES


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def default_device(device):
    tc.set_default_device(device)
    yield device
    tc.set_default_device("cpu")


@pytest.fixture
def pretrained(request):
    if not request.config.getoption("--pretrained"):
        pytest.skip("downloads a model: give --pretrained")


def test_layers_and_their_gradients(torch, device):
    for name, case in CASES.items():
        floats = [torch.tensor(x, requires_grad=True) for x in case.floats]
        expected = case.call(torch.nn.functional, *floats, *map(torch.tensor, case.fixed))
        pull = np.random.default_rng(0).normal(size=expected.shape)
        expected.backward(torch.tensor(pull))

        def weighed(floats, case=case, pull=pull):
            y = case.call(tc.nn, *floats, *(tc.array(x, device=device) for x in case.fixed))
            return (y * tc.array(pull, device=device)).sum(), y

        ours = [tc.array(x, device=device) for x in case.floats]
        (_, y), grads = tc.value_and_grad(weighed, has_aux=True)(ours)
        for got, wanted in zip([y, *grads], [expected, *(x.grad for x in floats)], strict=True):
            np.testing.assert_allclose(got, wanted.detach(), rtol=1e-12, atol=1e-13, err_msg=name)


def check_gpt2(torch, name, prompt):
    model = pytest.importorskip("transformers").GPT2LMHeadModel.from_pretrained(name)
    expected = model.generate(
        torch.tensor([prompt]), max_new_tokens=40, do_sample=False, eos_token_id=None
    )
    gpt2 = networks.example("gpt2")
    tokens = []
    for token in gpt2.generate(*gpt2.load(name, "float32"), prompt, 40):
        tokens.append(token)
        tc.fusion.wait()
    assert prompt + tokens == expected[0].tolist() and len(set(tokens)) > 5


def test_gpt2_with_random_weights(torch, default_device, tmp_path):
    config = {"n_layer": 2, "n_head": 4, "n_embd": 64, "vocab_size": 500, "n_positions": 64}
    (tmp_path / "config.json").write_text(json.dumps(config | {"model_type": "gpt2"}))
    weights = {name: tc.array(x) for name, x in networks.gpt2_weights(config).items()}
    weights["wpe.weight"] *= 8  # or it would repeat one token
    tc.save(tmp_path / "model.safetensors", weights)
    check_gpt2(torch, str(tmp_path), [5, 80, 13])


def test_pretrained_gpt2(pretrained, torch, default_device):
    check_gpt2(torch, "distilbert/distilgpt2", [464, 1468, 46371, 28356, 4721, 262, 3420, 290])


def check_resnet(torch, model, weights):
    resnet = networks.example("resnet")
    picture = resnet.read_picture(None, model.pretrained_cfg)
    expected = model.eval()(torch.tensor(picture)).detach().numpy()
    logits = resnet.classify(weights, tc.array(picture))
    np.testing.assert_allclose(logits, expected, atol=1e-5 * np.abs(expected).max())


def test_resnet_with_random_weights(torch, default_device):
    model, weights = pytest.importorskip("timm").create_model("resnet18"), networks.resnet_weights()
    model.load_state_dict({name: torch.tensor(x) for name, x in weights.items()})
    check_resnet(torch, model, {name: tc.array(x) for name, x in weights.items()})


def test_pretrained_resnet(pretrained, torch, default_device):
    model = pytest.importorskip("timm").create_model("resnet18.a1_in1k", pretrained=True)
    check_resnet(torch, model, networks.example("resnet").load("timm/resnet18.a1_in1k"))


def test_the_loss_curve_of_the_transformer(torch, default_device):
    from benchmarks import torch_models

    transformer = networks.example("transformer")
    start = transformer.first_weights(layers=2, width=32)
    ours = transformer.trainer({name: tc.array(x) for name, x in start.items()}, 3e-3)
    theirs = torch_models.trainer(
        {n: torch.tensor(x) for n, x in start.items()}, transformer.HEADS, 3e-3
    )
    curves = []
    for batch in transformer.batches(transformer.__doc__.encode() * 9, 30, batch=4):
        curves.append((ours(tc.array(batch)).item(), theirs(torch.tensor(batch)).item()))
        tc.fusion.wait()
    np.testing.assert_allclose(*np.transpose(curves), rtol=1e-4)
    assert curves[-1][0] < curves[0][0] * 0.6
