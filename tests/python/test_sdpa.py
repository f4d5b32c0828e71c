"""Dense attention."""

import math
from typing import NamedTuple

import numpy as np
import oracle
import pytest
import torch
from dice import BF16, F16, F32, FLOATS, Dice, random_cases

import treadle
from treadle import scaled_dot_product_attention as sdpa

METHODS = "tiled", "one_pass", "split"
every_method = pytest.mark.parametrize("method", METHODS)


def check(q, k, v, device, method="auto", return_lse=True, **options):
    """Runs attention, holds it to the oracle, and returns the output and the lse."""
    expected, expected_lse = oracle.attention(q, k, v, **options)
    result = sdpa(
        q, k, v, enable_gqa=True, device=device, method=method, return_lse=return_lse, **options
    )
    out, lse = result if return_lse else (result, None)
    assert out.dtype == q.dtype
    oracle.assert_rows_close(out, expected)
    if return_lse:
        oracle.assert_logs_close(lse, expected_lse, q.dtype)
    return out, lse


def inputs(queries, keys, heads=2, kv_heads=2, width=128, value_width=128, dtype=F16):
    """The defaults are those of the quick Vulkan cases, which then share their pipelines."""
    dice = Dice(0)
    q = dice.normal(1, heads, queries, width, dtype=dtype)
    k = dice.normal(1, kv_heads, keys, width, dtype=dtype)
    return q, k, dice.normal(1, kv_heads, keys, value_width, dtype=dtype)


class Kind(NamedTuple):
    dtype: torch.dtype
    width: int
    value_width: int
    mask_type: torch.dtype | None = None
    softcap: float = 0.0
    return_lse: bool = True


def random_kind(dice):
    dtype, width = dice.choice(FLOATS), dice.width()
    return Kind(
        dtype,
        width,
        dice.choice([width, width, dice.width()]),
        dice.choice([None, None, None, torch.bool, dtype, dice.choice(FLOATS)]),
        dice.choice([0.0, 0.0, 1.0, 30.0]),
        dice.chance(0.5),
    )


def random_mask(dice, shape, dtype):
    shape = [1 if dice.chance(0.3) else length for length in shape[dice.randint(0, 3) :]]
    seen = dice.uniform_tensor(*shape) < dice.choice([0.1, 0.7, 1])
    if dtype == torch.bool:
        return dice.scatter(seen)
    return dice.scatter(dice.normal(*shape, dtype=dtype).masked_fill(~seen, -math.inf))


@random_cases(
    400,
    quick=[Kind(F16, 128, 128)],
    slow=[
        Kind(F16, 128, 128, F32),
        Kind(BF16, 80, 80, torch.bool, softcap=30.0),
        Kind(F32, 37, 24, F16, return_lse=False),
    ],
)
def test_random(device, seed, kind):
    dice = Dice(seed)
    run = 16 if kind else None  # rows that lose their alignment would need another pipeline
    kind = kind or random_kind(dice)
    batch, kv_heads = dice.length(3), dice.length(3)
    heads, queries, keys = kv_heads * dice.length(8), dice.length(150), dice.length(700)
    q = dice.normal(batch, heads, queries, kind.width, dtype=kind.dtype)
    k = dice.normal(batch, kv_heads, keys, kind.width, dtype=kind.dtype)
    v = dice.normal(batch, kv_heads, keys, kind.value_width, dtype=kind.dtype)

    options = {"is_causal": dice.chance(0.5), "alignment": dice.choice(["starts", "ends"])}
    if dice.chance(0.3):
        options["scale"] = dice.choice([-1, 0, 0.5, 2]) / math.sqrt(kind.width)
    if dice.chance(0.3):
        options["window"] = dice.length(300)
    if dice.chance(0.3):
        options["alibi_slopes"] = dice.scatter(dice.uniform_tensor(heads) / 8)
    if dice.chance(0.4):
        options["kv_lengths"] = torch.tensor([dice.randint(0, keys) for _ in range(batch)])
        for s, length in enumerate(options["kv_lengths"]):
            k[s, :, length:] = v[s, :, length:] = math.nan
    if kind.mask_type:
        options["attn_mask"] = random_mask(dice, (batch, heads, queries, keys), kind.mask_type)

    q, k, v = (dice.scatter_rows(each, run) for each in (q, k, v))
    method = [*METHODS, "auto"][seed % 4]
    check(q, k, v, device, method, kind.return_lse, softcap=kind.softcap, **options)


