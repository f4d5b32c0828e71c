"""Operators on elements and rows. A result has the type of the first array, or else `dtype`."""

from typing import Literal

from . import _abi as abi
from ._arguments import Integers, choice, integers, optional, result_type
from ._arrays import AnyArray, ArrayT, borrow, broadcast_shapes, hand_back
from ._dispatch import operator
from ._errors import InvalidError
from ._launch import launch
from ._operands import fills, reads

Function = Literal[
    "copy", "add", "mul", "scale", "unscale", "silu", "gelu", "gelu_tanh", "silu_mul"
]
Pooling = Literal["mean", "first", "last", "max", "mean_sqrt", "weighted_mean"]


@operator()
def elementwise(
    function: Function,
    a: ArrayT,
    b: AnyArray | None = None,
    device: str | None = None,
    *,
    scale: float = 1.0,
    dtype: object = None,
) -> ArrayT:
    """One of these, where `a` and `b` broadcast:

    copy  a      scale    a * scale    silu  a / (1 + exp(-a))    silu_mul   silu(a) * b
    add   a + b  unscale  a / scale    gelu  with erf             gelu_tanh  with tanh
    mul   a * b
    """
    first, second = borrow("a", a), optional(borrow, "b", b)
    shape = broadcast_shapes(first.shape, second.shape if second else ())
    if shape is None:
        raise InvalidError(f"{first} and {second}, which do not broadcast")
    out = first.empty("out", shape, result_type(dtype, first))
    launch(
        device,
        abi.ElementwiseDesc,
        a=reads(first),
        b=reads(second),
        out=fills(out),
        function=choice("function", function, abi.Function),
        scale=scale,
    )
    return hand_back(out, a)


def _map_rows(
    descriptor: type[abi.Descriptor], x: ArrayT, device: str | None, dtype: object, **fields: object
) -> ArrayT:
    rows = borrow("x", x)
    out = rows.empty("out", rows.shape, result_type(dtype, rows))
    launch(device, descriptor, x=reads(rows), out=fills(out), **fields)
    return hand_back(out, x)


@operator()
def softmax(
    x: ArrayT, scale: float = 1.0, device: str | None = None, *, dtype: object = None
) -> ArrayT:
    """softmax(scale * x) over the last axis. A row of -inf gives zeros."""
    return _map_rows(abi.SoftmaxDesc, x, device, dtype, scale=scale)


@operator()
def rms_norm(
    x: ArrayT,
    weight: AnyArray | None = None,
    eps: float = 1e-6,
    device: str | None = None,
    *,
    dtype: object = None,
) -> ArrayT:
    """x / sqrt(mean(x^2) + eps) * weight, over the last axis."""
    factors = reads(optional(borrow, "weight", weight), dense=1)
    return _map_rows(abi.NormDesc, x, device, dtype, weight=factors, epsilon=eps)


@operator()
def layer_norm(
    x: ArrayT,
    weight: AnyArray | None = None,
    bias: AnyArray | None = None,
    eps: float = 1e-5,
    device: str | None = None,
    *,
    dtype: object = None,
) -> ArrayT:
    """(x - mean(x)) / sqrt(variance(x) + eps) * weight + bias, over the last axis."""
    return _map_rows(
        abi.NormDesc,
        x,
        device,
        dtype,
        weight=reads(optional(borrow, "weight", weight), dense=1),
        bias=reads(optional(borrow, "bias", bias), dense=1),
        norm=abi.Norm.LAYER,
        epsilon=eps,
    )


@operator()
def pool(
    x: ArrayT,
    starts: Integers,
    pooling: Pooling = "mean",
    device: str | None = None,
    *,
    skip: Integers | None = None,
    dtype: object = None,
) -> ArrayT:
    """One row for each sequence s: the rows of `x` from `starts[s]` up to `starts[s + 1]`.

    The first `skip[s]` are left out, and a sequence with none gives zeros. "mean_sqrt" is the sum
    over the square root of the count, and in "weighted_mean" token j weighs j + 1.
    """
    tokens, bounds = borrow("x", x), integers("starts", starts)
    shape = max(bounds.size - 1, 0), *tokens.shape[-1:]
    out = tokens.empty("out", shape, result_type(dtype, tokens))
    launch(
        device,
        abi.PoolDesc,
        x=reads(tokens),
        starts=reads(bounds, dense=1),
        skip=reads(optional(integers, "skip", skip), dense=1),
        out=fills(out),
        pooling=choice("pooling", pooling, abi.Pooling),
    )
    return hand_back(out, x)
