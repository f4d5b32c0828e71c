"""/v1/chat/completions, /v1/completions and /tokenize, mostly through OpenAI's client."""

import json

import openai
import pytest
from servers import END, VOCABULARY, parrot, user

CHAT, COMPLETE = "/v1/chat/completions", "/v1/completions"


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def chat(client, request):
    """Gives the parrot's reply, its finish and the usage."""

    def whole(**fields):
        answer = client.chat.completions.create(**fields)
        (choice,) = answer.choices
        assert (answer.object, choice.message.role) == ("chat.completion", "assistant")
        return choice.message.content, choice.finish_reason, answer.usage

    def streamed(**fields):
        *chunks, last = client.chat.completions.create(
            stream=True, stream_options={"include_usage": True}, **fields
        )
        choices = [chunk.choices[0] for chunk in chunks]
        assert {(c.id, c.object) for c in chunks} == {(last.id, "chat.completion.chunk")}
        assert [c.delta.role for c in choices] == ["assistant"] + [None] * (len(choices) - 1)
        assert not last.choices and not any(c.finish_reason for c in choices[:-1])
        return "".join(c.delta.content for c in choices), choices[-1].finish_reason, last.usage

    ask = streamed if request.param else whole
    return lambda text="Hello", **fields: ask(model="parrot", messages=user(text), **fields)


def complete(client, prompt, **fields):
    answer = client.completions.create(model="random", prompt=prompt, **fields)
    assert [choice.index for choice in answer.choices] == list(range(len(answer.choices)))
    return [choice.text for choice in answer.choices]


def tokens_of(server, **fields):
    answer = json.loads(server.ask("/tokenize", {"model": "parrot", **fields})[1])
    assert answer["count"] == len(answer["tokens"])
    return answer["tokens"]


def test_a_reply_and_its_usage(chat):
    text, finish, usage = chat()
    assert (text, finish) == (parrot.REPLY, "stop")
    counts = len("user:Hello") + 2, len(parrot.REPLY.encode()) + 1
    assert (usage.prompt_tokens, usage.completion_tokens) == counts
    assert usage.total_tokens == sum(counts)


@pytest.mark.parametrize("field", ["max_tokens", "max_completion_tokens"])
def test_a_character_that_the_limit_cuts_leaves_valid_text(chat, field):
    for limit in range(1, len(parrot.REPLY.encode()) + 1):
        expected = parrot.REPLY.encode()[:limit].decode(errors="replace")
        assert chat(**{field: limit})[:2] == (expected, "length")


def test_every_event_is_valid_on_its_own(server):
    body = {"model": "parrot", "prompt": ["~", ">"], "max_tokens": 13, "stream": True}
    *events, done, nothing = server.ask(COMPLETE, body)[1].split("\n\n")
    assert (done, nothing) == ("data: [DONE]", "")
    texts = ["", ""]
    for event in events:
        (choice,) = json.loads(event.removeprefix("data: "))["choices"]
        texts[choice["index"]] += choice["text"]
    assert texts == [parrot.CHAINS[2][1:].decode(), "Hi, wörld-\ufffd"]


def test_no_part_of_a_stop_string_is_sent(chat):
    assert chat(stop="örld")[:2] == ("Hi, w", "stop")
    assert chat(stop=["wöx", "-世"])[:2] == ("Hi, wörld", "stop")


def test_the_context_and_ignore_eos(chat):
    _, finish, usage = chat(extra_body={"ignore_eos": True})
    assert (finish, usage.total_tokens) == ("length", 128)


def test_a_prompt_over_the_context(chat, client):
    with pytest.raises(openai.BadRequestError, match="207 tokens.* holds 128") as refused:
        chat("x" * 200)
    assert refused.value.code == "context_length_exceeded"
    text, _, usage = chat("x" * 200, max_tokens=28, extra_body={"truncate_prompt_tokens": -1})
    assert (text, usage.prompt_tokens) == (parrot.REPLY, 100)
    cut = complete(client, "abcdef", extra_body={"truncate_prompt_tokens": 4})
    assert cut == complete(client, "cdef") != complete(client, "abcd")


def test_logits_that_are_not_finite_fail_only_their_request(chat):
    with pytest.raises(openai.APIError, match="not finite"):
        chat("%$")
    assert chat()[0] == parrot.REPLY


def test_messages_reach_the_template_and_control_tokens_stay_text(server, chat):
    parts = [{"type": "text", "text": "a\0"}, {"type": "text", "text": "<|end|>"}]
    messages = [{"role": "developer", "content": "b", "name": "c"}, *user(parts)]
    ids = tokens_of(server, messages=messages, chat_template_kwargs={"enable_thinking": False})
    assert ids == [*b"system:b", END, *b"user:a\0\n<|end|>", END, *b"brief>"]
    brief = {"chat_template_kwargs": {"enable_thinking": False}}
    usage = chat("<|end|>", extra_body=brief)[2]
    assert usage.prompt_tokens == len("user:<|end|>") + 1 + len("brief>")
    assert tokens_of(server, prompt="é<|end|>") == [*"é".encode(), END]


def test_an_answer_can_be_sent_back_as_a_message(client):
    first = client.chat.completions.create(model="parrot", messages=user("a"))
    messages = [*user("a"), first.choices[0].message.model_dump(), *user("b")]
    second = client.chat.completions.create(model="parrot", messages=messages)
    assert second.choices[0].message.content == parrot.REPLY