@pytest.mark.parametrize("seed", range(150))
def test_shapes_mean_what_they_do_in_pytorch(seed):
    dice = Dice(seed)
    leading = [dice.randint(2, 3) for _ in range(dice.randint(0, 5))]
    queries, keys, enable_gqa = dice.length(6), dice.length(9), bool(leading) and dice.chance(0.4)

    def make(tokens, width, head_counts):
        shape = [1 if dice.chance(0.3) else length for length in leading]
        if enable_gqa:
            shape[-1] = dice.choice(head_counts)
        dropped = dice.randint(0, len(shape) - enable_gqa) if dice.chance(0.3) else 0
        return dice.scatter(dice.normal(*shape[dropped:], tokens, width))

    q, k, v = make(queries, 8, [6, 12]), make(keys, 8, [1, 2, 3, 6]), make(keys, 5, [1, 2, 3, 6])
    options = {"enable_gqa": enable_gqa, "scale": dice.choice([None, 0.7])}
    mask = random_mask(dice, (1, 1, *q.shape[:-1], keys), F32) if dice.chance(0.5) else None
    if mask is None:
        options["is_causal"] = dice.chance(0.5)
    else:
        mask = mask.reshape(mask.shape[-q.dim() :])

    with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.MATH):
        wide = [None if each is None else each.double() for each in (q, k, v, mask)]
        expected = torch.nn.functional.scaled_dot_product_attention(*wide, **options)
    out, lse = sdpa(q, k, v, mask, return_lse=True, **options)
    oracle.assert_rows_close(out, expected)
    assert out.is_contiguous() and lse.shape == out.shape[:-1]


def test_lengths_broadcast_over_several_batch_axes():
    dice = Dice(0)
    q, kv = dice.normal(2, 3, 2, 4, 8), dice.normal(3, 2, 9, 8)
    out = sdpa(q, kv, kv, kv_lengths=[[4], [7]])
    for row, length in enumerate([4, 7]):
        live = kv[:, :, :length]
        oracle.assert_rows_close(out[row], oracle.attention(q[row], live, live)[0])


def test_numpy_arrays_reversed_in_memory():
    q, k, v = inputs(5, 9, dtype=F32)
    mask, slopes = torch.ones(5, 9, dtype=torch.bool).tril(2), torch.tensor([0.5, 0.25])
    flipped = [np.flip(each.numpy()).copy() for each in (q, k, v, mask)]
    out, lse = sdpa(*map(np.flip, flipped), alibi_slopes=slopes.to(BF16), return_lse=True)
    expected, expected_lse = oracle.attention(q, k, v, mask, alibi_slopes=slopes)
    oracle.assert_rows_close(torch.from_numpy(out), expected)
    oracle.assert_logs_close(torch.from_numpy(lse), expected_lse, F32)


def test_queries_may_be_wider_than_the_keys_and_values(slow_device):
    q, k, v = inputs(3, 40)
    out = sdpa(q.float(), k, v, device=slow_device)
    assert out.dtype == F32
    oracle.assert_rows_close(out, oracle.attention(q, k, v)[0], F16)


@pytest.mark.parametrize("shape", [(0, 2, 3, 128), (1, 2, 0, 128), (2, 0, 2, 3, 128)])
def test_no_queries(device, shape):
    kv = torch.zeros(*shape[:-2], 5, 128, dtype=F16)
    out, lse = sdpa(torch.zeros(shape, dtype=F16), kv, kv, device=device, return_lse=True)
    assert (out.shape, lse.shape) == (shape, shape[:-1])


@every_method
def test_the_same_call_gives_the_same_bits(device, method):
    q, k, v = inputs(5, 1100)
    for first, second in zip(*(check(q, k, v, device, method) for _ in range(2)), strict=True):
        oracle.assert_same_bits(first, second)


@every_method
@pytest.mark.parametrize("keys", [0, 2])
def test_a_query_that_sees_no_key_gives_zeros(device, method, keys):
    out, lse = check(*inputs(5, keys), device, method, is_causal=True, alignment="ends")
    assert not out[:, :, :3].any() and (lse[:, :, :3] == -math.inf).all()


@every_method
def test_a_row_that_the_mask_hides_gives_zeros(slow_device, method):
    mask = torch.zeros(3, 70)
    mask[1] = -math.inf
    out, _ = check(*inputs(3, 70), slow_device, method, attn_mask=mask)
    assert not out[:, :, 1].any()


@every_method
def test_a_mask_row_of_the_lowest_float_stays_finite(slow_device, method):
    q, k, v = inputs(3, 70)
    mask = torch.zeros(3, 70)
    mask[1] = mask[2, :40] = torch.finfo(F32).min
    out, _ = check(q, k, v, slow_device, method, attn_mask=mask)
    oracle.assert_rows_close(out[:, :, 1], v.double().mean(dim=2))  # the mask drowns the scores


@every_method
def test_scores_far_below_any_stand_in_for_minus_infinity(device, method):
    q, k, v = inputs(2, 70)
    out, _ = check(torch.full_like(q, -(2**15)), torch.full_like(k, 2**15), v, device, method)
    oracle.assert_rows_close(out[:, :, 0], v.double().mean(dim=2))


def test_wholly_masked_parts_add_nothing_to_the_merge(slow_device):
    mask = torch.full((2, 5000), -math.inf)
    mask[0, 2500:2503] = mask[1, -1] = 0
    check(*inputs(2, 5000), slow_device, "split", attn_mask=mask)


