"""A model's defaults for sampling and its end tokens, from each kind of file."""

import json
import subprocess

import pytest
from gguf_files import write

GREEDY = {"temperature": 0, "top_k": 0, "top_p": 1, "min_p": 0, "repetition_penalty": 1}
GREEDY |= {"max_new_tokens": 0, "eos_token_id": []}
SAMPLED = {"temperature": 0.6, "top_k": 20, "top_p": 0.95, "min_p": 0.05, "repetition_penalty": 1.1}


@pytest.fixture
def read(build_folder):
    """The settings, or the message that refuses them."""

    def run(path):
        command = [build_folder / "tests/runner/generation_config", path, "100"]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        assert result.returncode in (0, 1)
        return result.stderr or json.loads(result.stdout)

    return run


def write_files(folder, config, generation):
    for name, settings in ("config.json", config), ("generation_config.json", generation):
        if settings is not None:
            (folder / name).write_text(json.dumps(settings))
    return folder


@pytest.mark.parametrize(
    ("config", "generation", "expected"),
    [
        ({}, None, {}),
        ({"eos_token_id": 2}, None, {"eos_token_id": [2]}),
        ({"eos_token_id": 2}, {"eos_token_id": None}, {"eos_token_id": [2]}),
        ({"eos_token_id": 2}, {"eos_token_id": [7, 0, 7, -1, 100]}, {"eos_token_id": [7, 0]}),
        ({}, {"do_sample": True}, {"temperature": 1, "top_k": 50}),
        ({}, {"do_sample": True, "top_k": -1}, {"temperature": 1}),
        ({}, {"do_sample": True, **SAMPLED}, SAMPLED),
        ({"do_sample": True, **SAMPLED}, {"top_k": 0}, SAMPLED | {"top_k": 0}),
        ({}, SAMPLED | {"max_new_tokens": 9}, SAMPLED | {"temperature": 0, "max_new_tokens": 9}),
    ],
)
def test_folders(read, tmp_path, config, generation, expected):
    assert read(write_files(tmp_path, config, generation)) == GREEDY | expected


@pytest.mark.parametrize(
    ("generation", "words"),
    [
        ({"temperature": -1}, '"temperature" must be a number from 0 to 1000, but is -1'),
        ({"top_p": 1.5}, '"top_p" must be a number from 0 to 1, but is 1.5'),
        ({"top_k": "9"}, '"top_k" must be a whole number'),
        ({"do_sample": 1}, '"do_sample" must be true or false'),
        ({"eos_token_id": [1, "</s>"]}, '"eos_token_id" must be a token\'s id'),
        ({"eos_token_id": list(range(33))}, "it has more than 32 end tokens"),
    ],
)
def test_bad_settings_are_refused_by_name(read, tmp_path, generation, words):
    assert f"generation_config.json: {words}" in read(write_files(tmp_path, {}, generation))


def test_gguf_files(read, tmp_path):
    path = tmp_path / "model.gguf"
    keys = {"tokenizer.ggml.tokens": ["a", "<|endoftext|>", "<|im_start|>", "<|eot_id|>", "b", "c"]}
    assert read(write(path, keys)) == GREEDY | {"eos_token_id": [1, 3]}

    keys |= {f"tokenizer.ggml.{end}_token_id": i for end, i in [("eos", 3), ("eot", 4), ("eom", 5)]}
    expected = GREEDY | {"eos_token_id": [3, 4, 5, 1]}
    assert read(write(path, keys | {"general.sampling.top_k": 5})) == (
        expected | {"temperature": 1, "top_k": 5}
    )
    names = {"temperature": "temp", "repetition_penalty": "penalty_repeat"}
    keys |= {f"general.sampling.{names.get(key, key)}": value for key, value in SAMPLED.items()}
    assert read(write(path, keys)) == expected | SAMPLED
