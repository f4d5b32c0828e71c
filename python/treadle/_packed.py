"""Dense attention as the C API has it: tokens before heads, in a batch or packed."""

from typing import Literal, overload

from . import _abi as abi
from ._arguments import Alignment, Floats, Integers, Method, choice, floats, integers, optional
from ._arrays import AnyArray, ArrayT, borrow, hand_back
from ._dispatch import operator
from ._launch import launch
from ._operands import fills, reads


@overload
def attention(
    q: ArrayT,
    k: AnyArray,
    v: AnyArray,
    device: str | None = None,
    *,
    q_starts: Integers | None = None,
    kv_starts: Integers | None = None,
    kv_lengths: Integers | None = None,
    mask: AnyArray | None = None,
    is_causal: bool = False,
    alignment: Alignment = "ends",
    window: int = 0,
    scale: float | None = None,
    softcap: float = 0.0,
    alibi_slopes: Floats | None = None,
    method: Method = "auto",
    return_lse: Literal[False] = False,
) -> ArrayT: ...


@overload
def attention(
    q: ArrayT,
    k: AnyArray,
    v: AnyArray,
    device: str | None = None,
    *,
    q_starts: Integers | None = None,
    kv_starts: Integers | None = None,
    kv_lengths: Integers | None = None,
    mask: AnyArray | None = None,
    is_causal: bool = False,
    alignment: Alignment = "ends",
    window: int = 0,
    scale: float | None = None,
    softcap: float = 0.0,
    alibi_slopes: Floats | None = None,
    method: Method = "auto",
    return_lse: Literal[True],
) -> tuple[ArrayT, ArrayT]: ...


@operator()
def attention(
    q: ArrayT,
    k: AnyArray,
    v: AnyArray,
    device: str | None = None,
    *,
    q_starts: Integers | None = None,
    kv_starts: Integers | None = None,
    kv_lengths: Integers | None = None,
    mask: AnyArray | None = None,
    is_causal: bool = False,
    alignment: Alignment = "ends",
    window: int = 0,
    scale: float | None = None,
    softcap: float = 0.0,
    alibi_slopes: Floats | None = None,
    method: Method = "auto",
    return_lse: bool = False,
) -> ArrayT | tuple[ArrayT, ArrayT]:
    """Attention on [sequences, tokens, heads, dim], where k and v may have fewer heads.

    Without the first axis, the sequences are packed: sequence s has the queries from `q_starts[s]`
    up to `q_starts[s + 1]`, and its keys likewise by `kv_starts`, which defaults to `q_starts`. The
    result is undefined for a query in no sequence.

    `mask` broadcasts to [sequences, heads, queries, keys]. The other options are those of
    scaled_dot_product_attention, but the ends are aligned by default, as a cache needs.
    """
    queries, values = borrow("q", q), borrow("v", v)
    rows = queries.shape[:-1]
    out = queries.empty("out", (*rows, *values.shape[-1:]), queries.dtype)
    lse = queries.empty("lse", rows, "float32") if return_lse else None
    launch(
        device,
        abi.AttentionDesc,
        q=reads(queries, dense=1),
        k=reads(borrow("k", k), dense=1),
        v=reads(values, dense=1),
        out=fills(out),
        lse=fills(lse),
        q_starts=reads(optional(integers, "q_starts", q_starts), dense=1),
        kv_starts=reads(optional(integers, "kv_starts", kv_starts), dense=1),
        kv_lengths=reads(optional(integers, "kv_lengths", kv_lengths), dense=1),
        mask=reads(optional(borrow, "mask", mask)),
        alibi_slopes=reads(optional(floats, "alibi_slopes", alibi_slopes), dense=1),
        window=window,
        scale=scale,
        softcap=softcap,
        alignment=choice("alignment", alignment, abi.Alignment),
        method=choice("method", method, abi.Method),
        causal=bool(is_causal),
    )
    return hand_back(out, q) if lse is None else (hand_back(out, q), hand_back(lse, q))
