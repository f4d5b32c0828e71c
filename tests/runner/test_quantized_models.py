"""Quantized files give what transformers gives on their dequantized weights."""

import itertools
import json

import gguf
import numpy as np
import pytest
import torch
from bitsandbytes.functional import dequantize_4bit, int8_vectorwise_dequant
from bitsandbytes.nn import Linear4bit, Linear8bitLt
from checkpoints import TEXTS, assert_rows_match, embed, load_reference, slow_on_vulkan, write_json
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType
from gguf_files import model_keys, write
from safetensors.numpy import load_file, save_file
from test_gguf_models import bert, qwen3
from tokenizers import Tokenizer
from transformers import AutoModel, AutoModelForCausalLM, BitsAndBytesConfig

# Where a block has its f16 factors.
FACTORS = {"Q4_0": [0], "Q4_1": [0, 2], "Q5_0": [0], "Q5_1": [0, 2], "Q8_0": [0], "IQ4_NL": [0]}
FACTORS |= {"Q2_K": [80, 82], "Q3_K": [108], "Q4_K": [0, 2], "Q5_K": [0, 2], "Q6_K": [208]}
FACTORS |= {"IQ4_XS": [0]}

WIDE = {"hidden_size": 256, "intermediate_size": 512, "num_attention_heads": 4}
WIDE_QWEN3 = WIDE | {"head_dim": 64}


