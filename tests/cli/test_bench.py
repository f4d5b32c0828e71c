"""`treadle bench` runs its cases and reports them truthfully. Nothing here depends on speed."""

import json
import re

import pytest

CASES = ["matmul:64x64x64", "norm:8x64", "prefill-causal:1x4x2x16x32", "embed-minilm:2x8"]


@pytest.fixture
def bench(treadle):
    def run(*arguments, **options):
        return treadle("bench", "--device", "cpu", *arguments, **options)

    return run


def test_rates_are_the_work_over_the_time(bench):
    report = json.loads(bench(*CASES, "--precision", "f32", "--json").stdout)
    assert report["device"] == "cpu"
    assert [(row["case"], row["type"]) for row in report["results"]] == [(c, "f32") for c in CASES]
    work = [
        ("flops_per_second", 2 * 64**3),
        ("bytes_per_second", 2 * 8 * 64 * 4),
        ("flops_per_second", 2 * 4 * 16 * 16 * 32),
        ("tokens_per_second", 2 * 8),
    ]
    for row, (rate, amount) in zip(report["results"], work, strict=True):
        assert row[rate] * row["seconds"] == pytest.approx(amount, rel=1e-4)
    assert report["results"][-1]["device_memory"] > 0


@pytest.mark.parametrize(
    ("case", "tokens", "entry_bytes"),
    [
        ("decode-batch", 3 * 4096, 2),
        ("paged", 3 * 4096, 2),
        ("paged-split-fp8", 3 * 4096, 1),
        ("paged-uneven", 102 * 4096, 2),
    ],
)
@pytest.mark.slow
def test_decoding_counts_the_bytes_of_its_cache(bench, case, tokens, entry_bytes):
    (row,) = json.loads(bench(f"{case}:3x1x1x4096x16", "--json").stdout)["results"]
    read = row["bytes_per_second"] * row["seconds"]  # each is printed to a few digits
    assert read == pytest.approx(2 * tokens * 16 * entry_bytes, rel=1e-4)


@pytest.mark.slow
def test_generation_counts_only_the_decoding_and_keeps_its_model(bench):
    result = bench("generate-small-q4:2x20x3", "generate-small-q4:1x1x2", "--json", "--profile")
    first, second = json.loads(result.stdout)["results"]
    assert first["tokens_per_second"] * first["seconds"] == pytest.approx(2 * 3, rel=1e-4)
    assert second["tokens_per_second"] * second["seconds"] == pytest.approx(2, rel=1e-4)
    assert first["load_seconds"] > 0 < first["first_token_seconds"] and "load_seconds" not in second
    assert re.search(r"gather \S+ 2x1024x1 +3 calls", result.stderr)


@pytest.mark.slow
def test_generation_rounds_activations_unless_a_precision_is_asked_for(bench, treadle):
    features = json.loads(treadle("devices", "--json").stdout)[0]["features"]
    case = ["generate-small-q4:1x1x1", "--profile"]
    assert ("-int8-" in bench(*case).stderr) == ("avx2" in features or "neon-dot" in features)
    assert "-int8-" not in bench(*case, "--precision", "f32").stderr


def test_a_line_for_each_case(bench):
    lines = bench(*CASES[:2]).stdout.splitlines()
    assert [line.split()[:2] for line in lines] == [[case, "f16"] for case in CASES[:2]]
    assert "TFLOP/s" in lines[0] and "GB/s" in lines[1]


def test_variants(bench):
    rows = json.loads(bench(CASES[0], "--variant", "portable", "--json").stdout)["results"]
    names = [row["variant"] for row in rows]
    assert len(set(names)) == len(names) > 1 and all("portable" in name for name in names)


def test_a_profile_goes_to_standard_error(bench):
    result = bench(CASES[-1], "--profile", "--json")
    assert len(json.loads(result.stdout)["results"]) == 1
    assert "attention" in result.stderr and "calls of" in result.stderr


@pytest.mark.parametrize(
    ("words", "status", "complaint"),
    [
        ("norm:8x64 matmull", 2, "the cases are matmul, "),
        ("matmul:64x64", 2, "wrong sizes"),
        ("norm:8x64x2", 2, "wrong sizes"),
        ("norm:0x64", 2, "wrong sizes"),
        ("norm:8x99999999999999999999", 2, "wrong sizes"),
        ("norm:", 2, "wrong sizes"),
        ("norm:8x64 --variant none", 1, 'no variant with "none"'),
        ("embed-minilm:2x8 --variant avx2", 1, "a model takes no --variant"),
        ("generate --variant avx2", 1, "a model takes no --variant"),
        ("generate-small-q4:1x50000x1", 1, "past the model's limit of 40960"),
        ("prefill-full:1x3x2x8x16", 1, "3 query heads is not a multiple of 2"),
    ],
)
def test_refusals(bench, words, status, complaint):
    result = bench(*words.split(), check=False)
    assert (result.returncode, result.stdout) == (status, "")
    assert complaint in result.stderr
