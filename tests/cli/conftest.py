"""Commands that run the tiny BERT, and a hub that serves it."""

import hashlib
import json

import pytest
from mock_hub import NAME, WEIGHTS, MockHub
from tiny_bert import make_tokenizer


@pytest.fixture
def read_texts(treadle, tiny):
    """Runs `treadle tokenize`, and turns its ids back into the texts that it read."""
    tokenizer = make_tokenizer()

    def read(*arguments, **options):
        lines = treadle("tokenize", "-m", tiny, *arguments, **options).stdout.splitlines()
        return tokenizer.decode_batch([json.loads(line) for line in lines])

    return read


@pytest.fixture
def embed(treadle, tiny):
    """Runs `treadle embed` on the CPU."""

    def run(*arguments, **options):
        return treadle("embed", "--device", "cpu", "-m", tiny, *arguments, **options)

    return run


@pytest.fixture
def hub(tiny, tmp_path, monkeypatch):
    files = {path.name: path.read_bytes() for path in tiny.iterdir()}
    hub = MockHub(files | {"README.md": b"unneeded", "pytorch_model.bin": b"unneeded"})
    hub.cache = tmp_path / "home/hub"
    hub.folder = hub.cache / "models--owner--model"
    hub.blob = hub.folder / "blobs" / hashlib.sha256(files[WEIGHTS]).hexdigest()
    hub.take_over(monkeypatch, tmp_path / "home")
    monkeypatch.setenv("HF_ENDPOINT", hub.url + "/")
    yield hub
    hub.close()


@pytest.fixture
def fetch(treadle, hub):
    def run(name=NAME, **options):
        return treadle("embed", "--device", "cpu", "-m", name, "text", **options)

    return run


@pytest.fixture
def refusal(fetch):
    def run(name=NAME, **options):
        result = fetch(name, check=False, **options)
        assert (result.returncode, result.stdout) == (1, "")
        return result.stderr

    return run
