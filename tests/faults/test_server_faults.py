"""A request gets its right answer or an error, and the server goes on unless its device is lost."""

import http.client
import json
import re
import select
from concurrent.futures import ThreadPoolExecutor

import pytest
from sweep import PATIENCE, agree

PARTS = [{"type": "text", "text": "Hi"}, {"type": "text", "text": "there"}]
SHORT = {"model": "decoder", "max_tokens": 3, "temperature": 0}
CHAT = SHORT | {"messages": [{"role": "user", "content": PARTS, "name": "me"}], "tools": []}
STREAM = {"stream": True, "stream_options": {"include_usage": True}}
COMPUTING = [
    ("/v1/embeddings", {"model": "encoder", "input": ["a", "The cat"], "dimensions": 4}),
    ("/v1/embeddings", {"model": "encoder", "input": [[1, 2, 3]]}),
    ("/v1/completions", SHORT | {"prompt": ["a", "b"], "stop": ["x"]}),
    ("/v1/chat/completions", CHAT | {"chat_template_kwargs": {"a": 1}}),
    ("/v1/chat/completions", CHAT | STREAM),
]
OTHERS = [
    ("/tokenize", {"model": "decoder", "prompt": "The cat"}),
    ("/v1/models", None),
    ("/v1/models/decoder", None),
    ("/v1/models/absent", None),
    ("/v1/completions", SHORT | {"prompt": "a", "unheard_of": 1}),
    ("/metrics", None),
]
CHANGING = re.compile(
    r'cmpl-\w+|"(created|cached_tokens)":\d+|treadle_requests_total.*\n| \d+$', re.M
)


def join_stream(text):
    """However the text was cut into chunks. The last event is left as it is."""
    *events, last = [event.removeprefix("data: ") for event in text.split("\n\n")[:-1]]
    choices = [choice for event in events for choice in json.loads(event)["choices"]]
    content = "".join(choice["delta"]["content"] for choice in choices)
    ends = [choices[0]["delta"].get("role"), choices[-1]["finish_reason"], events[-1]]
    return last if last != "[DONE]" else f"{content} {ends}"


def ask(port, path, body):
    """The status and the text. An error in a stream counts as 500, and no answer at all as 0."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=PATIENCE)
    try:
        connection.request("POST" if body else "GET", path, body and json.dumps(body))
        response = connection.getresponse()
        status, text = response.status, response.read().decode()
    except ConnectionError:
        return 0, ""
    finally:
        connection.close()
    if text.startswith("data: "):
        text = join_stream(text)
        status = 500 if text.startswith('{"error"') else status
    return status, CHANGING.sub("", text)


def judge(answer, right, cause, others=()):
    status, text = answer
    if status in others or (status == right[0] and agree(text, right[1])):
        return None
    if status != 500 or not re.fullmatch(rf'{{"error":{{"message":"[^"]*{cause}.*}}}}', text):
        return f"it answered {status} {text}, and not {right}"


@pytest.fixture
def serving(faulty, subjects):
    words = [word for name in ["encoder", "decoder"] for word in ("-m", f"{name}={subjects[name]}")]
    words += ["--device", "cpu", "--threads", 1, "--port", 0, "--cache-tokens", 256]
    return lambda fault: faulty(fault, "serve", *words, env={"TREADLE_API_KEY": None})


def start(process):
    """The port, or None if it has failed to start."""
    process.start()
    while not (found := re.search(r"listening on http://127.0.0.1:(\d+)\n", process.written()[1])):
        if select.select([process.socket], [], [], 0.002)[0]:
            return None
    return int(found[1])


def stop(process):
    process.process.terminate()
    return list(process.finish())[0]


@pytest.mark.parametrize("fault", ["memory", "exhaustion", "refusal"])
def test_each_call_for_a_request_fails_in_turn(serving, fault):
    with serving(fault) as process:
        port = start(process)
        for request in COMPUTING + (OTHERS if fault != "refusal" else []):
            answers = []

            def trial(request=request, answers=answers):
                answers.append(ask(port, *request))

            # The right answer comes last, as it leaves lists that later requests need not make.
            process.sweep(trial)
            right = ask(port, *request)
            assert right[0] == 200 or "absent" in request[0] or "unheard_of" in request[1]
            assert [judge(answer, right, "memory", [0]) for answer in answers] == [None] * len(
                answers
            )
            assert [status for status, _ in answers].count(0) <= 2  # no room for any answer
        assert stop(process) == 0


def test_each_allocation_of_starting_fails_in_turn(serving):
    def trial():
        port = start(process)
        status = stop(process) if port else list(process.finish())[0]
        said = process.written()[1]
        cause = re.search("memory|cannot start .*thread", said)
        if (status, bool(cause)) != ((0, False) if port else (1, True)):
            return f"it ended with status {status}, and said: {said}"

    with serving("memory") as process:
        process.sweep(trial)


def test_a_lost_device_fails_all_that_wait_and_ends_the_server(serving):
    def trial():
        port = start(process)
        answers = list(clients.map(lambda request: ask(port, *request), COMPUTING)) if port else []
        struck = not port or process.relent()
        status = list(process.finish())[0] if struck else stop(process)
        said = process.written()[1]
        if struck and (status != 1 or "device was lost" not in said.splitlines()[-1]):
            return f"it ended with status {status}, and said: {said}"
        # Those that come once it is stopping are turned away.
        faults = [judge(*pair, "lost", [0, 503]) for pair in zip(answers, rights, strict=False)]
        return next(filter(None, faults), None)

    with serving("loss") as process, ThreadPoolExecutor(len(COMPUTING)) as clients:
        port = start(process)
        rights = [ask(port, *request) for request in COMPUTING]
        assert stop(process) == 0 and {status for status, _ in rights} == {200}
        process.sweep(trial)
