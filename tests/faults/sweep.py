"""Giving `faulty` its orders: see main.c."""

import os
import re
import socket
import subprocess
import tempfile

import pytest

PATIENCE = 60  # seconds, after which it has hung
# Fails every single call, and for every kind of fault. That takes some minutes.
THOROUGH = bool(os.environ.get("TREADLE_ALL_FAULTS"))
HOST = ["memory", "exhaustion"]
DEVICE = ["refusal", "loss"]
NUMBER = re.compile(r"(-?\d+\.\d+(?:e-?\d+)?)")


def agree(a, b):
    """Texts that differ only as the numbers of different batches do."""
    if a == b:
        return True
    a, b = NUMBER.split(a), NUMBER.split(b)
    numbers = zip(a[1::2], b[1::2], strict=False)
    return a[::2] == b[::2] and all(abs(float(x) - float(y)) < 1e-4 for x, y in numbers)


class Faulty:
    """A context in which it runs. It must then end cleanly, which under ASan means with no leak."""

    def __init__(self, program, fault, words, env=None):
        self.program, self.fault, self.strikes = program, fault, 0
        self.outputs = [tempfile.TemporaryFile(buffering=0) for _ in range(2)]
        self.socket, theirs = socket.socketpair()
        self.socket.settimeout(PATIENCE)
        self.answers = self.socket.makefile("rb", buffering=0)
        with theirs:
            self.process = subprocess.Popen(
                [
                    str(word)
                    for word in [
                        program,
                        fault,
                        "all" if THOROUGH else "some",
                        theirs.fileno(),
                        *words,
                    ]
                ],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=self.outputs[0],
                stderr=self.outputs[1],
                env={name: value for name, value in (os.environ | (env or {})).items() if value},
            )

    def __enter__(self):
        return self

    def __exit__(self, *problem):
        self.answers.close()
        self.socket.close()
        try:
            if not any(problem):
                assert self.process.wait(PATIENCE) == 0, self.written()[1]
                assert self.strikes > 0
                print(self.strikes, "calls were made to fail")
        finally:
            self.process.kill()
            self.process.wait()
            for file in self.outputs:
                file.close()

    def written(self):
        """Standard output and error, since the command was last started."""
        sizes = {file.fileno(): os.fstat(file.fileno()).st_size for file in self.outputs}
        return [os.pread(file, size, 0).decode(errors="replace") for file, size in sizes.items()]

    def answer(self):
        line = self.answers.readline().decode()
        assert line, f"it ended with status {self.process.wait()}\n{self.written()[1]}"
        return line.split()

    def order(self, letter):
        assert self.process.poll() is None, self.written()[1]
        self.socket.send(letter)
        return self.answer()

    def start(self):
        for file in self.outputs:
            file.truncate(0)
            file.seek(0)
        self.socket.send(b"r")

    def relent(self):
        """Lets no more calls fail in this trial, and tells whether one has."""
        return self.order(b"s") == ["1"]

    def finish(self):
        """The exit status, and how many files and mappings were left open."""
        return map(int, self.answer())

    def sweep(self, trial):
        """Calls `trial` until all is struck, and names the callers of each strike that it fails."""
        complaints, callers = {}, True
        while callers:
            self.order(b"b")
            complaint = trial()
            callers = self.order(b"e")
            self.strikes += bool(callers)
            if complaint and len(complaints) < 8:
                complaints[complaint] = f"{complaint}\n    in {self.names(callers)}"
        if complaints:
            pytest.fail("\n".join(complaints.values()), pytrace=False)

    def names(self, callers):
        words = ["addr2line", "--functions", "--exe", self.program, *callers]
        lines = subprocess.check_output(words, input="", text=True).splitlines()
        return " < ".join(lines[2::2][:9])
