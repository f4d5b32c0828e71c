"""Loads libtreadle and declares its functions. ctypes releases the GIL during each call."""

import os
from collections.abc import Callable
from ctypes import CDLL, POINTER, c_char_p, c_int, c_int64, c_size_t, c_uint32, c_uint64, c_void_p
from importlib.resources import files
from typing import Any

from . import _abi as abi
from ._errors import DeviceLostError, Error, InvalidError, OutOfMemoryError, UnsupportedError

_EXCEPTIONS: dict[int, type[Error]] = {
    abi.Status.INVALID: InvalidError,
    abi.Status.UNSUPPORTED: UnsupportedError,
    abi.Status.OUT_OF_MEMORY: OutOfMemoryError,
    abi.Status.DEVICE_LOST: DeviceLostError,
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


def _declare(name: str, result: Any, *arguments: Any) -> Callable[..., Any]:
    function = _library[f"trd_{name}"]
    function.restype = result
    function.argtypes = arguments
    return function


def _fallible(name: str, *arguments: Any) -> Callable[..., None]:
    """The function less its last argument, the error, which it raises instead."""
    function = _declare(name, c_int, *arguments, POINTER(abi.Error))

    def call(*values: object) -> None:
        error = abi.Error()
        if function(*values, error) != abi.Status.OK:
            raise _EXCEPTIONS.get(error.status, Error)(error.message.decode(errors="replace"))

    return call


_NEW_HANDLE = POINTER(c_void_p)

VERSION: str = _declare("version", c_char_p)().decode()

device_desc_init = _declare("device_desc_init", None, POINTER(abi.DeviceDesc), c_size_t)
device_open = _fallible("device_open", POINTER(abi.DeviceDesc), _NEW_HANDLE)
device_close = _declare("device_close", None, c_void_p)
device_get_info = _declare("device_get_info", POINTER(abi.DeviceInfo), c_void_p)
device_wait = _fallible("device_wait", c_void_p)

cpu_buffer_adopt = _fallible("cpu_buffer_adopt", c_void_p, c_void_p, c_uint64, _NEW_HANDLE)
buffer_create = _fallible("buffer_create", c_void_p, c_uint64, c_int, _NEW_HANDLE)
buffer_destroy = _declare("buffer_destroy", None, c_void_p)
buffer_write = _fallible("buffer_write", c_void_p, c_uint64, c_void_p, c_uint64)
buffer_read = _fallible("buffer_read", c_void_p, c_uint64, c_void_p, c_uint64)

format_size = _fallible("format_size", c_int, c_int64, c_int64, POINTER(c_uint64))
weights_desc_init = _declare("weights_desc_init", None, POINTER(abi.WeightsDesc), c_size_t)
weights_create = _fallible("weights_create", c_void_p, POINTER(abi.WeightsDesc), _NEW_HANDLE)
weights_destroy = _declare("weights_destroy", None, c_void_p)

op_init = _declare("op_init", None, POINTER(abi.Op), c_uint32, c_size_t)
launch = _fallible("launch", c_void_p, c_void_p, POINTER(abi.Op))
