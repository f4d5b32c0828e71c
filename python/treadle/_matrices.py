"""Describing a constant matrix: of floats, of GGUF's blocks, or in a format of bitsandbytes."""

import operator
from collections.abc import Sequence
from ctypes import c_uint64, sizeof
from typing import Any

from . import _abi as abi
from . import _library as library
from ._arguments import Floats, Scale, choice, floats, scalar, set_option
from ._arrays import AnyArray, Array, borrow
from ._devices import Matrix
from ._errors import InvalidError
from ._operands import type_of


def _new_matrix() -> Matrix:
    matrix = Matrix(abi.WeightsDesc(), [])
    library.weights_desc_init(matrix.desc, sizeof(matrix.desc))
    return matrix


def _set_shape(desc: abi.WeightsDesc, shape: Sequence[int]) -> None:
    try:
        outputs, inputs = map(operator.index, shape)
    except (TypeError, ValueError):
        raise InvalidError(f"shape is {shape!r}, and must be (outputs, inputs)") from None
    set_option(desc, "outputs", outputs)
    set_option(desc, "inputs", inputs)


def _count_blocks(count: int, size: int) -> int | None:
    """None for a size that the library will refuse in its own words."""
    return -(-count // size) if size > 0 else None


def _attach(matrix: Matrix, field: str, array: Array, count: int | None) -> None:
    """The library is given no lengths, so they must be checked here."""
    if count is not None and array.size != count:
        raise InvalidError(f"{array}, and must have {count} entries")
    matrix.arrays.append(array.on_host().usable(dense=array.rank))
    setattr(matrix.desc, field, matrix.arrays[-1].address)


def _attach_blocks(matrix: Matrix, blocks: Array) -> None:
    desc, size = matrix.desc, c_uint64()
    library.format_size(desc.format, desc.outputs, desc.inputs, size)
    given = blocks.size * blocks.itemsize
    if given != size.value:
        raise InvalidError(
            f"blocks has {given} bytes, and a [{desc.outputs}, {desc.inputs}] matrix"
            f" of {abi.Format(desc.format).name.lower()} has {size.value}"
        )
    _attach(matrix, "data", blocks, None)


def _absmax(source: AnyArray, nested: bool) -> Array:
    array = borrow("absmax", source)
    if nested != (array.dtype == "uint8"):
        raise InvalidError(
            f"absmax is {array.dtype}, and must be uint8 with nested_absmax and floats without"
        )
    return array if nested else floats("absmax", source)


def _attach_state(
    matrix: Matrix,
    *,
    absmax: AnyArray | None = None,
    quant_map: Floats | None = None,
    blocksize: int = 64,
    nested_absmax: Floats | None = None,
    nested_quant_map: Floats | None = None,
    nested_blocksize: int = 256,
    nested_offset: Scale = 0.0,
) -> None:
    desc = matrix.desc
    set_option(desc, "block_size", blocksize)
    set_option(desc, "nested_block_size", nested_blocksize)
    desc.nested_offset = scalar("nested_offset", nested_offset)
    blocks = _count_blocks(desc.outputs * desc.inputs, desc.block_size)
    if absmax is not None:
        count = desc.outputs if desc.format == abi.Format.INT8 else blocks
        _attach(matrix, "scales", _absmax(absmax, nested_absmax is not None), count)
    if quant_map is not None:
        count = 256 if desc.format == abi.Format.BLOCKWISE8 else 16
        _attach(matrix, "code_book", floats("quant_map", quant_map), count)
    if nested_absmax is not None:
        count = blocks and _count_blocks(blocks, desc.nested_block_size)
        _attach(matrix, "nested_scales", floats("nested_absmax", nested_absmax), count)
    if nested_quant_map is not None:
        _attach(matrix, "nested_code_book", floats("nested_quant_map", nested_quant_map), 256)


def describe_quantized(
    blocks: Array, format: str, shape: Sequence[int], state: dict[str, Any]
) -> Matrix:
    known = _attach_state.__kwdefaults__ or {}
    for name in state:
        if name not in known:
            raise TypeError(f"unexpected keyword argument {name!r}; a state has {', '.join(known)}")
    matrix = _new_matrix()
    matrix.desc.format = choice("format", format, abi.Format)
    _set_shape(matrix.desc, shape)
    _attach_blocks(matrix, blocks)
    _attach_state(matrix, **state)
    return matrix


def describe_plain(numbers: Array) -> Matrix:
    if numbers.rank != 2:
        raise InvalidError(f"{numbers}, and with no format must be [outputs, inputs]")
    matrix = _new_matrix()
    matrix.desc.type = type_of(numbers)
    _set_shape(matrix.desc, numbers.shape)
    _attach(matrix, "data", numbers, None)
    return matrix
