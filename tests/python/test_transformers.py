"""Models of transformers with Treadle's attention, against their own plain one."""

import pytest
import torch
from checkpoints import assert_rows_match, download
from transformers import AutoConfig, AutoModel, AutoModelForCausalLM, AutoTokenizer

import treadle
from treadle import _library as library

SIZES = {
    "vocab_size": 50,
    "hidden_size": 64,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "initializer_range": 0.2,
    "pad_token_id": 0,
    "eos_token_id": None,
}
FAMILIES = {
    "qwen3": {},
    "mistral": {"sliding_window": 4},
    "gemma2": {"attn_logit_softcapping": 0.5, "query_pre_attn_scalar": 9, "sliding_window": 4},
}
IDS = torch.randint(1, 50, (2, 12), generator=torch.Generator().manual_seed(0))
PADDED = torch.arange(12) >= torch.tensor([[0], [5]])
TEXTS = ["The capital of France is", "A loom is a machine for weaving, and its treadle is the"]


@pytest.fixture(autouse=True)
def launches(monkeypatch):
    """Gets an entry for each launch."""
    treadle.register_with_transformers()
    made, launch = [], library.python_launch
    monkeypatch.setattr(library, "python_launch", lambda *all: made.append(1) or launch(*all))
    with torch.no_grad():
        yield made


def both(load):
    return [load(attn_implementation=name).eval() for name in ("treadle", "eager")]


def random_models(family, place, kind=AutoModelForCausalLM, **changes):
    def load(**options):
        torch.manual_seed(0)
        return kind.from_config(AutoConfig.for_model(family, **SIZES, **changes), **options).to(
            place
        )

    return both(load)


def assert_states_match(models, launches, ids, mask, precision="f32"):
    ours, theirs = (model(input_ids=ids, attention_mask=mask)[0][mask.bool()] for model in models)
    assert len(launches) == models[0].config.num_hidden_layers
    assert_rows_match(ours.float().cpu().numpy(), theirs.float().cpu(), precision)


def assert_same_tokens(models, ids, mask, **options):
    options |= {"attention_mask": mask, "max_new_tokens": 6, "do_sample": False}
    ours, theirs = (model.generate(ids, disable_compile=True, **options) for model in models)
    assert torch.equal(ours, theirs)


@pytest.mark.parametrize("mask", [torch.ones_like(PADDED), PADDED], ids=["full", "padded"])
@pytest.mark.parametrize("family", FAMILIES)
def test_decoders(place, family, mask, launches):
    models, given = (
        random_models(family, place, **FAMILIES[family]),
        (IDS.to(place), mask.to(place)),
    )
    assert_states_match(models, launches, *given)
    assert_same_tokens(models, *given)
    assert_same_tokens(models, *given, cache_implementation="static")


@pytest.mark.parametrize("mask", [torch.ones_like(PADDED), PADDED], ids=["full", "padded"])
def test_an_encoder(place, mask, launches):
    models = random_models("bert", place, AutoModel)
    assert_states_match(models, launches, IDS.to(place), mask.to(place))


def test_a_compiled_model_in_16_bits(gpu, launches):
    ours, theirs = random_models("qwen3", gpu)
    compiled = torch.compile(ours.half(), fullgraph=True, backend="aot_eager")
    logits = compiled(input_ids=IDS.to(gpu), use_cache=False).logits
    assert len(launches) == 2
    assert_rows_match(logits.float().cpu().numpy(), theirs(IDS.to(gpu)).logits.cpu(), "bf16")


def test_what_would_be_wrong_is_refused():
    model, _ = random_models("qwen3", "cpu", attention_dropout=0.1)
    with torch.enable_grad(), pytest.raises(treadle.InvalidError, match="q needs gradients"):
        model(IDS)
    with pytest.raises(treadle.UnsupportedError, match="no attention sinks"):
        model(IDS, s_aux=torch.zeros(4))
    with pytest.raises(treadle.UnsupportedError, match="no dropout"):
        model.train()(IDS)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("sentence-transformers/all-MiniLM-L6-v2", AutoModel),
        ("HuggingFaceTB/SmolLM2-135M-Instruct", AutoModelForCausalLM),
    ],
)
def test_real_models(name, kind, launches):
    folder, generates = download(name), kind is AutoModelForCausalLM
    models = both(lambda **options: kind.from_pretrained(folder, dtype=torch.float32, **options))
    tokenizer = AutoTokenizer.from_pretrained(folder, padding_side="left" if generates else "right")
    batch = tokenizer(TEXTS, padding=True, return_tensors="pt")
    assert_states_match(models, launches, batch.input_ids, batch.attention_mask)
    if generates:
        assert_same_tokens(models, batch.input_ids, batch.attention_mask)
