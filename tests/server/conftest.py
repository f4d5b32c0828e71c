"""The models, a server that has them all, and what the other commands make of the same input."""

import json
import warnings

import numpy as np
import pytest
from servers import LONG, Server, parrot, random_weights, save_model

PACKAGE = "sentence_transformers.models"
EMBEDDER = {
    "modules.json": [
        {"type": f"{PACKAGE}.Transformer", "path": ""},
        {"type": f"{PACKAGE}.Pooling", "path": "pool"},
        {"type": f"{PACKAGE}.Normalize", "path": "norm"},
    ],
    "pool/config.json": {"pooling_mode_mean_tokens": True},
    "sentence_bert_config.json": {"max_seq_length": 1500},
}
PROMPTED = {"prompts": {"query": "find: "}, "default_prompt_name": "query"}


@pytest.fixture(autouse=True)
def allow_completions():
    """OpenAI's client warns of each call of /v1/completions."""
    warnings.filterwarnings("ignore", "deprecated", DeprecationWarning)


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    """Each name's folder. The parrot's every next token is known."""
    root = tmp_path_factory.mktemp("served")
    chat = {"tokenizer_config.json": {"chat_template": parrot.TEMPLATE}}
    prompted = EMBEDDER | {"config_sentence_transformers.json": PROMPTED}
    spoiled = random_weights()
    spoiled["model.embed_tokens.weight"][parrot.NOT_FINITE] = np.nan
    return {
        "parrot": save_model(
            root / "parrot", parrot.make_weights(), chat, max_position_embeddings=128
        ),
        "random": save_model(root / "random", random_weights(), chat),
        "vectors": save_model(root / "vectors", spoiled, EMBEDDER),
        "prompted": save_model(root / "prompted", random_weights(), prompted),
    }


@pytest.fixture(scope="session")
def serve(program, models):
    """`with serve("--max-queue", 2) as server:`"""
    named = [word for name, folder in models.items() for word in ("-m", f"{name}={folder}")]
    usual = [*named, "--cache-tokens", 2 * LONG]
    return lambda *arguments, **options: Server(program, *usual, *arguments, **options)


@pytest.fixture(scope="module")
def server(serve):
    with serve() as running:
        yield running


@pytest.fixture
def client(server):
    return server.client


@pytest.fixture(scope="session")
def generated(treadle, models):
    """The texts that `treadle generate` gives for some prompts, one at a time."""

    def run(prompts, *options):
        words = ["--device", "cpu", "--threads", 1, "-m", models["random"], "--parallel", 1]
        result = treadle("generate", *words, "-i", "-", *options, input="\n".join(prompts))
        return [json.loads(line)["text"] for line in result.stdout.split("\n")[:-1]]

    return run


@pytest.fixture(scope="session")
def embedded(treadle, models):
    def run(texts, *options, model="vectors"):
        result = treadle("embed", "--device", "cpu", "-m", models[model], *options, *texts)
        return np.array([json.loads(line)["embedding"] for line in result.stdout.splitlines()])

    return run
