"""The hidden states of each architecture match transformers', token by token."""

import itertools
import subprocess

import numpy as np
import pytest
import torch
from checkpoints import (
    TEXTS,
    assert_rows_match,
    load_reference,
    make_bert,
    make_qwen3,
)
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from transformers import AutoModelForCausalLM, AutoModelForMaskedLM

SHAPES = {
    "qwen3": (make_qwen3, {}),
    "qwen3-prefixed-sharded": (make_qwen3, {"kind": AutoModelForCausalLM, "shard_size": "50KB"}),
    "qwen3-biased-7-to-1": (
        make_qwen3,
        {"attention_bias": True, "num_attention_heads": 7, "num_key_value_heads": 1},
    ),
    "qwen3-odd-wide-heads": (make_qwen3, {"hidden_size": 33, "head_dim": 128}),
    "qwen3-bidirectional": (make_qwen3, {"is_causal": False}),
    "bert": (make_bert, {}),
    "bert-prefixed-sharded": (make_bert, {"kind": AutoModelForMaskedLM, "shard_size": "50KB"}),
    "bert-odd-tanh": (make_bert, {"hidden_size": 35, "hidden_act": "gelu_new"}),
    "bert-causal-relu": (make_bert, {"is_decoder": True, "hidden_act": "relu"}),
}
IDS = np.random.default_rng(0).integers(0, 120, 67, dtype=np.int32)


@pytest.fixture
def states(build_folder, device):
    def run(folder, kind, data, precision="f32"):
        program = build_folder / "tests/runner/hidden_states"
        command = [program, folder, device, precision, kind]
        output = subprocess.run(command, input=bytes(data), stdout=subprocess.PIPE, check=True)
        return np.frombuffer(output.stdout, np.float32)

    return run


def assert_states_match(actual, folder, precision="f32", **inputs):
    batch = {name: torch.tensor(value)[None] for name, value in inputs.items()}
    expected = load_reference(folder)(**batch).last_hidden_state[0].numpy()
    assert_rows_match(actual.reshape(expected.shape), expected, precision)


@pytest.mark.parametrize("shape", SHAPES)
def test_unusual_shapes(states, tmp_path, shape):
    make, changes = SHAPES[shape]
    make(tmp_path, **changes)
    assert (tmp_path / "model.safetensors.index.json").exists() == ("sharded" in shape)
    assert_states_match(states(tmp_path, "ids", IDS), tmp_path, input_ids=IDS)


def each_type():
    """Each pair of types needs pipelines of its own, so on Vulkan the two models share them out."""
    makers = [make_qwen3, make_bert]
    for index, pair in enumerate(itertools.product(["f32", "f16", "bf16"], repeat=2)):
        yield from (pytest.param("cpu", make, *pair) for make in makers)
        yield pytest.param("vulkan", makers[index // 3 % 2], *pair, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("device", "make", "dtype", "precision"), [*each_type()], indirect=["device"]
)
def test_weights_and_activations_of_each_type(states, tmp_path, make, dtype, precision):
    make(tmp_path, dtype=dtype)
    assert_states_match(states(tmp_path, "ids", IDS, precision), tmp_path, precision, input_ids=IDS)


@pytest.mark.parametrize("make", [make_qwen3, make_bert])
def test_text_and_input_embeddings(states, tmp_path, make):
    make(tmp_path)
    ids = Tokenizer.from_file(str(tmp_path / "tokenizer.json")).encode(TEXTS[-1]).ids
    assert_states_match(states(tmp_path, "text", TEXTS[-1].encode()), tmp_path, input_ids=ids)

    width = load_reference(tmp_path).config.hidden_size
    rows = np.random.default_rng(1).normal(size=(35, width)).astype(np.float32)
    assert_states_match(states(tmp_path, "embeddings", rows), tmp_path, inputs_embeds=rows)


def test_tensorflow_names_and_mixed_types(states, tmp_path):
    path = make_bert(tmp_path) / "model.safetensors"
    tensors = {}
    for name, tensor in load_file(path).items():
        old = name.replace("Norm.weight", "Norm.gamma").replace("Norm.bias", "Norm.beta")
        tensors[old] = tensor.half() if ".key." in name else tensor.clone()
    save_file(tensors, path)
    assert_states_match(states(tmp_path, "ids", IDS), tmp_path, input_ids=IDS)
