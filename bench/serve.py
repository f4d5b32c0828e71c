"""Loads a server of OpenAI's /v1/completions with concurrent streams, and times them.

    python3 bench/serve.py http://127.0.0.1:8080 --clients 64 --prompt-tokens 128 --tokens 128

Each client sends its requests one after another. Prompts are distinct, so no cache helps, and
replies have a fixed length. It needs only the standard library.
"""

import argparse
import http.client
import json
import math
import multiprocessing
import os
import random
import string
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

Prompt = str | list[int]
# Ids that any vocabulary has, past the control tokens with which some begin.
FIRST_ID, LAST_ID = 32, 255
START_SECONDS = 0.5  # for all processes to get ready


@dataclass
class Timing:
    sent: float
    first_token: float
    ended: float
    prompt_tokens: int


def make_prompts(options: argparse.Namespace, count: int, dice: random.Random) -> list[Prompt]:
    length = options.prompt_tokens
    if options.text:
        return ["".join(dice.choices(string.ascii_letters, k=length)) for _ in range(count)]
    return [dice.choices(range(FIRST_ID, LAST_ID + 1), k=length) for _ in range(count)]


def complete(options: argparse.Namespace, prompt: Prompt) -> Timing:
    body = {"prompt": prompt, "max_tokens": options.tokens, "ignore_eos": True, "temperature": 0}
    body |= {"stream": True, "stream_options": {"include_usage": True}}
    body |= {"model": options.model} if options.model else {}
    headers = {"Content-Type": "application/json"}
    headers |= {"Authorization": f"Bearer {options.api_key}"} if options.api_key else {}
    url = urlsplit(options.url)
    kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
    connection = kind(url.netloc, timeout=600)
    path = url.path.rstrip("/").removesuffix("/v1") + "/v1/completions"
    sent = time.monotonic()
    connection.request("POST", path, json.dumps(body | options.extra).encode(), headers)
    response = connection.getresponse()
    if response.status != 200:
        raise RuntimeError(f"status {response.status}: {response.read()!r}")
    first = response.readline()
    first_token = time.monotonic()
    events = (first + response.read()).split(b"data: ")  # only the last ones are parsed
    ended = time.monotonic()
    connection.close()

    usage = json.loads(events[-2]).get("usage") if events[-1].strip() == b"[DONE]" else None
    if not usage or usage["completion_tokens"] != options.tokens:
        raise RuntimeError(f"no reply of {options.tokens} tokens: it ends with {events[-2:]!r}")
    return Timing(sent, first_token, ended, usage["prompt_tokens"])


def run_client(options: argparse.Namespace, start: float, prompts: list[Prompt]) -> list[Timing]:
    time.sleep(max(0, start - time.monotonic()))
    return [complete(options, prompt) for prompt in prompts]


def run_clients(
    options: argparse.Namespace, start: float, clients: list[list[Prompt]]
) -> list[Timing]:
    with ThreadPoolExecutor(len(clients)) as threads:
        return sum(threads.map(partial(run_client, options, start), clients), [])


def run_load(options: argparse.Namespace, prompts: list[Prompt]) -> list[Timing]:
    """Several processes share the clients, as one interpreter could not read them all."""
    clients = [prompts[i :: options.clients] for i in range(options.clients)]
    count = min(options.processes, options.clients)
    with multiprocessing.Pool(count) as processes:
        run = partial(run_clients, options, time.monotonic() + START_SECONDS)
        return sum(processes.map(run, [clients[i::count] for i in range(count)], 1), [])


def percentiles(name: str, seconds: list[float]) -> dict[str, float]:
    ranked = sorted(seconds)
    return {
        f"{name}_{label}_ms": round(1000 * ranked[math.ceil(share * len(ranked)) - 1], 1)
        for label, share in [("median", 0.5), ("p99", 0.99)]
    }


def summarize(timings: list[Timing], tokens: int) -> dict[str, float]:
    seconds = max(t.ended for t in timings) - min(t.sent for t in timings)
    return {
        "requests": len(timings),
        "prompt_tokens": sum(t.prompt_tokens for t in timings),
        "generated_tokens": tokens * len(timings),
        "seconds": round(seconds, 3),
        "tokens_per_second": round(tokens * len(timings) / seconds, 1),
        **percentiles("latency", [t.ended - t.sent for t in timings]),
        **percentiles("first_token", [t.first_token - t.sent for t in timings]),
    }


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    target = parser.add_mutually_exclusive_group(required=True)
    target.add_argument("url", nargs="?")
    target.add_argument("--write-prompts", type=Path, help="for `treadle generate --raw -i`")
    add("--model", help="its name on the server, if that has several")
    add("--api-key", default=os.environ.get("TREADLE_API_KEY"))
    add("--clients", type=int, default=64)
    add("--requests", type=int, default=8, help="from each client")
    add("--warm-up", type=int, default=2, help="requests from each client that are not timed")
    add("--prompt-tokens", type=int, default=128)
    add("--tokens", type=int, default=128, help="in each reply")
    add("--text", action="store_true", help="send that many letters, in place of token ids")
    add("--extra", type=json.loads, default={}, help="a JSON object of further request fields")
    add("--processes", type=int, default=min(8, os.cpu_count() or 1))
    return parser.parse_args()


def main() -> None:
    options = parse()
    options.text |= bool(options.write_prompts)
    dice = random.Random()  # no seed, or a second run would find its prompts in the server's cache
    prompts = make_prompts(options, options.clients * options.requests, dice)
    if options.write_prompts:
        options.write_prompts.write_text("".join(f"{prompt}\n" for prompt in prompts))
        return
    try:
        if options.warm_up:
            run_load(options, make_prompts(options, options.clients * options.warm_up, dice))
        print(json.dumps(summarize(run_load(options, prompts), options.tokens)))
    except (OSError, RuntimeError, http.client.HTTPException) as problem:
        sys.exit(f"{options.url}: {problem}")


if __name__ == "__main__":
    main()