@every_method
@pytest.mark.parametrize(("alignment", "seen"), [(None, [1, 2]), ("ends", [3, 4])])
def test_causal_with_2_queries_and_4_keys(device, method, alignment, seen):
    q, k, v = inputs(2, 4)
    options = {"alignment": alignment} if alignment else {}
    _, lse = check(torch.zeros_like(q), k, v, device, method, is_causal=True, **options)
    assert lse[0, 0].exp().tolist() == pytest.approx(seen, rel=1e-3)


@every_method
@pytest.mark.parametrize("queries", range(1, 10))
def test_transposed_and_sliced_inputs(device, method, queries):
    fused = Dice(queries).normal(2, 50, 3, 4, 128, dtype=F16)  # as a projection leaves them
    q, k, v = (fused[:, :, part].transpose(1, 2) for part in range(3))
    check(q[:, :, 1 : 2 * queries : 2], k[:, ::2, 3:40], v[:, 1:3, 13:], device, method)


@every_method
def test_a_view_that_starts_at_byte_2(method):
    shifted = (torch.cat([x.new_zeros(1), x.flatten()])[1:].view(x.shape) for x in inputs(3, 70))
    check(*shifted, "cpu", method)


@every_method
def test_28_query_heads_on_4_kv_heads(device, method):
    q, k, v = inputs(3, 40, heads=28, kv_heads=4)
    v[:] = torch.arange(4.0)[:, None, None]
    out, _ = check(q, k, v, device, method)
    assert out[0, :, 0, 0].round().tolist() == [head // 7 for head in range(28)]


def test_head_counts_that_do_not_divide_are_an_error():
    with pytest.raises(treadle.InvalidError, match="28, 5 and 5 heads"):
        sdpa(*inputs(3, 4, heads=28, kv_heads=5), enable_gqa=True)


@every_method
def test_key_width_192_and_value_width_128(slow_device, method):
    check(*inputs(20, 90, width=192), slow_device, method, is_causal=True, alignment="ends")


@every_method
def test_f16_queries_and_keys_all_32_stay_finite(device, method):
    q, k, v = inputs(3, 70)
    check(torch.full_like(q, 32), torch.full_like(k, 32), v, device, method)


@every_method
def test_8192_f16_values_of_100_stay_finite(device, method):
    q, k, v = inputs(2, 8192, heads=1, kv_heads=1)
    check(torch.zeros_like(q), k, torch.full_like(v, 100), device, method)


@every_method
def test_bf16_values_past_the_range_of_f16(slow_device, method):
    q, k, v = inputs(3, 70, dtype=BF16)
    check(q * 2**20, k / 2**20, v * 2**40, slow_device, method)


def test_70000_sequences(slow_device):
    dice = Dice(0)
    q, k, v = (dice.normal(70000, 1, 1, 8) for _ in range(3))
    oracle.assert_rows_close(sdpa(q, k, v, device=slow_device), v.double())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"q": torch.zeros(8)}, r"q is \[8\], and must be \[..., tokens, dim\]"),
        ({"k": torch.zeros(2, 4, 5, 16)}, r"\[2, 4, 3, 8\] and k is \[2, 4, 5, 16\]"),
        ({"v": torch.zeros(2, 4, 6, 8)}, "one number of tokens"),
        ({"v": torch.zeros(3, 4, 5, 8)}, "batch axes do not broadcast"),
        ({"q": torch.zeros(2, 8, 3, 8)}, "8, 4 and 4 heads.*enable_gqa"),
        ({"v": torch.zeros(2, 4, 5, 8, dtype=F16)}, "f16.*one type"),
        ({"attn_mask": torch.zeros(3, 4)}, r"\[3, 4\], which does not broadcast to \[2, 4, 3, 5\]"),
        ({"attn_mask": torch.zeros(5, dtype=torch.int32)}, "mask is i32"),
        ({"kv_lengths": [1, 2, 3]}, r"kv_lengths is \[3\], which does not broadcast to \[2\]"),
        ({"alibi_slopes": [1.0]}, r"alibi_slopes is \[1\], and must be \[4\]"),
        ({"alignment": "left"}, "alignment is 'left', and must be one of ends, starts"),
        ({"method": "flash"}, "method is 'flash'"),
        ({"is_causal": 0.0, "scale": True}, "there is no dropout_p"),
        ({"window": -1}, "window is -1"),
        ({"window": 2**64}, "window is 18446744073709551616, which is out of range"),
        ({"window": 1.5}, "window is 1.5, and must be an integer"),
        ({"softcap": -1}, "softcap is -1"),
        ({"scale": math.inf}, "scale is inf"),
    ],
)
def test_refusals(change, message):
    arguments = {"q": torch.zeros(2, 4, 3, 8), **dict.fromkeys("kv", torch.zeros(2, 4, 5, 8))}
    with pytest.raises(treadle.InvalidError, match=message):
        sdpa(**{**arguments, **change})


def test_heads_past_256_entries_are_refused():
    with pytest.raises(treadle.Error, match="264.*256|256.*264"):
        sdpa(*inputs(1, 1, width=264))
