"""Rotary position embedding."""

from . import _abi as abi
from ._arguments import Integers, integers
from ._arrays import ArrayT, borrow, empty, hand_back
from ._launch import fills, launch, reads


def rope(
    x: ArrayT,
    positions: Integers,
    base: float = 10000.0,
    neox: bool = True,
    device: str | None = None,
) -> ArrayT:
    """Turns pair i of each head of `x`, [tokens, heads, dim], by position * base^(-2i / dim).

    With `neox`, pair i is (i, i + dim / 2), and otherwise (2i, 2i + 1).
    """
    heads = borrow("x", x)
    out = empty("out", heads.shape, heads.dtype)
    launch(
        device,
        abi.RopeDesc,
        x=reads(heads),
        positions=reads(integers("positions", positions, clamp=False), dense=1),
        out=fills(out),
        base=base,
        pairs=abi.RopePairs.HALVES if neox else abi.RopePairs.NEIGHBOURS,
    )
    return hand_back(out, x)
