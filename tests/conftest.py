"""Fixtures for every test that runs the program."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from tiny_bert import tiny  # noqa: F401

VALIDATION_MESSAGE = re.compile(r"Validation (Error|Warning|Performance Warning)|VUID-")


@pytest.fixture(scope="session")
def program():
    """The path of the program: $TREADLE, or build/treadle."""
    path = Path(os.environ.get("TREADLE", Path(__file__).parents[1] / "build/treadle")).resolve()
    assert path.is_file(), f"{path} is missing: run `make`, or set TREADLE"
    return path


@pytest.fixture(scope="session")
def build_folder(program):
    return program.parent


@pytest.fixture(scope="session")
def treadle(program):
    """`treadle("embed", ...)` runs the program and returns its CompletedProcess.

    It must succeed unless `check=False`. `input` is text or bytes, and `env` is laid over the
    environment, with None to remove a variable. The outputs are text, but stdout stays bytes with
    `text=False`. Other keywords go to subprocess.run. A crash or a message from Vulkan's validation
    layer always fails the test.
    """

    def run(*arguments, check=True, input=b"", env=None, text=True, **options):
        environment = {**os.environ, **(env or {})}
        if "stdin" not in options:
            options["input"] = input.encode() if isinstance(input, str) else input
        result = subprocess.run(
            [program, *(word if isinstance(word, bytes) else str(word) for word in arguments)],
            env={name: str(value) for name, value in environment.items() if value is not None},
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 900, **options},
        )
        printed = (result.stdout or b"").decode(errors="replace")
        result.stderr = result.stderr.decode()
        if text:
            result.stdout = printed
        account = f"exit status {result.returncode}\n{result.stderr}\n{printed[-2000:]}"
        if VALIDATION_MESSAGE.search(printed + result.stderr) or "Sanitizer" in result.stderr:
            pytest.fail(account)
        if result.returncode not in ((0,) if check else (0, 1, 2)):
            pytest.fail(account)
        return result

    return run


@pytest.fixture(scope="session", params=["cpu", "vulkan", "cuda"])
def device(request, treadle):
    """What --device takes, for each back end in turn. A Vulkan driver that was named must open."""
    opened = treadle("devices", "--device", request.param, check=False)
    if opened.returncode != 0:
        assert request.param == "cuda" or "VK_DRIVER_FILES" not in os.environ, opened.stderr
        pytest.skip(opened.stderr.strip())
    return request.param
