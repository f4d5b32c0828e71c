"""Embedder and Generator, against the program, which other tests hold to transformers."""

import json
import os
import pickle
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from checkpoints import TEXTS, assert_rows_match, embed, make_qwen3, write_json
from mock_hub import NAME, WEIGHTS, MockHub
from test_generate import PROMPTS, generate, make_model, texts_of

import treadle
from treadle import _model_abi as runner

TEMPLATE = "{{ opening }}{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}reply:"
SAMPLING = {"temperature": 1.5, "top_k": 40, "top_p": 0.9, "min_p": 0.01, "repetition_penalty": 1.2}


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    folder = make_qwen3(tmp_path_factory.mktemp("modèle"))
    write_json(folder / "config_sentence_transformers.json", {"prompts": {"query": "Find: "}})
    return folder


@pytest.fixture(scope="module")
def decoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("decoder")
    make_model(folder, "qwen3")
    (folder / "chat_template.jinja").write_text(TEMPLATE)
    return folder


@pytest.fixture
def embedder(encoder):
    return treadle.Embedder(encoder, "cpu", precision="f32")


@pytest.fixture
def generator(decoder):
    return treadle.Generator(decoder, "cpu", precision="f32")


def flags(options):
    pairs = ((f"--{name.replace('_', '-')}", value) for name, value in options.items())
    return [flag if value is True else f"{flag}={value}" for flag, value in pairs]


@pytest.mark.parametrize("texts", [TEXTS, TEXTS * 30], ids=["brief", "long"])
@pytest.mark.parametrize(
    "options",
    [
        {"prompt": "query", "dimensions": 8},
        {"instruction": "Go", "max_tokens": 30, "truncate": True},
    ],
)
def test_vectors_are_the_programs(embedder, encoder, run_program, texts, options):
    vectors = embedder.encode(iter(texts), **options)
    assert vectors.dtype == np.float32
    words = "--device", "cpu", "--precision", "f32", *flags(options)
    assert_rows_match(vectors, embed(run_program, encoder, texts, *words))


def test_one_text_and_none(embedder):
    assert (embedder.dimensions, embedder.device) == (72, "cpu")
    assert np.array_equal(embedder.encode("A cat"), embedder.encode(["A cat"])[0])
    assert embedder.encode([]).shape == (0, 72)


@pytest.mark.parametrize(
    "options",
    [
        {"raw": True},
        {"seed": 5, **SAMPLING},
        {"raw": True, "seed": 1, "temperature": 1, "stop": "e"},
    ],
)
def test_replies_are_the_programs(generator, decoder, run_program, options):
    options = {"max_tokens": 40, **options}
    expected = texts_of(generate(run_program, decoder, PROMPTS, *flags(options)))
    assert generator.generate(PROMPTS, **options) == expected
    assert generator.generate(PROMPTS[0], **options) == expected[0]
    pieces = list(generator.stream(PROMPTS[0], **options))
    assert "".join(pieces) == expected[0] and len(pieces) > 1


def test_conversations_and_variables_reach_the_template(generator):
    messages = [{"role": "system", "content": "Be brief"}, {"role": "user", "content": "Hé"}]
    reply = generator.generate([messages], variables={"opening": "So. "}, max_tokens=9)
    text = "So. system: Be brief\nuser: Hé\nreply:"
    assert reply == generator.generate([text], raw=True, max_tokens=9)


def test_streams_and_threads_share_a_generator(generator):
    expected = generator.generate(PROMPTS, max_tokens=30)
    stream = generator.stream(PROMPTS[0], max_tokens=30)
    first = next(stream)
    with ThreadPoolExecutor(4) as pool:
        assert [*pool.map(lambda p: generator.generate(p, max_tokens=30), PROMPTS)] == expected
    assert first + "".join(stream) == expected[0]


