"""Rotary position embedding."""

import oracle
import pytest
import torch
from dice import BF16, F16, F32, FLOATS, Dice, random_cases

import treadle


@random_cases(60, quick=[(F32, True)], slow=[(F16, False), (BF16, True)])
def test_random(device, seed, kind):
    dice = Dice(seed)
    dtype, neox = kind or (dice.choice(FLOATS), dice.chance(0.5))
    tokens, base = dice.length(70), dice.choice([100.0, 1e4, 1e6])
    x = dice.normal(tokens, dice.length(9), 2 * dice.length(160), dtype=dtype)
    positions = torch.tensor([dice.length(2**20) - 1 for _ in range(tokens)])
    given = dice.scatter(positions.to(dice.choice([torch.int32, torch.int64])))
    out = treadle.rope(dice.scatter(x), given, base, neox, device)
    assert out.dtype == dtype
    oracle.assert_rows_close(out, oracle.rope(x, positions, base, neox))


def test_position_131071_is_as_accurate_as_position_1(device):
    x, positions = Dice(0).normal(2, 4, 128), torch.tensor([1, 131071])
    oracle.assert_rows_close(treadle.rope(x, positions, device=device), oracle.rope(x, positions))


def test_part_of_a_head_at_scaled_frequencies():
    x, positions = Dice(0).normal(5, 2, 24), torch.arange(5) * 40
    out = treadle.rope(x, positions, rotated=16, frequency_scale=0.25)
    oracle.assert_rows_close(out[..., :16], oracle.rope(x[..., :16], positions / 4))
    assert torch.equal(out[..., 16:], x[..., 16:])


def test_tables_take_the_place_of_the_formula():
    x, positions = Dice(0).normal(3, 2, 8), torch.tensor([4, 0, 2])
    angles = torch.arange(5.0)[:, None] * 50.0 ** (-torch.arange(4) / 4)
    out = treadle.rope(x, positions, cos=angles.cos(), sin=angles.sin())
    oracle.assert_rows_close(out, oracle.rope(x, positions, base=50.0))


@pytest.mark.parametrize(
    ("shape", "positions", "base", "message"),
    [
        ((2, 1, 7), [0, 1], 1e4, "7 entries .* even"),
        ((2, 8), [0, 1], 1e4, r"x is \[2, 8\], of rank 2"),
        ((2, 1, 8), [0, 1, 2], 1e4, r"positions is \[3\], and must be \[2\]"),
        ((2, 1, 8), [0, 2**32], 1e4, "positions holds 4294967296"),
        ((2, 1, 8), [0.0, 1.5], 1e4, "positions is float64, and must hold integers"),
        ((2, 1, 8), [0, [1]], 1e4, "positions is not an array of numbers"),
        ((2, 1, 8), [0, 1], 0.5, "base is 0.5"),
        ((2, 1, 8), [0, 1], "big", "base is 'big', and must be a number"),
    ],
)
def test_refusals(shape, positions, base, message):
    with pytest.raises(treadle.InvalidError, match=message):
        treadle.rope(torch.zeros(shape), positions, base)
