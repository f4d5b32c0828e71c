"""A tiny BERT whose tokens are bytes, so that token ids tell exactly which text was read."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors

WIDTH, POSITIONS = 16, 64


def make_tokenizer():
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({byte: i for i, byte in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(["[CLS]"])
    tokenizer.post_processor = processors.TemplateProcessing(
        single="[CLS] $A", special_tokens=[("[CLS]", 256)]
    )
    return tokenizer


def make_weights():
    shapes = {
        "embeddings.word_embeddings.weight": (257, WIDTH),
        "embeddings.position_embeddings.weight": (POSITIONS, WIDTH),
        "embeddings.token_type_embeddings.weight": (2, WIDTH),
    }
    layer = [f"attention.self.{part}" for part in ("query", "key", "value")]
    layer += ["attention.output.dense", "attention.output.LayerNorm"]
    layer += ["intermediate.dense", "output.dense", "output.LayerNorm"]
    for name in ["embeddings.LayerNorm", *(f"encoder.layer.0.{part}" for part in layer)]:
        shapes[f"{name}.weight"] = (WIDTH,) if name.endswith("LayerNorm") else (WIDTH, WIDTH)
        shapes[f"{name}.bias"] = (WIDTH,)
    random = np.random.default_rng(0)
    return {name: random.normal(0, 0.5, shape).astype("f4") for name, shape in shapes.items()}


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The model's folder."""
    folder = tmp_path_factory.mktemp("tiny modèle")
    config = {
        "model_type": "bert",
        "vocab_size": 257,
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "max_position_embeddings": POSITIONS,
        "type_vocab_size": 2,
        "layer_norm_eps": 1e-12,
    }
    (folder / "config.json").write_text(json.dumps(config))
    make_tokenizer().save(str(folder / "tokenizer.json"))
    save_file(make_weights(), folder / "model.safetensors")
    return folder
