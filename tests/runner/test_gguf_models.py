"""A model gives the same vectors from a GGUF file as from the folder that it was made of."""

from pathlib import Path

import numpy as np
import pytest
from checkpoints import (
    END_OF_TEXT,
    TEXTS,
    assert_rows_match,
    cosines,
    download,
    embed,
    make_bert,
    make_qwen3,
    write_modules,
)
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType
from gguf_files import convert, write
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

ON_CPU = ["--device", "cpu"]


def qwen3(folder, **options):
    """With one merge, since the `gguf` package writes no empty list."""
    make_qwen3(folder, **options)
    tokens = [*sorted(pre_tokenizers.ByteLevel.alphabet()), "<|im_end|>", END_OF_TEXT, "at"]
    tokenizer = Tokenizer(models.BPE({text: i for i, text in enumerate(tokens)}, [("a", "t")]))
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.add_special_tokens(["<|im_end|>", END_OF_TEXT])
    tokenizer.post_processor = processors.TemplateProcessing(
        single=f"$A {END_OF_TEXT}", special_tokens=[(END_OF_TEXT, 257)]
    )
    tokenizer.save(str(folder / "tokenizer.json"))
    return folder


def bert(folder, pooling="mean_tokens", **options):
    make_bert(folder, **options)
    write_modules(folder, {f"pooling_mode_{pooling}": True}, normalize=True)
    return folder


@pytest.fixture
def file(tmp_path):
    return tmp_path / "model.gguf"


@pytest.fixture
def assert_same(treadle):
    def run(path, folder, options=ON_CPU):
        expected = embed(treadle, folder, TEXTS, *options)
        assert_rows_match(embed(treadle, path, TEXTS, *options), expected)

    return run


@pytest.fixture
def refusal(treadle):
    def run(path):
        result = treadle("embed", *ON_CPU, "-m", path, "text", check=False)
        assert (result.returncode, result.stdout) == (1, "")
        return result.stderr

    return run


@pytest.mark.parametrize("kind", ["f32", "f16", "bf16"])
@pytest.mark.parametrize("make", [qwen3, bert])
def test_ids_and_vectors(treadle, assert_same, tmp_path, file, make, kind):
    folder = make(tmp_path, dtype=kind)
    assert_same(convert(folder, file, kind), folder)
    ours, theirs = (treadle("tokenize", "-m", model, *TEXTS).stdout for model in (file, folder))
    assert ours == theirs


@pytest.mark.parametrize("make", [qwen3, bert])
def test_split_files(assert_same, device, tmp_path, file, make):
    folder = make(tmp_path)
    first = convert(folder, file, split_max_tensors=7, small_first_shard=make is bert)
    assert len(list(tmp_path.glob("model-*.gguf"))) > 3
    assert_same(first, folder, ["--device", device, "--precision", "f32"])


def test_qwen3_with_biases_and_no_word_of_its_end_or_pooling(assert_same, tmp_path, file):
    folder = qwen3(tmp_path, attention_bias=True)
    changes = {"tokenizer.ggml.add_eos_token": None, "qwen3.pooling_type": None}
    assert_same(convert(folder, file, changes=changes), folder)


@pytest.mark.parametrize(
    ("number", "mode"), [(None, "mean_tokens"), (2, "cls_token"), (3, "lasttoken")]
)
def test_pooling(assert_same, tmp_path, file, number, mode):
    folder = bert(tmp_path, mode, type_vocab_size=1)
    assert_same(convert(folder, file, changes={"bert.pooling_type": number}), folder)


def test_no_note_misses_the_files_of_a_folder(treadle, tmp_path, file):
    convert(bert(tmp_path), file)
    assert "modules.json" not in treadle("embed", *ON_CPU, "-m", file, "text").stderr


def test_the_limit_is_the_context_length(treadle, tmp_path, file):
    convert(qwen3(tmp_path), file, changes={"qwen3.context_length": 9})
    refused = treadle("embed", *ON_CPU, "-m", file, "123456789", check=False)
    assert "10 tokens, but the limit is 9" in refused.stderr


def test_settings_are_refused_by_name(refusal, tmp_path, file):
    folder = qwen3(tmp_path)
    for key, value, words in [
        ("general.architecture", "mamba", 'is "mamba"'),
        ("qwen3.block_count", None, "must be a whole number from 1 to 4096, but is missing"),
        ("qwen3.attention.head_count", 5, "is 5, which is not a multiple of 2"),
        ("qwen3.attention.value_length", 16, "is 16"),
        ("qwen3.attention.sliding_window", 8, "is 8"),
        ("qwen3.rope.scale_linear", "2", "is not a number"),
        ("qwen3.rope.dimension_count", 10, "is 10"),
        ("qwen3.pooling_type", 4, "is 4, that of a reranker"),
    ]:
        assert f'"{key}" {words}' in refusal(convert(folder, file, changes={key: value}))


@pytest.mark.parametrize("kind", GGMLQuantizationType, ids=lambda kind: kind.name)
def test_every_type_has_its_name_and_size(refusal, file, kind):
    elements, size = GGML_QUANT_SIZES[kind]
    write(file, {}, {"blocks": (np.zeros((32, size), np.uint8), kind)})
    whole = file.read_bytes()
    file.write_bytes(whole[: -32 * size])
    needed = 32 * (36 if kind.name == "Q8_1" else size)  # where the package and ggml differ
    assert f"blocks: it needs {needed} bytes" in refusal(file)
    if elements > 1:
        at = whole.index(b"blocks") + len("blocks") + 4
        file.write_bytes(whole[:at] + (1).to_bytes(8, "little") + whole[at + 8 :])
        assert f"not whole {kind.name} blocks of {elements};" in refusal(file)


@pytest.mark.slow
def test_minilm(treadle, file):
    folder = Path(download("sentence-transformers/all-MiniLM-L6-v2"))
    expected = embed(treadle, folder, TEXTS, *ON_CPU)
    assert_rows_match(embed(treadle, convert(folder, file), TEXTS, *ON_CPU), expected)
    halves = convert(folder, file, "f16", split_max_size=20_000_000)
    assert cosines(embed(treadle, halves, TEXTS, *ON_CPU), expected).min() > 0.9999