def test_a_thread_that_steps_on_and_on_lets_the_next_one_in(generator):
    session, order = generator._session, []

    def take_turn(name):
        with session.turn(), session.turn():
            order.append(name)

    with session.turn():
        (other := threading.Thread(target=take_turn, args=["other"])).start()
        while session._next.acquire(blocking=False):
            session._next.release()
            other.join(0.001)
        take_turn("within")
    take_turn("again")
    other.join()
    assert order == ["within", "other", "again"]


def test_options_may_be_none_or_from_numpy(generator):
    options = {"max_tokens": 9, "temperature": 1}
    reply = generator.generate("a", seed=np.int32(3), stop=None, variables=None, **options)
    assert reply == generator.generate("a", seed=3, **options)


def steps_something(generator):
    events = runner.c_void_p()
    runner.generator_step(generator._session.model, events)
    return bool(events)


def test_a_dropped_stream_ends_its_request(generator):
    stream = generator.stream("a")
    next(stream)
    assert steps_something(generator)
    del stream
    assert not steps_something(generator)


def test_closing_ends_streams_and_a_later_call_opens_anew(generator):
    expected, stream = generator.generate("a", max_tokens=5), generator.stream("a")
    with generator:
        next(stream)
    assert generator.generate("a", max_tokens=5) == expected
    with pytest.raises(treadle.InvalidError, match="closed during this request"):
        list(stream)


def test_pickles_open_in_another_process(encoder, decoder, child_environment, monkeypatch):
    monkeypatch.chdir(encoder.parent)
    embedder = treadle.Embedder(encoder.name, "cpu", threads=1)
    generator = treadle.Generator(decoder.name, "cpu", context=20)
    work = "[embedder.encode('a').tolist(), generator.generate('a', raw=True)]"
    script = "import json, pickle, sys; embedder, generator = pickle.load(sys.stdin.buffer)"
    pickled = pickle.dumps((embedder, generator))
    command = [sys.executable, "-c", f"{script}; print(json.dumps({work}))"]
    printed = subprocess.check_output(command, input=pickled, cwd="/", env=child_environment)
    assert json.loads(printed) == eval(work) and len(pickled) < 1000


def test_a_forked_child_opens_its_own(encoder, child_environment):
    script = """
import os, signal, sys, treadle
embedder = treadle.Embedder(sys.argv[1], "cpu")
expected = embedder.encode("a" * 500)
if os.fork() == 0:
    signal.alarm(60)
    raise SystemExit(0 if (embedder.encode("a" * 500) == expected).all() else 3)
raise SystemExit(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    subprocess.run([sys.executable, "-c", script, encoder], env=child_environment, check=True)


@pytest.fixture
def ctrl_c():
    """With Python's own handler, which a process that a shell put in the background lacks."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: os.kill(os.getpid(), signal.SIGINT)
    signal.signal(signal.SIGINT, handler)


def test_ctrl_c_stops_embedding(embedder, ctrl_c):
    """The interrupt comes from a thread that could not run if the work held the GIL."""
    report = runner.embedder_get_report(embedder._session.model).contents
    texts = ["a" * 1000] * 2000

    def interrupt():
        while not report.inputs:
            threading.Event().wait(0.001)
        ctrl_c()

    with pytest.raises(KeyboardInterrupt):
        threading.Thread(target=interrupt, daemon=True).start()
        embedder.encode(texts)
    with embedder._session.turn():
        assert 0 < report.inputs < len(texts)
    assert embedder.encode(["a"]).shape == (1, 72)


def test_ctrl_c_stops_generating(generator, ctrl_c, monkeypatch):
    expected, step = generator.generate("a", max_tokens=5), runner.generator_step
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(runner, "generator_step", lambda *all: step(*all) or ctrl_c())
        generator.generate(PROMPTS)
    assert not steps_something(generator)
    assert generator.generate("a", max_tokens=5) == expected


@pytest.fixture
def hub(encoder, tmp_path, monkeypatch):
    paths = [path for path in encoder.rglob("*") if path.is_file()]
    hub = MockHub({str(path.relative_to(encoder)): path.read_bytes() for path in paths})
    hub.take_over(monkeypatch, tmp_path)
    yield hub
    hub.close()


