"""From PyTorch's shapes, where any leading axes broadcast, to the C API's one axis of sequences."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from ._arrays import Array, broadcast_shapes
from ._errors import InvalidError


def _heads_of(array: Array) -> int:
    return array.shape[-3] if array.rank > 2 else 1


def _count_heads(q: Array, k: Array, v: Array, enable_gqa: bool) -> tuple[int, int]:
    """Of the result, and of the keys and values once they have as many as each other."""
    q_heads, k_heads, v_heads = _heads_of(q), _heads_of(k), _heads_of(v)
    given = f"q, k and v have {q_heads}, {k_heads} and {v_heads} heads"
    kv_heads = k_heads if k_heads == v_heads else math.lcm(k_heads, v_heads)
    if enable_gqa:
        if q_heads % kv_heads if kv_heads else q_heads:
            raise InvalidError(f"{given}, and the first must be a multiple of the others")
        return q_heads, kv_heads
    heads = broadcast_shapes((q_heads,), (k_heads,), (v_heads,))
    if heads is None:
        raise InvalidError(f"{given}, which do not broadcast: for groups, pass enable_gqa=True")
    return heads[0], kv_heads


def _expand(array: Array, batch: tuple[int, ...], heads: int) -> Array:
    array = array.usable(dense=1)  # first, so that a copy holds nothing twice
    own = _heads_of(array)
    if own not in (1, heads):
        array = array.repeat(heads // own if own else 0, axis=-3)
    return array.broadcast_to((*batch, heads, *array.shape[-2:]))


def broadcast_heads(q: Array, k: Array, v: Array, enable_gqa: bool) -> tuple[Array, Array, Array]:
    """All three as [*batch, heads, tokens, dim], with one batch, and as many heads in k as in v."""
    for array in (q, k, v):
        if array.rank < 2:
            raise InvalidError(f"{array}, and must be [..., tokens, dim]")
    if q.shape[-1] != k.shape[-1]:
        raise InvalidError(f"{q} and {k}, and their last axes must be equal")
    if k.shape[-2] != v.shape[-2]:
        raise InvalidError(f"{k} and {v}, and they must have one number of tokens")
    batch = broadcast_shapes(q.shape[:-3], k.shape[:-3], v.shape[:-3])
    if batch is None:
        raise InvalidError(f"{q}, {k} and {v}, and their batch axes do not broadcast")
    heads, kv_heads = _count_heads(q, k, v, enable_gqa)
    return _expand(q, batch, heads), _expand(k, batch, kv_heads), _expand(v, batch, kv_heads)


def _can_merge(array: Array, axes: range) -> bool:
    steps = [(array.shape[i], array.strides[i]) for i in axes if array.shape[i] > 1]
    return all(outer == length * inner for (_, outer), (length, inner) in pairwise(steps))


def flat_batches(batch: tuple[int, ...], arrays: dict[str, Array]) -> Iterator[dict[str, Array]]:
    """Views that together cover the arrays, with one axis in place of the leading `batch`.

    Axes are merged as far as the strides of all allow, and the rest are walked.
    """
    rank = len(batch)
    if rank == 1:
        yield arrays
        return
    walked = 0
    while 0 not in batch and not all(_can_merge(a, range(walked, rank)) for a in arrays.values()):
        walked += 1
    count = math.prod(batch[walked:])
    for index in np.ndindex(batch[:walked]):
        yield {
            name: array.holding(array.data[(*index, ...)].reshape(count, *array.shape[rank:]))
            for name, array in arrays.items()
        }
