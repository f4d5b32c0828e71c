"""GGUF files with the keys, names and spellings that llama.cpp's converter gives a model."""

import json

import gguf
import ml_dtypes  # noqa: F401 (it lets NumPy load bf16)
from gguf import GGMLQuantizationType, GGUFValueType, TokenType
from safetensors.numpy import load_file
from tokenizers import Tokenizer

SIZES = {
    "max_position_embeddings": "context_length",
    "num_hidden_layers": "block_count",
    "hidden_size": "embedding_length",
    "intermediate_size": "feed_forward_length",
    "num_attention_heads": "attention.head_count",
    "num_key_value_heads": "attention.head_count_kv",
    "head_dim": "attention.key_length",
    "rms_norm_eps": "attention.layer_norm_rms_epsilon",
    "layer_norm_eps": "attention.layer_norm_epsilon",
}


def write(path, keys, tensors=None, **options):
    """Leaves out a key that is None. A tensor is (array, type). Returns the first part's path."""
    keys = dict(keys)
    writer = gguf.GGUFWriter(path, keys.pop("general.architecture", "llama"), **options)
    for key, value in keys.items():
        if value is not None:
            kind = GGUFValueType.UINT32 if type(value) is int else GGUFValueType.get_type(value)
            writer.add_key_value(key, value, kind)
    for name, (array, kind) in (tensors or {}).items():
        writer.add_tensor(name, array, raw_dtype=kind)
    first = writer.format_shard_names(path)[0]
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return first


def respell(token, kind):
    if kind == TokenType.CONTROL:
        return token
    return token.removeprefix("##") if token.startswith("##") else "\u2581" + token


def tokenizer_keys(tokenizer, pre="qwen2", rows=0, **more):
    """`rows` pads the vocabulary, and `more` has further keys under "tokenizer.ggml"."""
    texts = {i: text for text, i in tokenizer.get_vocab().items()}
    ids = range(max(rows, len(texts)))
    tokens = [texts.get(i, f"[PAD{i}]") for i in ids]
    kinds = [TokenType.NORMAL if i in texts else TokenType.UNUSED for i in ids]
    for i, added in tokenizer.get_added_tokens_decoder().items():
        kinds[i] = TokenType.CONTROL if added.special else TokenType.USER_DEFINED
    model = json.loads(tokenizer.to_str())["model"]
    keys = {"tokens": tokens, "token_type": list(map(int, kinds))}
    if model["type"] == "BPE":
        keys |= {"model": "gpt2", "pre": pre, "merges": list(map(" ".join, model["merges"]))}
    else:
        keys |= {"model": "bert", "tokens": list(map(respell, tokens, kinds))}
        for name, text in [("bos", "[CLS]"), ("seperator", "[SEP]"), ("unknown", "[UNK]")]:
            keys[f"{name}_token_id"] = tokenizer.token_to_id(text)
    return {f"tokenizer.ggml.{key}": value for key, value in (keys | more).items()}


def model_keys(folder, config):
    name = config["model_type"]
    keys = {ours: config[theirs] for theirs, ours in SIZES.items() if theirs in config}
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    if name == "qwen3":
        keys["rope.freq_base"] = config["rope_parameters"]["rope_theta"]
        keys["attention.value_length"] = config["head_dim"]
        keys["pooling_type"] = int(gguf.PoolingType.LAST)
        more = {"eos_token_id": config["eos_token_id"], "add_eos_token": True}
    else:
        keys |= {"attention.causal": False, "pooling_type": int(gguf.PoolingType.MEAN)}
        more = {"token_type_count": config["type_vocab_size"]}
    return {
        "general.architecture": name,
        **{f"{name}.{key}": value for key, value in keys.items()},
        **tokenizer_keys(tokenizer, rows=config["vocab_size"], **more),
    }


def model_tensors(folder, config, kind):
    """Vectors, and BERT's tables of positions and token types, are always F32."""
    architecture = gguf.MODEL_ARCH[config["model_type"].upper()]
    names = gguf.get_tensor_name_map(architecture, config["num_hidden_layers"])
    tensors = {}
    for name, array in load_file(folder / "model.safetensors").items():
        if name.startswith("pooler.") or name.endswith("position_ids"):
            continue
        name = names.get_name(name, try_suffixes=(".weight", ".bias"))
        wide = array.ndim == 1 or name.startswith(("position_embd", "token_types"))
        stored = GGMLQuantizationType["F32" if wide else kind.upper()]
        tensors[name] = gguf.quantize(array.astype("float32"), stored), stored
    return tensors


def convert(folder, path, kind="f32", changes=None, **options):
    config = json.loads((folder / "config.json").read_text())
    keys = model_keys(folder, config) | (changes or {})
    return write(path, keys, model_tensors(folder, config, kind), **options)
