"""A real language model: its logits against transformers', and its perplexity against llama.cpp's.

`pytest -s` shows the figures.
"""

import re
import shutil
from pathlib import Path
from pydoc_data.topics import topics

import numpy as np
import pytest
import torch
from checkpoints import assert_rows_match, download
from decoders import Logits, convert_decoder, load_decoder
from test_llama_cpp import llama
from tokenizers import Tokenizer

pytestmark = pytest.mark.slow

CHUNK = 512
# Prose that comes with Python. llama-perplexity wants more text than it is to score.
TEXT = " ".join((topics["objects"] + topics["naming"] + topics["types"]).split())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Links to the model's files, with room for GGUF files beside them."""
    links = tmp_path_factory.mktemp("smollm2")
    for file in Path(download("HuggingFaceTB/SmolLM2-135M-Instruct")).iterdir():
        (links / file.name).symlink_to(file)
    yield links
    shutil.rmtree(links)


@pytest.fixture(scope="module")
def chunks(folder):
    ids = Tokenizer.from_file(str(folder / "tokenizer.json")).encode(TEXT).ids
    return np.reshape(ids[: 8 * CHUNK], (8, CHUNK))


@pytest.fixture(scope="module")
def unquantized(folder):
    return convert_decoder(folder, "bf16", {"tokenizer.ggml.add_bos_token": False}, pre="smollm")


@pytest.fixture
def logits(build_folder):
    return Logits(build_folder, "cpu")


def scored_logits(logits, model, chunks, **options):
    """As llama-perplexity scores: the second half of each chunk predicts the tokens after it."""
    rows = [logits(model, ids, [(CHUNK, CHUNK // 2)], **options)[:-1] for ids in chunks]
    return torch.from_numpy(np.vstack(rows))


def perplexity(scored, chunks):
    targets = torch.tensor(chunks[:, CHUNK // 2 + 1 :]).flatten()
    return torch.nn.functional.cross_entropy(scored, targets).exp().item()


def test_logits_and_greedy_tokens(logits, folder, unquantized, chunks):
    prompt, new = 40, 12
    ids = torch.tensor(chunks[:1, :prompt])
    model = load_decoder(folder)
    ids = model.generate(ids, do_sample=False, max_new_tokens=new)[0]
    expected = model(ids[None]).logits[0].numpy()
    for path in folder, unquantized:
        actual = logits(path, ids.tolist(), [(prompt, prompt), *[(1, 1)] * new])
        assert_rows_match(actual, expected)
        assert actual[prompt - 1 : -1].argmax(-1).tolist() == ids[prompt:].tolist()


def test_what_the_fp8_cache_costs(logits, folder, chunks):
    scored = [scored_logits(logits, folder, chunks, cache=cache) for cache in ("f32", "e4m3")]
    exact, fp8 = (perplexity(rows, chunks) for rows in scored)
    changed = (scored[0].argmax(-1) != scored[1].argmax(-1)).float().mean().item()
    print(f"perplexity {exact:.3f} with an f32 cache, and {fp8:.3f} with FP8")
    print(f"FP8 changes the likeliest token at {changed:.1%} of the positions")
    assert 0 < changed < 0.1
    assert fp8 == pytest.approx(exact, rel=0.02)


def test_quantized_perplexity(logits, folder, unquantized, chunks):
    kind, path, text = "Q4_K_M", folder / "quantized.gguf", folder / "text.txt"
    text.write_text(TEXT)
    llama("quantize", unquantized, path, kind)
    chunks = chunks[:2]
    sizes = ["--ctx-size", CHUNK, "--batch-size", CHUNK, "--chunks", len(chunks)]
    printed = llama(
        "perplexity", "--model", path, "--file", text, *sizes, "--no-warmup", "--no-escape"
    )
    theirs = float(re.search(rf"\[{len(chunks)}\]([\d.]+)", printed)[1])  # the running figure
    for precision in ["f32", "int8"]:
        scored = scored_logits(logits, path, chunks, precision=precision, cache="f32")
        ours = perplexity(scored, chunks)
        print(f"{kind} in {precision}: perplexity {ours:.3f}, and {theirs:.3f} in llama.cpp")
        assert ours == pytest.approx(theirs, rel=0.01)
