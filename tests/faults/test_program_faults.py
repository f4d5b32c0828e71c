"""A command gives its whole result, or a part of it and then a failure that says why."""

import contextlib
import re
import shutil

import pytest
from mock_hub import NAME, MockHub
from sweep import DEVICE, HOST, THOROUGH, agree

TEXTS = '"The cat"\n{"text": "sat on the mat"}\n"a"\n'
MANY = ["-i", "{texts}", "-o", "{out}"]
CHAT = ["-m", "{decoder}", "-n", 4, "--cache-tokens", 64, "--system", "Be brief.", "--stop", "x"]
ALL = HOST + DEVICE if THOROUGH else ["memory", "loss"]
COMMANDS = {
    "embed": (["embed", "-m", "{encoder}", "-i", "{texts}"], ALL),
    "npy": (["embed", "-m", "{encoder}", "--similarity", "--output-format", "npy", *MANY], ALL),
    "generate": (["generate", *CHAT, "Hi", "--no-think", "--chat-template", "{jinja}"], ALL),
    "batch": (["generate", *CHAT, "--seed", 1, *MANY], ALL),
    "tokenize": (["tokenize", "-m", "{wordpiece}", *MANY], HOST),
    "devices": (["devices", "--json"], HOST),
    "check": (["check", "merge", "--quick", "--variant", "default", "--json"], ["memory", "loss"]),
}


@pytest.mark.parametrize(
    ("name", "fault"), [(name, fault) for name in COMMANDS for fault in COMMANDS[name][1]]
)
def test_each_call_of_a_command_fails_in_turn(faulty, subjects, tmp_path, name, fault):
    files = {"texts": tmp_path / "texts.jsonl", "jinja": tmp_path / "chat.jinja"}
    files["texts"].write_text(TEXTS)
    files["jinja"].write_text("{{ enable_thinking }}{{ messages[-1].content }}")
    out = tmp_path / "out"
    words = [str(word).format(out=out, **files, **subjects) for word in COMMANDS[name][0]]
    cause = "device was lost" if fault == "loss" else "memory|cannot start .*thread"

    def run():
        out.write_bytes(b"old")
        process.start()
        return *process.finish(), *process.written(), out.read_bytes()

    def trial():
        status, left_open, printed, said, stored = run()
        for kept in tmp_path.glob("out.partial-*"):
            if str(kept) not in said or not right_file.startswith(kept.read_bytes()):
                return f"it kept {kept.read_bytes()}, and said: {said}"
            kept.unlink()
        if left_open or len(list(tmp_path.iterdir())) != 3:
            return f"it left {left_open} files or mappings open, and {list(tmp_path.iterdir())}"
        if status == 0:
            whole = agree(printed, right) and len(stored) == len(right_file)
            return (not whole or (stored != right_file and name != "npy")) and f"it gave {printed}"
        if status != 1 or not re.search(cause, said.splitlines()[-1]):
            return f"it ended with status {status}, and said: {said}"
        start = "".join(right.splitlines(True)[: printed.count("\n")])
        if stored != b"old" or not (right.startswith(printed) or agree(printed, start)):
            return f"it failed, but gave {printed} and stored {stored}"

    with faulty(fault, *words, "--device", "cpu", "--threads", 2) as process:
        status, _, right, said, right_file = run()
        assert status == 0 and (right or right_file != b"old"), said
        process.sweep(trial)


def test_no_vulkan_device_is_left_out_of_the_list_for_lack_of_memory(faulty, treadle):
    right = treadle("devices").stdout
    if "vulkan" not in right:
        pytest.skip("there is no Vulkan device")

    def trial():
        process.start()
        status, _ = process.finish()
        printed, said = process.written()
        return (printed != right if status == 0 else "memory" not in said) and printed + said

    with faulty("refusal", "devices") as process:
        process.sweep(trial)


def test_each_allocation_of_a_download_fails_in_turn(faulty, subjects, tmp_path, monkeypatch):
    folder, home = subjects["sharded"], tmp_path / "home"
    hub = MockHub(
        {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.*")}
    )
    hub.take_over(monkeypatch, home)

    def run():
        shutil.rmtree(home, ignore_errors=True)
        process.start()
        return next(process.finish()), *process.written()

    def trial():
        status, printed, said = run()
        if not (printed == right if status == 0 else re.search("memory|thread", said)):
            return f"it ended with status {status}, and said: {said}"

    words = ["embed", "--device", "cpu", "--threads", 1, "-m", NAME, "a"]
    with contextlib.closing(hub), faulty("memory", *words) as process:
        status, right, said = run()
        assert status == 0, said
        process.sweep(trial)
