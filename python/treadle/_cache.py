"""Keeping a paged cache, with vLLM's arguments. What vLLM calls a block, the C API calls a page."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from . import _abi as abi
from ._arguments import Integers, Scale, scalar, wide_integers
from ._arrays import AnyArray, Array, borrow, borrow_all
from ._dispatch import operator
from ._errors import InvalidError
from ._launch import launch
from ._operands import Operand, fills, reads, updates

_FP8_TYPES = {"fp8": "float8_e4m3fn", "fp8_e4m3": "float8_e4m3fn", "fp8_e5m2": "float8_e5m2"}


def _holds_fp8(array: Array) -> bool:
    return array.dtype == "uint8" or array.dtype in _FP8_TYPES.values()


def _typed(cache: Array, option: str, word: str) -> Array:
    """The cache as the type that `word` names, which bytes need and any other type must match."""
    if word == "auto":
        if cache.dtype == "uint8":
            raise InvalidError(f"{cache.name} is uint8, so {option} must say which FP8 it holds")
        return cache
    if word not in _FP8_TYPES:
        words = ", ".join(["auto", *_FP8_TYPES])
        raise InvalidError(f"{option} is {word!r}, and must be one of {words}")
    dtype = _FP8_TYPES[word]
    if cache.dtype not in ("uint8", dtype):
        raise InvalidError(
            f"{cache.name} is {cache.dtype}, and must be uint8 or {dtype} when {option} is {word!r}"
        )
    return replace(cache, dtype=dtype)


class Cache(NamedTuple):
    keys: Array
    values: Array
    k_scale: float
    v_scale: float


def borrow_cache(
    key_cache: AnyArray, value_cache: AnyArray, kv_cache_dtype: str, k_scale: Scale, v_scale: Scale
) -> Cache:
    keys = _typed(borrow("key_cache", key_cache), "kv_cache_dtype", kv_cache_dtype)
    values = _typed(borrow("value_cache", value_cache), "kv_cache_dtype", kv_cache_dtype)
    if not _holds_fp8(keys):  # vLLM's callers pass scales all the same, and it ignores them
        return Cache(keys, values, 1.0, 1.0)
    return Cache(keys, values, scalar("k_scale", k_scale), scalar("v_scale", v_scale))


def _write(
    key: AnyArray, value: AnyArray, cache: Cache, slot_mapping: Integers, device: str | None
) -> None:
    k, v = borrow("key", key), borrow("value", value)
    slots = wide_integers("slot_mapping", slot_mapping)
    if slots.rank == 1 and k.rank == v.rank == 3:  # vLLM pads the tokens, but not their slots
        k, v = (heads.holding(heads.data[: slots.shape[0]]) for heads in (k, v))
    launch(
        device,
        abi.CacheWriteDesc,
        k=reads(k, dense=1),
        v=reads(v, dense=1),
        slots=reads(slots, dense=1),
        k_cache=updates(cache.keys, dense=1),
        v_cache=updates(cache.values, dense=1),
        k_scale=cache.k_scale,
        v_scale=cache.v_scale,
    )


@operator("key_cache", "value_cache")
def reshape_and_cache(
    key: AnyArray,
    value: AnyArray,
    key_cache: AnyArray,
    value_cache: AnyArray,
    slot_mapping: Integers,
    kv_cache_dtype: str,
    k_scale: Scale,
    v_scale: Scale,
    device: str | None = None,
) -> None:
    """Stores token t of `key` and `value`, [tokens, kv_heads, dim], in slot `slot_mapping[t]`.

    The cache has either layout of paged_attention_v1. A token whose slot the cache lacks, such as
    -1, is skipped, and so are those past the end of `slot_mapping`. An FP8 cache gets each number
    divided by its scale.
    """
    cache = borrow_cache(key_cache, value_cache, kv_cache_dtype, k_scale, v_scale)
    _write(key, value, cache, slot_mapping, device)


@operator("key_cache", "value_cache")
def reshape_and_cache_flash(
    key: AnyArray,
    value: AnyArray,
    key_cache: AnyArray,
    value_cache: AnyArray,
    slot_mapping: Integers,
    kv_cache_dtype: str,
    k_scale: Scale,
    v_scale: Scale,
    device: str | None = None,
) -> None:
    """reshape_and_cache for a token-major cache, [blocks, block_size, kv_heads, dim]."""
    cache = borrow_cache(key_cache, value_cache, kv_cache_dtype, k_scale, v_scale)
    if cache.keys.rank != 4:
        raise InvalidError(f"{cache.keys}, and must be [blocks, block_size, kv_heads, dim]")
    _write(key, value, cache, slot_mapping, device)


def _pairs(block_mapping: Integers) -> Operand | None:
    pairs = wide_integers("block_mapping", block_mapping)
    if pairs.shape == (0,):  # an empty list
        pairs = pairs.holding(pairs.data.reshape(0, 2))
    return reads(pairs, dense=2)


def _blocks(cache: Array) -> Array:
    """Copying moves bits, so either FP8 type serves for all arrays of bytes."""
    return replace(cache, dtype="float8_e4m3fn") if cache.dtype == "uint8" else cache


@operator("key_caches", "value_caches")
def copy_blocks(
    key_caches: Sequence[AnyArray],
    value_caches: Sequence[AnyArray],
    block_mapping: Integers,
    device: str | None = None,
) -> None:
    """For each pair (a, b) of `block_mapping`, copies block a to block b in every layer's caches.

    Pairs are copied all at once, so a block that one writes must be in no other. A pair that names
    a block which is not there is skipped.
    """
    if len(key_caches) != len(value_caches):
        raise InvalidError(
            f"there are {len(key_caches)} key caches and {len(value_caches)} value caches"
        )
    pairs = _pairs(block_mapping)
    for cache in borrow_all("key_caches", key_caches) + borrow_all("value_caches", value_caches):
        blocks = updates(_blocks(cache), dense=cache.rank - 1)
        launch(device, abi.CopyPagesDesc, from_=blocks, to=blocks, pairs=pairs)


@operator("dst")
def swap_blocks(
    src: AnyArray, dst: AnyArray, block_mapping: Integers, device: str | None = None
) -> None:
    """For each pair (a, b), copies block a of `src` to block b of `dst`, as copy_blocks would.

    One of them may be on a GPU, and the other in pinned host memory.
    """
    source, target = borrow("src", src), borrow("dst", dst)
    launch(
        device,
        abi.CopyPagesDesc,
        from_=reads(_blocks(source), dense=source.rank - 1),
        to=updates(_blocks(target), dense=target.rank - 1),
        pairs=_pairs(block_mapping),
    )


@operator("output")
def convert_fp8(
    output: AnyArray,
    input: AnyArray,
    scale: Scale = 1.0,
    kv_dtype: str = "fp8",
    device: str | None = None,
) -> None:
    """Stores `input / scale` in an FP8 `output`, or FP8 `input * scale` in a wider one.

    Storing FP8 rounds to nearest even, keeps NaN, and turns what is too large into the largest
    finite value.
    """
    target, source = borrow("output", output), borrow("input", input)
    if target.shape != source.shape:
        raise InvalidError(f"{target} and {source}, and they must have one shape")
    if _holds_fp8(target) == _holds_fp8(source):
        raise InvalidError(
            f"output is {target.dtype} and input is {source.dtype}, and exactly one must hold FP8"
        )
    if _holds_fp8(target):
        target, function = _typed(target, "kv_dtype", kv_dtype), abi.Function.UNSCALE
    else:
        source, function = _typed(source, "kv_dtype", kv_dtype), abi.Function.SCALE
    launch(
        device,
        abi.ElementwiseDesc,
        a=reads(source),
        out=fills(target),
        function=function,
        scale=scalar("scale", scale),
    )
