"""Merging the results of attention over parts of the keys."""

import math

import numpy as np
import oracle
import pytest
import torch
from dice import BF16, F16, F32, FLOATS, Dice, random_cases

import treadle


@random_cases(80, quick=[F16], slow=[F32, BF16])
def test_random(device, seed, kind):
    dice = Dice(seed)
    dtype = kind or dice.choice(FLOATS)
    shape = [dice.length(40), *(dice.length(6) for _ in range(dice.randint(1, 4)))]
    parts = dice.normal(*shape, 64 if kind else dice.width(), dtype=dtype)
    lses = dice.normal(*shape) * dice.choice([1, 10]) + dice.choice([-200, 0, 200])
    empty = dice.uniform_tensor(*shape) < dice.choice([0, 0.5, 0.9])
    lses[empty] = -math.inf
    weights = lses.double().softmax(dim=0).nan_to_num(0)
    expected = (weights[..., None] * parts.double()).sum(dim=0)
    parts[empty] = math.nan

    given = dice.scatter_rows(parts), dice.scatter(lses)
    out, lse = treadle.merge_attention(*given, device, return_lse=True)
    assert out.dtype == dtype
    oracle.assert_rows_close(out, expected)
    oracle.assert_logs_close(lse, lses.double().logsumexp(dim=0), F32)


def test_lists_of_results_merge_to_the_whole():
    dice = Dice(0)
    q, k, v = dice.normal(2, 3, 5, 16), dice.normal(2, 3, 90, 16), dice.normal(2, 3, 90, 16)
    results = [
        treadle.scaled_dot_product_attention(q.numpy(), k[:, :, s], v[:, :, s], return_lse=True)
        for s in (slice(0, 0), slice(0, 33), slice(33, 33), slice(33, 90))
    ]
    out = treadle.merge_attention(*zip(*results, strict=True))
    assert type(out) is np.ndarray
    oracle.assert_rows_close(torch.from_numpy(out), oracle.attention(q, k, v)[0])


@pytest.mark.parametrize(
    ("parts", "lses", "message"),
    [
        ([], [], "parts is empty"),
        ([torch.zeros(2, 8), torch.zeros(3, 8)], torch.zeros(2, 2), r"parts\[1\] is \[3, 8\]"),
        ([torch.zeros(2, 8), torch.zeros(2, 8).half()], torch.zeros(2, 2), "float32.*float16"),
        (torch.zeros(8), torch.zeros(8), r"parts is \[8\]"),
        (torch.zeros(2, 3, 8), torch.zeros(2, 4), r"\[2, 4\], and must be \[2, 3\]"),
        (torch.zeros(2, 3, 8), torch.zeros(2, 3).half(), "f16, and must be f32"),
    ],
)
def test_refusals(parts, lses, message):
    with pytest.raises(treadle.InvalidError, match=message):
        treadle.merge_attention(parts, lses)
