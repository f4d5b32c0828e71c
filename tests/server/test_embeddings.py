"""/v1/embeddings, against `treadle embed`."""

import string
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import openai
import pytest
from servers import LONG, VOCABULARY, WIDTH


def embed(client, texts, model="vectors", **fields):
    answer = client.embeddings.create(model=model, input=texts, **fields)
    assert [item.index for item in answer.data] == list(range(len(answer.data)))
    return np.array([item.embedding for item in answer.data]), answer.usage.prompt_tokens


def assert_close(vectors, expected):
    np.testing.assert_allclose(vectors, expected, atol=1e-5)


@pytest.mark.parametrize("model, added", [("vectors", 0), ("prompted", len("find: "))])
def test_texts_short_and_past_a_batch(client, embedded, model, added):
    texts = ["A cat", "long " * 280, "é", "longer" * 240, "z"]
    vectors, tokens = embed(client, texts, model)
    assert_close(vectors, embedded(texts, model=model))
    assert tokens == sum(len(text.encode()) + added for text in texts)


def test_ids_and_single_inputs(client, embedded):
    expected = embedded(["ab", "cde"])
    assert_close(embed(client, [list(b"ab"), list(b"cde")])[0], expected)
    assert_close(embed(client, list(b"ab"))[0], expected[:1])
    assert_close(embed(client, "cde")[0], expected[1:])


@pytest.mark.parametrize("count", [3, 4, 5, WIDTH])  # with each padding of base64
def test_dimensions_are_cut_and_then_normalized(client, embedded, count):
    cut = embedded(["A cat"])[:, :count]
    vectors = embed(client, "A cat", dimensions=count)[0]  # the client asks for base64
    assert_close(vectors, cut / np.linalg.norm(cut))
    floats = embed(client, "A cat", dimensions=count, encoding_format="float")[0]
    assert np.array_equal(floats.astype("f4"), vectors)


@pytest.mark.parametrize("model", ["vectors", "prompted"])
def test_a_text_past_the_limit(client, embedded, model):
    for length in (1600, 4000):
        counts = f"({length}|{length + 6}) tokens.* limit is 1500"
        with pytest.raises(openai.BadRequestError, match=counts):
            embed(client, ["a", "b" * length], model)
    text = string.ascii_letters * 40
    for asked, kept in [(-1, 1500), (20, 20)]:
        vectors, tokens = embed(client, text, model, extra_body={"truncate_prompt_tokens": asked})
        assert_close(vectors, embedded([text], "--truncate", "--max-tokens", kept, model=model))
        assert tokens == kept


def test_refusals(server):
    for name, value in [
        *[("dimensions", count) for count in [0, -1, WIDTH + 1, "2"]],
        *[("input", ids) for ids in [[-1], [[1], [VOCABULARY]], None, 5]],
        ("encoding_format", "int8"),
        ("normalize", False),
    ]:
        body = {"model": "vectors", "input": "a", name: value}
        assert server.refusal(400, "/v1/embeddings", body)["param"] == name
    for nothing in ["", [], ["a", ""]]:
        body = {"model": "vectors", "input": nothing}
        assert "no token" in server.refusal(400, "/v1/embeddings", body)["message"]


def test_concurrent_letters_get_their_own_vectors_whatever_fails_beside_them(client, embedded):
    expected = dict(zip(string.ascii_letters, embedded(string.ascii_letters), strict=True))

    def check(letter):
        if letter == "#":
            with pytest.raises(openai.InternalServerError, match="input 1"):
                embed(client, ["a", letter])
        elif letter in "aeiou":
            cut = expected[letter][:8]
            assert_close(embed(client, letter, dimensions=8)[0][0], cut / np.linalg.norm(cut))
        else:
            assert_close(embed(client, letter)[0][0], expected[letter])

    with ThreadPoolExecutor(32) as threads:
        list(threads.map(check, (string.ascii_letters + "##") * 3))


def test_requests_that_wait_are_batched_together(server):
    """Beside a long prompt, the embedder's turns are far enough apart for requests to gather."""
    busy = server.occupy(prompt=[1] * LONG)
    before = server.figure("steps_total", "vectors")
    body = {"model": "vectors", "input": "a"}
    connections = [server.send("/v1/embeddings", body) for _ in range(64)]
    assert {connection.getresponse().status for connection in connections} == {200}
    assert server.figure("steps_total", "vectors") - before < len(connections)
    for connection in [busy, *connections]:
        connection.close()
