"""Tiny models and tokenizers, one for each reader that Treadle has."""

import json
from pathlib import Path

import gguf_files
import numpy as np
from safetensors.numpy import save_file
from tiny_bert import make_tokenizer
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, processors

MARK = "\u2581"
TEMPLATE = (Path(__file__).parents[1] / "text/chat.jinja").read_text()
WIDTH = 32
DECODER = {
    "model_type": "qwen3",
    "vocab_size": 257,
    "hidden_size": WIDTH,
    "intermediate_size": WIDTH,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "num_key_value_heads": 2,
    "head_dim": WIDTH // 2,
    "max_position_embeddings": 256,
    "rms_norm_eps": 1e-6,
    "rope_parameters": {"rope_type": "default", "rope_theta": 500.0},
    "tie_word_embeddings": True,
    "eos_token_id": 256,
}
MODULES = "sentence_transformers.models"
SENTENCES = {
    "modules.json": [
        {"type": f"{MODULES}.Transformer", "path": ""},
        {"type": f"{MODULES}.Pooling", "path": "pool"},
        {"type": f"{MODULES}.Normalize", "path": "norm"},
    ],
    "pool/config.json": {"pooling_mode_mean_tokens": True, "include_prompt": False},
    "sentence_bert_config.json": {"max_seq_length": 60, "do_lower_case": True},
    "config_sentence_transformers.json": {"prompts": {"q": "find: "}, "default_prompt_name": "q"},
}


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))
    return folder


