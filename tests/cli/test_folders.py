"""Model folders as users copy and edit them."""

import os
import shutil

import pytest

SETTINGS = {
    "modules.json": """[
        {"path": "", "type": "sentence_transformers.models.Transformer"},
        {"path": "1_Pooling", "type": "sentence_transformers.models.Pooling"}
    ]""",
    "1_Pooling/config.json": '{"pooling_mode": "max"}',
    "tokenizer_config.json": "{}",
}
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1000\n"


@pytest.fixture
def folder(tiny, tmp_path):
    copy = shutil.copytree(tiny, tmp_path / "copy")
    (copy / "1_Pooling").mkdir()
    for name, text in SETTINGS.items():
        (copy / name).write_text(text)
    return copy


@pytest.fixture
def run(treadle, folder):
    def embed(*options, model=folder, **keywords):
        return treadle("embed", "--device", "cpu", "-m", model, "text", *options, **keywords)

    return embed


def test_files_saved_on_windows(run, folder):
    expected = run().stdout
    for path in folder.rglob("*.json"):
        path.write_text(path.read_text("utf-8"), "utf-8-sig", newline="\r\n")
    assert run().stdout == expected


def test_any_bytes_in_a_path(run, folder, tmp_path):
    expected = run().stdout
    odd = folder.rename(tmp_path / os.fsdecode(b" %s\\'\"\xe9\n\x1b[2J="))
    assert run(model=os.fsencode(odd)).stdout == expected
    (odd / "config.json").unlink()
    said = run(model=os.fsencode(odd), check=False).stderr
    assert "/ %s\\'\"?  [2J=/config.json: No such file" in said


@pytest.mark.parametrize("name", ["config.json", "tokenizer.json", *SETTINGS])
@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("{}".encode("utf-16"), ": the file is UTF-16; save it as UTF-8"),
        ("{}".encode("utf-16-le"), ": the file is UTF-16; save it as UTF-8"),
        ('{\n"é": 1}'.encode("cp1252"), ", line 2: invalid UTF-8 (0xE9); save the file as UTF-8"),
        (b'{\n"a": 1,\n}', ", line 3: invalid JSON"),
        (b"", ", line 1: invalid JSON"),
        (LFS_POINTER, ": the file is only a Git LFS pointer"),
    ],
)
def test_settings_that_cannot_be_read(run, folder, name, content, complaint):
    (folder / name).write_bytes(content)
    result = run(check=False)
    assert result.returncode == 1 and f"{folder / name}{complaint}" in result.stderr
    assert "delete" not in result.stderr


@pytest.mark.parametrize(
    "name", ["config.json", "tokenizer.json", "model.safetensors", "1_Pooling/config.json"]
)
def test_a_missing_file(run, folder, name):
    (folder / name).unlink()
    result = run(check=False)
    assert result.returncode == 1 and f"{folder / name}: No such file" in result.stderr


def test_a_missing_list_of_modules_is_noted(run, folder):
    assert "modules.json" not in run().stderr
    (folder / "modules.json").unlink()
    assert "no modules.json" in run().stderr


def test_a_file_in_place_of_the_folder(run, folder):
    result = run(model=folder / "model.safetensors", check=False)
    assert result.returncode == 1 and "give the model's folder" in result.stderr


def test_texts_are_not_cut_at_the_wrong_end(run, folder):
    (folder / "tokenizer_config.json").write_text('{"truncation_side": "left"}')
    run()
    result = run("--truncate", check=False)
    assert result.returncode == 1 and "truncation_side" in result.stderr
