"""Fixtures for the tests of text."""

import json
import subprocess

import pytest


@pytest.fixture(scope="session")
def ask(build_folder):
    """`ask(requests, model)` gives the replies of text_requests.c."""

    def run(requests, model=None):
        command = [build_folder / "tests/text/text_requests", *filter(None, [model])]
        lines = "".join(json.dumps(request) + "\n" for request in requests)
        result = subprocess.run(command, input=lines, capture_output=True, text=True, timeout=900)
        assert result.returncode == 0, result.stderr
        replies = list(map(json.loads, result.stdout.splitlines()))
        assert len(replies) == len(requests)
        return replies

    return run
