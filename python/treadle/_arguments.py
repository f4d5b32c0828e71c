"""Small arguments, which may come as arrays of any fitting type or as plain Python values."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any, Literal

import numpy as np

from ._arrays import AnyArray, Array, borrow
from ._errors import InvalidError

Integers = AnyArray | Sequence[int] | Sequence[Sequence[int]]
Floats = AnyArray | Sequence[float]
Scale = AnyArray | float
Method = Literal["auto", "tiled", "one_pass", "split"]


def _numbers(name: str, source: Any) -> Array:
    if hasattr(source, "__dlpack__"):
        return borrow(name, source)
    try:
        return borrow(name, np.asarray(source))
    except ValueError as error:
        raise InvalidError(f"{name} is not an array of numbers: {error}") from None


def integers(name: str, source: Integers | int, *, clamp: bool = True) -> Array:
    """As int32. What is out of its range must not wrap into a valid index, so it is clamped."""
    array = _numbers(name, source)
    if array.dtype == "int32":
        return array
    if array.data.size and not array.dtype.startswith(("int", "uint")):
        raise InvalidError(f"{name} is {array.dtype}, and must hold integers")
    limits = np.iinfo(np.int32)
    clamped = array.data.astype(np.float64).clip(limits.min, limits.max)
    if not clamp and (outside := array.data[clamped != array.data]).size:
        raise InvalidError(f"{name} holds {outside[0]}, which does not fit 32 bits")
    return Array(name, np.asarray(clamped, np.int32), "int32")


def wide_integers(name: str, source: Integers) -> Array:
    """As int32 or int64, for the operators that take either."""
    array = _numbers(name, source)
    return array if array.dtype == "int64" else integers(name, source)


def floats(name: str, source: Floats | float) -> Array:
    """As float32."""
    array = _numbers(name, source)
    if array.dtype == "bfloat16":
        return Array(name, np.asarray(array.data.astype(np.uint32) << 16).view("f4"), "float32")
    if array.dtype.startswith("float8") or array.data.dtype.kind not in "fiu":
        raise InvalidError(f"{name} is {array.dtype}, and must hold floats of 16 bits or more")
    return Array(name, array.data.astype(np.float32, copy=False), "float32")


def scalar(name: str, source: Scale) -> float:
    array = floats(name, source)
    if array.data.size != 1:
        raise InvalidError(f"{array}, and must be a single number")
    return float(array.data.item())


def float_type(name: str, dtype: Any) -> str:
    """The name of a type that is given by name, or as NumPy's or PyTorch's."""
    word = getattr(dtype, "__name__", str(dtype)).removeprefix("torch.")
    if word not in ("float32", "float16", "bfloat16"):
        raise InvalidError(f"{name} is {word}, and must be float32, float16 or bfloat16")
    return word


def choice(name: str, word: str, options: type[IntEnum]) -> int:
    """The member that `word` names in lower case."""
    members = {member.name.lower(): member for member in options}
    if word not in members:
        raise InvalidError(f"{name} is {word!r}, and must be one of {', '.join(members)}")
    return members[word]
