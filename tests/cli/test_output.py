"""Vectors come out whole and exact, and a failure leaves what was there before."""

import contextlib
import io
import json
import os
import pty
import re
import resource
import select
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

TEXTS = ["one", "two", "three \x1b[2J" + "é" * 20]


def parse(text):
    records = [json.loads(line) for line in text.splitlines()]
    assert [record["index"] for record in records] == list(range(len(records)))
    return np.array([record["embedding"] for record in records], "f4")


@pytest.fixture
def start(program, tiny):
    """Starts a command that reads texts from a pipe."""

    def run(command, *arguments, **options):
        words = [program, command, "--device", "cpu", "-m", tiny, "-i", "-", *arguments]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen(words, bufsize=0, **{**pipes, **options})

    return run


def test_every_format_holds_the_same_bits(embed, tmp_path):
    printed = embed(*TEXTS)
    assert "cpu" in printed.stderr and "\r" not in printed.stderr
    vectors = parse(printed.stdout)
    assert vectors.shape == (3, 16)
    for name in ["v.npy", "v.jsonl"]:
        assert embed(*TEXTS, "-o", tmp_path / name).stdout == ""
    assert (tmp_path / "v.jsonl").read_text() == printed.stdout
    piped = embed(*TEXTS, "--output-format", "npy", text=False).stdout
    assert piped == (tmp_path / "v.npy").read_bytes()
    np.testing.assert_array_equal(np.load(io.BytesIO(piped)), vectors, strict=True)


def test_many_texts_keep_their_order(embed):
    few = parse(embed(*"abcdefg").stdout)
    many = parse(embed("-i", "-", input="\n".join("abcdefg" * 3000)).stdout)
    np.testing.assert_allclose(many, np.tile(few, (3000, 1)), atol=1e-5)


@pytest.mark.skipif(not os.path.exists("/proc/self/status"), reason="needs /proc")
def test_memory_does_not_grow_with_the_input(start):
    environment = {**os.environ, "ASAN_OPTIONS": "quarantine_size_mb=0"}  # it hoards freed memory

    def peak_kib(rounds):
        with start("embed", "--truncate", stdout=subprocess.DEVNULL, env=environment) as job:
            for _ in range(rounds):
                job.stdin.write(b"a\n" * 1000 + b"b" * 100_000 + b"\n")
            status = Path(f"/proc/{job.pid}/status").read_text()
            job.communicate()
        assert job.returncode == 0
        return int(re.search(r"VmHWM:\s*(\d+) kB", status)[1])

    assert peak_kib(100) < peak_kib(10) + 4096  # 90 more rounds read 9 MB and write over 20


def test_no_texts_give_an_empty_matrix(embed, tmp_path):
    embed("-i", "-", "-o", tmp_path / "v.npy", "--dimensions", "5")
    assert np.load(tmp_path / "v.npy").shape == (0, 5)


def test_similarity(embed, tmp_path):
    table = embed(*TEXTS, "--similarity", "-o", tmp_path / "v.npy").stdout
    assert table == embed(*TEXTS, "--similarity").stdout and "\x1b" not in table
    rows = [line.split() for line in table.splitlines()[1:]]
    assert [row[4] for row in rows] == ["one", "two", "three"]
    vectors = np.load(tmp_path / "v.npy")
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    np.testing.assert_allclose(
        np.array([r[1:4] for r in rows], "f4"), vectors @ vectors.T, atol=1e-4
    )
    assert "at most 1000" in embed("--similarity", *"a" * 1001, check=False).stderr


@pytest.fixture
def old(tmp_path):
    """An output file from before, which must be all that the test leaves in its folder."""
    path = tmp_path / "v.npy"
    path.write_text("old\n")
    yield path
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old\n"


def test_a_bad_text_keeps_the_old_file(embed, old):
    assert embed("-i", "-", "-o", old, input=b"a\n" * 9999 + b"\xff", check=False).returncode == 1


def test_a_full_disk_keeps_the_old_file(embed, old):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    result = embed(*"a" * 100, "-o", old, preexec_fn=limit, check=False)
    assert result.returncode == 1 and f"cannot write to {old}" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_the_old_file(start, old, number):
    with start("embed", "-o", old, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as job:
        job.stderr.readline()  # the device is named once the output is open
        assert len(list(old.parent.iterdir())) == 2
        job.send_signal(number)
        assert job.wait(60) == -number


def test_the_input_is_never_the_output(embed, old):
    assert "also the input" in embed("-i", old, "-o", old, check=False).stderr
    with old.open("a") as appended:
        assert "also the input" in embed("-i", old, stdout=appended, check=False).stderr


def test_links_and_modes_stay(embed, tmp_path):
    link, target = tmp_path / "link", tmp_path / "target"
    link.symlink_to("target")
    embed("a", "-o", link, umask=0o027)
    assert target.stat().st_mode & 0o777 == 0o640
    target.chmod(0o604)
    embed("a", "b", "-o", link)
    assert link.is_symlink() and target.stat().st_mode & 0o777 == 0o604
    assert len(parse(target.read_text())) == 2


def test_streams_are_written_in_place(embed, tmp_path):
    expected = embed("a").stdout
    log, fifo = tmp_path / "log", tmp_path / "fifo.npy"
    log.write_text("before\n")
    with log.open("a") as appended:
        embed("a", "-o", "/dev/stdout", stdout=appended)
    assert log.read_text() == "before\n" + expected
    os.mkfifo(fifo)
    with open(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        embed("a", "-o", fifo)
        np.testing.assert_array_equal(np.load(io.BytesIO(reader.read())), parse(expected))
    assert fifo.is_fifo()


def test_places_that_cannot_be_written(embed, tmp_path):
    for path in [tmp_path, tmp_path / "none/v.npy", ""]:
        result = embed("a", "-o", path, check=False)
        assert result.returncode == 1 and "cannot write to" in result.stderr


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("option", ["--truncate", "--similarity", "--help"])
def test_a_full_standard_output(embed, option):
    with open("/dev/full", "w") as full:
        result = embed("a", option, stdout=full, check=False)
    assert result.returncode == 1 and "standard output: No space" in result.stderr


@pytest.mark.parametrize("command", ["embed", "tokenize"])
def test_a_pipe_is_answered_line_by_line_until_it_closes(start, command):
    with start(command) as job:
        for _ in range(2):
            job.stdin.write(b"a\n")
            assert select.select([job.stdout], [], [], 60)[0]
            assert json.loads(job.stdout.readline())
        job.stdout.close()
        job.stdin.write(b"a\n")
        assert job.wait(60) == -signal.SIGPIPE


def test_a_terminal_shows_progress(start, tmp_path):
    ours, theirs = pty.openpty()
    shown = b""
    environment = {**os.environ, "TERM": "xterm"}
    with start("embed", "-o", tmp_path / "v.npy", stderr=theirs, env=environment) as job:
        os.close(theirs)
        deadline = time.monotonic() + 60
        while b"tokens/s" not in shown and time.monotonic() < deadline:
            job.stdin.write(b"a\n")
            if select.select([ours], [], [], 0.05)[0]:
                shown += os.read(ours, 4096)
    with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
        while more := terminal.read(4096):
            shown += more
    assert b"tokens/s" in shown and shown.endswith(b"\r\x1b[K")
