"""Small arguments, which may come as arrays of any fitting type or as plain Python values."""

import functools
import operator
from collections.abc import Callable, Sequence
from ctypes import Structure
from dataclasses import replace
from enum import IntEnum
from typing import Any, Literal

import numpy as np

from ._arrays import AnyArray, Array, borrow
from ._errors import InvalidError

Integers = AnyArray | Sequence[int] | Sequence[Sequence[int]]
Floats = AnyArray | Sequence[float]
Scale = AnyArray | float
Method = Literal["auto", "tiled", "one_pass", "split"]
Alignment = Literal["starts", "ends"]

_REALS = "float", "bfloat", "int", "uint"


def _numbers(name: str, source: Any) -> Array:
    if not hasattr(source, "__dlpack__"):
        try:
            source = np.asarray(source)
        except ValueError as error:
            raise InvalidError(f"{name} is not an array of numbers: {error}") from None
    return replace(borrow(name, source), is_small=True)


def integers(name: str, source: Integers | int, *, clamp: bool = True) -> Array:
    """As int32. What is out of its range must not wrap into a valid index, so it is clamped.

    Without `clamp` it is refused instead, where that needs no wait for a GPU.
    """
    array = _numbers(name, source)
    if array.dtype == "int32":
        return array
    if array.size and not array.dtype.startswith(("int", "uint")):
        raise InvalidError(f"{name} is {array.dtype}, and must hold integers")
    wide, limits = array.cast("float64"), np.iinfo(np.int32)
    clamped = wide.holding(wide.data.clip(limits.min, limits.max))
    if not clamp and array.gpu is None and not array.is_fake:
        if len(outside := array.data[clamped.data != wide.data]):
            raise InvalidError(f"{name} holds {outside[0].item()}, which does not fit 32 bits")
    return clamped.cast("int32")


def wide_integers(name: str, source: Integers) -> Array:
    """As int32 or int64, for the operators that take either."""
    array = _numbers(name, source)
    return array if array.dtype == "int64" else integers(name, source)


def floats(name: str, source: Floats | float) -> Array:
    """As float32."""
    array = _numbers(name, source)
    if array.dtype.startswith("float8") or not array.dtype.startswith(_REALS):
        raise InvalidError(f"{name} is {array.dtype}, and must hold floats of 16 bits or more")
    return array.cast("float32")


def scalar(name: str, source: Scale) -> float:
    array = floats(name, source)
    if array.size != 1:
        raise InvalidError(f"{array}, and must be a single number")
    return float(array.on_host().data.item())


def optional(take: Callable[[str, Any], Array], name: str, source: object) -> Array | None:
    return None if source is None else take(name, source)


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


def result_type(dtype: object, like: Array) -> str:
    return like.dtype if dtype is None else float_type("dtype", dtype)


def float_type(name: str, dtype: Any) -> str:
    """The name of a type that is given by name, or as NumPy's or PyTorch's."""
    word = getattr(dtype, "__name__", str(dtype)).removeprefix("torch.")
    if word not in ("float32", "float16", "bfloat16"):
        raise InvalidError(f"{name} is {word}, and must be float32, float16 or bfloat16")
    return word


@functools.cache
def _members(options: type[IntEnum]) -> dict[str, int]:
    return {member.name.lower(): member for member in options}


def choice(name: str, word: str, options: type[IntEnum]) -> int:
    """The member that `word` names in lower case."""
    members = _members(options)
    if word not in members:
        raise InvalidError(f"{name} is {word!r}, and must be one of {', '.join(members)}")
    return members[word]
