"""The logits of each decoder match transformers', however its tokens go through the cache."""

import gguf
import numpy as np
import pytest
import torch
from checkpoints import assert_rows_match, embed, make_bert, make_qwen3, slow_on_vulkan
from decoders import Logits, convert_decoder, edit_config, load_decoder, make_decoder
from test_quantized_models import NESTED, NF4, quantize_bnb
from tokenizers import Tokenizer
from transformers import AutoModelForCausalLM, DynamicCache
from transformers.modeling_rope_utils import ROPE_INIT_FUNCTIONS

# The first context is so short that each blend has pairs on both sides of it and within it.
FIRST_CONTEXT = {"original_max_position_embeddings": 100}
LINEAR = {"rope_type": "linear", "factor": 2.5}
LLAMA3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
LLAMA3 |= FIRST_CONTEXT
YARN = {"rope_type": "yarn", "factor": 15.0, "beta_fast": 6.0, **FIRST_CONTEXT}
WINDOW = {"use_sliding_window": True, "sliding_window": 9}

IN_BOTH_FORMATS = {
    "qwen3": ("qwen3", {}),
    "qwen3-tied-biased": ("qwen3", {"tie_word_embeddings": True, "attention_bias": True}),
    "qwen3-yarn": ("qwen3", {"rope": YARN}),
    "qwen2-7-to-1": ("qwen2", {"num_attention_heads": 7, "num_key_value_heads": 1}),
    "qwen2-yarn-options": ("qwen2", {"rope": YARN | {"attention_factor": 0.8, "beta_slow": 2.0}}),
    "llama-narrow": ("llama", {"head_dim": None, "num_key_value_heads": 6, "intermediate_size": 9}),
    "llama-biased-linear": ("llama", {"attention_bias": True, "mlp_bias": True, "rope": LINEAR}),
    "llama3-tied": ("llama", {"rope": LLAMA3, "tie_word_embeddings": True}),
    "mistral-window": ("mistral", {"sliding_window": 19}),
    "mistral-no-window": ("mistral", {"sliding_window": None, "head_dim": 128}),
}
SHAPES = IN_BOTH_FORMATS | {
    "qwen2-late-window": ("qwen2", {**WINDOW, "max_window_layers": 1}),
    "qwen3-early-window": (
        "qwen3",
        {**WINDOW, "layer_types": ["sliding_attention", "full_attention"]},
    ),
    "llama-yarn-untruncated": ("llama", {"rope": YARN | {"truncate": False}}),
    "llama-yarn-mscale": ("llama", {"rope": YARN | {"mscale": 2.0, "mscale_all_dim": 0.5}}),
}

IDS = np.random.default_rng(0).integers(0, 261, 67)
# Chunks that end inside pages and want all, none or some of their logits, and then single tokens.
MIXED = [(5, 5), (20, 0), (1, 0), (19, 3), (2, 1), *[(1, 1)] * 20]


def wanted_rows(passes):
    ends = np.cumsum([tokens for tokens, _ in passes])
    return [i for end, (_, n) in zip(ends, passes, strict=True) for i in range(end - n, end)]


def make(folder, shape, **options):
    model_type, changes = SHAPES[shape]
    return make_decoder(folder, model_type, **changes, **options)


def reference(folder):
    return load_decoder(folder)(torch.tensor(IDS)[None]).logits[0].numpy()


@pytest.fixture
def logits(build_folder):
    return Logits(build_folder, "cpu")


@pytest.mark.parametrize("shape", SHAPES)
def test_whole_in_chunks_and_token_by_token(logits, tmp_path, shape):
    expected = reference(make(tmp_path, shape))
    for model in [tmp_path, convert_decoder(tmp_path)] if shape in IN_BOTH_FORMATS else [tmp_path]:
        for passes in [(67, 67)], MIXED, [(1, 1)] * 67:
            assert_rows_match(logits(model, IDS, passes), expected[wanted_rows(passes)])


@pytest.mark.parametrize("shape", ["qwen3-yarn", "mistral-window"])
def test_each_device(build_folder, device, tmp_path, shape):
    expected = reference(make(tmp_path, shape))[wanted_rows(MIXED)]
    assert_rows_match(Logits(build_folder, device)(convert_decoder(tmp_path), IDS, MIXED), expected)


@slow_on_vulkan
def test_bf16(build_folder, device, tmp_path):
    expected = reference(make(tmp_path, "llama3-tied", dtype="bf16"))[wanted_rows(MIXED)]
    actual = Logits(build_folder, device)(tmp_path, IDS, MIXED, precision="bf16")
    assert_rows_match(actual, expected, "bf16")


@pytest.mark.parametrize("precision", ["f32", "f16"])
def test_f16_weights_and_cache(logits, tmp_path, precision):
    expected = reference(make(tmp_path, "qwen2-7-to-1", dtype="f16"))[wanted_rows(MIXED)]
    actual = logits(convert_decoder(tmp_path, "f16"), IDS, MIXED, precision=precision, cache="f16")
    assert_rows_match(actual, expected, "f16")


