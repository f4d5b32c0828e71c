"""`treadle generate`, on a model of bytes whose every next token is known."""

import itertools
import json
import os
import pty
import re
import select
import signal
import subprocess

import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

END, WIDTH = 256, 264
# In each of these, a byte is followed by the next. Any other is followed by the end token.
CHAINS = [">Hi, wörld-世!".encode(), b"12341", b"~\x1b[5m\xc2\x9b\x07\r\n\tX", b"%&#"]
REPLY = "Hi, wörld-世!"
NOT_FINITE = ord("#")
# The reply starts from the last byte: ">", or the one that the message has before a "$".
TEMPLATE = (
    "{% for message in messages %}{{ message.role }}:{{ message.content }}<|end|>{% endfor %}"
    "{% if enable_thinking is defined and not enable_thinking %}brief{% endif %}"
    "{% set last = messages[-1].content %}{{ last[-2] if last.endswith('$') else '>' }}"
)


def make_tokenizer():
    """A byte's id is its value."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [byte for byte in range(256) if byte not in printable]
    vocabulary = {chr(byte): byte for byte in printable}
    vocabulary |= {chr(256 + i): byte for i, byte in enumerate(others)}
    tokenizer = Tokenizer(models.BPE(vocabulary, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    tokenizer.add_special_tokens(["<|end|>"])
    return tokenizer


def make_weights():
    """The layer adds nothing, so the output matrix sees the last token alone."""
    following = dict.fromkeys(range(END + 1), END)
    following |= dict(pair for chain in CHAINS for pair in itertools.pairwise(chain))
    output = np.zeros((END + 1, WIDTH), "f4")
    output[list(following.values()), list(following)] = 1
    table = np.eye(END + 1, WIDTH, dtype="f4")
    table[NOT_FINITE, 0] = np.nan
    weights = {"model.embed_tokens.weight": table, "lm_head.weight": output}
    layer = "model.layers.0"
    for name in ["model.norm", f"{layer}.input_layernorm", f"{layer}.post_attention_layernorm"]:
        weights[f"{name}.weight"] = np.ones(WIDTH, "f4")
    for name in ["self_attn.q", "self_attn.k", "self_attn.v", "mlp.gate", "mlp.up"]:
        weights[f"{layer}.{name}_proj.weight"] = np.zeros((8, WIDTH), "f4")
    for name in ["self_attn.o", "mlp.down"]:
        weights[f"{layer}.{name}_proj.weight"] = np.zeros((WIDTH, 8), "f4")
    return weights


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parrot")
    config = {
        "model_type": "llama",
        "vocab_size": END + 1,
        "hidden_size": WIDTH,
        "intermediate_size": 8,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
        "head_dim": 8,
        "max_position_embeddings": 1 << 20,
        "tie_word_embeddings": False,
        "eos_token_id": END,
    }
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": TEMPLATE}))
    make_tokenizer().save(str(folder / "tokenizer.json"))
    save_file(make_weights(), folder / "model.safetensors")
    return folder


@pytest.fixture
def generate(treadle, model):
    def run(*arguments, **options):
        words = ["--device", "cpu", "--threads", 1, "-m", model]
        return treadle("generate", *words, *arguments, **options)

    return run


@pytest.fixture
def start(program, model):
    jobs = []

    def run(*arguments, **options):
        words = [program, "generate", "--device", "cpu", "--threads", "1", "-m", model, *arguments]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        jobs.append(subprocess.Popen(words, bufsize=0, **{**pipes, **options}))
        return jobs[-1]

    yield run
    for job in jobs:
        with job:
            job.kill()


def records_of(result):
    return [json.loads(line) for line in result.stdout.split("\n")[:-1]]


def prompt_tokens(result):
    return int(re.search(r"(\d+) prompt tokens", result.stderr)[1])


def test_one_prompt_prints_only_its_text(generate):
    result = generate("Hello")
    assert result.stdout == generate(input="Hello\nagain").stdout == REPLY
    assert re.search(
        r"12 prompt tokens \(0 reused\) in .* s, 16 generated at .* tokens/s\n$", result.stderr
    )
    assert generate("--raw", "Hi, w").stdout == "örld-世!"


def test_what_shapes_the_prompt(generate, tmp_path):
    plain = prompt_tokens(generate("a"))
    assert prompt_tokens(generate("a", "--system", "bc")) == plain + len("system:bc") + 1
    assert prompt_tokens(generate("a", "--no-think")) == plain + len("brief")
    thinking = generate("a", "--variables", '{"enable_thinking": false}')
    assert prompt_tokens(thinking) == plain + len("brief")
    assert prompt_tokens(generate("a<|end|>")) == plain + len("<|end|>")  # it stays text
    (tmp_path / "t.jinja").write_text("{{ messages[0].content }}w")
    assert generate("a", "--chat-template", tmp_path / "t.jinja").stdout == "örld-世!"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_prompt_and_a_template_as_windows_saves_them(generate, tmp_path, encoding):
    template = tmp_path / "t.jinja"
    template.write_text(
        "{% if messages[0].content == 'é\n\nb' %}\nw{% endif %}\n", encoding, newline="\r\n"
    )
    for prompt in ["é\r\n\r\nb\r\n", "é\n\nb"]:
        result = generate("--chat-template", template, input=prompt.encode(encoding))
        assert result.stdout == "örld-世!"
    assert prompt_tokens(generate("--raw", input="a\rb\r\n".encode(encoding))) == len("a\rb\n")


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        ("w\n".encode("utf-16-le"), ", line 1: a NUL byte"),
        (b"w\ncaf\xe9", ", line 2: invalid UTF-8"),
        ((b"w" * 2**20 + b"\n") * 64, ", line 64: the text has more than 64 MiB"),
    ],
    ids=["NUL", "cp1252", "large"],
)
def test_a_prompt_or_a_template_that_is_no_text(generate, tmp_path, data, complaint):
    assert f"standard input{complaint}" in generate("--raw", input=data, check=False).stderr
    template = tmp_path / "t.jinja"
    template.write_bytes(data)
    assert f"t.jinja{complaint}" in generate("a", "--chat-template", template, check=False).stderr
    template.write_bytes(b"")
    assert "is empty" in generate("a", "--chat-template", template, check=False).stderr


def test_text_is_whole_characters_wherever_it_is_cut(generate):
    for count in (6, 7, 12, 13, 14):
        expected = REPLY.encode()[:count].decode(errors="replace")
        assert generate("a", "-n", count, text=False).stdout == expected.encode()


@pytest.mark.parametrize(
    ("options", "text", "finish"),
    [
        (["--stop", "örl"], "Hi, w", "stop_string"),
        (["--stop", "世", "--stop", ", wö"], "Hi", "stop_string"),
        (["--stop", "wörms", "--stop", "!?"], REPLY, "end_token"),
        (["--stop", ", wa", "-n", 5], "Hi, w", "max_tokens"),
        (["--context", 12], "Hi, ", "context"),
        (["--ignore-end", "--show-special", "-n", 17], REPLY + "<|end|>" * 2, "max_tokens"),
        (["--ignore-end", "-n", 17, "--kv-cache", "fp8"], REPLY, "max_tokens"),
    ],
)
def test_how_a_text_ends(generate, options, text, finish):
    (record,) = records_of(generate("-i", "-", *options, input="a\n"))
    assert (record["text"], record["finish"]) == (text, finish)


def test_a_prompt_past_the_context_gives_both_counts(generate):
    result = generate("--raw", "a" * 50, "--context", 40, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "50 tokens, and the context holds 40" in result.stderr and "--context" in result.stderr
    assert "filled the context of 40" in generate("--raw", "1", "--context", 40).stderr
    small_cache = generate("--raw", "a" * 50, "--cache-tokens", 32, check=False)
    assert "holds 32" in small_cache.stderr and "raise --cache-tokens" in small_cache.stderr


def test_a_seed_repeats_a_line_of_a_batch(generate):
    options = ["--temperature", 9, "-n", 6, "--ignore-end"]
    records = records_of(generate("-i", "-", *options, "--seed", 5, input="a\n" * 3))
    assert [record["seed"] for record in records] == [5, 6, 7]
    assert len({record["text"] for record in records}) == 3
    assert generate("a", *options, "--seed", 7).stdout == records[2]["text"]
    unseeded = [records_of(generate("-i", "-", input="a\na\n")) for _ in range(2)]
    assert len({record["seed"] for records in unseeded for record in records}) == 4
    assert "greedy by default" in generate("a", "--top-p", 0.5).stderr


def test_a_batch_keeps_its_order_in_a_small_cache(generate, tmp_path):
    prompts = ["1", "w", "z" * 40 + "d", "!"] * 40
    (tmp_path / "in.txt").write_text("\n".join(prompts))
    options = ["--raw", "-n", 50, "--parallel", 3, "--cache-tokens", 96]
    assert generate("-i", tmp_path / "in.txt", "-o", tmp_path / "out.jsonl", *options).stdout == ""
    records = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [record["index"] for record in records] == list(range(len(prompts)))
    assert [r["text"] for r in records] == [("2341" * 13)[:50], "örld-世!", "-世!", ""] * 40


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        (b"a" * 99, "line 3: the prompt has 99 tokens"),
        (b"\xff", "line 3: invalid UTF-8"),
        (b"%", "line 3: the model's logits are not finite"),
    ],
)
def test_the_lines_before_a_bad_one_get_their_results(generate, line, complaint):
    options = ["--raw", "-i", "-", "--context", 64, "-n", 20]
    result = generate(*options, input=b"1\nw\n" + line + b"\nw\n", check=False)
    assert result.returncode == 1 and complaint in result.stderr
    assert [record["text"] for record in records_of(result)] == ["2341" * 5, "örld-世!"]


@pytest.mark.parametrize("line", [b"a" * 99, b"\xff"])
def test_a_file_is_checked_before_results_are_at_stake(generate, tmp_path, line):
    """The first line would fail too, but only once it runs."""
    source, target = tmp_path / "in.txt", tmp_path / "out.jsonl"
    source.write_bytes(b"%\n\n" + line)
    result = generate("--raw", "-i", source, "-o", target, "--context", 64, check=False)
    assert result.returncode == 1 and "in.txt, line 3: " in result.stderr
    assert list(tmp_path.iterdir()) == [source]


def test_a_checked_file_is_read_again_from_where_it_began(start, tmp_path):
    source, target = tmp_path / "in.txt", tmp_path / "out.jsonl"
    source.write_bytes(b'skipped\n{"a": "w"}\n\nw\n')
    with source.open("rb", buffering=0) as file:
        file.seek(len("skipped\n"))
        job = start("--raw", "-i", "-", "-o", target, stdin=file)
    notes = job.communicate()[1].decode()
    assert notes.count("looks like JSON Lines") == notes.count("has 1 blank line;") == 1
    texts = [json.loads(line)["text"] for line in target.read_text().splitlines()]
    assert texts == ["", "", "örld-世!"]


def test_a_failed_batch_keeps_the_old_file_and_its_own_results(generate, tmp_path):
    target = tmp_path / "out.jsonl"
    target.write_text("old")
    for runs in (1, 2):
        result = generate("--raw", "-i", "-", "-o", target, input="w\n%\nw\n", check=False)
        assert result.returncode == 1 and "line 2: the model's logits" in result.stderr
        kept = tmp_path / re.search(r"kept in (.*)", result.stderr)[1]
        assert json.loads(kept.read_text())["text"] == "örld-世!"
        assert target.read_text() == "old" and len(list(tmp_path.iterdir())) == 1 + runs


def test_a_blank_line_with_nothing_to_continue_gets_an_empty_result(generate):
    result = generate("--raw", "-i", "-", input="\nw\n\n")
    ends = [(record["text"], record["finish"]) for record in records_of(result)]
    assert ends == [("", "no_prompt"), ("örld-世!", "end_token"), ("", "no_prompt")]
    assert "2 blank lines" in result.stderr


def test_a_pipe_is_answered_line_by_line_until_it_closes(start):
    job = start("-i", "-")
    for _ in range(2):
        job.stdin.write(b"a\n")
        assert select.select([job.stdout], [], [], 60)[0]
        assert json.loads(job.stdout.readline())["text"] == REPLY
    job.stdout.close()
    job.stdin.write(b"a\n")
    assert job.wait(60) == -signal.SIGPIPE


def test_an_endless_text_streams_and_ends_with_its_pipe(start):
    job = start("--raw", "1")
    assert job.stdout.read(1) == b"2"
    job.stdout.close()
    assert job.wait(60) == -signal.SIGPIPE


class Terminal:
    def __init__(self, start, *arguments):
        self.ours, theirs = pty.openpty()
        self.job = start(*arguments, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)

    def type(self, keys, until=b"\n> "):
        """Gives what is shown from now on, through `until`."""
        os.write(self.ours, keys)
        shown = b""
        while until not in shown:
            assert select.select([self.ours], [], [], 60)[0], shown
            shown += os.read(self.ours, 4096)
        return shown


def test_a_conversation(start):
    terminal = Terminal(start, "--system", "Be brief.")
    terminal.type(b"")
    assert REPLY.encode() in terminal.type(b"Hello \\\nthere\n")
    steering = terminal.type(b"~$\n")
    assert b"\r\n [5m    \r\n\tX\r\n" in steering

    terminal.type(b"1$\n", until=b"23412341")
    terminal.job.send_signal(signal.SIGINT)
    terminal.type(b"")
    assert b"invalid UTF-8" in terminal.type(b"\xff\n")
    terminal.type(b"/clear\n")
    assert REPLY.encode() in terminal.type(b"Again\n")
    reused = re.search(rb"\((\d+) reused\)", terminal.type(b"\x04", until=b"tokens/s"))
    assert int(reused[1]) == 32 + 64 + 16  # the turns repeat 35, 69 and 22 tokens of earlier ones
    assert terminal.job.wait(60) == 0
    os.close(terminal.ours)


def test_a_pipe_gets_the_text_as_it_is(generate):
    assert generate("~$", text=False).stdout == CHAINS[2][1:]


def test_models_that_cannot_serve(treadle, generate, tiny, model, tmp_path):
    assert "can embed but not generate" in treadle("generate", "-m", tiny, "a", check=False).stderr
    assert "config.json" in treadle("generate", "-m", tmp_path, "a", check=False).stderr
    for name in ["config.json", "tokenizer.json", "model.safetensors"]:
        (tmp_path / name).symlink_to(model / name)
    assert "see --raw" in treadle("generate", "-m", tmp_path, "a", check=False).stderr
    result = generate("a", "--context", 1 << 21, check=False)
    assert "past the model's limit of 1048576" in result.stderr


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ([], "no prompt"),
        (["a", "b"], "one prompt"),
        (["a", "-i", "x"], "not both"),
        (["a", "--raw", "--system", "b"], "--raw uses no chat template"),
        (["a", "--temperature", "-1"], "--temperature takes a number from 0"),
        (["a", "--temperature", "nan"], "not 'nan'"),
        (["a", "--top-p", "0,9"], "from 0 to 1, not '0,9'"),
        (["a", "--repetition-penalty", "0"], "above 0"),
        (["a", "--stop", ""], "not empty"),
        (["-i", "-", "--stop", "\udcff"], "--stop: invalid UTF-8"),
        (["-i", "-", "--system", "\udcff"], "--system: invalid UTF-8"),
        (["a", "--kv-cache", "q4"], "f32|f16|bf16|fp8"),
        (["a", "--variables", "[]"], "a JSON object"),
        (["-i", "-", "-o", "x.csv"], "JSON Lines"),
    ],
)
def test_wrong_usage(generate, words, complaint):
    result = generate(*words, check=False)
    assert (result.returncode, result.stdout) == (2, "")
    assert complaint in result.stderr
