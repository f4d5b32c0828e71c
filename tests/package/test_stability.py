"""The stable headers and the shared libraries keep every promise in abi.txt."""

import re
import shutil
import struct
import sys

import abi
import pytest

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or struct.calcsize("P") != 8, reason="it reads 64-bit ELF libraries"
)


@pytest.fixture
def listed(tmp_path):
    """A copy of the list."""
    return shutil.copy(abi.LIST, tmp_path / "abi.txt")


@pytest.fixture
def facts_after(build_folder, tmp_path):
    """The facts of a copy of the headers in which some text is replaced."""

    def edit(header, old, new):
        headers = shutil.copytree(abi.HEADERS, tmp_path / "treadle")
        text = (headers / header).read_text()
        assert old in text
        (headers / header).write_text(text.replace(old, new))
        return abi.facts_of(headers, build_folder)

    return edit


def test_the_list_is_true_and_whole(build_folder, listed):
    abi.update(listed, abi.facts_of(abi.HEADERS, build_folder))
    assert listed.read_text() == abi.LIST.read_text(), "run `make abi` to list what is new"


def test_the_libraries_export_what_the_headers_declare_and_no_more(build_folder):
    code = " ".join(abi.code_of(header.read_text()) for header in abi.HEADERS.glob("*.h"))
    declared = re.findall(r"TRD_API [^(]*?\b(trd_\w+)\(", code)
    assert set(abi.exports_of(build_folder)) == set(declared)


@pytest.mark.parametrize(
    ("header", "old", "new", "lost"),
    [
        ("device.h", "trd_device_wait", "trd_device_finish", "trd_device_wait is"),
        ("tensor.h", "uint64_t size, trd_memory", "uint32_t size, trd_memory", "buffer_create is"),
        ("device.h", "    uint32_t threads;", "", "trd_device_desc.threads is uint32_t at 4"),
        ("device.h", "uint64_t memory;", "bool new; uint64_t memory;", "max_buffer is uint64_t at"),
        ("operators.h", "float epsilon;", "int epsilon;", "trd_norm_desc.epsilon is float"),
        ("input.h", "    size_t length;", "size_t length; int more;", "trd_input has the size 24"),
        ("tensor.h", "TRD_I64 = 5", "TRD_I64 = 50", "TRD_I64 is 5"),
        ("launch.h", "SCRATCH 1U", "SCRATCH 2U", "TRD_OP_CALLER_SCRATCH is 1"),
        ("cpu.h", "\n#ifndef", "\n// UNSTABLE\n#ifndef", "trd_cpu_buffer_adopt is"),
    ],
)
def test_a_break_is_refused(facts_after, listed, header, old, new, lost):
    with pytest.raises(SystemExit, match=lost):
        abi.update(listed, facts_after(header, old, new))
    assert listed.read_text() == abi.LIST.read_text()


def test_a_symbol_that_is_no_longer_exported_is_refused(build_folder, listed, monkeypatch):
    exports = abi.exports_of(build_folder)
    del exports["trd_embed"]
    monkeypatch.setattr(abi, "exports_of", lambda build: exports)
    with pytest.raises(SystemExit, match="trd_embed is .* in libtreadle-model$"):
        abi.update(listed, abi.facts_of(abi.HEADERS, build_folder))


@pytest.mark.parametrize("grown", ["trd_device_desc", "trd_device_info"])
def test_a_field_at_the_end_is_added(facts_after, listed, grown):
    abi.update(listed, facts_after("device.h", f"}} {grown};", f"double more; }} {grown};"))
    assert f"device.h: {grown}.more is double at" in listed.read_text()
