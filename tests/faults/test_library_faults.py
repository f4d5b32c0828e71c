"""A call that fails says why, and the handles that it was given go on to give the right results."""

import re

import pytest
from sweep import DEVICE, HOST, THOROUGH, agree

MEMORY = HOST if THOROUGH else ["memory"]
FORMATS = ["plain", "q4_0", "q4_k", "nf4", "blockwise8", "int8"]
TOKENIZERS = ["byte-level", "pieces", "wordpiece"]
USES = [
    ("lists", [""], MEMORY + DEVICE),
    ("weights", FORMATS, MEMORY + ["refusal"]),
    ("check", ["matmul", "paged-attention"] if THOROUGH else ["merge"], MEMORY + DEVICE),
    ("tokenizer", [*TOKENIZERS, "metaspace", *(f"{name}.gguf" for name in TOKENIZERS)], MEMORY),
    ("chat", ["template", "templates", "gguf"], MEMORY),
    ("embedder", ["encoder"], HOST + DEVICE),
    ("embedder", ["sharded", "random"] if THOROUGH else ["sharded"], MEMORY),
    ("generator", ["gguf"], MEMORY + DEVICE),
    ("generator", ["bitsandbytes", "random"], MEMORY),
]


def results_of(printed):
    return [line.partition(": ")[::2] for line in printed.split("\n")[:-1]]


def sweep(process):
    process.start()
    assert list(process.finish())[0] == 0, process.written()[1]
    right = dict(results_of(process.written()[0]))
    assert right
    failure = "device lost: .*lost.*" if process.fault == "loss" else "out of memory: .+"

    def trial():
        process.start()
        status, left_open = process.finish()
        printed, said = process.written()
        results = results_of(printed)
        for name, values in results:
            if not agree(values, right.get(name, "")):
                return f"{name} is {values}, and not {right.get(name)}"
        if not all(re.fullmatch(failure, line) for line in said.splitlines()):
            return f"it said: {said}"
        if dict(results).keys() != right.keys() and (status == 0 or process.fault != "loss"):
            return f"it gave too few results, and said: {said}"
        return left_open and f"it left {left_open} files or mappings open"

    process.sweep(trial)


@pytest.mark.parametrize(
    ("use", "subject", "fault"),
    [(use, name, fault) for use, names, faults in USES for name in names for fault in faults],
)
def test_each_call_fails_in_turn(faulty, subjects, use, subject, fault):
    with faulty(fault, "calls", use, "cpu", subjects.get(subject, subject)) as process:
        sweep(process)


@pytest.mark.parametrize("fault", ["memory", *DEVICE] if THOROUGH else DEVICE)
def test_each_call_fails_in_turn_on_vulkan(faulty, treadle, tmp_path, fault):
    """The validation layer prints what it finds, objects that were left among them."""
    if treadle("devices", "--device", "vulkan", check=False).returncode != 0:
        pytest.skip("there is no Vulkan device")
    env = {"XDG_CACHE_HOME": str(tmp_path)}
    with faulty(fault, "calls", "lists", "vulkan", "", env=env) as process:
        sweep(process)


@pytest.mark.parametrize("fault", HOST)
def test_each_allocation_fails_in_turn_on_cuda(faulty, build_folder, fault):
    """On the stand-in, which computes nothing. tests/cuda fails its own calls."""
    folder = build_folder / "tests/cuda/stand-in"
    if not (folder / "libcuda.so.1").exists():
        pytest.skip("this build has no CUDA back end")
    env = {"LD_LIBRARY_PATH": str(folder)}
    with faulty(fault, "calls", "lists", "cuda", "", env=env) as process:
        sweep(process)