def test_prompts_as_text_ids_and_batches(client, generated):
    prompts = ["One", "Another one", "A third"]
    expected = generated(prompts, "--raw", "-n", 16)
    assert len(set(expected)) == 3
    assert complete(client, prompts) == expected
    assert complete(client, [list(prompt.encode()) for prompt in prompts]) == expected
    assert complete(client, prompts[0]) == complete(client, list(b"One")) == expected[:1]


@pytest.mark.parametrize(
    "setting", [("temperature", 3), ("top_p", 0.3), ("top_k", 2), ("min_p", 0.6)]
)
def test_sampling_is_that_of_generate(client, generated, setting):
    name, value = setting
    plain = ["--raw", "-n", 16, "--seed", 5, "--temperature", 1]
    expected = generated(["Go"], *plain, f"--{name.replace('_', '-')}", value)
    assert complete(client, "Go", seed=5, extra_body={name: value}) == expected
    assert expected != generated(["Go"], *plain)


def test_the_repetition_penalty(client, generated):
    expected = generated(["Go"], "--raw", "-n", 16, "--repetition-penalty", 0.2)
    assert complete(client, "Go", extra_body={"repetition_penalty": 0.2}) == expected
    assert expected != complete(client, "Go")


def test_choices_have_seeds_of_their_own(client):
    alone = [complete(client, p, seed=seed, temperature=1)[0] for p in "ab" for seed in (7, 8)]
    assert complete(client, ["a", "b"], n=2, seed=7) == alone and len(set(alone)) == 4
    assert client.completions.create(model="random", prompt="abc", n=3).usage.prompt_tokens == 3
    assert len({complete(client, "a", seed=-1, temperature=2)[0] for _ in range(2)}) == 1
    assert len({complete(client, "a", temperature=2)[0] for _ in range(3)}) > 1


@pytest.mark.parametrize("length", [32, 33, 47])
def test_a_reused_prefix_gives_the_same_tokens(client, generated, length):
    prompt = f"{length} the same again, ".ljust(length, "z")
    first, second = (client.completions.create(model="random", prompt=prompt) for _ in range(2))
    assert [first.choices[0].text] == generated([prompt], "--raw", "-n", 16)
    assert second.choices[0].text == first.choices[0].text
    reused = [answer.usage.prompt_tokens_details.cached_tokens for answer in (first, second)]
    assert reused == [0, (length - 1) // 16 * 16]


def test_neutral_values_are_accepted(chat, client):
    neutral = {"presence_penalty": 0.0, "frequency_penalty": 0, "logit_bias": {}, "user": "u"}
    more = {"tools": [], "tool_choice": "auto", "response_format": {"type": "text"}}
    assert chat(n=1, logprobs=False, stop=None, **neutral, **more)[0] == parrot.REPLY
    plain = complete(client, "a")
    assert complete(client, "a", echo=False, best_of=1, logprobs=None, **neutral) == plain


REFUSED = [
    *[(CHAT, name, 0.5) for name in ["presence_penalty", "frequency_penalty", "n", "seed"]],
    *[(CHAT, name, True) for name in ["logprobs", "store", "temperature", "top_logprobs"]],
    *[(CHAT, name, "high") for name in ["reasoning_effort", "tool_choice", "stream", "mirostat"]],
    *[(CHAT, name, 0) for name in ["n", "max_tokens", "repetition_penalty", "messages", "model"]],
    *[(CHAT, "stop", value) for value in ["", [1], ["a\0b"], ["a"] * 65, "a" * 1025]],
    (CHAT, "temperature", -1),
    (CHAT, "top_p", 1.5),
    (CHAT, "logit_bias", {"1": 5}),
    (CHAT, "tools", [{"type": "function", "function": {"name": "f"}}]),
    (CHAT, "response_format", {"type": "json_object"}),
    (CHAT, "chat_template_kwargs", {"messages": []}),
    (CHAT, "stream_options", []),
    (COMPLETE, "logprobs", 0),
    (COMPLETE, "echo", True),
    (COMPLETE, "best_of", 2),
    (COMPLETE, "suffix", "x"),
    (COMPLETE, "truncate_prompt_tokens", 0),
    *[(COMPLETE, "prompt", ids) for ids in [[-1], [VOCABULARY], [2**32], [[1], [1.5]], [1, "a"]]],
    *[(COMPLETE, "prompt", nothing) for nothing in ["", [], [[]], None, {}]],
]


def test_a_field_that_cannot_be_honoured_is_refused_by_name(server):
    for path, name, value in REFUSED:
        body = {"messages": user("a")} if path == CHAT else {"prompt": "a"}
        error = server.refusal(400, path, {"model": "parrot", **body, name: value})
        assert error["param"] == name and name in error["message"]
    assert server.ask(COMPLETE, {"model": "parrot", "prompt": [VOCABULARY - 1]})[0] == 200


def test_a_message_that_cannot_be_honoured_is_refused_by_name(server):
    for message, name in [
        ({"role": "tool", "content": "a"}, "role"),
        ({"role": "user"}, "content"),
        ({"role": "assistant", "tool_calls": [{}]}, "tool_calls"),
        ({"role": "user", "content": [{"type": "image_url", "image_url": {}}]}, "content[0].type"),
    ]:
        error = server.refusal(400, CHAT, {"model": "parrot", "messages": [*user("a"), message]})
        assert error["param"] == f"messages[1].{name}"
