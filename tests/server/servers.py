"""Tiny models whose tokens are bytes, and running `treadle serve` on loopback."""

import http.client
import json
import os
import re
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import openai
from cli import test_generate_command as parrot
from safetensors.numpy import save_file

END, VOCABULARY, WIDTH = parrot.END, parrot.END + 1, 32
LONG = 100_000  # tokens, which take a test's lifetime to read or to generate
PATIENCE = 60  # seconds


def random_weights():
    dice = np.random.default_rng(0)
    sizes = {parrot.WIDTH: WIDTH}
    return {
        name: dice.normal(0, 0.4, [sizes.get(n, n) for n in array.shape]).astype("f4")
        for name, array in parrot.make_weights().items()
    }


def save_model(folder, weights, files, **config):
    """`files` maps the paths of further JSON files to their contents."""
    config = {
        "model_type": "llama",
        "vocab_size": VOCABULARY,
        "hidden_size": len(weights["model.norm.weight"]),
        "intermediate_size": 8,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "head_dim": 8,
        "max_position_embeddings": 2 * LONG,
        "tie_word_embeddings": False,
        "eos_token_id": END,
        **config,
    }
    for name, content in {"config.json": config, **files}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    parrot.make_tokenizer().save(str(folder / "tokenizer.json"))
    save_file(weights, folder / "model.safetensors")
    return folder


def user(content):
    return [{"role": "user", "content": content}]


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.01)
    return result


class Server:
    """A context in which it runs. It must then stop cleanly, with no report of a sanitizer."""

    def __init__(self, program, *arguments, env=None):
        self.log = tempfile.NamedTemporaryFile()
        words = [program, "serve", "--device", "cpu", "--threads", 1, "--port", 0, *arguments]
        inherited = {name: value for name, value in os.environ.items() if "API_KEY" not in name}
        self.process = subprocess.Popen(
            [str(word) for word in words], stderr=self.log, env=inherited | (env or {})
        )
        self.stopping = False

    def __enter__(self):
        eventually(lambda: "listening on" in self.said() or self.process.poll() is not None)
        found = re.search(r"listening on (http://127\.0\.0\.1:(\d+))\n", self.said())
        assert found, self.said()
        self.url, self.port = found[1], int(found[2])
        self.client = self.client_with("unused")
        return self

    def __exit__(self, *problem):
        try:
            self.stop()
            status = self.process.wait(5 if any(problem) else PATIENCE)
        finally:
            self.process.kill()
            print(said := self.said())
            self.log.close()
        assert status == 0 and "Sanitizer" not in said

    def stop(self):
        if not self.stopping:
            self.process.terminate()
        self.stopping = True

    def said(self):
        return Path(self.log.name).read_text()

    def client_with(self, key):
        direct = openai.DefaultHttpxClient(trust_env=False)
        return openai.OpenAI(
            base_url=f"{self.url}/v1", api_key=key, max_retries=0, http_client=direct
        )

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)

    def send(self, path, body=None, headers=None):
        """Gives the connection, without reading the answer. A dict is sent as JSON."""
        connection = self.connect()
        body = json.dumps(body).encode() if isinstance(body, dict) else body
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        return connection

    def ask(self, *request):
        """The status and the text of the answer, which must be valid UTF-8."""
        connection = self.send(*request)
        response = connection.getresponse()
        answer = response.status, response.read().decode()
        connection.close()
        return answer

    def refusal(self, status, *request):
        code, text = self.ask(*request)
        assert code == status, text
        error = json.loads(text)["error"]
        assert set(error) == {"message", "type", "param", "code"}
        return error

    def figure(self, name, model=None):
        labels = rf'{{model="{model}",[^}}]*}}' if model else ""
        return int(re.search(rf"^treadle_{name}{labels} (\d+)$", self.ask("/metrics")[1], re.M)[1])

    def occupy(self, **fields):
        """Starts a request to "random" that goes on until its connection is closed."""
        taken = self.figure("queue_taken")
        body = {"model": "random", "prompt": "a", "max_tokens": LONG, "ignore_eos": True}
        connection = self.send("/v1/completions", body | fields)
        eventually(lambda: self.figure("queue_taken") > taken)
        return connection

    def is_listening(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0
