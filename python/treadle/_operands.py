"""The arrays of an operator: how it uses each one, and their views in the C API."""

import math
from ctypes import c_void_p
from dataclasses import dataclass

from . import _abi as abi
from ._arrays import Array
from ._errors import InvalidError

TYPES = {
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


def type_of(array: Array) -> abi.Type:
    if array.dtype not in TYPES:
        raise InvalidError(
            f"{array.name} is {array.dtype}, and Treadle computes in float32, float16 and bfloat16"
        )
    return TYPES[array.dtype]


def _operand(array: Array, dense: int, *, is_read: bool, is_written: bool) -> Operand:
    type_of(array)
    if not 1 <= array.rank <= abi.MAX_RANK:
        raise InvalidError(f"{array}, and an array has 1 to {abi.MAX_RANK} axes")
    if is_written and not array.is_writable:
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


def span_of(array: Array) -> int:
    """The bytes from the first element to the end of the last."""
    reaches = (stride * (n - 1) for n, stride in zip(array.shape, array.strides, strict=True))
    return (sum(reaches) + 1) * array.itemsize if array.size else 0


def tensor_of(array: Array, buffer: c_void_p | None = None) -> abi.Tensor:
    """Its view of a buffer that starts with its first element."""
    shape = array.shape
    if 0 not in shape:  # only an axis of one entry can still have a negative stride
        strides = tuple(max(stride, 0) for stride in array.strides)
    else:  # the strides are then arbitrary, and may look like gaps
        strides = tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    return abi.Tensor(buffer, 0, TYPES[array.dtype], len(shape), shape, strides)
