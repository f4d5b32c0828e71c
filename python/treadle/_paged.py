"""Attention over a paged cache, with vLLM's arguments."""

from . import _abi as abi
from ._arguments import Floats, Integers, Method, Scale, choice, floats, integers, optional
from ._arrays import AnyArray, Array, borrow
from ._cache import Cache, borrow_cache
from ._dispatch import operator
from ._errors import InvalidError
from ._launch import launch
from ._operands import reads, updates


def _check_sizes(keys: Array, num_kv_heads: int, block_size: int) -> None:
    """vLLM passes these beside the cache, whose shape already tells them."""
    if keys.rank not in (4, 5):
        raise InvalidError(
            f"{keys}, and must be [blocks, kv_heads, dim / x, block_size, x] or"
            " [blocks, block_size, kv_heads, dim]"
        )
    heads, size = (keys.shape[1], keys.shape[3]) if keys.rank == 5 else keys.shape[2:0:-1]
    if (heads, size) != (num_kv_heads, block_size):
        raise InvalidError(
            f"{keys}, with {heads} heads and blocks of {size}, but num_kv_heads is {num_kv_heads}"
            f" and block_size is {block_size}"
        )


def _attend(
    out: AnyArray,
    query: AnyArray,
    cache: Cache,
    block_tables: Integers,
    seq_lens: Integers,
    alibi_slopes: Floats | None,
    device: str | None,
    **fields: object,
) -> None:
    slopes = optional(floats, "alibi_slopes", alibi_slopes)
    launch(
        device,
        abi.PagedAttentionDesc,
        q=reads(borrow("query", query), dense=1),
        k_cache=reads(cache.keys, dense=1),
        v_cache=reads(cache.values, dense=1),
        page_tables=reads(integers("block_tables", block_tables), dense=1),
        kv_lengths=reads(integers("seq_lens", seq_lens), dense=1),
        out=updates(borrow("out", out), dense=1),
        alibi_slopes=reads(slopes, dense=1),
        k_scale=cache.k_scale,
        v_scale=cache.v_scale,
        **fields,
    )


@operator("out")
def paged_attention_v1(
    out: AnyArray,
    query: AnyArray,
    key_cache: AnyArray,
    value_cache: AnyArray,
    num_kv_heads: int,
    scale: float,
    block_tables: Integers,
    seq_lens: Integers,
    block_size: int,
    max_seq_len: int,
    alibi_slopes: Floats | None,
    kv_cache_dtype: str,
    k_scale: Scale,
    v_scale: Scale,
    tp_rank: int = 0,
    blocksparse_local_blocks: int = 0,
    blocksparse_vert_stride: int = 0,
    blocksparse_block_size: int = 64,
    blocksparse_head_sliding_step: int = 0,
    device: str | None = None,
    *,
    softcap: float = 0.0,
    window: int = 0,
    query_starts: Integers | None = None,
    method: Method = "auto",
) -> None:
    """Writes to `out` the attention of `query`, [queries, heads, dim], over a paged cache.

    The rank of `key_cache` tells the layout, where x entries are 16 bytes:

        split        key_cache   [blocks, kv_heads, dim / x, block_size, x]
                     value_cache [blocks, kv_heads, value_dim, block_size]
        token-major  key_cache   [blocks, block_size, kv_heads, dim]
                     value_cache [blocks, block_size, kv_heads, value_dim]

    Sequence s has `seq_lens[s]` tokens, at most `max_seq_len`, and token t is in block
    `block_tables[s, t // block_size]`. Its query is its last token. With `query_starts`, it has the
    queries from `query_starts[s]` up to `query_starts[s + 1]`: its last tokens, each of which sees
    no later one. `softcap`, `window` and `method` are as for scaled_dot_product_attention.
    """
    cache = borrow_cache(key_cache, value_cache, kv_cache_dtype, k_scale, v_scale)
    _check_sizes(cache.keys, num_kv_heads, block_size)
    starts = optional(integers, "query_starts", query_starts)
    _attend(
        out,
        query,
        cache,
        block_tables,
        seq_lens,
        alibi_slopes,
        device,
        q_starts=reads(starts, dense=1),
        max_length=max_seq_len,
        window=window,
        sparse_stride=blocksparse_vert_stride,
        sparse_block=blocksparse_block_size,
        sparse_local=blocksparse_local_blocks,
        sparse_head_step=blocksparse_head_sliding_step,
        sparse_rank=tp_rank,
        scale=scale,
        softcap=softcap,
        method=choice("method", method, abi.Method),
    )


@operator("out", "exp_sums", "max_logits", "tmp_out")
def paged_attention_v2(
    out: AnyArray,
    exp_sums: AnyArray,
    max_logits: AnyArray,
    tmp_out: AnyArray,
    query: AnyArray,
    key_cache: AnyArray,
    value_cache: AnyArray,
    num_kv_heads: int,
    scale: float,
    block_tables: Integers,
    seq_lens: Integers,
    block_size: int,
    max_seq_len: int,
    alibi_slopes: Floats | None,
    kv_cache_dtype: str,
    k_scale: Scale,
    v_scale: Scale,
    tp_rank: int = 0,
    blocksparse_local_blocks: int = 0,
    blocksparse_vert_stride: int = 0,
    blocksparse_block_size: int = 64,
    blocksparse_head_sliding_step: int = 0,
    device: str | None = None,
    *,
    softcap: float = 0.0,
    window: int = 0,
) -> None:
    """paged_attention_v1 with one query a sequence, and a result for each partition of 512 keys.

    `max_logits` gets a partition's top score m and `exp_sums` its sum of exp(score - m), both
    float32 [sequences, heads, partitions]. `tmp_out`, [sequences, heads, partitions, value_dim],
    gets the attention over that partition alone. Those past a sequence's end are left as they are.
    """
    cache = borrow_cache(key_cache, value_cache, kv_cache_dtype, k_scale, v_scale)
    _check_sizes(cache.keys, num_kv_heads, block_size)
    _attend(
        out,
        query,
        cache,
        block_tables,
        seq_lens,
        alibi_slopes,
        device,
        partition_max=updates(borrow("max_logits", max_logits)),
        partition_sums=updates(borrow("exp_sums", exp_sums)),
        partition_out=updates(borrow("tmp_out", tmp_out), dense=1),
        max_length=max_seq_len,
        window=window,
        sparse_stride=blocksparse_vert_stride,
        sparse_block=blocksparse_block_size,
        sparse_local=blocksparse_local_blocks,
        sparse_head_step=blocksparse_head_sliding_step,
        sparse_rank=tp_rank,
        scale=scale,
        softcap=softcap,
    )
