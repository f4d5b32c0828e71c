"""Texts are read as they were meant, however the file was saved, or refused by name."""

import gzip
import json
import random

import pytest

TEXTS = ["Dvořák 世界 🎻", "", "  spaces\tstay ", '{"text": "not JSON"}', "a\rb\u2028c", "last"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("ends", [True, False])
def test_lines(read_texts, tmp_path, encoding, newline, ends):
    mark = "\ufeff" if "16" in encoding else ""
    path = tmp_path / "mes données.txt"
    path.write_bytes((mark + newline.join(TEXTS) + newline * ends).encode(encoding))
    assert read_texts("-i", path) == TEXTS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_random_lines_across_read_blocks(read_texts, encoding):
    draw = random.Random(0)
    texts = [
        "".join(draw.choices("a é世🎻\u010a\u0a0a", k=draw.randrange(2000))) for _ in range(150)
    ]
    data = "".join(text + draw.choice(["\n", "\r\n"]) for text in texts).encode(encoding)
    assert read_texts("-i", "-", input=data) == texts


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_joined_files_and_doubled_carriage_returns(read_texts, encoding):
    data = b"".join(part.encode(encoding) for part in ["a\r\n", "b\r\r\n", "c\n", ""])
    assert read_texts("-i", "-", input=data) == list("abc")


def test_threads_keep_the_order_and_stop_at_a_bad_line(treadle, tiny, read_texts, tmp_path):
    texts = [f"{i} " * (i % 50) for i in range(5000)]
    path, data = tmp_path / "many.txt", "".join(f"{text}\n" for text in texts).encode()
    path.write_bytes(data)
    assert read_texts("-i", path, "--threads", "5") == texts
    path.write_bytes(data + b"\xff\n" + data)
    result = treadle("tokenize", "-m", tiny, "-i", path, "--threads", "5", check=False)
    assert len(result.stdout.splitlines()) == len(texts)
    assert result.returncode == 1
    assert "5001" in result.stderr


@pytest.mark.parametrize("data", [b"", b"\xef\xbb\xbf", b"\xff\xfe"])
def test_an_empty_file_has_no_texts(read_texts, data):
    assert read_texts("-i", "-", input=data) == []


@pytest.mark.parametrize("name", ["a.jsonl", "a.NDJSON"])
def test_json_lines_go_by_name_or_option(read_texts, tmp_path, name):
    lines = ['"two\\nlines\\u0000"', '{"id": 123456789012345678901234, "text": "\\ud83c\\udfbb"}']
    texts = ["two\nlines\0", "🎻"]
    data = "\r\n".join(lines).encode("utf-8-sig")
    (tmp_path / name).write_bytes(data)
    assert read_texts("-i", tmp_path / name) == texts
    assert read_texts("-i", "-", "--input-format", "jsonl", input=data) == texts
    assert read_texts("-i", tmp_path / name, "--input-format", "lines") == lines
    assert read_texts("-i", "-", input=data) == lines


def test_json_taken_as_text_is_noted(embed):
    data = '{"text": "a"}\n'
    assert "looks like JSON Lines" in embed("-i", "-", input=data).stderr
    assert "JSON" not in embed("-i", "-", "--input-format", "lines", input=data).stderr
    assert "JSON" not in embed("-i", "-", input="{a}\n").stderr


def test_an_option_overrules_a_name(read_texts, tmp_path):
    for name, form, text in [("a.json", "jsonl", "a"), ("a.csv", "lines", '"a"')]:
        (tmp_path / name).write_text('"a"\n')
        assert read_texts("-i", tmp_path / name, "--input-format", form) == [text]


def test_blank_lines_are_texts(embed):
    result = embed("-i", "-", input="a\n\nb\n \n")
    assert result.stdout == embed("a", "", "b", " ").stdout
    assert "2 blank lines" in result.stderr


def test_blank_json_lines_are_no_records(embed):
    options = ["-i", "-", "--input-format", "jsonl"]
    result = embed(*options, input='"a"\n \n\n"b"\n\n')
    assert [json.loads(line)["index"] for line in result.stdout.splitlines()] == [0, 1]
    assert "2 blank lines" in result.stderr
    assert "blank" not in embed(*options, input='"a"\n\n').stderr
    too_long = embed(*options, input=f'"a"\n\n"{"b" * 99}"\n\n\n"c"\n', check=False)
    assert "standard input, line 3: " in too_long.stderr


@pytest.mark.parametrize(
    ("name", "data", "line", "complaint"),
    [
        ("a.txt", b"fine\ncaf\xe9\n", 2, "invalid UTF-8 at byte 4 (0xE9); convert"),
        ("a.txt", b"\xed\xa0\x80", 1, "invalid UTF-8"),
        ("a.txt", "a\nb".encode("utf-16-le"), 1, "UTF-16"),
        ("a.txt", "a\nb".encode("utf-16")[:-1], 2, "invalid UTF-16"),
        ("a.txt", "a\n\ud800b".encode("utf-16", "surrogatepass"), 2, "invalid UTF-16"),
        ("a.txt", "a".encode("utf-32"), 1, "UTF-32"),
        ("a.txt", gzip.compress(b"a", mtime=0), 1, "gzip"),
        ("a.txt", b"one\rtwo\r", 1, "carriage return"),
        ("a.jsonl", b'"a"\n\nplain\n', 3, "invalid JSON"),
        ("a.jsonl", b'"a" "b"\n', 1, "invalid JSON"),
        ("a.jsonl", b'{"body": "a"}', 1, 'no "text" field'),
        ("a.jsonl", b'{"text": null}', 1, "not a string"),
        ("a.jsonl", b'["a"]', 1, "neither a string nor an object"),
    ],
)
def test_refusals_name_the_file_and_line(embed, tmp_path, name, data, line, complaint):
    (tmp_path / name).write_bytes(data)
    result = embed("-i", tmp_path / name, check=False)
    assert result.returncode == 1
    assert f"{name}, line {line}: " in result.stderr and complaint in result.stderr


def test_other_refusals(embed, tmp_path):
    for arguments, data, complaint in [
        (["fine", b"caf\xe9"], b"", "text 2: invalid UTF-8"),
        (["-i", tmp_path / "none\x1b[2J"], b"", "none [2J: No such file"),
        (["-i", tmp_path], b"", "is a folder"),
        (["-i", "-"], b"a" * (65 << 20), "longer than 64 MiB"),
    ]:
        result = embed(*arguments, input=data, check=False)
        assert result.returncode == 1 and complaint in result.stderr


def test_a_text_past_the_limit(embed):
    data = "short\n" + "a" * 64 + "\nshort\n"
    refused = embed("-i", "-", input=data, check=False)
    assert refused.returncode == 1
    assert all(part in refused.stderr for part in ["line 2", "65", "64", "--truncate"])
    cut = embed("-i", "-", "--truncate", input=data)
    assert len(cut.stdout.splitlines()) == 3 and "1 of 3 texts" in cut.stderr
