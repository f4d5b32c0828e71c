"""Makes two kinds of C++ from one kernel's generated Metal source: adapt.py STEM

STEM.cpp is for running. Functions stay as they are. Constants become variables, and arrays take
their sizes from those, so that one compilation serves every pipeline.

STEM.clcpp is for checking, and keeps the address spaces and the arrays as they are. The rules for
function constants, which neither compiler knows, are checked here.
"""

import re
import sys
from pathlib import Path

BUILT_INS = {
    "threadgroup_position_in_grid": "uint3(group_index, 0, 0)",
    "thread_index_in_threadgroup": "thread_index",
    "simdgroup_index_in_threadgroup": "thread_index / SIMD_WIDTH",
    "thread_index_in_simdgroup": "thread_index % SIMD_WIDTH",
}

HEADERS = r"^#include .*|^using namespace metal;"
ATTRIBUTES = r" ?\[\[[\w:()]+\]\]|__attribute__\(\(always_inline\)\)"

FRAME = """#include "language/running.hpp"

namespace metal {{ namespace {{
{body}

size_t specialize(const constants *given)
{{
    size_t used = 0;
{settings}
    return used;
}}

void run(const void *push, uint group_index, uint thread_index)
{{
    main0(*(const Push *)push, {arguments});
}}

kernel self = {{R"source({source})source", {binding}, sizeof(Push), specialize, run}};
__attribute__((constructor)) void announce() {{ add_kernel(&self); }}
}} }}
"""


class Refused(Exception):
    """Metal's compiler would not take the source."""


class Adapter:
    def __init__(self, source: str) -> None:
        self.source = source
        self.settings: list[str] = []  # the statements that set constants and place arrays
        self.arrays: list[str] = []
        self.function_ids: dict[str, str] = {}
        self.late: set[str] = set()  # constants that depend on a function constant

    def function_constant(self, match: re.Match[str]) -> str:
        kind, name, index = match.groups()
        if index in self.function_ids.values():
            raise Refused(f"function constant {index} is declared twice")
        if kind != "uint":
            raise Refused(f"function constant {index} is a {kind}, and the driver gives a uint")
        self.function_ids[name] = index
        return ""

    def constant(self, match: re.Match[str]) -> str:
        kind, name, value = match.groups()
        if self.late.intersection(re.findall(r"\w+", value)):
            self.late.add(name)
        if found := re.fullmatch(r"is_function_constant_defined\((\w+)\) \? \1 : (.*)", value):
            self.late.add(name)
            value = f"constant_or(given->functions, {self.function_ids[found[1]]}, {found[2]})"
        elif found := re.fullmatch(r"SPIRV_CROSS_CONSTANT_ID_(\d+)", value):
            value = f"constant_or(given->macros, {found[1]}, {value})"
        self.settings.append(f"{name} = {value};")
        return f"{kind} {name};"

    def size(self, name: str) -> str:
        if name in self.late:
            raise Refused(f"{name} sizes an array, and depends on a function constant")
        return name

    def shared(self, match: re.Match[str]) -> str:
        kind, name, count = match.groups()
        # Its type may not be defined yet, so it is declared just before the kernel.
        self.arrays.append(f"shared_array<{kind}> shared_{name};")
        self.settings.append(f"used = shared_{name}.place(used, {self.size(count or '1')});")
        return f"    auto &{name} = shared_{name}{'' if count else '[0]'};"

    def adapt(self) -> str:
        entry = re.search(r"^kernel void main0\((.*)\)$", self.source, re.M)
        assert entry
        binding, *built_ins = re.findall(r"\[\[(.*?)\]\]", entry[1])

        body = self.source
        for pattern, replacement in (
            (HEADERS, ""),
            (r"^template<typename T, size_t Num>\nstruct spvUnsafeArray\n(.*\n)*?};", ""),
            (r"^constant (\w+) (\w+) \[\[function_constant\((\d+)\)\]\];", self.function_constant),
            (ATTRIBUTES, ""),
            (r"^constant (\w+) (\w+) = (.*);", self.constant),
            (r"^    threadgroup (\w+) (\w+)(?:\[(\w+)\])?;", self.shared),
            (r"threadgroup (\w+) \(&(\w+)\)\[\w+\]", r"shared_array<\1> &\2"),
            (
                r"spvUnsafeArray<(\w+), (\D\w*)>",
                lambda m: f"sized_array<{m[1]}, {self.size(m[2])}>",
            ),
            (r"^kernel void", lambda _: "\n".join([*self.arrays, "void"])),
        ):
            body = re.sub(pattern, replacement, body, flags=re.M)
        return FRAME.format(
            body=body,
            settings="\n".join(self.settings),
            arguments=", ".join(BUILT_INS[name] for name in built_ins),
            binding=binding.removeprefix("buffer"),
            source=self.source,
        )


def for_checking(source: str) -> str:
    for pattern, replacement in (
        (r" \[\[function_constant\(\d+\)\]\]", " = 0"),
        (f"{HEADERS}|{ATTRIBUTES}", ""),
        (r"threadgroup (\w+) \(&", r"\1 threadgroup (&"),  # or `float4 (` would be a constructor
        (r"^kernel void main0\(constant Push& (\w+), (.*)\)\n{", as_opencl_kernel),
    ):
        source = re.sub(pattern, replacement, source, flags=re.M)
    return f'#include "language/strict.hpp"\nnamespace metal {{\n{source}}}\n'


def as_opencl_kernel(match: re.Match[str]) -> str:
    """OpenCL's kernels take no references, and no structs that hold pointers."""
    push, built_ins = match.groups()
    return (
        "kernel void main0(constant char *bytes) {"
        f" constant Push& {push} = *(constant Push*)bytes; {built_ins.replace(',', ';')};"
    )


if __name__ == "__main__":
    stem = sys.argv[1]
    generated = Path(f"{stem}.metal").read_text()
    try:
        Path(f"{stem}.cpp").write_text(Adapter(generated).adapt())
    except Refused as reason:
        sys.exit(f"{stem}.metal: {reason}")
    Path(f"{stem}.clcpp").write_text(for_checking(generated))