def test_a_name_is_downloaded_once(hub, embedder):
    for _ in range(2):
        named = treadle.Embedder(NAME, "cpu", precision="f32")
        assert np.array_equal(named.encode(TEXTS), embedder.encode(TEXTS))
    assert len(hub.downloads(WEIGHTS)) == 1
    with pytest.raises(treadle.FileError, match="owner/other: .*no such model"):
        treadle.Embedder("owner/other", "cpu")


def test_ctrl_c_stops_a_download(hub, ctrl_c, monkeypatch, tmp_path):
    answer, interrupted = hub.answer, threading.Event()

    def interrupt(handler):
        if handler.command == "GET" and handler.server is hub.servers[1]:
            ctrl_c()
            interrupted.wait()
        return answer(handler)

    monkeypatch.setattr(hub, "answer", interrupt)
    with pytest.raises(KeyboardInterrupt):
        treadle.Embedder(NAME, "cpu")
    interrupted.set()
    for thread in threading.enumerate():
        if thread.name == "treadle":
            thread.join()
    assert [*tmp_path.rglob("*.incomplete")] and not [*tmp_path.rglob(WEIGHTS)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda e, g: e.encode(["a", "b" * 1600]), r"texts\[1\]: .*1500"),
        (lambda e, g: e.encode(["a", "b" * 20], max_tokens=9), r"texts\[1\]: .*9"),
        (lambda e, g: e.encode(["a", "\ud800"]), r"texts\[1\]: .*UTF-8"),
        (lambda e, g: e.encode(["a", None]), r"texts\[1\] is of type NoneType"),
        (lambda e, g: e.encode(["a"], dimensions=2**40), "72"),
        (lambda e, g: e.encode(["a"], prompt="absent"), "absent"),
        (lambda e, g: e.encode(["a"], max_tokens=-1), "max_tokens is -1"),
        (lambda e, g: g.generate(["a", "b" * 1600]), r"prompts\[1\]: .*1500"),
        (lambda e, g: g.generate([{"role": "user"}]), r"prompts\[0\]: this is one message"),
        (lambda e, g: g.generate([["a"]]), "list of messages, each a dict"),
        (lambda e, g: g.generate("a", variables={"a": e}), "variables must be JSON"),
        (lambda e, g: g.generate([[]], raw=True), "a raw prompt is of type list"),
        (lambda e, g: g.generate("a", top_p=2), "top_p"),
        (lambda e, g: g.generate("a", stop="\0"), "stop has a NUL"),
        (
            lambda e, g: treadle.Generator("a/b", kv_cache="q4"),
            "must be one of f32, f16, bf16, fp8",
        ),
    ],
)
def test_refusals(embedder, generator, call, message):
    with pytest.raises(treadle.InvalidError, match=message):
        call(embedder, generator)
    assert not steps_something(generator)


def test_what_cannot_be_opened(encoder, generator, tmp_path):
    with pytest.raises(treadle.FileError, match="absent.*No such file"):
        treadle.Embedder(tmp_path / "absent")
    with pytest.raises(treadle.UnsupportedError, match="abacus"):
        treadle.Embedder(encoder, "abacus")
    with pytest.raises(TypeError, match="'max_new_tokens'; the options are max_tokens"):
        generator.generate("a", max_new_tokens=1)


def test_models_on_cuda(gpu, embedder, generator, encoder, decoder):
    on_gpu = treadle.Embedder(encoder, precision="f32")
    assert on_gpu.device == "cuda:0"
    assert_rows_match(on_gpu.encode(TEXTS * 30), embedder.encode(TEXTS * 30))
    replies = treadle.Generator(decoder, "cuda", precision="f32").generate(PROMPTS, max_tokens=9)
    assert replies == generator.generate(PROMPTS, max_tokens=9)