def decoder_weights():
    layer = "model.layers.0"
    shapes = {"model.embed_tokens": (257, WIDTH), "model.norm": WIDTH}
    shapes |= {f"{layer}.{name}_layernorm": WIDTH for name in ["input", "post_attention"]}
    shapes |= {f"{layer}.self_attn.{name}_norm": WIDTH // 2 for name in "qk"}
    shapes |= {f"{layer}.self_attn.{name}_proj": (WIDTH, WIDTH) for name in "qkvo"}
    shapes |= {f"{layer}.mlp.{name}_proj": (WIDTH, WIDTH) for name in ["gate", "up", "down"]}
    dice = np.random.default_rng(0)
    return {f"{name}.weight": dice.normal(0, 0.5, s).astype("f4") for name, s in shapes.items()}


def decoder(folder, weights=None, **config):
    files = {
        "config.json": DECODER | config,
        "generation_config.json": {"eos_token_id": [256], "top_k": 5},
        "tokenizer.json": make_tokenizer().to_str(),
        "tokenizer_config.json": {"chat_template": "{{ messages[-1].content }}>"},
    }
    save_file(weights or decoder_weights(), write_files(folder, files) / "model.safetensors")
    return folder


def sharded(folder):
    (decoder(folder) / "model.safetensors").unlink()
    weights = decoder_weights()
    places = {name: f"part-{i % 2}.safetensors" for i, name in enumerate(weights)}
    for part in set(places.values()):
        save_file({name: weights[name] for name in places if places[name] == part}, folder / part)
    return write_files(folder, {"model.safetensors.index.json": {"weight_map": places}} | SENTENCES)


def bitsandbytes(folder):
    weights, dice = decoder_weights(), np.random.default_rng(1)
    state = {"quant_type": "nf4", "shape": [WIDTH, WIDTH], "blocksize": 64}
    state |= {"nested_blocksize": 256, "nested_offset": 0.25}
    for name in [name for name in weights if "_proj" in name]:
        weights |= {
            name: dice.integers(0, 256, (WIDTH * WIDTH // 2, 1), "u1"),
            f"{name}.absmax": dice.integers(0, 256, WIDTH * WIDTH // 64, "u1"),
            f"{name}.quant_map": np.linspace(-1, 1, 16, dtype="f4"),
            f"{name}.nested_absmax": np.ones(1, "f4"),
            f"{name}.nested_quant_map": np.linspace(0, 1, 256, dtype="f4"),
            f"{name}.quant_state.bitsandbytes__nf4": np.array([*json.dumps(state).encode()], "u1"),
        }
    how = {"quant_method": "bitsandbytes", "load_in_4bit": True, "bnb_4bit_quant_type": "nf4"}
    return decoder(folder, weights, quantization_config=how)


def split_gguf(folder):
    keys = {"tokenizer.chat_template": TEMPLATE}
    keys |= gguf_files.tokenizer_keys(byte_level(), rows=300, eos_token_id=1, bos_token_id=0)
    weights = decoder_weights()
    weights["model.embed_tokens.weight"] = np.resize(
        weights["model.embed_tokens.weight"], (300, 32)
    )
    decoder(folder, weights, vocab_size=300)
    return gguf_files.convert(folder, folder / "m.gguf", "q8_0", keys, split_max_tensors=8)


def with_merges(tokens, **options):
    tokens = [*tokens, "th", "the", "at"]
    merges = [("t", "h"), ("th", "e"), ("a", "t")]
    return Tokenizer(models.BPE({text: i for i, text in enumerate(tokens)}, merges, **options))


def byte_level():
    bytewise = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer = with_merges(["<s>", "</s>", *sorted(bytewise.alphabet())])
    words = pre_tokenizers.Split(Regex(r"\p{L}+| ?\p{N}{1,3}|\s+(?!\S)|[^\s\p{L}]+"), "isolated")
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([pre_tokenizers.Digits(), words, bytewise])
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 1), ("<s>", 0))
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(["<s>", "</s>"])
    return tokenizer


PIECES = ["<unk>", "<s>", *(f"<0x{byte:02X}>" for byte in range(256)), MARK, *"athe"]


def pieces(metaspace=False):
    tokenizer = with_merges(PIECES, unk_token="<unk>", byte_fallback=True)
    marks = [normalizers.Prepend(MARK), normalizers.Replace(" ", MARK)]
    if metaspace:
        marks = [normalizers.NFD(), normalizers.Lowercase()]
        tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.normalizer = normalizers.Sequence(marks)
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A", special_tokens=[("<s>", 1)])
    steps = [decoders.Replace(MARK, " "), decoders.ByteFallback(), decoders.Fuse()]
    tokenizer.decoder = decoders.Sequence([*steps, decoders.Strip(" ", 1, 0)])
    tokenizer.add_special_tokens(["<s>"])
    tokenizer.add_tokens(["mats"])
    return tokenizer


def wordpiece():
    words = ["[UNK]", "[CLS]", "[SEP]", "the", "##the", "c", "s", "##at", "dvorak", "\\", "."]
    tokenizer = Tokenizer(models.WordPiece({word: i for i, word in enumerate(words)}))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tokenizer.decoder = decoders.WordPiece()
    tokenizer.add_special_tokens(words[:3])
    return tokenizer


def tokenizers(root):
    """The path of each, by its name."""
    kinds = {"byte-level": byte_level(), "pieces": pieces(), "wordpiece": wordpiece()}
    kinds["metaspace"] = pieces(metaspace=True)
    paths = {
        name: write_files(root / name, {"tokenizer.json": kinds[name].to_str()}) for name in kinds
    }
    tokens = [*PIECES, "th", "the", "at"]
    scored = {"model": "llama", "tokens": tokens, "bos_token_id": 1}
    scored |= {"scores": [-float(i) for i in range(len(tokens))]}
    scored |= {"token_type": [2, 3, *[6] * 256, *[1] * (len(tokens) - 258)]}
    for name, keys in {
        "byte-level.gguf": gguf_files.tokenizer_keys(kinds["byte-level"], "smollm"),
        "wordpiece.gguf": gguf_files.tokenizer_keys(kinds["wordpiece"]),
        "pieces.gguf": {f"tokenizer.ggml.{key}": value for key, value in scored.items()},
    }.items():
        paths[name] = gguf_files.write(root / name, keys)
    return paths


def chat(folder, files):
    tokens = {"bos_token": "<s>", "eos_token": {"content": "</s>"}}
    usual = {"tokenizer.json": byte_level().to_str(), "special_tokens_map.json": tokens}
    return write_files(folder, usual | files)


def make_all(root):
    dated = TEMPLATE + "{{ strftime_now('%%') }}"
    named = [{"name": "default", "template": TEMPLATE}]
    return tokenizers(root) | {
        "decoder": decoder(root / "decoder"),
        "sharded": sharded(root / "sharded"),
        "bitsandbytes": bitsandbytes(root / "bitsandbytes"),
        "gguf": split_gguf(root / "gguf"),
        "template": chat(root / "template", {"chat_template.jinja": dated}),
        "templates": chat(root / "templates", {"tokenizer_config.json": {"chat_template": named}}),
        "random": json.dumps(DECODER | {"quantization": "q4_0"}),
    }
