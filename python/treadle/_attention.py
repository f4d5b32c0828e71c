"""Dense attention as PyTorch has it, and the merging of its partial results."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, overload

from . import _abi as abi
from ._arguments import Alignment, Floats, Integers, Method, choice, floats, integers, optional
from ._arrays import AnyArray, Array, ArrayT, borrow, borrow_all, hand_back
from ._batches import broadcast_heads, flat_batches
from ._dispatch import operator
from ._errors import InvalidError
from ._launch import launch
from ._operands import fills, reads


def _tokens_first(array: Array) -> Array:
    """[sequences, heads, tokens, ...] as the C API has it, [sequences, tokens, heads, ...]."""
    return array.holding(array.data.swapaxes(1, 2))


def _attend(device: str | None, arrays: dict[str, Array], **options: object) -> None:
    for part in flat_batches(arrays["out"].shape[:-3], arrays):
        launch(
            device,
            abi.AttentionDesc,
            q=reads(_tokens_first(part["q"])),
            k=reads(_tokens_first(part["k"])),
            v=reads(_tokens_first(part["v"])),
            out=fills(_tokens_first(part["out"])),
            lse=fills(_tokens_first(part["lse"])) if "lse" in part else None,
            kv_lengths=reads(part.get("kv_lengths"), dense=1),
            mask=reads(part.get("mask")),
            **options,
        )


@overload
def scaled_dot_product_attention(
    q: ArrayT,
    k: AnyArray,
    v: AnyArray,
    attn_mask: AnyArray | None = None,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
    softcap: float = 0.0,
    device: str | None = None,
    *,
    alignment: Alignment = "starts",
    window: int = 0,
    alibi_slopes: Floats | None = None,
    kv_lengths: Integers | int | None = None,
    method: Method = "auto",
    return_lse: Literal[False] = False,
) -> ArrayT: ...


@overload
def scaled_dot_product_attention(
    q: ArrayT,
    k: AnyArray,
    v: AnyArray,
    attn_mask: AnyArray | None = None,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
    softcap: float = 0.0,
    device: str | None = None,
    *,
    alignment: Alignment = "starts",
    window: int = 0,
    alibi_slopes: Floats | None = None,
    kv_lengths: Integers | int | None = None,
    method: Method = "auto",
    return_lse: Literal[True],
) -> tuple[ArrayT, ArrayT]: ...


@operator()
def scaled_dot_product_attention(
    q: ArrayT,
    k: AnyArray,
    v: AnyArray,
    attn_mask: AnyArray | None = None,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
    softcap: float = 0.0,
    device: str | None = None,
    *,
    alignment: Alignment = "starts",
    window: int = 0,
    alibi_slopes: Floats | None = None,
    kv_lengths: Integers | int | None = None,
    method: Method = "auto",
    return_lse: bool = False,
) -> ArrayT | tuple[ArrayT, ArrayT]:
    """PyTorch's function of this name, without dropout. A query that sees no key gives zeros.

    q is [..., heads, L, dim], k is [..., kv_heads, S, dim] and v is [..., kv_heads, S, value_dim].
    The options work in any combination. With p the position of a query and j that of a key:

        softcap       above 0, a score s becomes softcap * tanh(s / softcap) before any mask
        alignment     query i has p = i with "starts", and p = i + S - L with "ends"
        window        above 0, a query sees only the keys with p - window < j <= p
        alibi_slopes  [heads]: adds -slope * |p - j| to the scores
        kv_lengths    how many of its keys each sequence uses, which is then its S; it broadcasts
                      to the axes before the heads
        method        forces one way to divide the work; the results agree
        return_lse    also returns log(sum(exp(scores))), float32 [..., heads, L]
    """
    if isinstance(is_causal, float):  # PyTorch has dropout_p in this place
        raise InvalidError(f"is_causal is {is_causal}, and must be a bool: there is no dropout_p")
    given = borrow("q", q), borrow("k", k), borrow("v", v)
    queries, keys, values = broadcast_heads(*given, enable_gqa)
    rows = queries.shape[:-1]
    arrays = {"q": queries, "k": keys, "v": values}
    arrays["out"] = queries.empty("out", (*rows, values.shape[-1]), queries.dtype)
    if return_lse:
        arrays["lse"] = queries.empty("lse", rows, "float32")
    if attn_mask is not None:
        mask = borrow("attn_mask", attn_mask).usable()
        arrays["mask"] = mask.broadcast_to((*rows, keys.shape[-2]))
    if kv_lengths is not None:
        arrays["kv_lengths"] = integers("kv_lengths", kv_lengths).broadcast_to(rows[:-2])
    slopes = optional(floats, "alibi_slopes", alibi_slopes)

    _attend(
        device,
        arrays,
        alibi_slopes=reads(slopes, dense=1),
        window=window,
        scale=scale,
        softcap=softcap,
        alignment=choice("alignment", alignment, abi.Alignment),
        method=choice("method", method, abi.Method),
        causal=bool(is_causal),
    )

    def result(array: Array) -> ArrayT:
        has_heads = any(each.rank > 2 for each in given)
        return hand_back(array if has_heads else array.holding(array.data[0]), q)

    return (result(arrays["out"]), result(arrays["lse"])) if return_lse else result(arrays["out"])


def _stacked(name: str, source: AnyArray | Sequence[AnyArray]) -> Array:
    if not isinstance(source, Sequence):
        return borrow(name, source)
    if not source:
        raise InvalidError(f"{name} is empty, so the shape of the result is unknown")
    first, *others = borrow_all(name, source)
    for other in others:
        if (other.shape, other.dtype) != (first.shape, first.dtype):
            raise InvalidError(f"{first} of {first.dtype}, but {other} of {other.dtype}")
    return replace(first.stack_with(others), name=name)


@overload
def merge_attention(
    parts: Sequence[ArrayT] | ArrayT,
    lses: Sequence[AnyArray] | AnyArray,
    device: str | None = None,
    *,
    return_lse: Literal[False] = False,
) -> ArrayT: ...


@overload
def merge_attention(
    parts: Sequence[ArrayT] | ArrayT,
    lses: Sequence[AnyArray] | AnyArray,
    device: str | None = None,
    *,
    return_lse: Literal[True],
) -> tuple[ArrayT, ArrayT]: ...


@operator()
def merge_attention(
    parts: Sequence[ArrayT] | ArrayT,
    lses: Sequence[AnyArray] | AnyArray,
    device: str | None = None,
    *,
    return_lse: bool = False,
) -> ArrayT | tuple[ArrayT, ArrayT]:
    """Joins the results of attention over disjoint parts of the keys into the result over all.

    `parts` is [parts, ..., dim] and `lses` is float32 [parts, ...]; either may be a list along its
    first axis. A part whose lse is -inf adds nothing, whatever it holds.
    """
    outputs = _stacked("parts", parts)
    if outputs.rank < 2:
        raise InvalidError(f"{outputs}, and must be [parts, ..., dim]")
    out = outputs.empty("out", outputs.shape[1:], outputs.dtype)
    lse = outputs.empty("lse", outputs.shape[1:-1], "float32") if return_lse else None
    launch(
        device,
        abi.MergeDesc,
        parts=reads(outputs, dense=1),
        part_lse=reads(_stacked("lses", lses)),
        out=fills(out),
        lse=fills(lse),
    )
    like = parts[0] if isinstance(parts, Sequence) else parts
    return hand_back(out, like) if lse is None else (hand_back(out, like), hand_back(lse, like))
