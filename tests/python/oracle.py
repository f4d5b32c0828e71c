"""What the operators should give, from PyTorch in float64, and how near they must come."""

import math

import torch
from dice import BF16, F16, F32, FP8, bits

TOLERANCES = {F32: 1e-5, F16: 2e-3, BF16: 1e-2}
LEAST_NORM = 0.02  # shorter rows are held to the error allowed at this norm


def assert_rows_close(actual, expected, dtype=None):
    """The numeric contract, for `dtype` or else the type of `actual`. NaN fails."""
    assert actual.shape == expected.shape
    error = (actual.double() - expected).norm(dim=-1)
    error /= expected.norm(dim=-1).clamp(min=LEAST_NORM)
    wrong = ~(error <= TOLERANCES[dtype or actual.dtype])
    assert not wrong.any(), f"rows {wrong.nonzero()[:4].tolist()} are off by {error[wrong][:4]}"
    assert not actual[(expected == 0).all(dim=-1)].any(), "a row of zeros must be exact"


def assert_logs_close(actual, expected, dtype):
    """An error in a logarithm is already a relative one. -inf must be exact."""
    assert actual.dtype == F32
    tolerance = TOLERANCES[dtype]
    torch.testing.assert_close(actual.double(), expected, atol=tolerance, rtol=1e-6)


def assert_same_bits(actual, expected):
    assert actual.dtype == expected.dtype
    torch.testing.assert_close(bits(actual), bits(expected), atol=0, rtol=0)


def stored(values, dtype, scale=1.0):
    """`values / scale` as a cache of `dtype` holds it. PyTorch's own casts need not saturate."""
    if dtype not in FP8:
        return values.to(dtype)
    largest = torch.finfo(dtype).max
    quotient = values.double() / torch.tensor(scale, dtype=F32).double()
    return quotient.float().clamp(-largest, largest).to(dtype)


def scores_of(q, k, *, scale, softcap, first_position, causal, window, slopes, mask):
    """[heads, L, S] for one sequence, from q [heads, L, dim] and k [kv_heads, S, dim]."""
    k = k.double().repeat_interleave(len(q) // len(k), dim=0)
    scores = q.double() @ k.mT * (1 / math.sqrt(q.shape[-1]) if scale is None else scale)
    if softcap:
        scores = softcap * torch.tanh(scores / softcap)
    behind = first_position + torch.arange(q.shape[1])[:, None] - torch.arange(k.shape[1])
    if slopes is not None:
        scores -= slopes.double()[:, None, None] * behind.abs()
    if mask is not None and mask.dtype == torch.bool:
        scores.masked_fill_(~mask, -math.inf)
    elif mask is not None:
        scores += mask.double()
    if causal or window:
        scores.masked_fill_(behind < 0, -math.inf)
    if window:
        scores.masked_fill_(behind >= window, -math.inf)
    return scores


def weigh(scores, v):
    """The output and the lse."""
    v = v.double().repeat_interleave(len(scores) // len(v), dim=0)
    return scores.softmax(dim=-1).nan_to_num(0) @ v, scores.logsumexp(dim=-1)


def attention(
    q,
    k,
    v,
    attn_mask=None,
    is_causal=False,
    scale=None,
    softcap=0.0,
    alignment="starts",
    window=0,
    alibi_slopes=None,
    kv_lengths=None,
):
    """The output and the lse for [batch, heads, tokens, dim], one sequence at a time."""
    results = []
    for s in range(len(q)):
        length = k.shape[2] if kv_lengths is None else int(kv_lengths[s])
        mask = attn_mask
        if mask is not None:
            mask = mask.expand(*q.shape[:3], k.shape[2])[s, :, :, :length]
        scores = scores_of(
            q[s],
            k[s, :, :length],
            scale=scale,
            softcap=softcap,
            first_position=length - q.shape[2] if alignment == "ends" else 0,
            causal=is_causal,
            window=window,
            slopes=alibi_slopes,
            mask=mask,
        )
        results.append(weigh(scores, v[s, :, :length]))
    return tuple(torch.stack(each) for each in zip(*results, strict=True))


def rope(x, positions, base=10000.0, neox=True):
    half = x.shape[-1] // 2
    frequencies = base ** (-torch.arange(half, dtype=torch.float64) / half)
    angles = positions.double()[:, None, None] * frequencies
    x = x.double()
    a, b = (x[..., :half], x[..., half:]) if neox else (x[..., 0::2], x[..., 1::2])
    turned = a * angles.cos() - b * angles.sin(), a * angles.sin() + b * angles.cos()
    return torch.stack(turned, dim=-2 if neox else -1).flatten(-2)


def split_layout(keys, values):
    """vLLM's own layout of a token-major cache."""
    x = 16 // keys.dtype.itemsize
    keys = keys.unflatten(-1, (-1, x)).permute(0, 2, 3, 1, 4)
    return keys.contiguous(), values.permute(0, 2, 3, 1).contiguous()
