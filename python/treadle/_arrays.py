"""The caller's arrays as NumPy views, and results as the caller's kind of array."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from . import _dlpack as dlpack
from ._errors import InvalidError


class AnyArray(Protocol):
    """A NumPy array, a PyTorch tensor, or anything else with DLPack."""

    def __dlpack_device__(self) -> tuple[Any, int]: ...


ArrayT = TypeVar("ArrayT", bound=AnyArray)


@dataclass(frozen=True, eq=False)
class Array:
    name: str  # the argument's, for messages
    data: NDArray[Any]  # integers, where NumPy lacks the type
    dtype: str  # as PyTorch names it

    def __str__(self) -> str:
        return f"{self.name} is {list(self.shape)}"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.data.shape

    @property
    def rank(self) -> int:
        return self.data.ndim

    def holding(self, data: NDArray[Any]) -> "Array":
        return Array(self.name, data, self.dtype)

    def broadcast_to(self, shape: tuple[int, ...]) -> "Array":
        try:
            return self.holding(np.broadcast_to(self.data, shape))
        except ValueError:
            raise InvalidError(f"{self}, which does not broadcast to {list(shape)}") from None

    def usable(self, dense: int = 0) -> "Array":
        """Itself if a C view can describe it with no gaps in its last `dense` axes, else a copy."""
        data = self.data
        axes = list(zip(data.shape, data.strides, strict=True))
        fits = data.flags.aligned and data.dtype.isnative
        step = data.itemsize
        for inner, (length, stride) in enumerate(reversed(axes)):
            if length > 1:
                fits = fits and (stride == step if inner < dense else stride >= 0)
            step *= length
        return self if fits else self.holding(data.astype(data.dtype.newbyteorder("="), order="C"))


def borrow(name: str, source: Any) -> Array:
    """A view of an argument's memory."""
    if isinstance(source, np.ndarray):
        data, dtype = np.asarray(source), source.dtype.name
        if dtype in dlpack.STAND_INS:  # from ml_dtypes, whose names are PyTorch's
            data = data.view(dlpack.STAND_INS[dtype])
        return Array(name, data, dtype)
    if not hasattr(source, "__dlpack__"):
        raise InvalidError(f"{name} is of type {type(source).__name__}, and must be an array")
    if getattr(source, "requires_grad", False):
        raise InvalidError(f"{name} needs gradients, and Treadle computes none: detach() it")
    if hasattr(source, "is_neg") and source.is_neg():  # DLPack would lose the sign
        raise InvalidError(f"{name} is a lazily negated view: call resolve_neg() on it")
    if str(getattr(source, "dtype", "")) in ("torch.float8_e4m3fn", "torch.float8_e5m2"):
        # Older releases of PyTorch have these types, but cannot export them.
        data, _ = dlpack.view(name, source.view(sys.modules["torch"].uint8))
        return Array(name, data, str(source.dtype).removeprefix("torch."))
    return Array(name, *dlpack.view(name, source))


def borrow_all(name: str, sources: Sequence[AnyArray]) -> list[Array]:
    return [borrow(f"{name}[{index}]", source) for index, source in enumerate(sources)]


def empty(name: str, shape: tuple[int, ...], dtype: str) -> Array:
    return Array(name, np.empty(shape, dlpack.STAND_INS.get(dtype, dtype)), dtype)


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
