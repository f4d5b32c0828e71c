"""Attention over a paged cache."""

import itertools
import math
import mmap
from dataclasses import dataclass, field

import oracle
import pytest
import torch
from dice import BF16, E4M3, E5M2, F16, F32, FLOATS, FP8, Dice, bits, poison, random_cases

import treadle

PARTITION = 512
METHODS = "tiled", "one_pass", "split"
every_call = pytest.mark.parametrize("call", [*METHODS, "v2"])


@dataclass
class Batch:
    """Sequences in shuffled blocks, with NaN in every unused slot and junk in every unused entry.

    The defaults are those of the quick Vulkan cases, which then share their pipelines.
    """

    lengths: list[int]
    query_counts: list[int] | None = None
    dtype: torch.dtype = F16
    cache_type: torch.dtype = E4M3
    split: bool = True
    width: int = 64
    value_width: int = 64
    heads: int = 4
    kv_heads: int = 2
    block_size: int = 16
    scales: tuple[float, float] = (0.25, 0.5)
    slopes: torch.Tensor | None = None
    options: dict = field(default_factory=dict)
    dice: Dice = field(default_factory=lambda: Dice(0))

    def __post_init__(self):
        self.starts = [0, *itertools.accumulate(self.query_counts or [1] * len(self.lengths))]
        self.q = self.dice.normal(self.starts[-1], self.heads, self.width, dtype=self.dtype)
        self.scale = 1.25 / math.sqrt(self.width)
        self.tables, blocks = self.deal_blocks()
        self.caches, self.contents = zip(
            self.fill(blocks, self.width, self.scales[0]),
            self.fill(blocks, self.value_width, self.scales[1]),
            strict=True,
        )
        if self.split:
            self.caches = oracle.split_layout(*self.caches)

    def deal_blocks(self):
        needed = [-(-length // self.block_size) for length in self.lengths]
        blocks = sum(needed) + 1
        free = self.dice.sample(range(blocks), blocks)
        junk = [-1, -(2**31), 2**31 - 1, blocks, free.pop()]
        tables = [
            [free.pop() for _ in range(count)] + self.dice.choices(junk, k=max(needed) + 2 - count)
            for count in needed
        ]
        return torch.tensor(tables, dtype=torch.int32), blocks

    def slots(self, sequence):
        tokens = torch.arange(self.lengths[sequence])
        blocks = self.tables[sequence, tokens // self.block_size].long()
        return blocks * self.block_size + tokens % self.block_size

    def fill(self, blocks, width, scale):
        """A token-major cache, and what each sequence has in it as [kv_heads, tokens, width]."""
        cache = poison((blocks, self.block_size, self.kv_heads, width), self.cache_type)
        contents = []
        for sequence, length in enumerate(self.lengths):
            tokens = self.dice.normal(length, self.kv_heads, width)
            tokens = oracle.stored(tokens, self.cache_type, scale)
            bits(cache).flatten(0, 1)[self.slots(sequence)] = bits(tokens)
            contents.append(tokens.double().transpose(0, 1) * (scale if self.is_fp8 else 1))
        return cache, contents

    @property
    def is_fp8(self):
        return self.cache_type in FP8

    def sparse_mask(self, positions, length):
        stride = self.options.get("blocksparse_vert_stride", 0)
        if stride <= 1:
            return None
        size, rank = self.options["blocksparse_block_size"], self.options["tp_rank"]
        step, heads = self.options["blocksparse_head_sliding_step"], torch.arange(self.heads)
        if step >= 0:
            offsets = 1 + (rank * self.heads + heads) * step
        else:
            offsets = 1 - (rank * self.kv_heads + heads // (self.heads // self.kv_heads)) * step
        key_blocks = torch.arange(length) // self.block_size * self.block_size // size
        local = key_blocks > positions[:, None] // size - self.options["blocksparse_local_blocks"]
        return local | ((key_blocks + offsets[:, None, None]) % stride == 0)

    def scores(self, sequence):
        q = self.q[self.starts[sequence] : self.starts[sequence + 1]].transpose(0, 1)
        length = self.lengths[sequence]
        first = length - q.shape[1]
        return oracle.scores_of(
            q,
            self.contents[0][sequence],
            scale=self.scale,
            softcap=self.options.get("softcap"),
            first_position=first,
            causal=True,
            window=self.options.get("window"),
            slopes=self.slopes,
            mask=self.sparse_mask(torch.arange(first, length), length),
        )

    def expected(self):
        rows = [oracle.weigh(self.scores(s), v)[0] for s, v in enumerate(self.contents[1])]
        return torch.cat(rows, dim=1).transpose(0, 1)

    def arguments(self):
        """Those from `query` to `v_scale`, in vLLM's order."""
        caches, name = self.dice.name_caches(self.caches)
        lengths = torch.tensor(self.lengths, dtype=torch.int32)
        sizes = self.block_size, max(*self.lengths, 1)
        scales = map(self.dice.wrap_scale, self.scales)
        head = self.q, *caches, self.kv_heads, self.scale
        return *head, self.tables, lengths, *sizes, self.slopes, name, *scales

    def output(self, *shape, dtype=None):
        """Of NaN, which shows what was left unwritten."""
        blank = poison((len(self.q), self.heads, *shape), dtype or self.dtype)
        return self.dice.scatter_rows(blank, run=16)

    def check(self, device, call):
        """Runs v2, or v1 by a method; holds it to the oracle, and returns the output."""
        out = self.output(self.value_width)
        if call == "v2":
            self.check_v2(out, device)
        else:
            starts = self.starts if self.query_counts else None
            treadle.paged_attention_v1(
                out,
                *self.arguments(),
                device=device,
                query_starts=starts,
                method=call,
                **self.options,
            )
        oracle.assert_rows_close(out, self.expected())
        return out

    def check_v2(self, out, device):
        count = -(-max(*self.lengths, 1) // PARTITION)
        sums, tops = self.output(count, dtype=F32), self.output(count, dtype=F32)
        parts = self.output(count, self.value_width)
        treadle.paged_attention_v2(
            out, sums, tops, parts, *self.arguments(), device=device, **self.options
        )
        for s, length in enumerate(self.lengths):
            scores, used = self.scores(s), -(-length // PARTITION)
            for p in range(used):
                keys = slice(p * PARTITION, (p + 1) * PARTITION)
                part, lse = oracle.weigh(scores[..., keys], self.contents[1][s][:, keys])
                top = tops[s, :, p]
                oracle.assert_rows_close(parts[s, :, p], part[:, 0])
                oracle.assert_logs_close(top, scores[:, 0, keys].amax(dim=-1), self.dtype)
                oracle.assert_logs_close(top + sums[s, :, p].log(), lse[:, 0], self.dtype)
            for partial in (sums, tops, parts):
                assert (bits(partial[s, :, used:]) == -1).all()


def random_kind(dice):
    dtype, split = dice.choice(FLOATS), dice.chance(0.5)
    cache_type = dice.choice([dtype, dtype, *FP8])
    x = 16 // cache_type.itemsize if split else 1
    width = -(-dice.width() // x) * x
    return {
        "dtype": dtype,
        "cache_type": cache_type,
        "split": split,
        "width": width,
        "value_width": dice.choice([width, width, dice.width()]),
        "softcap": dice.choice([0.0, 0.0, 1.0, 30.0]),
        "sparse": dice.chance(0.3),
    }


def random_pattern(dice):
    return {
        "tp_rank": dice.randint(0, 3),
        "blocksparse_local_blocks": dice.randint(0, 3),
        "blocksparse_vert_stride": dice.randint(2, 5),
        "blocksparse_block_size": dice.choice([16, 24, 64]),
        "blocksparse_head_sliding_step": dice.randint(-2, 2),
    }


@random_cases(
    400,
    quick=[{}],
    slow=[
        {"dtype": BF16, "cache_type": BF16, "softcap": 30.0, "sparse": True},
        {"cache_type": F16, "split": False, "width": 128, "value_width": 128},
        {"dtype": F32, "cache_type": E5M2, "split": False, "width": 120, "value_width": 40},
    ],
)
def test_random(device, seed, kind):
    dice = Dice(seed)
    run = None if kind is None else 16  # rows that lose their alignment would need another pipeline
    kind = random_kind(dice) if kind is None else dict(kind)
    call = dice.choice([*METHODS, "v2", "auto"]) if run is None else [*METHODS, "v2"][seed % 4]
    options = {"softcap": kind.pop("softcap", 0.0)}
    if kind.pop("sparse", False):
        options |= random_pattern(dice)
    if dice.chance(0.3):
        options["window"] = dice.length(900)

    lengths = [dice.choice([dice.length(1500) - 1, dice.randint(1, 1100)]) for _ in range(4)]
    lengths = lengths[: dice.randint(1, 4)]
    counts = None
    if call != "v2" and dice.chance(0.5):
        counts = [min(dice.length(90) - dice.chance(0.2), length) for length in lengths]
    kv_heads = dice.length(3)
    heads = kv_heads * dice.length(8)
    batch = Batch(
        lengths,
        counts,
        heads=heads,
        kv_heads=kv_heads,
        block_size=dice.choice([8, 16, 32, 128]),
        scales=(dice.choice([1.0, 0.25, 0.03]), dice.choice([1.0, 0.5, 1.7])),
        slopes=dice.uniform_tensor(heads) / 32 if dice.chance(0.3) else None,
        options=options,
        dice=dice,
        **kind,
    )
    batch.q, *batch.caches = (dice.scatter_rows(each, run) for each in (batch.q, *batch.caches))
    batch.tables = dice.scatter_rows(batch.tables.to(dice.choice([torch.int32, torch.int64])))
    batch.check(device, call)


@every_call
def test_nan_in_unused_slots_gives_the_bits_that_zeros_give(device, call):
    batch = Batch([17])
    with_nan = batch.check(device, call)
    for cache in batch.caches:
        bits(cache)[cache.float().isnan()] = 0
    oracle.assert_same_bits(batch.check(device, call), with_nan)


@every_call
def test_junk_table_entries_past_the_end_are_never_followed(device, call):
    batch = Batch([32, 1])
    first = batch.check(device, call)
    for junk in (-1, 2**31 - 1, 2**40, int(batch.tables[0, 0])):
        batch.tables = batch.tables.long()
        batch.tables[0, 2:] = batch.tables[1, 1:] = junk
        oracle.assert_same_bits(batch.check(device, call), first)


@every_call
def test_blocks_before_the_window_may_be_freed(device, call):
    batch = Batch([600], options={"window": 20})
    for cache in batch.caches:
        bits(cache)[batch.tables[0, : 580 // 16].long()] = 255
    batch.check(device, call)


@every_call
@pytest.mark.parametrize("block", [-1, 4, 2**32])
def test_a_block_that_the_cache_lacks_reads_as_zeros(device, call, block):
    batch = Batch([40])
    batch.tables = batch.tables.long()
    batch.tables[0, 1] = block
    for contents in batch.contents:
        contents[0][:, 16:32] = 0
    batch.check(device, call)


@every_call
def test_an_empty_sequence_gives_zeros(device, call):
    assert not Batch([0, 5]).check(device, call)[0].any()


@every_call
def test_one_sequence_100_times_longer_than_the_rest(device, call):
    Batch([40, 4000, 37], heads=2, kv_heads=1).check(device, call)


@pytest.mark.parametrize("method", METHODS)
def test_key_scale_and_value_scale_apply_once_in_prefill_and_decode(device, method):
    batch = Batch([40, 33], query_counts=[40, 1], scales=(0.25, 0.5))
    written = [torch.full_like(bits(cache), 255) for cache in batch.caches]
    for s in range(2):
        tokens = (contents[s].transpose(0, 1).to(F16) for contents in batch.contents)
        treadle.reshape_and_cache(*tokens, *written, batch.slots(s), "fp8", 0.25, 0.5, device)
    batch.caches = [cache.view(E4M3) for cache in written]
    batch.check(device, method)


@every_call
@pytest.mark.parametrize("fp8", FP8)
def test_attention_decodes_every_finite_byte(slow_device, call, fp8):
    batch = Batch([1], dtype=F32, cache_type=fp8, split=False, value_width=256, scales=(1, 1))
    values = torch.arange(256).to(torch.uint8)
    values[~values.view(fp8).float().isfinite()] = 0
    bits(batch.caches[1])[batch.tables[0, 0], 0] = values
    batch.contents[1][0][:] = values.view(fp8).double()
    out = batch.check(slow_device, call)
    torch.testing.assert_close(out[0, 0], values.view(fp8).float(), atol=0, rtol=1e-6)


def test_rows_in_no_sequence_are_left_as_they_are(device):
    batch = Batch([20, 9], query_counts=[3, 2])
    expected = batch.expected()
    batch.q = torch.cat([batch.q[:1], batch.q, batch.q[:2]])
    out = torch.full_like(batch.q, 7)
    treadle.paged_attention_v1(out, *batch.arguments(), device=device, query_starts=[1, 4, 6])
    oracle.assert_rows_close(out[1:6], expected)
    assert (out[[0, 6, 7]] == 7).all()


def test_a_block_over_2_to_the_31_elements_into_the_pool(slow_device):
    batch = Batch([40], split=False)
    shape = batch.caches[0].shape[1:]
    far = 2**31 // shape.numel() + 1
    blocks = far + 2 * len(batch.caches[0])
    # Memory that is mapped and never touched costs nothing.
    pools = [mmap.mmap(-1, blocks * shape.numel(), mmap.MAP_PRIVATE) for _ in batch.caches]
    batch.caches = [torch.frombuffer(pool, dtype=E4M3).view(blocks, *shape) for pool in pools]
    batch.tables[0, :3] += far
    tokens = [contents[0].transpose(0, 1).to(F16) for contents in batch.contents]
    try:
        treadle.reshape_and_cache_flash(
            *tokens, *batch.caches, batch.slots(0), "fp8", *batch.scales, slow_device
        )
    except treadle.OutOfMemoryError as error:
        if slow_device == "cpu":
            raise
        pytest.skip(str(error))

    first = int(batch.tables[0, 0])
    assert torch.equal(batch.caches[0][first].to(F16) * batch.scales[0], tokens[0][:16])
    treadle.copy_blocks(batch.caches[:1], batch.caches[1:], [[first, blocks - 1]], slow_device)
    batch.tables[0, 0] = blocks - 1
    for call in (*METHODS, "v2"):
        batch.check(slow_device, call)


NAMES = """query key_cache value_cache num_kv_heads scale block_tables seq_lens block_size
max_seq_len alibi_slopes kv_cache_dtype k_scale v_scale""".split()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"num_kv_heads": 4}, "with 2 heads and blocks of 16, but num_kv_heads is 4"),
        ({"block_size": 32}, "blocks of 16, .* block_size is 32"),
        ({"key_cache": torch.zeros(4, 16, 128, dtype=F16)}, r"key_cache is \[4, 16, 128\]"),
        ({"value_cache": torch.zeros(4, 2, 64, 8, dtype=F16)}, r"\[4, 2, 64, 8\]"),
        ({"query": torch.zeros(2, 4, 32, dtype=F16)}, "32"),
        ({"out": torch.zeros(2, 4, 32, dtype=F16)}, r"\[2, 4, 32\], and must be \[2, 4, 64\]"),
        ({"out": torch.zeros(2, 4, 64).requires_grad_()}, "out needs gradients"),
        ({"seq_lens": [20, 3, 1]}, r"\[3\]"),
        ({"block_tables": torch.zeros(2, 4)}, "block_tables is float32, and must hold integers"),
        ({"query_starts": [0, 2]}, r"\[2\]"),
        ({"max_seq_len": -1}, "-1"),
        ({"tp_rank": 2**32}, "4294967296, which is out of range"),
    ],
)
def test_refusals(change, message):
    batch = Batch([20, 3], cache_type=F16)
    arguments = dict(zip(NAMES, batch.arguments(), strict=True), out=batch.output(64))
    with pytest.raises(treadle.InvalidError, match=message):
        treadle.paged_attention_v1(**arguments | change)


def test_too_few_partitions_are_refused():
    batch = Batch([600])
    partials = batch.output(1, dtype=F32), batch.output(1, dtype=F32), batch.output(1, 64)
    with pytest.raises(treadle.InvalidError, match=r"\[1, 4, 1\]"):
        treadle.paged_attention_v2(batch.output(64), *partials, *batch.arguments())
