"""`treadle embed` follows a model's settings as sentence-transformers does."""

from pathlib import Path

import pytest
from checkpoints import (
    TEXTS,
    assert_rows_match,
    cosines,
    download,
    embed,
    make_bert,
    make_qwen3,
    write_json,
    write_modules,
)
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import (
    Dense,
    Normalize,
    Pooling,
    Transformer,
)
from transformers import AutoModelForCausalLM, PreTrainedTokenizerFast

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
FLAGS = [
    "cls_token",
    "max_tokens",
    "mean_tokens",
    "mean_sqrt_len_tokens",
    "weightedmean_tokens",
    "lasttoken",
]
PROMPTS = {"query": "Query: ", "passage": "A passage: "}


@pytest.fixture
def compare(treadle):
    def run(folder, *options, device="cpu", **keywords):
        actual = embed(treadle, folder, TEXTS, "--device", device, "--precision", "f32", *options)
        expected = SentenceTransformer(str(folder), device="cpu").encode(TEXTS, **keywords)
        assert_rows_match(actual, expected)

    return run


@pytest.mark.parametrize("include_prompt", [True, False])
def test_all_pooling_modes_side_by_side(compare, device, tmp_path, include_prompt):
    pooling = {f"pooling_mode_{flag}": True for flag in reversed(FLAGS)}
    write_modules(make_bert(tmp_path), {**pooling, "include_prompt": include_prompt}, False)
    write_json(tmp_path / "config_sentence_transformers.json", {"prompts": PROMPTS})
    compare(tmp_path, "--prompt", "query", device=device, prompt_name="query")


def test_older_files(compare, tmp_path):
    write_modules(make_bert(tmp_path), {"pooling_mode_cls_token": True}, normalize=True)
    settings = {"max_seq_length": 20, "do_lower_case": True}
    write_json(tmp_path / "sentence_bert_config.json", settings)
    prompts = {"prompts": PROMPTS, "default_prompt_name": "passage"}
    write_json(tmp_path / "config_sentence_transformers.json", prompts)
    compare(tmp_path, "--truncate")
    compare(tmp_path, "--truncate", "--prompt", "query", prompt_name="query")
    compare(tmp_path, "--truncate", "--prompt", "", prompt="")


def test_files_that_the_installed_release_saves(compare, tmp_path):
    transformer = Transformer(str(make_bert(tmp_path / "bert")), max_seq_length=20)
    modules = [transformer, Pooling(60, ["lasttoken", "mean"], include_prompt=False), Normalize()]
    model = SentenceTransformer(
        modules=modules, prompts=PROMPTS, default_prompt_name="query", truncate_dim=100
    )
    model.save(str(tmp_path / "saved"), create_model_card=False)
    compare(tmp_path / "saved", "--truncate")


def test_with_no_settings_an_encoder_takes_the_mean(compare, tmp_path):
    compare(make_bert(tmp_path))


def test_with_no_settings_a_language_model_takes_the_last_token(compare, tmp_path):
    make_qwen3(tmp_path, kind=AutoModelForCausalLM)
    (tmp_path / "modules.json").unlink()
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_file=str(tmp_path / "tokenizer.json"), pad_token="<|im_end|>"
    )
    tokenizer.save_pretrained(tmp_path)
    compare(tmp_path)


def test_a_dense_module_is_refused(treadle, tmp_path):
    modules = [Transformer(str(make_bert(tmp_path / "bert"))), Pooling(60), Dense(60, 8)]
    SentenceTransformer(modules=modules).save(str(tmp_path / "saved"), create_model_card=False)
    result = treadle("embed", "-m", tmp_path / "saved", "a", check=False)
    assert result.returncode == 1
    assert "modules.json" in result.stderr
    assert "Dense" in result.stderr


def check_published(treadle, name, device, texts, least_cosines):
    folder = download(name)
    expected = SentenceTransformer(folder, device="cpu").encode(texts)
    for precision, least in least_cosines.items():
        options = ["--device", device, "--precision", precision, "--truncate"]
        actual = embed(treadle, folder, texts, *options)
        assert cosines(actual, expected).min() >= least, precision
        assert_rows_match(actual, expected, precision)


def test_minilm(treadle):
    check_published(treadle, MINILM, "cpu", [*TEXTS, "long " * 300], {"f32": 0.9999})


def test_minilms_limit_is_256(treadle):
    result = treadle("embed", "-m", download(MINILM), "--device", "cpu", "a " * 255, check=False)
    assert result.returncode == 1
    assert "257 tokens, but the limit is 256" in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("device", "name"),
    [("cpu", MINILM), ("cpu", "intfloat/e5-small-v2"), ("vulkan", MINILM)],
    indirect=["device"],
)
def test_published_models_in_every_precision(treadle, device, name):
    corpus = (Path(__file__).parents[1] / "text/corpus.txt").read_text(encoding="utf-8")
    texts = [*TEXTS, *corpus.splitlines()[::8]]
    if device == "cpu":  # lavapipe gets through some 20 tokens a second
        texts.append("This runs past the limit. " * 100)
    check_published(treadle, name, device, texts, {"f32": 0.9999, "f16": 0.999, "bf16": 0.999})
