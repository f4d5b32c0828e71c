"""Many clients at once, of which some leave and some are wrong, for $TREADLE_SOAK_SECONDS."""

import os
import random
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import openai
import pytest
from servers import LONG, eventually, user

CLIENTS, TOKENS = 64, 24
SECONDS = float(os.environ.get("TREADLE_SOAK_SECONDS", 15))
# Some share a prefix.
PROMPTS = [f"{'A prefix of more than a page. ' * (i % 3)}Question {i * i}" for i in range(96)]
MOST_GROWTH_KIB = 8 << 10


class Visitor:
    """Each method is one visit, which checks what it gets."""

    def __init__(self, server, replies, vectors):
        self.server, self.replies, self.vectors = server, replies, vectors

    def ask(self, i, **fields):
        create = self.server.client.chat.completions.create
        return create(model="random", messages=user(PROMPTS[i]), **{"max_tokens": TOKENS, **fields})

    def chat(self, i):
        assert self.ask(i).choices[0].message.content == self.replies[i]

    def stream(self, i):
        text = "".join(chunk.choices[0].delta.content for chunk in self.ask(i, stream=True))
        assert text == self.replies[i]

    def embed(self, i):
        answer = self.server.client.embeddings.create(model="vectors", input=PROMPTS[i : i + 3])
        vectors = [item.embedding for item in answer.data]
        np.testing.assert_allclose(vectors, self.vectors[i : i + 3], atol=1e-5)

    def leave_midway(self, i):
        with self.ask(i, stream=True, max_tokens=200, extra_body={"ignore_eos": True}) as chunks:
            assert next(chunks).choices[0].delta.role == "assistant"

    def leave_at_once(self, i):
        body = {"model": "random", "prompt": PROMPTS[i], "max_tokens": LONG, "ignore_eos": True}
        self.server.send("/v1/completions", body).close()

    def send_a_bad_id(self, i):
        with pytest.raises(openai.BadRequestError, match=f"token {i}:"):
            self.server.client.completions.create(model="random", prompt=[1] * i + [-1])

    def send_bad_json(self, i):
        self.server.refusal(400, "/v1/embeddings", PROMPTS[i].encode())

    VISITS = [chat, stream, embed] * 2 + [leave_midway, leave_at_once, send_a_bad_id, send_bad_json]

    def keep_visiting(self, seed, until):
        dice, made = random.Random(seed), Counter()
        while time.monotonic() < until:
            visit = dice.choice(self.VISITS)
            visit(self, dice.randrange(len(PROMPTS)))
            made[visit.__name__] += 1
        return made


def resident_kib(server):
    return int(
        re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{server.process.pid}/status").read_text())[1]
    )


@pytest.mark.slow
def test_each_client_gets_its_own_answer_and_memory_stays_flat(serve, generated, embedded, program):
    replies = generated(PROMPTS, "-n", TOKENS)
    assert len(set(replies)) > len(PROMPTS) / 2
    with serve("--cache-tokens", 1024) as server:  # so small that requests wait and are preempted
        visitor = Visitor(server, replies, embedded(PROMPTS))
        made, memory = Counter(), []
        for part in range(3):
            until = [time.monotonic() + SECONDS / 3] * CLIENTS
            seeds = range(part * CLIENTS, (part + 1) * CLIENTS)
            with ThreadPoolExecutor(CLIENTS) as threads:
                made = sum(threads.map(visitor.keep_visiting, seeds, until), made)
            eventually(lambda: server.figure("queue_taken") == 0)
            memory.append(resident_kib(server))
        print(dict(made), memory, "KiB,", server.figure("preemptions_total", "random"), "preempted")
        assert len(made) == len(set(Visitor.VISITS))
        assert server.figure("abandoned_total", "random") > 0
        assert server.figure("cache_held_tokens", "random") == 0
        if b"san_init" not in program.read_bytes():  # a sanitizer holds on to what is freed
            assert memory[-1] - memory[0] < MOST_GROWTH_KIB
