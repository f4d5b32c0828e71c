"""The example of the embedder, on a published model. CTest runs the one of the kernel library."""

import json
import subprocess

import numpy as np
import pytest
from huggingface_hub import snapshot_download

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
FILES = ["config*.json", "modules.json", "sentence*.json", "tokenizer*.json", "1_Pooling/*"]


def test_search_finds_the_nearest_text(treadle, build_folder):
    try:
        folder = snapshot_download(MODEL, allow_patterns=[*FILES, "model.safetensors"])
    except OSError as error:
        pytest.skip(f"{MODEL} cannot be downloaded: {error}")
    texts = ["a pet", "Stocks fell", "My cat sleeps", "It may rain"]
    command = [build_folder / "examples/search", folder, *texts]
    *lines, best = subprocess.check_output(command, text=True).splitlines()
    assert best == "best: My cat sleeps"

    embedded = treadle("embed", "-m", folder, *texts).stdout.splitlines()
    query, *others = (np.array(json.loads(line)["embedding"]) for line in embedded)
    scores = [float(line.split()[0]) for line in lines]
    assert scores == pytest.approx([query @ other for other in others], abs=1e-3)