def test_a_quantized_table_serves_as_the_output(logits, tmp_path):
    sizes = {"hidden_size": 96, "intermediate_size": 160, "head_dim": 16}
    model = load_decoder(make_decoder(tmp_path, "llama", tie_word_embeddings=True, **sizes))
    kind = gguf.GGMLQuantizationType.Q5_1
    for matrix in (parameter for parameter in model.parameters() if parameter.dim() == 2):
        matrix.copy_(torch.tensor(gguf.dequantize(gguf.quantize(matrix.numpy(), kind), kind)))
    expected = model(torch.tensor(IDS)[None]).logits[0, wanted_rows(MIXED)]
    assert_rows_match(logits(convert_decoder(tmp_path, kind.name), IDS, MIXED), expected)


def test_bitsandbytes(logits, tmp_path):
    model = load_decoder(make(tmp_path, "qwen2-7-to-1"))
    model.model = quantize_bnb(tmp_path, AutoModelForCausalLM, **NF4, **NESTED)
    expected = model(torch.tensor(IDS)[None]).logits[0, wanted_rows(MIXED)]
    assert_rows_match(logits(tmp_path, IDS, MIXED), expected)


def test_an_fp8_cache_holds_keys_past_448(logits, tmp_path):
    """Against transformers with its keys and values rounded alike. One layer, so that a number
    that rounds the other way cannot make others do so."""
    model = load_decoder(make_decoder(tmp_path, "qwen2", num_hidden_layers=1))
    attention = model.model.layers[0].self_attn
    attention.k_proj.bias[9::20] = 1500
    attention.q_proj.weight[9::10] = attention.q_proj.bias[9::10] = 1e-4
    model.save_pretrained(tmp_path)

    def rounded(x, scale):
        return (x / scale).to(torch.float8_e4m3fn).float() * scale

    class Fp8Cache(DynamicCache):
        def update(self, keys, values, *more, **options):
            return super().update(rounded(keys, 4), rounded(values, 1), *more, **options)

    expected = model(torch.tensor(IDS)[None], cache=Fp8Cache()).logits[0].numpy()
    assert_rows_match(logits(tmp_path, IDS, cache="e4m3"), expected, "f16")


@pytest.mark.parametrize("rope", [LINEAR, LLAMA3, YARN], ids=lambda rope: rope["rope_type"])
def test_scaled_rope_is_exact_at_far_positions(logits, tmp_path, monkeypatch, rope):
    """transformers' own angles are f32 and drift, so its formulas are run in f64."""
    model = load_decoder(make_decoder(tmp_path, "llama", rope=rope))
    with monkeypatch.context() as patch:
        patch.setattr(torch, "float", torch.float64)
        patch.setattr(torch, "float32", torch.float64)
        frequencies, magnitude = ROPE_INIT_FUNCTIONS[rope["rope_type"]](model.config)
    assert frequencies.dtype == torch.float64
    positions = torch.linspace(0, 131071, len(IDS)).long()
    angles = torch.outer(positions.double(), frequencies).repeat(1, 1, 2)
    tables = (angles.cos() * magnitude).float(), (angles.sin() * magnitude).float()
    monkeypatch.setattr(model.model.rotary_emb, "forward", lambda *_, **__: tables)
    expected = model(torch.tensor(IDS)[None]).logits[0].numpy()
    assert_rows_match(logits(tmp_path, IDS, positions=positions.tolist()), expected)


@pytest.mark.parametrize("shape", ["llama3-tied", "qwen3-yarn", "qwen2-late-window"])
def test_configs_of_transformers_4(logits, tmp_path, shape):
    def as_before(config):
        rope = config.pop("rope_parameters")
        config["rope_theta"], rope["type"] = rope.pop("rope_theta"), rope.pop("rope_type")
        config["rope_scaling"] = None if rope["type"] == "default" else rope
        config.pop("layer_types", None)

    expected = reference(make(tmp_path, shape))
    edit_config(tmp_path, as_before)
    assert_rows_match(logits(tmp_path, IDS), expected)


@pytest.mark.parametrize("shape", ["qwen2-yarn-options", "llama-biased-linear", "mistral-window"])
def test_embedding(treadle, tmp_path, shape):
    text = "A decoder that predicts the next token pools its last one."
    ids = Tokenizer.from_file(str(make(tmp_path, shape) / "tokenizer.json")).encode(text).ids
    last = load_decoder(tmp_path).model(torch.tensor([ids])).last_hidden_state[:, -1].numpy()
    assert_rows_match(embed(treadle, tmp_path, [text], "--device", "cpu"), last)
    unit = last / np.linalg.norm(last)
    assert_rows_match(embed(treadle, convert_decoder(tmp_path), [text], "--device", "cpu"), unit)


def test_what_cannot_generate_is_refused(logits, tmp_path):
    assert "bert model is not a causal decoder" in logits.refusal(make_bert(tmp_path / "bert"))
    assert '"lm_head.weight"' in logits.refusal(make_qwen3(tmp_path / "headless"))


def test_gguf_settings_are_refused_by_name(logits, tmp_path):
    make(tmp_path, "llama-yarn-mscale")
    for key, value, words in [
        ("llama.expert_count", 8, "is 8"),
        ("llama.attention.sliding_window_pattern", 4, "is 4"),
        ("llama.rope.scaling.type", "longrope", 'is "longrope"'),
        ("llama.rope.scaling.factor", -2.0, "must be a number above 0"),
        ("llama.rope.scaling.yarn_ext_factor", 0.5, "is 0.5"),
        ("llama.rope.scaling.yarn_log_multiplier", 0.25, "is 0.25"),
    ]:
        assert f'"{key}" {words}' in logits.refusal(convert_decoder(tmp_path, changes={key: value}))
