"""Each command that writes ends well on a full disk, a closed pipe or a signal."""

import json
import os
import resource
import shutil
import signal
import subprocess

import pytest

GENERATE = ["generate", "-m", "{decoder}", "--cache-tokens", 64, "-n", 4]
READERS = {
    "embed": ["embed", "-m", "{encoder}", "-i", "-"],
    "npy": ["embed", "-m", "{encoder}", "-i", "-", "--output-format", "npy"],
    "tokenize": ["tokenize", "-m", "{encoder}", "-i", "-"],
    "batch": [*GENERATE, "-i", "-"],
    "generate": GENERATE,
}
OTHERS = {
    "devices": ["devices"],
    "devices-json": ["devices", "--json"],
    "check": ["check", "merge", "--quick"],
    "check-json": ["check", "merge", "--quick", "--json"],
    "bench": ["bench", "norm:1x8"],
    "version": ["--version"],
}


@pytest.fixture
def words_of(subjects):
    def words(name, **changes):
        given = [*(READERS | OTHERS)[name], "--device", "cpu", "--threads", 1]
        return [str(word).format(**subjects | changes) for word in given]

    return words


@pytest.fixture
def old(tmp_path):
    """An output file from before, which must stay as it is."""
    path = tmp_path / "out/old"
    path.parent.mkdir()
    path.write_text("old\n")
    yield path
    assert list(path.parent.iterdir()) == [path] and path.read_text() == "old\n"


def files_up_to(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("name", READERS | OTHERS)
def test_a_standard_output_that_takes_nothing(treadle, words_of, name):
    """Under systemd SIGPIPE is ignored, as it is in Python."""
    unread, pipe = os.pipe()
    os.close(unread)
    with open("/dev/full", "w") as full, open(pipe, "w") as broken:
        for file, cause in [(full, "No space"), (broken, "Broken pipe")]:
            options = {"stdout": file, "restore_signals": False, "check": False}
            result = treadle(*words_of(name), input="a", **options)
            assert result.returncode == 1 and f"standard output: {cause}" in result.stderr


@pytest.mark.parametrize("name", READERS)
def test_a_full_disk_keeps_the_old_file(treadle, words_of, old, name):
    result = treadle(*words_of(name), "-o", old, input="a", preexec_fn=files_up_to(1), check=False)
    assert result.returncode == 1 and f"cannot write to {old}: File too large" in result.stderr


def test_results_that_are_kept_from_a_full_disk_are_whole(treadle, words_of, old):
    words = [*words_of("batch"), "-o", old, "--parallel", 1]
    result = treadle(*words, input="a\n" * 30, preexec_fn=files_up_to(1000), check=False)
    [kept] = old.parent.glob("old.partial-*")
    assert result.returncode == 1 and str(kept) in result.stderr
    indexes = [json.loads(line)["index"] for line in kept.read_text().splitlines()]
    assert len(indexes) > 3 and indexes == list(range(len(indexes)))
    kept.unlink()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("name", ["npy", "tokenize", "batch"])
def test_a_signal_while_it_writes_keeps_the_old_file(program, words_of, old, name, number):
    with subprocess.Popen(
        [program, *words_of(name), "-o", old],
        stdin=subprocess.PIPE,
        bufsize=0,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
    ) as job:
        while sum(path.stat().st_size for path in old.parent.iterdir()) < 200:
            job.stdin.write(b"a" * 40 + b"\n")
        job.send_signal(number)
        assert job.wait(60) == -number


def test_messages_stay_out_of_the_file_with_no_standard_error(treadle, tiny, tmp_path):
    words, path = ["embed", "--device", "cpu", "-m", tiny, "a"], tmp_path / "vectors"
    treadle(*words, "-o", path, preexec_fn=lambda: os.close(2))
    assert path.read_text() == treadle(*words).stdout
    result = treadle(
        *words, "--similarity", "-o", path, preexec_fn=lambda: os.close(1), check=False
    )
    assert result.returncode == 1 and "standard output: Bad file descriptor" in result.stderr


def test_a_model_that_is_cut_short_while_in_use(program, words_of, subjects, tmp_path, old):
    """The CPU reads the table of tokens from the file's mapping."""
    folder = shutil.copytree(subjects["encoder"], tmp_path / "model")
    words = [program, *words_of("embed", encoder=folder), "-o", old]
    with subprocess.Popen(words, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as job:
        assert any("no modules.json" in line for line in job.stderr)  # so it has been opened
        os.truncate(folder / "model.safetensors", 0)
        said = job.communicate("a\n", 60)[1]
    assert job.returncode == 1 and "cut short" in said
