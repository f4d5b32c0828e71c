"""Rotary position embedding."""

from . import _abi as abi
from ._arguments import Integers, integers, optional
from ._arrays import AnyArray, ArrayT, borrow, hand_back
from ._dispatch import operator
from ._launch import launch
from ._operands import fills, reads


@operator()
def rope(
    x: ArrayT,
    positions: Integers,
    base: float = 10000.0,
    neox: bool = True,
    device: str | None = None,
    *,
    rotated: int = 0,
    frequency_scale: float = 1.0,
    cos: AnyArray | None = None,
    sin: AnyArray | None = None,
) -> ArrayT:
    """Turns pair i of each head of `x`, [tokens, heads, dim], by position * base^(-2i / dim).

    With `neox`, pair i is (i, i + dim / 2), and otherwise (2i, 2i + 1).

        rotated          above 0, only so many leading entries turn, and it stands for dim above
        frequency_scale  multiplies each angle
        cos, sin         float32 [positions, dim / 2], to use in place of the formula
    """
    heads = borrow("x", x)
    out = heads.empty("out", heads.shape, heads.dtype)
    launch(
        device,
        abi.RopeDesc,
        x=reads(heads),
        positions=reads(integers("positions", positions, clamp=False), dense=1),
        cos=reads(optional(borrow, "cos", cos), dense=1),
        sin=reads(optional(borrow, "sin", sin), dense=1),
        out=fills(out),
        base=base,
        frequency_scale=frequency_scale,
        rotated=rotated,
        pairs=abi.RopePairs.HALVES if neox else abi.RopePairs.NEIGHBOURS,
    )
    return hand_back(out, x)
