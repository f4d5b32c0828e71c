"""Loads libtreadle and declares its functions. ctypes releases the GIL during each call."""

import os
from collections.abc import Callable
from ctypes import CDLL, POINTER, c_char_p, c_int, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from importlib.resources import files
from typing import Any

from . import _abi as abi
from ._errors import (
    DeviceLostError,
    Error,
    FileError,
    InvalidError,
    OutOfMemoryError,
    UnsupportedError,
)

_EXCEPTIONS: dict[int, type[Error]] = {
    abi.Status.INVALID: InvalidError,
    abi.Status.UNSUPPORTED: UnsupportedError,
    abi.Status.OUT_OF_MEMORY: OutOfMemoryError,
    abi.Status.DEVICE_LOST: DeviceLostError,
    abi.Status.BAD_FILE: FileError,
    abi.Status.IO: FileError,
}


def _load() -> CDLL:
    path = os.environ.get("TREADLE_LIBRARY") or str(files("treadle") / "libtreadle.so")
    try:
        return CDLL(path)
    except OSError as error:
        raise ImportError(
            f"cannot load Treadle's library ({error}): install the package with pip, or set"
            " TREADLE_LIBRARY to the build/python/libtreadle.so that `make` leaves"
        ) from None


_library = _load()


def exception_of(error: abi.Error) -> Error:
    return _EXCEPTIONS.get(error.status, Error)(error.message.decode(errors="replace"))


def declare(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    if not hasattr(_library, f"trd_{name}"):
        message = f"{_library._name} lacks trd_{name}: it is old, or was built without the runner"

        def refuse(*_: object) -> None:
            raise UnsupportedError(message)

        return refuse
    function = _library[f"trd_{name}"]
    function.restype = result
    function.argtypes = arguments
    return function


def fallible(name: str, *arguments: Any) -> Callable[..., None]:
    """The function less its last argument, the error, which it raises instead."""
    function = declare(name, c_int, *arguments, POINTER(abi.Error))

    def call(*values: object) -> None:
        error = abi.Error()
        if function(*values, error) != abi.Status.OK:
            raise exception_of(error)

    return call


NEW_HANDLE = POINTER(c_void_p)

VERSION: str = declare("version", c_char_p)().decode()

device_desc_init = declare("device_desc_init", None, POINTER(abi.DeviceDesc), c_size_t)
device_open = fallible("device_open", POINTER(abi.DeviceDesc), NEW_HANDLE)
device_close = declare("device_close", None, c_void_p)
device_get_info = declare("device_get_info", POINTER(abi.DeviceInfo), c_void_p)
device_wait = fallible("device_wait", c_void_p)

buffer_create = fallible("buffer_create", c_void_p, c_uint64, c_int, NEW_HANDLE)
buffer_destroy = declare("buffer_destroy", None, c_void_p)
buffer_write = fallible("buffer_write", c_void_p, c_uint64, c_void_p, c_uint64)
buffer_read = fallible("buffer_read", c_void_p, c_uint64, c_void_p, c_uint64)

format_size = fallible("format_size", c_int, c_int64, c_int64, POINTER(c_uint64))
weights_desc_init = declare("weights_desc_init", None, POINTER(abi.WeightsDesc), c_size_t)
weights_create = fallible("weights_create", c_void_p, POINTER(abi.WeightsDesc), NEW_HANDLE)
weights_destroy = declare("weights_destroy", None, c_void_p)

op_init = declare("op_init", None, POINTER(abi.Op), c_uint32, c_size_t)
launch = fallible("launch", c_void_p, c_void_p, POINTER(abi.Op))
plan_scratch_size = declare("plan_scratch_size", c_uint64, c_void_p)
plan_destroy = declare("plan_destroy", None, c_void_p)

cuda_set_stream = fallible("cuda_set_stream", c_void_p, c_void_p)
python_plan = fallible("python_plan", POINTER(abi.PythonCall), c_char_p)
# Every operator goes through this one, so it takes what ctypes converts fastest.
python_launch = declare("python_launch", c_int, c_void_p, c_char_p, c_void_p)
