"""Holds src/ to the layers of docs/architecture.md, and prints each breach.

    python3 scripts/layers.py

The order of the folders, where each library ends, and the exceptions are read from that page.
What the libraries link is for tests/package/test_install.py.
"""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGE = "docs/architecture.md"
SUFFIXES = ".c", ".h", ".cu", ".cuh", ".comp", ".glsl"

INCLUDE = re.compile(r'\s*#\s*include\s*(["<])(.+?)[">]')
TEXT = r'"(?:\\.|[^"\\\n])*"'
COMMENT_OR_LITERAL = re.compile(rf"//[^\n]*|/\*.*?\*/|({TEXT}|'(?:\\.|[^'\\\n])+')", re.S)
OUTPUT_OR_EXIT = re.compile(
    r"\b(stdout|stderr|STDOUT_FILENO|STDERR_FILENO)\b|(?<![.>\w])"
    r"(v?printf|puts|putchar|perror|syslog|v?(err|warn)x?|(_|quick_)?[eE]xit|abort|raise"
    r"|__builtin_trap)\s*\("
)


@dataclass
class Line:
    """A line of a source file, less its comments."""

    file: str  # from src/
    number: int
    text: str

    @property
    def code(self) -> str:
        return re.sub(TEXT, '""', self.text)


def folder_of(file: str) -> str:
    return file.split("/")[0]


def lines_of(root: Path) -> Iterator[Line]:
    for path in sorted((root / "src").rglob("*")):
        if path.suffix not in SUFFIXES:
            continue
        file = path.relative_to(root / "src").as_posix()
        kept = COMMENT_OR_LITERAL.sub(lambda m: m[1] or "\n" * m[0].count("\n"), path.read_text())
        for number, text in enumerate(kept.splitlines(), 1):
            if text:
                yield Line(file, number, text)


def subfolders(path: Path) -> list[str]:
    return sorted(entry.name for entry in path.iterdir() if entry.is_dir())


class Rules:
    def __init__(self, root: Path) -> None:
        self.root = root
        section = (root / PAGE).read_text().split("\n## Layers\n")[1].split("\n## ")[0]
        # The rows in bold part the folders of libtreadle, of libtreadle-model and of the program.
        self.kernel_library, self.model_library, self.program = (
            re.findall(r"^\| `(\w+)/` \|", part, re.M) for part in section.split("\n| | **Above")
        )
        self.order = self.kernel_library + self.model_library + self.program
        self.exceptions = re.findall(r"^\| `(\S+\.\w+)` \| `(\w+)/` \|", section, re.M)
        self.unused_exceptions = set(self.exceptions)

        self.back_ends = subfolders(root / "src/drivers")
        names = "|".join(self.back_ends)
        self.back_end = re.compile(
            rf'\bTRD_ON_\w+|\btrd_({names})_\w+|"({names})(:[^"]*)?"|/({names})(/|\.h)'
        )
        listed = re.findall(r"\bX\((\w+)\)", (root / "src/kernels/operators.h").read_text())
        self.operator = re.compile(
            rf"\b(trd_op|trd_weights|trd_({'|'.join(listed)})_(desc|params))\b|\bTRD_OP_\w+"
            r"|attention|matmul|softmax|weight|treadle/(operators|experimental|treadle)\.h"
        )
        headers = " ".join(path.read_text() for path in (root / "include/treadle").glob("*.h"))
        self.public_functions = set(re.findall(r"\b(trd_\w+)\(", headers))

    def judge_include(self, file: str, header: str) -> str | None:
        user, used = folder_of(file), folder_of(header)
        for exception in self.exceptions:
            if fnmatch(file, exception[0]) and used == exception[1]:
                self.unused_exceptions.discard(exception)
                return None
        if used not in self.order or user not in self.order:
            return None  # it is a breach of its own
        if self.order.index(used) > self.order.index(user):
            return f"{user}/ may not use {used}/, which is below it"
        if used in self.kernel_library and user not in self.kernel_library and used != "common":
            return f"{user}/ may use only the public headers of libtreadle"
        if user == "reference" and used != user and header != "common/numbers.h":
            return "the reference shares no code with the fast paths"
        if used == "reference" and user not in ("reference", "check"):
            return "only check/ may use the reference"
        ours, theirs = file.split("/")[1], header.split("/")[1]
        if user == used == "drivers" and theirs in self.back_ends and ours != theirs:
            return f"only the {theirs} driver may use its headers"
        return None

    def judge(self, line: Line) -> Iterator[str]:
        folder = folder_of(line.file)
        if include := INCLUDE.match(line.text):
            quote, header = include.groups()
            if ".." in header or quote == '"' and "/" not in header:
                yield f"name {header} by its path from src/ or include/"
            elif (self.root / "src" / header).exists():
                if breach := self.judge_include(line.file, header):
                    yield breach
        if folder == "drivers" and (found := self.operator.search(line.text)):
            yield f"a driver knows no operators: {found[0]}"
        if folder in ("ops", *self.model_library) and (found := self.back_end.search(line.text)):
            yield f"{folder}/ may not ask which back end it is on: {found[0]}"
        if folder == "reference":
            for name in self.public_functions.intersection(re.findall(r"\w+", line.code)):
                yield f"the reference shares no code with the fast paths: {name}"
        # The hub is part of Python's library too.
        if folder == "hub" or folder not in self.program:
            if found := OUTPUT_OR_EXIT.search(line.code):
                yield f"a library never prints, exits or aborts: {found[0]}"


def breaches(root: Path) -> list[str]:
    rules = Rules(root)
    folders = subfolders(root / "src")
    found = [f"src/{name}/ is not in {PAGE}" for name in folders if name not in rules.order]
    found += [f"{PAGE}: there is no src/{name}/" for name in rules.order if name not in folders]
    for line in lines_of(root):
        found += [f"src/{line.file}:{line.number}: {breach}" for breach in rules.judge(line)]
    for files, used in sorted(rules.unused_exceptions):
        found.append(f"{PAGE}: {files} no longer uses {used}/")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(breaches(ROOT)) or None)
