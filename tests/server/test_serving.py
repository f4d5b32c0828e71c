"""Models, limits, the key, clients that leave, and stopping."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import openai
import pytest
from gguf_files import SIZES, model_tensors, tokenizer_keys, write
from servers import LONG, PATIENCE, Server, eventually, parrot, random_weights, save_model, user

COMPLETE = "/v1/completions"
HELLO = {"model": "parrot", "prompt": ">"}


def is_idle(server):
    return server.figure("queue_taken") == server.figure("cache_held_tokens", "random") == 0


def test_each_model_has_the_task_that_it_was_made_for(server, client):
    tasks = {model.id: model.tasks for model in client.models.list()}
    assert tasks == {"parrot": ["generate"], "random": ["generate"]} | {
        name: ["embed"] for name in ("vectors", "prompted")
    }
    assert client.models.retrieve("parrot").max_model_len == 128
    with pytest.raises(openai.NotFoundError, match="'gpt'.* parrot"):
        client.completions.create(model="gpt", prompt="a")
    with pytest.raises(openai.NotFoundError):
        client.models.retrieve("gpt")
    with pytest.raises(openai.BadRequestError, match="--embed"):
        client.embeddings.create(model="random", input="a")
    assert "several" in server.refusal(400, COMPLETE, {"prompt": "a"})["message"]


def test_the_task_of_a_gguf_file_and_of_a_model_that_cannot_generate(program, models, tmp_path):
    config = json.loads((models["random"] / "config.json").read_text()) | {"rms_norm_eps": 1e-6}
    keys = {f"llama.{SIZES[name]}": value for name, value in config.items() if name in SIZES}
    keys |= tokenizer_keys(parrot.make_tokenizer(), "gpt-2", merges=["a b"])
    keys["tokenizer.ggml.tokens"][0] = "ab"  # a file cannot have an empty list of merges
    tensors = model_tensors(models["random"], config, "f32")
    paths = [
        write(tmp_path / f"{pooling}.gguf", keys | {"llama.pooling_type": pooling}, tensors)
        for pooling in (None, 0, 3)
    ]
    late = {"general.description": "a" * 100_000} | keys | {"llama.pooling_type": 3}
    paths.append(write(tmp_path / "late.gguf", late, tensors))
    paths.append(save_model(tmp_path / "both-ways", random_weights(), {}, is_causal=False))
    with Server(program, *(f"--model={path}" for path in paths)) as server:
        tasks = [model.tasks for model in server.client.models.list()]
        assert tasks == [["generate"], ["generate"], ["embed"], ["embed"], ["embed"]]


def test_only_the_server_needs_libmicrohttpd(treadle, models, tmp_path):
    (tmp_path / "libmicrohttpd.so.12").write_text("no library")
    without = {"LD_LIBRARY_PATH": tmp_path}
    assert treadle("tokenize", "-m", models["random"], "a", env=without).stdout == "[97]\n"
    refused = treadle("serve", "--port", 0, "-m", "./unread", env=without, check=False)
    assert refused.returncode == 1 and "apt-get install libmicrohttpd12" in refused.stderr


def test_one_model_at_both_tasks_under_its_own_name(program, tmp_path):
    folder = save_model(tmp_path / 'a="b\\', random_weights(), {})
    with Server(program, "--embed", folder, "--generate", folder) as server:
        assert server.client.models.retrieve(str(folder)).tasks == ["embed", "generate"]
        assert len(server.client.models.list().data) == 1
        assert server.ask("/v1/embeddings", {"input": "a"})[0] == 200
        assert server.ask(COMPLETE, {"prompt": "abc"})[0] == 200
        error = server.refusal(400, "/v1/chat/completions", {"messages": user("a")})
        assert "template" in error["message"]
        metrics = server.ask("/metrics")[1]
        assert f'total{{model="{tmp_path}/a=\\"b\\\\",task="generate"}} 3\n' in metrics
        assert 'treadle_requests_total{route="/v1/embeddings",code="200"} 1\n' in metrics


def test_what_keeps_it_from_starting(treadle, models, server):
    def refusal(*words):
        result = treadle("serve", "--device", "cpu", "--port", 0, *words, check=False)
        return result.returncode, result.stderr.splitlines()[-result.returncode]

    model = ["-m", f"a={models['parrot']}"]
    for words, status, cause in [
        ([], 2, "no model"),
        ([*model, "--api-key", ""], 2, "not empty"),
        ([*model, "--port", server.port], 1, "in use"),
        ([*model, "-m", f"a={models['vectors']}"], 1, "two models are named 'a'"),
        (["-m", "./missing.gguf"], 1, "missing.gguf"),
    ]:
        code, message = refusal(*words)
        assert code == status and cause in message


def test_bad_requests_get_errors_in_valid_json(server):
    assert "/v1" in server.refusal(404, "/%ff%1b/completions")["message"]
    assert "POST" in server.refusal(405, COMPLETE)["message"]
    for body, cause in [
        (b"", "not JSON"),
        (b'{"prompt": "\xff"}', "UTF-8"),
        (b'{"prompt": "\\ud800"}', "not JSON"),
        (b'{"n": 1, "n": 2}', "duplicate"),
        (b"[]", "object"),
        (b'{"a":' + b"[" * 100_000, "32 deep"),
        (HELLO | {"user": [{}] * 102_047}, "102049 arrays and objects, and the limit is 102048"),
        (HELLO | {"x" + "é" * 2000: 1}, "unknown"),
    ]:
        assert cause in server.refusal(400, COMPLETE, body)["message"]
    assert server.ask(COMPLETE, HELLO | {"user": [{}] * 102_046})[0] == 200
    marked = b"\xef\xbb\xbf" + json.dumps(HELLO | {"prompt": '"' + "[" * 50}).encode()
    assert server.ask(COMPLETE, marked)[0] == 200


@pytest.mark.parametrize("by_flag", [True, False])
def test_the_key(serve, by_flag):
    flags = ["--api-key", "sesame"] if by_flag else []
    with serve(*flags, env={"TREADLE_API_KEY": "other" if by_flag else "sesame"}) as server:
        assert server.client_with("sesame").completions.create(**HELLO).choices
        for key in ["other", "sesam", "sesamf", "sesamesesame"]:
            with pytest.raises(openai.AuthenticationError):
                server.client_with(key).completions.create(**HELLO)
        for path in ["/metrics", "/v1/models", "/nothing"]:
            assert server.refusal(401, path)["code"] == "invalid_api_key"
        assert server.ask("/health")[0] == 200
        assert "sesame" not in server.said()


def test_the_limits(serve):
    with serve("--max-body", 1000, "--max-inputs", 3, "--max-queue", 4) as server:
        body = json.dumps(HELLO).encode()
        assert server.ask(COMPLETE, body.ljust(1000))[0] == 200
        assert "limit is 1000" in server.refusal(413, COMPLETE, body.ljust(1001))["message"]
        server.refusal(413, COMPLETE, iter([body, b" " * 5000]))  # in chunks
        server.refusal(413, COMPLETE, b"", {"Content-Length": 1 << 40})  # before any of it comes
        with pytest.raises(openai.BadRequestError, match="4 items.* limit is 3"):
            server.client.embeddings.create(model="vectors", input=list("abcd"))
        with pytest.raises(openai.BadRequestError, match="4 choices.* limit is 3"):
            server.client.completions.create(model="parrot", prompt=["a", "b"], n=2)

        busy = [server.occupy(n=3), server.occupy()]
        with pytest.raises(openai.RateLimitError, match="4 places"):
            server.client.completions.create(**HELLO)
        server.refusal(429, "/v1/embeddings", {"model": "vectors", "input": "a"})
        for connection in busy:
            connection.close()
        eventually(lambda: is_idle(server))
        assert server.ask(COMPLETE, HELLO)[0] == 200


def test_all_bodies_in_flight_have_a_limit(server):
    size = 8 << 20
    held = [server.send(COMPLETE, b"x" * (size - 1), {"Content-Length": size}) for _ in range(40)]
    assert any(last.send(b"x") or last.getresponse().status == 429 for last in reversed(held))
    for connection in held:
        connection.close()
    eventually(lambda: server.ask(COMPLETE, json.dumps(HELLO).encode().ljust(1 << 20))[0] == 200)


def test_a_silent_client_is_dropped_and_one_that_waits_is_not(serve):
    with serve("--idle-timeout", 1, "--parallel", 1) as server:
        busy = server.occupy()
        waiting = [server.occupy(max_tokens=3, stream=stream) for stream in (False, True)]
        silent = server.send(COMPLETE, b"{", {"Content-Length": 10})
        assert silent.sock.recv(1) == b""
        time.sleep(1.2)
        busy.close()
        for connection in waiting:
            assert b'"length"' in connection.getresponse().read()


@pytest.mark.parametrize("stream", [False, True])
def test_a_client_that_leaves_frees_its_pages(serve, stream):
    with serve("--parallel", 1) as server:

        def figure(name):
            return server.figure(name, "random")

        reading = server.occupy(prompt=[1] * LONG, stream=stream)
        eventually(lambda: figure("cache_held_tokens") > 0)
        queued = server.occupy(stream=stream)
        eventually(lambda: figure("waiting") == 1)
        queued.close()
        eventually(lambda: figure("abandoned_total") == 1 and figure("waiting") == 0)
        reading.close()
        eventually(lambda: is_idle(server))
        assert figure("generated_tokens_total") == 0

        decoding = server.occupy(stream=stream)
        eventually(lambda: figure("generated_tokens_total") > 0)
        decoding.close()
        eventually(lambda: is_idle(server))
        assert figure("abandoned_total") == 3


def test_a_client_that_does_not_read_holds_up_nobody(program, models):
    name = "n" * 20_000  # is in every chunk, and so fills the socket's buffers
    with Server(program, "-m", f"{name}={models['random']}") as server:
        body = {"prompt": "a", "max_tokens": 1000, "ignore_eos": True, "n": 4, "seed": 1}
        slow = server.send(COMPLETE, body | {"stream": True})
        eventually(lambda: server.figure("generated_tokens_total", name) == 4000)
        expected = [
            choice["text"] for choice in json.loads(server.ask(COMPLETE, body)[1])["choices"]
        ]
        texts = [""] * 4
        for event in slow.getresponse().read().decode().split("\n\n")[:-2]:
            (choice,) = json.loads(event.removeprefix("data: "))["choices"]
            texts[choice["index"]] += choice["text"]
        assert [text[:50] for text in texts] == [text[:50] for text in expected]
        assert min(map(len, texts)) > 500


def test_sigterm_finishes_the_work_in_flight(serve):
    with serve("--parallel", 1) as server:
        kept = server.send("/health")
        kept.getresponse().read()
        busy = server.occupy()
        waiting = [server.occupy(max_tokens=3, stream=stream) for stream in (False, True)]
        server.stop()
        eventually(lambda: not server.is_listening())
        kept.request("GET", "/health")
        assert kept.getresponse().status == 503
        busy.close()
        for connection in waiting:
            assert b'"length"' in connection.getresponse().read()


def test_a_second_signal_stops_it_at_once(serve):
    server = serve().__enter__()
    busy = server.occupy()
    server.process.send_signal(signal.SIGINT)
    eventually(lambda: not server.is_listening())
    server.stop()
    assert server.process.wait(PATIENCE) == -signal.SIGTERM
    busy.close()


def test_the_benchmark_runs(server):
    script = Path(__file__).parents[2] / "bench/serve.py"
    load = "--model random --clients 3 --requests 2 --warm-up 0 --prompt-tokens 9 --tokens 5"
    printed = subprocess.check_output([sys.executable, script, server.url, *load.split()])
    result = json.loads(printed)
    assert (result["prompt_tokens"], result["generated_tokens"]) == (6 * 9, 6 * 5)
    assert 0 < result["first_token_median_ms"] <= result["latency_p99_ms"]
