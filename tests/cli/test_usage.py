"""Options, help and exit statuses, and the commands that need no model."""

import json
import re

import pytest


@pytest.mark.parametrize(
    "command", ["embed", "generate", "tokenize", "serve", "devices", "check", "bench"]
)
def test_help(treadle, command):
    assert f"\n  {command} " in treadle("--help").stdout
    text = treadle(command, "--help").stdout
    assert f"Usage: treadle {command}" in text and "--device" in text
    assert max(map(len, text.splitlines())) <= 80
    assert treadle("help", command).stdout == treadle("-h", command).stdout == text


def test_version(treadle):
    assert re.fullmatch(r"treadle \d+\.\d+\.\d+\n", treadle("--version").stdout)


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("", "no command"),
        ("embedd", "unknown command 'embedd'"),
        ("embed text", "no model"),
        ("embed -m x", "no texts"),
        ("embed -m", "-m needs a value"),
        ("embed -m x text -i file", "not both"),
        ("embed -m x text --prompt a --instruction b", "not both"),
        ("embed -m x text --trunc", "unknown option '--trunc'"),
        ("embed -m x -5", "put -- before"),
        ("embed -m x text --truncate=1", "takes no value"),
        ("embed -m x text --dimensions 0", "--dimensions takes a whole number from 1"),
        ("embed -m x text --max-tokens 5k", "not '5k'"),
        ("embed -m x text --max-tokens 99999999999999999999", "whole number"),
        ("embed -m x text --precision f1", "f32|f16|bf16"),
        ("embed -m x -i a -i b", "--input can be given only once"),
        ("embed -m x -m y text", "--model can be given only once"),
        ("embed -m x -i texts.CSV", "--input-format"),
        ("embed -m x -i texts.json", "--input-format"),
        ("embed -m x text -o vectors.npz", ".jsonl or .npy"),
        ("tokenize -m x text -o ids.csv", "JSON Lines"),
        ("devices --without avx2", "needs --device"),
        ("tokenize -m x text -o ids.npy", "JSON Lines"),
        ("devices extra", "unexpected argument 'extra'"),
        ("check --threads -1", "--threads takes"),
        ("check matmull", "the operators are"),
    ],
)
def test_wrong_usage(treadle, words, complaint):
    result = treadle(*words.split(), check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert complaint in result.stderr and "--help" in result.stderr


def test_options_in_any_form_and_place(treadle, tiny, read_texts):
    expected = treadle("tokenize", "-m", tiny, "a", "b").stdout
    assert treadle("--threads=1", "tokenize", "a", f"-m{tiny}", "b").stdout == expected
    assert treadle("tokenize", "a", "b", f"--model={tiny}").stdout == expected
    assert read_texts("-", "--", "--help", "", "--") == ["-", "--help", "", "--"]


def test_devices(treadle, device):
    listed = json.loads(treadle("devices", "--json").stdout)
    assert listed[0]["name"] == "cpu"
    (chosen,) = json.loads(treadle("devices", "--json", "--device", device).stdout)
    assert chosen in listed and chosen["name"].startswith(device)
    assert chosen["description"] in treadle("devices").stdout
    for feature in chosen["features"][-1:]:
        options = ["--json", "--device", device, "--without", feature]
        assert feature not in json.loads(treadle("devices", *options).stdout)[0]["features"]


def test_auto_is_never_an_emulated_gpu(treadle):
    (chosen,) = json.loads(treadle("devices", "--json", "--device", "auto").stdout)
    assert chosen["is_gpu"] or chosen["name"] == "cpu"


def test_a_missing_device_is_an_error(treadle, tiny):
    result = treadle("embed", "-m", tiny, "--device", "vulkan:99", "a", check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "vulkan" in result.stderr.lower()


def test_check_reports_the_same_totals_in_both_forms(treadle):
    words = ["check", "softmax", "--quick", "--device", "cpu", "--seed", "7"]
    report = json.loads(treadle(*words, "--json").stdout)
    assert report["passed"] > 0
    assert {variant["operator"] for variant in report["variants"]} == {"softmax"}
    lines = treadle(*words).stdout.splitlines()
    assert lines[-1] == f"{report['passed']} passed, 0 failed, {report['skipped']} skipped"
    assert len(lines) == len(report["variants"]) + 1
