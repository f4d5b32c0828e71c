"""Quantized weights: the blocks of GGUF files, and the formats of bitsandbytes."""

import math
import operator
from collections.abc import Sequence
from ctypes import c_uint64, sizeof
from typing import Any

import numpy as np

from . import _abi as abi
from . import _library as library
from ._arguments import Floats, Scale, choice, float_type, floats, scalar
from ._arrays import AnyArray, Array, ArrayT, borrow, empty, hand_back
from ._errors import InvalidError
from ._launch import Weights, fills, launch, reads, set_option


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


def _attach(weights: Weights, field: str, array: Array, count: int | None) -> None:
    """The library is given no lengths, so they must be checked here."""
    if count is not None and array.data.size != count:
        raise InvalidError(f"{array}, and must have {count} entries")
    weights.arrays.append(array.usable(dense=array.rank))
    setattr(weights.desc, field, weights.arrays[-1].data.ctypes.data)


def _attach_blocks(weights: Weights, blocks: Array) -> None:
    desc, size = weights.desc, c_uint64()
    library.format_size(desc.format, desc.outputs, desc.inputs, size)
    if blocks.data.nbytes != size.value:
        raise InvalidError(
            f"blocks has {blocks.data.nbytes} bytes, and a [{desc.outputs}, {desc.inputs}] matrix"
            f" of {abi.Format(desc.format).name.lower()} has {size.value}"
        )
    _attach(weights, "data", blocks, None)


def _absmax(source: AnyArray, nested: bool) -> Array:
    array = borrow("absmax", source)
    if nested != (array.dtype == "uint8"):
        raise InvalidError(
            f"absmax is {array.dtype}, and must be uint8 with nested_absmax and floats without"
        )
    return array if nested else floats("absmax", source)


def _attach_state(
    weights: Weights,
    *,
    absmax: AnyArray | None = None,
    quant_map: Floats | None = None,
    blocksize: int = 64,
    nested_absmax: Floats | None = None,
    nested_quant_map: Floats | None = None,
    nested_blocksize: int = 256,
    nested_offset: Scale = 0.0,
) -> None:
    desc = weights.desc
    set_option(desc, "block_size", blocksize)
    set_option(desc, "nested_block_size", nested_blocksize)
    desc.nested_offset = scalar("nested_offset", nested_offset)
    blocks = _count_blocks(desc.outputs * desc.inputs, desc.block_size)
    if absmax is not None:
        count = desc.outputs if desc.format == abi.Format.INT8 else blocks
        _attach(weights, "scales", _absmax(absmax, nested_absmax is not None), count)
    if quant_map is not None:
        count = 256 if desc.format == abi.Format.BLOCKWISE8 else 16
        _attach(weights, "code_book", floats("quant_map", quant_map), count)
    if nested_absmax is not None:
        count = blocks and _count_blocks(blocks, desc.nested_block_size)
        _attach(weights, "nested_scales", floats("nested_absmax", nested_absmax), count)
    if nested_quant_map is not None:
        _attach(weights, "nested_code_book", floats("nested_quant_map", nested_quant_map), 256)


def _describe(
    blocks: AnyArray, format: str, shape: Sequence[int], state: dict[str, Any]
) -> Weights:
    known = _attach_state.__kwdefaults__ or {}
    for name in state:
        if name not in known:
            raise TypeError(f"unexpected keyword argument {name!r}; a state has {', '.join(known)}")
    weights = Weights(abi.WeightsDesc(), [])
    library.weights_desc_init(weights.desc, sizeof(weights.desc))
    weights.desc.format = choice("format", format, abi.Format)
    _set_shape(weights.desc, shape)
    _attach_blocks(weights, borrow("blocks", blocks))
    _attach_state(weights, **state)
    return weights


def dequantize(
    blocks: ArrayT,
    format: str,
    shape: Sequence[int],
    device: str | None = None,
    *,
    dtype: object = "float32",
    **state: Any,
) -> ArrayT:
    """The matrix of `shape`, (outputs, inputs), that the bytes of `blocks` hold in `format`.

    Each weight is computed in float32 as its format prescribes, and rounded once to `dtype`.

    The formats of bitsandbytes take their `state` under the names that its checkpoints use: absmax,
    quant_map, blocksize (64), nested_absmax, nested_quant_map, nested_blocksize (256) and
    nested_offset. For "int8", absmax is the scale of each row, which they call SCB.
    """
    weights = _describe(blocks, format, shape, state)
    out = empty("out", (weights.desc.outputs, weights.desc.inputs), float_type("dtype", dtype))
    launch(device, abi.DequantizeDesc, weights=weights, out=fills(out))
    return hand_back(out, blocks)


def quantized_matmul(
    x: ArrayT,
    blocks: AnyArray,
    format: str,
    shape: Sequence[int],
    device: str | None = None,
    *,
    dtype: object = None,
    **state: Any,
) -> ArrayT:
    """x @ W.T, where `x` is [..., inputs] and W is the matrix that `dequantize` would give.

    The result has the type of `x`, unless `dtype` names another.
    """
    weights = _describe(blocks, format, shape, state)
    given, outputs, inputs = borrow("x", x), weights.desc.outputs, weights.desc.inputs
    if given.shape[-1:] != (inputs,):
        raise InvalidError(f"{given}, and its last axis must have the {inputs} inputs of W")
    rows = math.prod(given.shape[:-1])
    matrix = reads(given.holding(np.reshape(given.data, (rows, inputs))))
    out = empty(
        "out", (rows, outputs), given.dtype if dtype is None else float_type("dtype", dtype)
    )
    launch(device, abi.MatmulDesc, x=matrix, weights=weights, out=fills(out))
    return hand_back(out.holding(out.data.reshape(*given.shape[:-1], outputs)), x)
