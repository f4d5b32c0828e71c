"""Language models in transformers' files and in GGUF, and a way to Treadle's logits for them."""

import json
import subprocess

import gguf
import numpy as np
import torch
from checkpoints import END_OF_TEXT, QWEN3, save_random
from gguf_files import SIZES, tokenizer_keys, write
from safetensors.torch import load_file
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM

YARN_KEYS = {
    "original_max_position_embeddings": "original_context_length",
    "attention_factor": "yarn_attn_factor",
    "beta_fast": "yarn_beta_fast",
    "beta_slow": "yarn_beta_slow",
}


def make_decoder(folder, model_type, dtype="f32", rope=None, **changes):
    """`rope` has its scaling. The tokenizer has a merge, as `gguf` writes no empty list."""
    sizes = {**QWEN3, "rope_parameters": QWEN3["rope_parameters"] | (rope or {}), **changes}
    config = AutoConfig.for_model(model_type, **sizes)
    save_random(folder, config, AutoModelForCausalLM, dtype, "1GB")
    tokens = [*sorted(pre_tokenizers.ByteLevel.alphabet()), "at"]
    tokenizer = Tokenizer(models.BPE({text: i for i, text in enumerate(tokens)}, [("a", "t")]))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.add_special_tokens([END_OF_TEXT])
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def load_decoder(folder):
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    return model.eval().requires_grad_(False)


def scaling_keys(rope):
    if rope["rope_type"] not in ("linear", "yarn"):
        return {}
    keys = {ours: rope[theirs] for theirs, ours in YARN_KEYS.items() if theirs in rope}
    keys |= {"type": rope["rope_type"], "factor": rope["factor"]}
    return {f"rope.scaling.{key}": value for key, value in keys.items()}


def llama3_divisors(config):
    """The unscaled frequencies over transformers' own."""
    scaled = AutoModelForCausalLM.from_config(config).model.rotary_emb.inv_freq.numpy()
    plain = config.rope_parameters["rope_theta"] ** -(np.arange(len(scaled)) / len(scaled))
    return (plain / scaled).astype(np.float32)


def pair_up(array, width):
    """Reorders the rows of each head so that the halves' entries alternate."""
    halves = array.reshape(-1, 2, width // 2, *array.shape[1:])
    return halves.swapaxes(1, 2).reshape(array.shape)


def decoder_tensors(folder, config, architecture, kind):
    names = gguf.get_tensor_name_map(
        gguf.MODEL_ARCH[architecture.upper()], config.num_hidden_layers
    )
    arrays = {}
    for name, tensor in load_file(folder / "model.safetensors").items():
        array = tensor.float().numpy()
        if architecture == "llama" and ("q_proj" in name or "k_proj" in name):
            array = pair_up(array, config.head_dim)
        arrays[names.get_name(name, try_suffixes=(".weight", ".bias"))] = array
    if config.rope_parameters["rope_type"] == "llama3":
        arrays["rope_freqs.weight"] = llama3_divisors(config)
    tensors = {}
    for name, array in arrays.items():
        stored = gguf.GGMLQuantizationType["F32" if array.ndim == 1 else kind.upper()]
        tensors[name] = gguf.quantize(array, stored), stored
    return tensors


def convert_decoder(folder, kind="f32", changes=None, pre="gpt-2"):
    """Writes the folder's model.gguf as llama.cpp's converter would, and Mistral's window too."""
    config = AutoConfig.from_pretrained(folder)
    architecture = "llama" if config.model_type == "mistral" else config.model_type
    keys = {ours: getattr(config, theirs, None) for theirs, ours in SIZES.items()}
    keys["attention.value_length"] = keys["rope.dimension_count"] = keys["attention.key_length"]
    keys["attention.sliding_window"] = getattr(config, "sliding_window", None)
    keys["rope.freq_base"] = float(config.rope_parameters["rope_theta"])
    keys |= scaling_keys(config.rope_parameters)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    keys = {
        "general.architecture": architecture,
        **{f"{architecture}.{key}": value for key, value in keys.items()},
        **tokenizer_keys(tokenizer, pre, config.vocab_size, eos_token_id=config.eos_token_id),
        **(changes or {}),
    }
    return write(folder / "model.gguf", keys, decoder_tensors(folder, config, architecture, kind))


def edit_config(folder, edit):
    config = json.loads((folder / "config.json").read_text())
    edit(config)
    (folder / "config.json").write_text(json.dumps(config))


class Logits:
    """Runs the program `logits`. A pass is (its tokens, how many of their logits are wanted)."""

    def __init__(self, build_folder, device):
        self.program, self.device = build_folder / "tests/runner/logits", device

    def run(self, model, ids, passes, positions=None, precision="f32", cache=None):
        sizes = [f"{tokens}:{wanted}" for tokens, wanted in passes]
        command = [self.program, model, self.device, precision, cache or precision, *sizes]
        sequence = np.array([ids, range(len(ids)) if positions is None else positions], np.int32)
        return subprocess.run(command, input=sequence.tobytes(), capture_output=True, check=False)

    def __call__(self, model, ids, passes=None, **options):
        passes = passes or [(len(ids), len(ids))]
        result = self.run(model, ids, passes, **options)
        assert (result.returncode, result.stderr) == (0, b""), result.stderr.decode()
        return np.frombuffer(result.stdout, np.float32).reshape(sum(n for _, n in passes), -1)

    def refusal(self, model):
        result = self.run(model, [0], [(1, 1)])
        assert (result.returncode, result.stdout) == (1, b"")
        return result.stderr.decode()
