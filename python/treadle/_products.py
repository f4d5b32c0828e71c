"""Products with matrices, and their rows."""

import math
from collections.abc import Sequence
from typing import Any, Literal

from . import _abi as abi
from ._arguments import choice, float_type, integers, optional, result_type
from ._arrays import AnyArray, Array, ArrayT, borrow, hand_back
from ._dispatch import operator
from ._errors import InvalidError
from ._launch import launch
from ._matrices import describe_quantized
from ._operands import TYPES, fills, reads
from ._weights import Weights

Activation = Literal["none", "silu", "gelu", "gelu_tanh", "relu"]


def _matrix(field: str, source: AnyArray | Weights) -> tuple[tuple[int, ...], dict[str, object]]:
    """Its shape, and the field of a descriptor that takes it."""
    if isinstance(source, Weights):
        return source.shape, {"weights": source._resident}
    array = borrow(field, source)
    if array.rank != 2:
        raise InvalidError(f"{array}, and must be a matrix")
    return array.shape, {field: reads(array)}


def _multiply(
    x: Array,
    shape: tuple[int, ...],
    device: str | None,
    dtype: object,
    residual: Array | None = None,
    **fields: object,
) -> Array:
    outputs, inputs = shape
    if x.shape[-1:] != (inputs,):
        raise InvalidError(f"{x}, and its last axis must have the {inputs} inputs of W")
    out = x.empty("out", (*x.shape[:-1], outputs), result_type(dtype, x))

    def as_rows(array: Array) -> Array:
        return array.holding(array.data.reshape(math.prod(x.shape[:-1]), array.shape[-1]))

    launch(
        device,
        abi.MatmulDesc,
        x=reads(as_rows(x)),
        residual=residual and reads(as_rows(residual.broadcast_to(out.shape))),
        out=fills(as_rows(out)),
        **fields,
    )
    return out


@operator()
def linear(
    x: ArrayT,
    w: AnyArray | Weights,
    bias: AnyArray | None = None,
    device: str | None = None,
    *,
    activation: Activation = "none",
    residual: AnyArray | None = None,
    precision: object = "float32",
    dtype: object = None,
) -> ArrayT:
    """activation(x @ w.T + bias) + residual, where `x` is [..., inputs] and `w` [outputs, inputs].

    The result has the type of `x`, unless `dtype` names another. With a `precision` of float16 or
    bfloat16, a float32 `x` may use matrix units, and the result has that type's accuracy.
    """
    shape, matrix = _matrix("w", w)
    out = _multiply(
        borrow("x", x),
        shape,
        device,
        dtype,
        optional(borrow, "residual", residual),
        bias=reads(optional(borrow, "bias", bias), dense=1),
        activation=choice("activation", activation, abi.Activation),
        precision=TYPES[float_type("precision", precision)],
        **matrix,
    )
    return hand_back(out, x)


@operator()
def gather(
    ids: ArrayT,
    table: AnyArray | Weights,
    device: str | None = None,
    *,
    residual: AnyArray | None = None,
    dtype: object = "float32",
) -> ArrayT:
    """table[ids] + residual, for a vector of ids. An id that the table lacks reads as zeros."""
    (_, width), matrix = _matrix("table", table)
    borrow("ids", ids)  # a list would not say what kind of array to return
    rows = integers("ids", ids)
    out = rows.empty("out", (*rows.shape, width), float_type("dtype", dtype))
    launch(
        device,
        abi.GatherDesc,
        ids=reads(rows, dense=1),
        residual=reads(optional(borrow, "residual", residual)),
        out=fills(out),
        **matrix,
    )
    return hand_back(out, ids)


@operator()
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
    stored = borrow("blocks", blocks)
    matrix = describe_quantized(stored, format, shape, state)
    out = stored.empty("out", matrix.shape, float_type("dtype", dtype))
    launch(device, abi.DequantizeDesc, weights=matrix, out=fills(out))
    return hand_back(out, blocks)


@operator()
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

    The result has the type of `x`, unless `dtype` names another. Each call lays W out for the
    device anew: to do that once, give `linear` a `Weights`.
    """
    matrix = describe_quantized(borrow("blocks", blocks), format, shape, state)
    return hand_back(_multiply(borrow("x", x), matrix.shape, device, dtype, weights=matrix), x)
