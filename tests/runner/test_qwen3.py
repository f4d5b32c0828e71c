"""What is particular to Qwen3-Embedding: its closing token, instructions, dimensions and range."""

import numpy as np
import pytest
import torch
from checkpoints import (
    TEXTS,
    assert_rows_match,
    byte_tokenizer,
    download,
    embed,
    load_reference,
    make_qwen3,
    slow_on_vulkan,
)
from safetensors.torch import load_file, save_file


@pytest.fixture
def folder(tmp_path):
    return make_qwen3(tmp_path)


def reference(folder, texts, dimensions=None, max_tokens=None):
    model = load_reference(folder)
    tokenizer = byte_tokenizer()
    if max_tokens:
        tokenizer.enable_truncation(max_tokens)
    ids = [torch.tensor([tokenizer.encode(text).ids]) for text in texts]
    rows = torch.stack([model(one).last_hidden_state[0, -1, :dimensions] for one in ids])
    return torch.nn.functional.normalize(rows).numpy()


@pytest.mark.parametrize("appends_end", [True, False])
def test_texts_end_with_one_end_of_text_even_when_cut(treadle, device, folder, appends_end):
    byte_tokenizer(appends_end).save(str(folder / "tokenizer.json"))
    options = ["--device", device, "--precision", "f32"]
    assert_rows_match(embed(treadle, folder, TEXTS, *options), reference(folder, TEXTS))
    cut = embed(treadle, folder, TEXTS, *options, "--max-tokens", "9", "--truncate")
    assert_rows_match(cut, reference(folder, TEXTS, max_tokens=9))

    refused = treadle("embed", "-m", folder, "--max-tokens", "9", "123456789", check=False)
    assert refused.returncode == 1
    assert "10 tokens, but the limit is 9" in refused.stderr


def test_instruction_and_dimensions(treadle, folder):
    options = ["--device", "cpu", "--instruction", "Find it", "--dimensions", "33"]
    queries = [f"Instruct: Find it\nQuery:{text}" for text in TEXTS]
    assert_rows_match(embed(treadle, folder, TEXTS, *options), reference(folder, queries, 33))


def test_a_text_above_the_batch_size_among_short_ones(treadle, device, folder):
    texts = ["short", "A long text goes on. " * 65, "and short again"]
    actual = embed(treadle, folder, texts, "--device", device, "--precision", "f32")
    assert_rows_match(actual, reference(folder, texts))


@slow_on_vulkan
def test_activations_past_the_range_of_f16(treadle, device, folder):
    tensors = {name: t.clone() for name, t in load_file(folder / "model.safetensors").items()}
    tensors["layers.0.mlp.gate_proj.weight"] *= 1000
    tensors["layers.0.mlp.up_proj.weight"] *= 1000
    save_file(tensors, folder / "model.safetensors")
    for options in ([], ["--precision", "bf16"]):
        actual = embed(treadle, folder, TEXTS, "--device", device, *options)
        assert_rows_match(actual, reference(folder, TEXTS), "bf16")

    narrow = treadle(
        "embed", "-m", folder, "--device", device, "--precision", "f16", "importance", check=False
    )
    assert (narrow.returncode, narrow.stdout) == (1, "")
    assert "not finite in f16" in narrow.stderr


@pytest.mark.slow
def test_published_scores(treadle):
    try:
        folder = download("Qwen/Qwen3-Embedding-0.6B")
    except OSError as reason:
        pytest.skip(f"Qwen3-Embedding-0.6B cannot be downloaded: {reason}")
    task = "Given a web search query, retrieve relevant passages that answer the query"
    queries = ["What is the capital of China?", "Explain gravity"]
    documents = [
        "The capital of China is Beijing.",
        "Gravity is a force that attracts two bodies towards each other. It gives weight to "
        "physical objects and is responsible for the movement of planets around the sun.",
    ]
    asked = embed(treadle, folder, queries, "--instruction", task)
    scores = asked @ embed(treadle, folder, documents).T
    np.testing.assert_allclose(scores, [[0.764557, 0.141425], [0.135497, 0.599955]], atol=0.005)
