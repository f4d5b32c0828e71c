"""What is too large or too deep is refused by name and number, before the memory is spent.

The large files here are holes, which take no room. docs/limits.md lists the limits.
"""

import json
import os
import shutil
import struct

import pytest

DEEP = "[" * 2049


@pytest.fixture
def folder(tiny, tmp_path):
    return shutil.copytree(tiny, tmp_path / "copy")


@pytest.fixture
def complaint(treadle):
    def run(model, *arguments, **options):
        words = ["--device", "cpu", "-m", model, *(arguments or ["text"])]
        result = treadle("embed", *words, check=False, **options)
        assert result.returncode == 1
        return result.stderr

    return run


def write_padded(path, start, size):
    path.write_bytes(start)
    os.truncate(path, size)


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json"])
def test_json_files(complaint, folder, name):
    write_padded(folder / name, b"{}", 2**27 + 1)
    assert f"{name}: the file has 134217729 bytes, and the limit is 128 MiB" in complaint(folder)
    (folder / name).write_text("\n" + DEEP)
    assert f"{name}, line 2: invalid JSON (it nests more than 2048 deep)" in complaint(folder)


def test_json_lines(complaint, tiny):
    said = complaint(tiny, "-i", "-", "--input-format", "jsonl", input=f'"a"\n{DEEP}')
    assert "line 2" in said and "more than 2048 deep" in said


def test_a_list_of_modules_from_the_hub(refusal, hub):
    hub.files["modules.json"] = b"{"
    assert "modules.json" in refusal()
    os.truncate(next(hub.folder.glob("snapshots/*/modules.json")), 2**27 + 1)
    assert "modules.json: the file has 134217729 bytes, and the limit is 128 MiB" in refusal()


def test_a_pattern_that_backtracks(complaint, folder):
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    split = {"type": "Split", "behavior": "Isolated", "invert": False}
    tokenizer["pre_tokenizer"] = {
        "type": "Sequence",
        "pretokenizers": [split | {"pattern": {"Regex": "(a|aa)+$"}}, tokenizer["pre_tokenizer"]],
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    assert "gave up on 61 bytes, at the limit of" in complaint(folder, "a" * 60 + "b")


def test_a_safetensors_header(complaint, folder):
    path = folder / "model.safetensors"
    write_padded(path, struct.pack("<Q", 10**8 + 1), 2 * 10**8)
    assert "claims 100000001 bytes, and the limit is 100000000" in complaint(folder)
    path.write_bytes(struct.pack("<Q", len(DEEP)) + DEEP.encode())
    assert "more than 2048 deep" in complaint(folder)


@pytest.mark.parametrize(
    ("tensors", "keys", "words"),
    [
        (2**20 + 1, 0, "1048577 tensors, and the limit is 1048576"),
        (0, 2**16 + 1, "65537 keys, and the limit is 65536"),
    ],
)
def test_the_counts_of_a_gguf_file(complaint, tmp_path, tensors, keys, words):
    write_padded(tmp_path / "a.gguf", b"GGUF" + struct.pack("<IQQ", 3, tensors, keys), 2**25)
    assert words in complaint(tmp_path / "a.gguf")


def test_a_name_in_a_gguf_file(complaint, tmp_path):
    write_padded(tmp_path / "a.gguf", b"GGUF" + struct.pack("<IQQQ", 3, 0, 1, 256), 1000)
    assert "it has 256 bytes, and the limit is 255" in complaint(tmp_path / "a.gguf")


@pytest.mark.parametrize(
    ("key", "most"),
    [
        ("num_hidden_layers", 2**12),
        ("num_attention_heads", 2**12),
        ("hidden_size", 2**19),
        ("intermediate_size", 2**19),
        ("vocab_size", 2**24),
        ("max_position_embeddings", 2**24),
    ],
)
def test_the_sizes_of_a_model(complaint, folder, key, most):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {key: most + 1}))
    assert f'"{key}" must be a whole number from 1 to {most}, but is' in complaint(folder)
