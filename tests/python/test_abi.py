"""The package's copies of the enums and structs, against the headers."""

import ctypes
import enum
import os
import re
import shlex
import shutil
import subprocess

import pytest

import treadle
from treadle import _abi as abi
from treadle import _model_abi as runner

ENUM_PREFIXES = {
    abi.Status: "",
    abi.Type: "",
    abi.Format: "FORMAT_",
    abi.Memory: "MEMORY_",
    abi.Kind: "OP_",
    abi.Function: "FUNCTION_",
    abi.RopePairs: "ROPE_",
    abi.Alignment: "ALIGN_",
    abi.Method: "METHOD_",
    abi.Norm: "NORM_",
    abi.Pooling: "POOL_",
    abi.Activation: "ACTIVATION_",
    runner.HubParts: "HUB_",
    runner.InputKind: "INPUT_",
}

# The C types that a field may have. An enum is compatible with int or with unsigned.
C_TYPES = {
    ctypes.c_bool: ["bool"],
    ctypes.c_int32: ["int32_t", "unsigned"],
    ctypes.c_uint32: ["uint32_t"],
    ctypes.c_int64: ["int64_t"],
    ctypes.c_uint64: ["uint64_t"],
    ctypes.c_float: ["float"],
    ctypes.c_double: ["double"],
    ctypes.c_char_p: ["const char *", "const void *"],
    ctypes.c_void_p: [
        *(
            f"{name} *"
            for name in ("void", "int32_t", "trd_buffer", "trd_device", "trd_plan", "trd_op")
        ),
        *(f"const {name} *" for name in ("void", "char", "trd_weights", "trd_message")),
        *(f"const {name} *" for name in ("trd_tokenizer", "trd_generator_event")),
    ],
    ctypes.POINTER(ctypes.c_char_p): ["const char *const *"],
    ctypes.POINTER(abi.Error): ["const trd_error *"],
    runner.Note: ["void (*)(const char *, void *)"],
    runner.Progress: ["bool (*)(const char *, int64_t, int64_t, void *)"],
    runner.Opener: ["trd_status (*)(const char *, void *, trd_error *)"],
    ctypes.c_uint64 * abi.PYTHON_MAX_OPERANDS: ["uint64_t *"],
    ctypes.c_char * 1020: ["char *"],
    ctypes.c_int64 * abi.MAX_RANK: ["int64_t *"],
    abi.Op: ["trd_op"],
    abi.Tensor: ["trd_tensor"],
}


HEADERS = "include/treadle/*.h", "src/hub/hub.h", "python/native/native.h"


def defined(base):
    return [
        each
        for module in (abi, runner)
        for each in vars(module).values()
        if isinstance(each, type) and issubclass(each, base) and each.__module__ == module.__name__
    ]


STRUCTS = [each for each in defined(ctypes.Structure) if each is not abi.Descriptor]


def c_name(struct):
    return "trd" + re.sub("[A-Z]", lambda letter: "_" + letter[0].lower(), struct.__name__)


def fields_of(struct):
    inherited = abi.Descriptor._fields_ if issubclass(struct, abi.Descriptor) else []
    return [*inherited, *struct._fields_]


@pytest.fixture
def assert_in_c(root):
    compiler = shlex.split(os.environ.get("CC", "cc"))
    if not shutil.which(compiler[0]):
        pytest.skip("there is no C compiler")

    def check(claims):
        lines = [f'_Static_assert({claim}, "{claim}");' for claim in claims]
        headers = "treadle/treadle.h", "treadle/chat.h", "treadle/generator.h", "native.h"
        source = "\n".join([*(f'#include "{header}"' for header in headers), *lines, ""])
        folders = [f"-I{root / folder}" for folder in ("include", "src", "python/native")]
        command = [*compiler, "-std=c11", "-fsyntax-only", *folders, "-xc", "-"]
        result = subprocess.run(command, input=source, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr

    return check


@pytest.mark.parametrize("values", defined(enum.IntEnum))
def test_enum_values(assert_in_c, values):
    assert_in_c(f"TRD_{ENUM_PREFIXES[values]}{each.name} == {each.value}" for each in values)


@pytest.mark.parametrize("struct", STRUCTS)
def test_struct_layout(assert_in_c, struct):
    name = c_name(struct)
    claims = [f"sizeof({name}) == {ctypes.sizeof(struct)}"]
    for field, ctype in fields_of(struct):
        member = f"(({name} *)0)->{field.rstrip('_')}"
        types = "".join(f"{each}: 1, " for each in C_TYPES[ctype])
        claims += [
            f"offsetof({name}, {field.rstrip('_')}) == {getattr(struct, field).offset}",
            f"sizeof({member}) == {ctypes.sizeof(ctype)}",
            f"_Generic({member}, {types}default: 0)",
        ]
    assert_in_c(claims)


@pytest.mark.parametrize("struct", STRUCTS)
def test_no_field_is_missing(root, struct):
    """One could hide in padding, where no offset or size would show it."""
    headers = "".join(path.read_text() for each in HEADERS for path in root.glob(each))
    body = re.search(rf"struct {c_name(struct)} {{(.*?)}}", re.sub("//.*", "", headers), re.S)[1]
    body = re.sub(r"\(\*(\w+)\)\(.*?\)", r"\1", body)  # pointers to functions
    declared = re.findall(r"(\w+)(?:\[\w+\])?[,;]", body)
    assert [field.rstrip("_") for field, _ in fields_of(struct)] == declared


def test_constants(assert_in_c):
    names = "MAX_RANK", "OP_CALLER_SCRATCH", "PYTHON_MAX_OPERANDS"
    assert_in_c(f"TRD_{name} == {getattr(abi, name)}" for name in names)


def test_every_stable_operator_has_a_descriptor(root):
    headers = [root / "include/treadle" / name for name in ("operators.h", "attention.h")]
    kinds = re.findall(r"TRD_OP_(\w+) = ", "".join(path.read_text() for path in headers))
    assert sorted(kinds) == sorted(each.KIND.name for each in STRUCTS if hasattr(each, "KIND"))


def test_version_is_the_headers(root):
    header = (root / "include/treadle/status.h").read_text()
    assert f'#define TRD_VERSION "{treadle.__version__}"' in header
