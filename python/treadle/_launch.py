"""Runs one operator on arrays in host memory.

The CPU device computes in the arrays themselves. Any other gets a copy of the bytes that each one
spans, strides and all, and what it wrote is read back.
"""

import math
import operator
from contextlib import ExitStack
from ctypes import Structure, c_void_p, sizeof
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _abi as abi
from . import _library as library
from ._arrays import Array
from ._devices import Device, hold
from ._errors import InvalidError

_TYPES = {
    "float32": abi.Type.F32,
    "float16": abi.Type.F16,
    "bfloat16": abi.Type.BF16,
    "int32": abi.Type.I32,
    "int64": abi.Type.I64,
    "bool": abi.Type.BOOL,
    "float8_e4m3fn": abi.Type.E4M3,
    "float8_e5m2": abi.Type.E5M2,
}


@dataclass(frozen=True, eq=False)
class Operand:
    given: Array
    usable: Array  # the same, or a copy in a layout that the operator takes
    is_read: bool
    is_written: bool


@dataclass(frozen=True, eq=False)
class Weights:
    """A constant matrix, which is laid out on the device for one call."""

    desc: abi.WeightsDesc
    arrays: list[Array]  # that it points into


def _operand(array: Array, dense: int, *, is_read: bool, is_written: bool) -> Operand:
    if array.dtype not in _TYPES:
        raise InvalidError(
            f"{array.name} is {array.dtype}, and Treadle computes in float32, float16 and bfloat16"
        )
    if not 1 <= array.rank <= abi.MAX_RANK:
        raise InvalidError(f"{array}, and an array has 1 to {abi.MAX_RANK} axes")
    if is_written and not array.data.flags.writeable:
        raise InvalidError(f"{array.name} is to be written, and is read-only")
    return Operand(array, array.usable(dense), is_read, is_written)


def reads(array: Array | None, dense: int = 0) -> Operand | None:
    """An input, if any, which the operator wants with no gaps in its last `dense` axes."""
    return None if array is None else _operand(array, dense, is_read=True, is_written=False)


def fills(array: Array | None, dense: int = 0) -> Operand | None:
    """Likewise, an output of which every element is written."""
    return None if array is None else _operand(array, dense, is_read=False, is_written=True)


def updates(array: Array, dense: int = 0) -> Operand:
    """Likewise, an output of which some elements may be left as they are."""
    return _operand(array, dense, is_read=True, is_written=True)


def _span(data: NDArray[Any]) -> int:
    """The bytes from the first element to the end of the last."""
    reaches = (stride * (n - 1) for n, stride in zip(data.shape, data.strides, strict=True))
    return sum(reaches) + data.itemsize if data.size else 0


def _place(device: Device, operand: Operand, cleanup: ExitStack) -> c_void_p:
    """A buffer that starts with the operand's first element."""
    data = operand.usable.data
    address, size = data.ctypes.data, _span(data)
    buffer = c_void_p()
    cleanup.callback(library.buffer_destroy, buffer)
    if device.is_cpu:
        library.cpu_buffer_adopt(device.handle, address, size, buffer)
    else:
        library.buffer_create(device.handle, size, abi.Memory.DEVICE, buffer)
        if operand.is_read:
            library.buffer_write(buffer, 0, address, size)
    return buffer


def _create(device: Device, weights: Weights, cleanup: ExitStack) -> c_void_p:
    handle = c_void_p()
    cleanup.callback(library.weights_destroy, handle)
    library.weights_create(device.handle, weights.desc, handle)
    return handle


def _tensor(buffer: c_void_p, array: Array) -> abi.Tensor:
    data = array.data
    if data.size:  # only an axis of one entry can still have a negative stride
        strides = tuple(max(stride // data.itemsize, 0) for stride in data.strides)
    else:  # NumPy's strides are then arbitrary, and may look like gaps
        strides = tuple(math.prod(data.shape[axis + 1 :]) for axis in range(data.ndim))
    return abi.Tensor(buffer, 0, _TYPES[array.dtype], data.ndim, data.shape, strides)


def _read_back(buffer: c_void_p, data: NDArray[Any]) -> None:
    size = _span(data)
    if size == data.nbytes:
        library.buffer_read(buffer, 0, data.ctypes.data, size)
        return
    # The gaps may be another array's, such as the values between the keys of one cache.
    staged = np.empty(size, np.uint8)
    library.buffer_read(buffer, 0, staged.ctypes.data, size)
    data[...] = np.ndarray(data.shape, data.dtype, staged, strides=data.strides)


def set_option(desc: Structure, name: str, value: Any) -> None:
    """ctypes alone would wrap an integer that is too large."""
    is_float = isinstance(getattr(desc, name), float)
    try:
        number = float(value) if is_float else operator.index(value)
    except (TypeError, ValueError):
        wanted = "a number" if is_float else "an integer"
        raise InvalidError(f"{name} is {value!r}, and must be {wanted}") from None
    setattr(desc, name, number)
    if not is_float and getattr(desc, name) != number:
        raise InvalidError(f"{name} is {number}, which is out of range")


def _run(
    device: Device, desc: abi.Descriptor, operands: dict[str, Operand], weights: Weights | None
) -> None:
    with ExitStack() as cleanup:
        if weights:
            desc.weights = _create(device, weights, cleanup)
        buffers: dict[Operand, c_void_p] = {}
        for name, operand in operands.items():
            if operand not in buffers:
                buffers[operand] = _place(device, operand, cleanup)
            setattr(desc, name, _tensor(buffers[operand], operand.usable))
        library.launch(device.handle, None, desc.op)
        library.device_wait(device.handle)
        for operand, buffer in buffers.items():
            if operand.is_written and not device.is_cpu:
                _read_back(buffer, operand.usable.data)


def launch(device: str | None, descriptor: type[abi.Descriptor], **fields: object) -> None:
    """Runs an operator to its end. A field is an operand, weights, a number, or None to default."""
    desc = descriptor()
    library.op_init(desc.op, descriptor.KIND, sizeof(desc))
    operands, weights = {}, None
    for name, value in fields.items():
        if isinstance(value, Operand):
            operands[name] = value
        elif isinstance(value, Weights):
            weights = value
        elif value is not None:
            set_option(desc, name, value)

    with hold(device) as held:
        _run(held, desc, operands, weights)
    for operand in operands.values():
        if operand.is_written and operand.usable is not operand.given:
            operand.given.data[...] = operand.usable.data
