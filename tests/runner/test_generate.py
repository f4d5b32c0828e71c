"""Generated text against transformers': the same greedy text in f32, and the model's settings."""

import json
import os
import subprocess

import pytest
import torch
from checkpoints import download, write_json
from decoders import convert_decoder, load_decoder, make_decoder
from tokenizers import Tokenizer, decoders
from transformers import AutoTokenizer

PROMPTS = ["a", "The cat sat on the mat. " * 13, "The cat sat on the mat. " * 2, "Dvořák, 世界"]
NEW = 24


def make_model(folder, model_type, **changes):
    make_decoder(folder, model_type, **{"eos_token_id": None, **changes})
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.save(str(folder / "tokenizer.json"))
    return tokenizer


def reference(folder, tokenizer, **settings):
    """The ids that follow each prompt."""
    model = load_decoder(folder)
    prompts = [torch.tensor([tokenizer.encode(prompt).ids]) for prompt in PROMPTS]
    return [
        model.generate(ids, max_new_tokens=NEW, **settings)[0, ids.shape[1] :].tolist()
        for ids in prompts
    ]


def generate(treadle, model, prompts, *options):
    lines = "".join(json.dumps(prompt) + "\n" for prompt in prompts)
    words = ["--device", "cpu", "--precision", "f32", "-i", "-", "--input-format", "jsonl"]
    printed = treadle("generate", "-m", model, *words, *options, input=lines).stdout
    return [json.loads(line) for line in printed.split("\n")[:-1]]


def texts_of(records):
    return [record["text"] for record in records]


@pytest.mark.parametrize(
    ("model_type", "changes"),
    [("qwen3", {}), ("qwen2", {}), ("llama", {}), ("mistral", {"sliding_window": 20})],
)
def test_greedy_text(treadle, tmp_path, model_type, changes):
    tokenizer = make_model(tmp_path, model_type, **changes)
    expected = tokenizer.decode_batch(reference(tmp_path, tokenizer))
    assert texts_of(generate(treadle, tmp_path, PROMPTS, "--raw", "-n", NEW)) == expected


def test_a_gguf_file_and_the_example_give_that_text_too(treadle, build_folder, tmp_path):
    tokenizer = make_model(tmp_path, "llama")
    ids = reference(tmp_path, tokenizer)
    records = generate(treadle, convert_decoder(tmp_path), PROMPTS, "--raw", "-n", NEW)
    assert texts_of(records) == tokenizer.decode_batch(ids)

    command = [build_folder / "examples/complete", tmp_path, PROMPTS[0], PROMPTS[3]]
    no_gpu = {**os.environ, "VK_DRIVER_FILES": os.devnull}  # so it computes in f32
    printed = subprocess.run(command, capture_output=True, check=True, env=no_gpu).stdout.decode()
    first, second = (tokenizer.decode(ids[i][:20]).replace("\0", "") for i in (0, 3))
    assert printed == f"1:{first}\n2:{second}\n"


def test_the_penalty_and_end_tokens_of_the_generation_config(treadle, tmp_path):
    tokenizer = make_model(tmp_path, "qwen3")
    plain = reference(tmp_path, tokenizer)
    penalized = reference(tmp_path, tokenizer, repetition_penalty=1.7)
    assert penalized != plain
    end = penalized[1][9]
    settings = {"repetition_penalty": 1.7, "eos_token_id": [end], "max_new_tokens": NEW}
    write_json(tmp_path / "generation_config.json", settings)

    records = generate(treadle, tmp_path, PROMPTS, "--raw")
    for record, ids in zip(records, penalized, strict=True):
        kept = ids[: ids.index(end)] if end in ids else ids
        assert record["text"] == tokenizer.decode(kept)
        assert record["finish"] == ("end_token" if end in ids else "max_tokens")
        assert record["generated_tokens"] == len(kept) + (end in ids)
    overridden = generate(
        treadle, tmp_path, PROMPTS, "--raw", "--ignore-end", "--repetition-penalty", 1
    )
    assert texts_of(overridden) == tokenizer.decode_batch(plain)


def test_draws_follow_the_models_distribution(treadle, tmp_path):
    """Each line has its own seed. The bound is 4.5 deviations."""
    tokenizer = make_model(tmp_path, "qwen3")
    settings = {"do_sample": True, "temperature": 0.3, "top_k": 4}
    write_json(tmp_path / "generation_config.json", settings)
    logits = load_decoder(tmp_path)(torch.tensor([tokenizer.encode("a").ids])).logits[0, -1]
    top = logits.topk(4)
    expected = dict.fromkeys(tokenizer.decode_batch(top.indices[:, None].tolist()), 0.0)
    for token, share in zip(top.indices, (top.values / 0.3).softmax(0), strict=True):
        expected[tokenizer.decode([token])] += share.item()

    drawn = texts_of(generate(treadle, tmp_path, ["a"] * 2000, "--raw", "-n", 1, "--seed", 0))
    assert set(drawn) == set(expected) and len(expected) > 1
    for text, share in expected.items():
        assert drawn.count(text) / len(drawn) == pytest.approx(share, abs=0.05)


@pytest.mark.slow
def test_a_real_model_with_its_chat_template(treadle):
    folder = download("HuggingFaceTB/SmolLM2-135M-Instruct")
    tokenizer, model = AutoTokenizer.from_pretrained(folder), load_decoder(folder)
    questions = ["What is the capital of France?", "Write a poem on a loom.", "Say 世界 twice 🙂"]
    records = generate(treadle, folder, questions, "-n", NEW)
    for question, record in zip(questions, records, strict=True):
        chat = [{"role": "user", "content": question}]
        prompt = tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, return_tensors="pt", return_dict=True
        )
        length = prompt["input_ids"].shape[1]
        ids = model.generate(**prompt, max_new_tokens=NEW, do_sample=False)[0, length:]
        assert (record["prompt_tokens"], record["generated_tokens"]) == (length, len(ids))
        assert record["text"] == tokenizer.decode(ids, skip_special_tokens=True)
    assert "Paris" in records[0]["text"] and records[0]["finish"] == "end_token"