def random_blocks(kind, array, random):
    """Blocks for an array of this shape and about this size. The package makes no K formats."""
    if kind.name not in FACTORS:
        return gguf.quantize(array, kind)
    elements, size = GGML_QUANT_SIZES[kind]
    blocks = random.integers(0, 256, (array.size // elements, size), np.uint8)
    signs = random.choice([-1, 1], (len(blocks), 1))

    def with_factor(factor):
        for at in FACTORS[kind.name]:
            blocks[:, at : at + 2] = (signs * factor).astype(np.float16).view(np.uint8)
        return blocks.reshape(*array.shape[:-1], -1)

    return with_factor(
        np.linalg.norm(array) / np.linalg.norm(gguf.dequantize(with_factor(1), kind))
    )


def quantize_gguf(folder, kind_of):
    """Writes a GGUF file, and leaves its dequantized weights in the folder."""
    config = json.loads((folder / "config.json").read_text())
    architecture = gguf.MODEL_ARCH[config["model_type"].upper()]
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    random = np.random.default_rng(0)
    weights, tensors = load_file(folder / "model.safetensors"), {}
    for name in sorted(name for name in weights if not name.startswith("pooler.")):
        theirs = names.get_name(name, try_suffixes=(".weight", ".bias"))
        kind = GGMLQuantizationType[kind_of(theirs, weights[name])]
        tensors[theirs] = random_blocks(kind, weights[name], random), kind
        weights[name] = gguf.dequantize(*tensors[theirs])
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return write(folder / "model.gguf", model_keys(folder, config), tensors)


def reference(model, folder, texts):
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    states = [model(torch.tensor([tokenizer.encode(text).ids]))[0][0] for text in texts]
    rows = [one[-1] if model.config.model_type == "qwen3" else one.mean(0) for one in states]
    return torch.nn.functional.normalize(torch.stack(rows)).numpy()


@pytest.fixture
def assert_matches(treadle):
    def run(path, model, folder, texts=TEXTS, device="cpu"):
        actual = embed(treadle, path, texts, "--device", device, "--precision", "f32")
        assert_rows_match(actual, reference(model, folder, texts))

    return run


@pytest.mark.parametrize(("make", "sizes"), [(qwen3, WIDE_QWEN3), (bert, WIDE)])
def test_each_gguf_tensor_in_another_type(assert_matches, tmp_path, make, sizes):
    """Tables, norms and biases too. No projections can be joined, nor can gate and up."""
    folder = make(tmp_path, **sizes)
    matrices = itertools.cycle([*FACTORS, "MXFP4", "F16"])
    vectors = itertools.cycle(["Q8_0", "F32", "MXFP4", "BF16", "Q5_1"])
    file = quantize_gguf(folder, lambda _, array: next(matrices if array.ndim == 2 else vectors))
    texts = [*TEXTS, "More rows than up takes at once. " * 18] if make is qwen3 else TEXTS
    assert_matches(file, load_reference(folder), folder, texts)


@slow_on_vulkan
def test_the_mix_of_q4_k_m(assert_matches, device, tmp_path):
    def kind_of(name, array):
        fine = name.startswith(("token_embd", "blk.1.attn_v", "blk.1.ffn_down"))
        return "F32" if array.ndim == 1 else "Q6_K" if fine else "Q4_K"

    folder = qwen3(tmp_path, attention_bias=True, **WIDE_QWEN3)
    file = quantize_gguf(folder, kind_of)
    assert_matches(file, load_reference(folder), folder, device=device)


def test_a_type_that_treadle_lacks_is_refused_but_tokenizes(treadle, tmp_path):
    folder = bert(tmp_path, **WIDE)
    file = quantize_gguf(folder, lambda name, _: "TQ2_0" if "1.ffn_up.w" in name else "F32")
    refused = treadle("embed", "--device", "cpu", "-m", file, "text", check=False)
    assert refused.returncode == 1 and '"blk.1.ffn_up.weight" is TQ2_0' in refused.stderr
    ours, theirs = (treadle("tokenize", "-m", model, "Text").stdout for model in (file, folder))
    assert ours == theirs


@torch.compiler.set_stance("force_eager")  # or bitsandbytes compiles its fallbacks, for a minute
def quantize_bnb(folder, kind=AutoModel, shard_size="1GB", **options):
    """Has transformers quantize the folder. Returns a model with the dequantized weights."""
    plain = load_reference(folder)
    config = BitsAndBytesConfig(**options)
    model = kind.from_pretrained(folder, quantization_config=config, device_map="cpu")
    for name, module in model.base_model.named_modules():
        if isinstance(module, Linear4bit):
            weight = dequantize_4bit(module.weight.data, module.weight.quant_state)
        elif isinstance(module, Linear8bitLt):
            weight = int8_vectorwise_dequant(module.weight.data, module.weight.SCB)
        else:
            continue
        plain.get_submodule(name).weight.copy_(weight)
    (folder / "model.safetensors").rename(folder / "plain")  # it is still mapped
    model.save_pretrained(folder, max_shard_size=shard_size)
    return plain


NF4 = {"load_in_4bit": True, "bnb_4bit_quant_type": "nf4"}
NESTED = {"bnb_4bit_use_double_quant": True}
BITSANDBYTES = {
    "nf4": NF4,
    "nf4-nested": NF4 | NESTED,
    "fp4-nested": {"load_in_4bit": True} | NESTED,
    "int8": {"load_in_8bit": True},
}


@pytest.mark.parametrize("options", BITSANDBYTES.values(), ids=BITSANDBYTES)
@pytest.mark.parametrize("make", [qwen3, bert])
def test_bitsandbytes(assert_matches, tmp_path, make, options):
    folder = make(tmp_path)
    assert_matches(folder, quantize_bnb(folder, **options), folder)


@pytest.mark.parametrize("storage", ["int8", "float16", "bfloat16", "float32"])
def test_four_bits_stored_as_another_type(assert_matches, tmp_path, storage):
    folder = qwen3(tmp_path, **WIDE_QWEN3)
    model = quantize_bnb(folder, **NF4, **NESTED, bnb_4bit_quant_storage=storage)
    assert_matches(folder, model, folder)


def test_shards_and_modules_left_unquantized(assert_matches, tmp_path):
    folder = qwen3(tmp_path, kind=AutoModelForCausalLM)
    skipped = {"llm_int8_skip_modules": ["k_proj", "model.layers.1.mlp.up_proj"]}
    model = quantize_bnb(folder, AutoModelForCausalLM, "3KB", **NF4, **NESTED, **skipped)
    shards = json.loads((folder / "model.safetensors.index.json").read_text())["weight_map"]
    gate, up = (f"model.layers.1.mlp.{name}_proj.weight" for name in ("gate", "up"))
    assert shards[gate] != shards[f"{gate}.absmax"] and f"{up}.absmax" not in shards
    assert_matches(folder, model, folder)


@pytest.mark.parametrize("method", ["gptq", "awq", "fp8"])
def test_other_methods_are_refused_by_name(treadle, tmp_path, method):
    config = json.loads((bert(tmp_path) / "config.json").read_text())
    write_json(tmp_path / "config.json", config | {"quantization_config": {"quant_method": method}})
    refused = treadle("embed", "--device", "cpu", "-m", tmp_path, "text", check=False)
    assert refused.returncode == 1 and f'"quant_method" "{method}"' in refused.stderr
