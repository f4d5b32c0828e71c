"""A real model that llama-quantize has quantized gives the vectors that llama-embedding gives."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from checkpoints import cosines, download, embed, load_reference
from gguf_files import convert
from safetensors.torch import save_file

pytestmark = pytest.mark.slow

TEXTS = [
    "A cat is asleep on the sofa.",
    "Interest rates rose again.",
    "a",
    "Gravity is a force that attracts two bodies towards each other. It gives weight to physical "
    "objects and is responsible for the movement of planets around the sun.",
]


def llama(name, *arguments):
    folders = [str(Path(__file__).parents[2] / ".tools/llama/bin"), os.environ["PATH"]]
    program = shutil.which(f"llama-{name}", path=os.pathsep.join(folders))
    if not program:
        pytest.skip(f"llama-{name} is missing; `scripts/setup slow` gets it")
    command = [program, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    assert result.returncode == 0, result.stderr[-2000:]
    return result.stdout


def their_vectors(file):
    """On a busy machine, llama-embedding can exit before its logging thread has written all."""
    options = ["--pooling", "mean", "--embd-output-format", "array", "--no-warmup"]
    for _ in range(20):
        output = llama("embedding", "-m", file, *options, "-p", "\n".join(TEXTS))
        if output.rstrip().endswith("]]"):
            break
    return np.array(json.loads(output))


@pytest.fixture(scope="module")
def unquantized(tmp_path_factory):
    """Its rows are multiples of 256, so the K formats need no stand-ins."""
    source, folder = (
        Path(download("google-bert/bert-base-uncased")),
        tmp_path_factory.mktemp("bert"),
    )
    weights = load_reference(source).half().state_dict()  # with no head, and no "gamma" or "beta"
    save_file(weights, folder / "model.safetensors")
    for name in ["config.json", "tokenizer.json"]:
        shutil.copy(source / name, folder)
    yield convert(folder, folder / "f16.gguf", "f16")
    shutil.rmtree(folder)


@pytest.mark.parametrize("quantization", ["Q4_K_M", "Q8_0"])
def test_vectors_match(treadle, unquantized, quantization):
    file = unquantized.with_name(f"{quantization}.gguf")
    llama("quantize", unquantized, file, quantization)
    expected = their_vectors(file)
    found = cosines(embed(treadle, file, TEXTS, "--device", "cpu"), expected)
    print(f"{quantization}: the least cosine is {found.min():.5f}")
    assert found.min() >= 0.995
    assert cosines(expected, np.roll(expected, 1, axis=0)).max() < 0.9  # so a match means something
