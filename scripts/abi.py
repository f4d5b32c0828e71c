"""Adds what is new in the stable headers to the list of what they promise, and never drops a line.

    scripts/abi.py BUILD_FOLDER

Each line is one fact: a function's type and library, a field's type and offset, a constant's value,
or the size of a struct that cannot grow. The offsets are those of any 64-bit Linux or macOS.
"""

import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
HEADERS = ROOT / "include/treadle"
LIST = ROOT / "tests/package/abi.txt"
LIBRARIES = "libtreadle", "libtreadle-model"
CHANGING_MACROS = "TRD_API", "TRD_PRINTF", "TRD_VERSION"

STRUCT = r"((?://[^\n]*\n)*)typedef struct (\w+) \{(.*?)\} \2;"
FUNCTION = r"(TRD_API|static inline|typedef) ([^;{}()]*?)(\w+)\(([^()]*)\)"
DECLARATOR = r"(.*?[ *])(\w+)((?:\[\w*\])*)"

# A fact's words, and the C expression for the number that ends it, if one does.
Fact = tuple[str, str | None]


def code_of(text: str) -> str:
    """On one line, with no comments or preprocessor lines."""
    return " ".join(re.sub(r"//.*|^#.*", "", text, flags=re.M).split())


def split_declaration(declaration: str) -> tuple[str, str]:
    """Gives the type and the name."""
    parts = re.fullmatch(DECLARATOR, declaration.strip())
    if not parts or re.search("[,:(){}]", declaration):
        raise ValueError(f"'{declaration.strip()}' is not one plain declaration")
    return parts[1].strip() + parts[3], parts[2]


def struct_facts(text: str) -> Iterator[Fact]:
    for comment, struct, body in re.findall(STRUCT, text, re.S):
        fields = []
        for declaration in code_of(body).split(";")[:-1]:
            first, *others = declaration.split(", ")
            kind, name = split_declaration(first)
            fields += [(kind, name), *(split_declaration(f"{kind} {each}") for each in others)]
        for kind, name in fields:
            yield f"{struct}.{name} is {kind} at", f"offsetof({struct}, {name})"
        is_stamped = fields[0] in [("uint32_t", "size"), ("trd_op", "op")]
        if not is_stamped and "may add fields" not in " ".join(comment.replace("//", "").split()):
            yield f"{struct} has the size", f"sizeof({struct})"


def constant_facts(text: str) -> Iterator[Fact]:
    enums = " ".join(re.findall(r"\benum[ \w]*\{(.*?)\}", code_of(text)))
    names = re.findall(r"(\w+)[^,]*,?", enums) + re.findall(r"^#define (TRD_\w+)", text, re.M)
    yield from ((f"{name} is", name) for name in names if name not in CHANGING_MACROS)


def function_facts(text: str, exports: dict[str, str]) -> Iterator[Fact]:
    for kind, result, name, parameters in re.findall(FUNCTION, code_of(text)):
        types = (
            each.strip() if each.strip() in ("void", "...") else split_declaration(each)[0]
            for each in parameters.split(",")
        )
        home = f"in {exports.get(name, 'no library')}" if kind == "TRD_API" else f"as a {kind}"
        yield f"{name} is {result.strip()} ({', '.join(types)}) {home}", None


def exports_of(build: Path) -> dict[str, str]:
    """The library of each symbol that one exports."""
    command = ["nm", "--dynamic", "--defined-only"]
    return {
        line.split()[-1]: library
        for library in LIBRARIES
        for line in subprocess.check_output([*command, build / f"src/{library}.so"], text=True)
        .strip()
        .splitlines()
    }


def facts_of(headers: Path, build: Path) -> list[str]:
    """Reads the names from the headers, and has the C compiler fill in the numbers."""
    exports = exports_of(build)
    includes, prints = ["#include <stddef.h>", "#include <stdio.h>"], []
    for header in sorted(headers.glob("*.h")):
        text = header.read_text()
        if "\n// UNSTABLE" in text:
            continue
        includes.append(f'#include "treadle/{header.name}"')
        for words, number in (
            *constant_facts(text),
            *struct_facts(text),
            *function_facts(text, exports),
        ):
            line = f"{header.name}: {words}"
            filled = f'printf("{line} %llu\\n", (unsigned long long)({number}));'
            prints.append(filled if number else f'puts("{line}");')

    with tempfile.TemporaryDirectory() as folder:
        compiler = shlex.split(os.environ.get("CC", "cc"))
        paths = f"-I{headers.parent}", f"-I{build}/vulkan-headers"
        source = "\n".join([*includes, "int main(void) {", *prints, "}\n"])
        command = [*compiler, *paths, "-o", f"{folder}/facts", "-xc", "-"]
        subprocess.run(command, input=source, text=True, check=True)
        return subprocess.check_output(f"{folder}/facts", text=True).splitlines()


def update(listed: Path, facts: list[str]) -> None:
    lost = [line for line in listed.read_text().splitlines() if line not in facts]
    if lost:
        sys.exit("\n".join(["A released API only grows, but these are no longer so:", *lost]))
    listed.write_text("".join(f"{fact}\n" for fact in facts))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    update(LIST, facts_of(HEADERS, Path(sys.argv[1])))
