"""Matrices that stay on a device."""

import itertools
from collections.abc import Sequence
from typing import Any
from weakref import WeakValueDictionary

from ._arrays import AnyArray, borrow
from ._devices import Resident, device_named
from ._errors import InvalidError
from ._matrices import describe_plain, describe_quantized

# A compiled graph can hold a text, but no object.
by_label: WeakValueDictionary[str, "Weights"] = WeakValueDictionary()
_numbers = itertools.count()


class Weights:
    """A constant matrix for `linear` and `gather`, copied to a device in its fastest layout.

    With no `format`, `blocks` holds the numbers, [outputs, inputs]. With one, the arguments are
    those of `dequantize`, and the matrix stays quantized.
    """

    __module__ = "treadle"

    def __init__(
        self,
        blocks: AnyArray,
        format: str | None = None,
        shape: Sequence[int] | None = None,
        device: str | None = None,
        **state: Any,
    ) -> None:
        stored = borrow("blocks", blocks)
        if format is not None and shape is not None:
            matrix = describe_quantized(stored, format, shape, state)
        elif format is None and shape is None and not state:
            matrix = describe_plain(stored)
        else:
            raise InvalidError("quantized weights need a format and a shape, and others take none")
        home = "cpu" if stored.gpu is None else f"cuda:{stored.gpu}"
        self._resident = Resident(device_named(home if device is None else str(device)), matrix)
        self._shape = matrix.shape
        self._label = f"weights {next(_numbers)}, {matrix.shape}"
        by_label[self._label] = self

    @property
    def shape(self) -> tuple[int, int]:
        """(outputs, inputs)"""
        return self._shape

    @property
    def device(self) -> str:
        return self._resident.device.name

    def __reduce__(self) -> str:
        raise TypeError("Weights live on a device, and cannot be pickled or copied")
