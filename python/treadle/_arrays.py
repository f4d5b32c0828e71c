"""Views of the caller's arrays, and results as the caller's kind of array."""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Protocol, TypeVar, cast

import numpy as np

from . import _dlpack as dlpack
from ._errors import InvalidError


class AnyArray(Protocol):
    """A NumPy array, a PyTorch tensor, or anything else with DLPack."""

    def __dlpack_device__(self) -> tuple[Any, int]: ...


ArrayT = TypeVar("ArrayT", bound=AnyArray)


@dataclass(frozen=True, eq=False)
class Array:
    """An array in NumPy's hands. _tensors.py has the one in PyTorch's."""

    name: str  # the argument's, for messages
    data: Any  # integers, where NumPy lacks the type
    dtype: str  # as PyTorch names it
    is_small: bool = False  # indices and the like, which may be sent to the GPU with each call

    def __str__(self) -> str:
        return f"{self.name} is {list(self.shape)}"

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.data.shape)

    @property
    def rank(self) -> int:
        return len(self.data.shape)

    @property
    def size(self) -> int:
        return math.prod(self.data.shape)

    @property
    def itemsize(self) -> int:
        return int(self.data.itemsize)

    @property
    def strides(self) -> tuple[int, ...]:
        """In elements, once it is `usable`."""
        return tuple(stride // self.data.itemsize for stride in self.data.strides)

    @property
    def address(self) -> int:
        return int(self.data.ctypes.data)

    @property
    def gpu(self) -> int | None:
        """The number of the CUDA device that holds it."""
        return None

    @property
    def is_fake(self) -> bool:
        """It has a shape and no content, as while torch.compile traces."""
        return False

    @property
    def is_writable(self) -> bool:
        return bool(self.data.flags.writeable)

    def holding(self, data: Any) -> "Array":
        return type(self)(self.name, data, self.dtype, self.is_small)

    def on_host(self) -> "Array":
        """The same in NumPy's hands, for the host to read."""
        return self

    def empty(self, name: str, shape: tuple[int, ...], dtype: str) -> "Array":
        """A new array in the same place."""
        return Array(name, np.empty(shape, dlpack.STAND_INS.get(dtype, dtype)), dtype)

    def cast(self, dtype: str) -> "Array":
        """To a type that NumPy has."""
        data = self.data
        if self.dtype == "bfloat16":
            data = np.asarray(data.astype(np.uint32) << 16).view(np.float32)
        return Array(self.name, np.asarray(data, dtype), dtype, self.is_small)

    def repeat(self, times: int, axis: int) -> "Array":
        return self.holding(self.data.repeat(times, axis))

    def stack_with(self, others: Sequence["Array"]) -> "Array":
        return self.holding(np.stack([array.on_host().data for array in (self, *others)]))

    def broadcast_to(self, shape: tuple[int, ...]) -> "Array":
        own = self.shape
        pairs = zip(reversed(own), reversed(shape), strict=False)
        if len(own) > len(shape) or any(length != 1 and length != to for length, to in pairs):
            raise InvalidError(f"{self}, which does not broadcast to {list(shape)}")
        return self if len(own) == len(shape) and own == shape else self._expand(shape)

    def usable(self, dense: int = 0) -> "Array":
        """Itself if a C view can describe it with no gaps in its last `dense` axes, else a copy."""
        fits, step = self._is_regular(), 1
        axes = zip(self.shape[::-1], self.strides[::-1], strict=True)
        for inner, (length, stride) in enumerate(axes):
            if length > 1:
                fits = fits and (stride == step if inner < dense else stride >= 0)
            step *= length
        return self if fits else self._copy()

    def _expand(self, shape: tuple[int, ...]) -> "Array":
        return self.holding(np.broadcast_to(self.data, shape))

    def _is_regular(self) -> bool:
        return bool(self.data.flags.aligned and self.data.dtype.isnative)

    def _copy(self) -> "Array":
        return self.holding(self.data.astype(self.data.dtype.newbyteorder("="), order="C"))


def broadcast_shapes(*shapes: tuple[int, ...]) -> tuple[int, ...] | None:
    """None if they do not. NumPy's function would fix the sizes that torch.compile leaves open."""
    lengths = []
    for axis in zip_longest(*map(reversed, shapes), fillvalue=1):
        first, *others = [length for length in axis if length != 1] or [1]
        if any(length != first for length in others):
            return None
        lengths.append(first)
    return tuple(reversed(lengths))


def borrow(name: str, source: Any) -> Array:
    """A view of an argument's memory."""
    if isinstance(source, np.ndarray):
        data, dtype = np.asarray(source), source.dtype.name
        if data.dtype.kind in "SUT":
            raise InvalidError(f"{name} holds text, and must hold numbers")
        if dtype in dlpack.STAND_INS:  # from ml_dtypes, whose names are PyTorch's
            data = data.view(dlpack.STAND_INS[dtype])
        return Array(name, data, dtype)
    if not hasattr(source, "__dlpack__"):
        raise InvalidError(f"{name} is of type {type(source).__name__}, and must be an array")
    if (torch := sys.modules.get("torch")) and isinstance(source, torch.Tensor):
        from ._tensors import borrow_tensor

        return borrow_tensor(name, source)
    return Array(name, *dlpack.view(name, source))


def borrow_all(name: str, sources: Sequence[AnyArray]) -> list[Array]:
    return [borrow(f"{name}[{index}]", source) for index, source in enumerate(sources)]


def _library_of(array: Any) -> Any:
    if hasattr(array, "__array_namespace__"):
        return array.__array_namespace__()
    for kind in type(array).__mro__:
        package = sys.modules.get(kind.__module__.partition(".")[0])
        if hasattr(package, "from_dlpack"):
            return package
    return np


def hand_back(result: Array, like: ArrayT) -> ArrayT:
    """`result` with no copy, as an array of the library that made `like`."""
    if not isinstance(result.data, np.ndarray):
        return cast(ArrayT, result.data)
    if isinstance(like, np.ndarray):
        if result.dtype not in np.sctypeDict:
            raise InvalidError(f"the result is {result.dtype}, for which NumPy needs ml_dtypes")
        return cast(ArrayT, result.data.view(result.dtype))
    library = _library_of(like)
    if library is np and result.dtype in dlpack.STAND_INS:
        raise InvalidError(
            f"the result is {result.dtype}, which NumPy lacks, and the library of"
            f" {type(like).__name__} has no from_dlpack to take it"
        )
    return cast(ArrayT, library.from_dlpack(dlpack.Export(result.data, result.dtype)))
