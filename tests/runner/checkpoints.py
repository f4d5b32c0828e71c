"""Small random models in transformers' own files, and comparing Treadle's results with theirs."""

import json
import string

import numpy as np
import pytest
import torch
from huggingface_hub import snapshot_download
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors
from transformers import AutoModel, BertConfig, BertTokenizer, Qwen3Config

END_OF_TEXT = "<|endoftext|>"
TYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}

# For tests in 16 bits, whose matrix kernels take lavapipe minutes to compile.
slow_on_vulkan = pytest.mark.parametrize(
    "device", ["cpu", "cuda", pytest.param("vulkan", marks=pytest.mark.slow)], indirect=True
)

TEXTS = [
    "a",
    "The cat sat on the mat.",
    "  Spaces stay on both sides ",
    "",
    "ΣΟΦΟΣ [SEP] <|im_end|>",
    "Dvořák wrote nine symphonies, and 世界 is a word too. " * 2,
]

# No size is a multiple of a tile, and heads are not hidden_size / num_attention_heads wide.
QWEN3 = {
    "vocab_size": 261,
    "hidden_size": 72,
    "intermediate_size": 100,
    "num_hidden_layers": 2,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "head_dim": 20,
    "max_position_embeddings": 1500,
    "rms_norm_eps": 1e-3,
    "rope_parameters": {"rope_type": "default", "rope_theta": 500.0},
}
BERT = {
    "vocab_size": 120,
    "hidden_size": 60,
    "intermediate_size": 77,
    "num_hidden_layers": 2,
    "num_attention_heads": 5,
    "max_position_embeddings": 150,
    "layer_norm_eps": 1e-3,
}


def save_random(folder, config, kind, dtype, shard_size):
    """Every parameter is random: norms of 1 and biases of 0 would hide mistakes."""
    torch.manual_seed(0)
    model = kind.from_config(config)
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if parameter.dim() == 2:
                parameter.normal_(0, parameter.shape[1] ** -0.5)
            else:
                parameter.normal_(1 if name.endswith("weight") else 0, 0.2)
    model.to(TYPES[dtype]).save_pretrained(folder, max_shard_size=shard_size)


def load_reference(folder):
    return AutoModel.from_pretrained(folder, dtype=torch.float32).eval().requires_grad_(False)


def write_json(path, value):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(value))


def write_modules(folder, pooling, normalize):
    """The files as earlier releases of sentence-transformers wrote them."""
    modules = [("", "Transformer"), ("1_Pooling", "Pooling"), ("2_Normalize", "Normalize")]
    listed = [
        {"idx": i, "name": str(i), "path": path, "type": f"sentence_transformers.models.{name}"}
        for i, (path, name) in enumerate(modules[: 3 if normalize else 2])
    ]
    write_json(folder / "modules.json", listed)
    width = json.loads((folder / "config.json").read_text())["hidden_size"]
    write_json(folder / "1_Pooling/config.json", {"word_embedding_dimension": width, **pooling})


def byte_tokenizer(appends_end=True):
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({byte: i for i, byte in enumerate(alphabet)}, []))
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.add_special_tokens(["<|im_end|>", END_OF_TEXT])
    if appends_end:
        tokenizer.post_processor = processors.TemplateProcessing(
            single=f"$A {END_OF_TEXT}",
            special_tokens=[(END_OF_TEXT, tokenizer.token_to_id(END_OF_TEXT))],
        )
    return tokenizer


def make_qwen3(folder, kind=AutoModel, dtype="f32", shard_size="1GB", **changes):
    """Laid out as Qwen3-Embedding is, down to naming another token as the end."""
    config = Qwen3Config(**{**QWEN3, **changes}, eos_token_id=256)
    save_random(folder, config, kind, dtype, shard_size)
    byte_tokenizer().save(str(folder / "tokenizer.json"))
    write_json(folder / "tokenizer_config.json", {"eos_token": "<|im_end|>"})
    write_modules(folder, {"pooling_mode_lasttoken": True}, normalize=True)
    return folder


def make_bert(folder, kind=AutoModel, dtype="f32", shard_size="1GB", **changes):
    """With a cased tokenizer, and no sentence-transformers files."""
    save_random(folder, BertConfig(**{**BERT, **changes}), kind, dtype, shard_size)
    letters = list(string.ascii_letters + "σοφς")
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", ":", *letters]
    words += [f"##{letter}" for letter in letters]
    vocabulary = {word: i for i, word in enumerate(words)}
    BertTokenizer(vocab=vocabulary, do_lower_case=False).save_pretrained(folder)
    return folder


def download(name):
    files = ["config*.json", "modules.json", "sentence*.json", "tokenizer*.json", "1_Pooling/*"]
    return snapshot_download(name, allow_patterns=[*files, "model.safetensors"])


def embed(treadle, folder, texts, *options):
    lines = treadle("embed", "-m", folder, *options, "--", *texts).stdout.splitlines()
    return np.array([json.loads(line)["embedding"] for line in lines])


def cosines(a, b):
    return (a * b).sum(-1) / np.linalg.norm(a, axis=-1) / np.linalg.norm(b, axis=-1)


def assert_rows_match(actual, expected, precision="f32"):
    """By distance, so that lengths count too. 0.044 is a cosine of 0.999."""
    expected = np.asarray(expected, dtype=np.float64)
    assert actual.shape == expected.shape
    distances = np.linalg.norm(actual - expected, axis=-1) / np.linalg.norm(expected, axis=-1)
    assert distances.max() <= {"f32": 2e-5, "f16": 5e-3, "bf16": 0.044}[precision]
