"""Operators on elements and rows, products and packed attention.

`treadle check` holds the kernels to the reference, so these only need each argument to arrive.
"""

import gc
import pickle

import numpy as np
import oracle
import pytest
import torch
from dice import BF16, F16, F32, Dice
from torch.nn import functional

import treadle

FUNCTIONS = {
    "copy": lambda a, b: a,
    "add": torch.add,
    "mul": torch.mul,
    "scale": lambda a, b: a * 3,
    "unscale": lambda a, b: a / 3,
    "silu": lambda a, b: functional.silu(a),
    "gelu": lambda a, b: functional.gelu(a),
    "gelu_tanh": lambda a, b: functional.gelu(a, approximate="tanh"),
    "silu_mul": lambda a, b: functional.silu(a) * b,
    "none": lambda a, b: a,
    "relu": lambda a, b: a.relu(),
}
POOLS = {
    "mean": lambda rows: rows.mean(0),
    "first": lambda rows: rows[0],
    "last": lambda rows: rows[-1],
    "max": lambda rows: rows.amax(0),
    "mean_sqrt": lambda rows: rows.sum(0) / len(rows) ** 0.5,
    "weighted_mean": lambda rows: torch.from_numpy(np.average(rows, 0, np.arange(len(rows)) + 1)),
}


@pytest.mark.parametrize("function", [*FUNCTIONS][:9])
def test_elementwise(function):
    a, b = Dice(0).normal(3, 1, 20), Dice(1).normal(4, 20)
    b = b if function in ("add", "mul", "silu_mul") else None
    out = treadle.elementwise(function, a, b, scale=3)
    oracle.assert_rows_close(out, FUNCTIONS[function](a.double(), b))


@pytest.mark.parametrize(("dtype", "result"), [(F32, None), (BF16, None), (F32, F16)])
def test_softmax_and_norms(dtype, result):
    dice = Dice(0)
    x, weight, bias = dice.scatter(dice.normal(2, 3, 40, dtype=dtype)), *dice.normal(2, 40)
    wide, weights = x.double(), (weight.double(), bias.double())
    for out, expected in [
        (treadle.softmax(x, 0.5, dtype=result), (wide / 2).softmax(-1)),
        (treadle.rms_norm(x, dtype=result), functional.rms_norm(wide, [40], eps=1e-6)),
        (
            treadle.rms_norm(x, weight, 0.5, dtype=result),
            functional.rms_norm(wide, [40], weights[0], 0.5),
        ),
        (
            treadle.layer_norm(x, weight, bias, 0.5, dtype=result),
            functional.layer_norm(wide, [40], *weights, 0.5),
        ),
    ]:
        assert out.dtype == (result or dtype)
        oracle.assert_rows_close(out, expected)


@pytest.mark.parametrize("pooling", POOLS)
def test_pool(pooling):
    x = Dice(0).normal(9, 12)
    expected = [POOLS[pooling](x[:4].double()), torch.zeros(12), POOLS[pooling](x[4:].double())]
    oracle.assert_rows_close(treadle.pool(x, [0, 4, 4, 9], pooling), torch.stack(expected))


def test_pool_skips_leading_tokens():
    x = Dice(0).normal(9, 12)
    assert torch.equal(treadle.pool(x, [0, 4, 9], "first", skip=[2, 1]), x[[2, 5]])


@pytest.mark.parametrize("keep", [torch.clone, treadle.Weights])
@pytest.mark.parametrize("activation", ["none", "silu", "gelu", "gelu_tanh", "relu"])
def test_linear(keep, activation):
    dice = Dice(0)
    x, w = dice.scatter(dice.normal(2, 3, 20)), dice.normal(7, 20)
    bias, residual = dice.normal(7), dice.normal(3, 7)
    out = treadle.linear(x, keep(w), bias, activation=activation, residual=residual)
    product = x.double() @ w.double().T + bias
    oracle.assert_rows_close(out, FUNCTIONS[activation](product, None) + residual)
    oracle.assert_rows_close(treadle.linear(x[0, 0], keep(w)), w.double() @ x[0, 0].double())


@pytest.mark.parametrize("keep", [torch.clone, treadle.Weights])
def test_gather(keep):
    table, residual = Dice(0).normal(5, 8, dtype=BF16), Dice(1).normal(3, 8)
    out = treadle.gather(np.array([4, 5, 0]), keep(table), residual=residual)
    assert type(out) is np.ndarray
    expected = table[[4, 0, 0]].double() * torch.tensor([[1], [0], [1]]) + residual
    oracle.assert_rows_close(torch.from_numpy(out), expected)


def test_quantized_weights_stay_on_their_device(device):
    codes = torch.randint(256, (6, 32), dtype=torch.uint8, generator=Dice(0).generator)
    arguments, state = (codes, "nf4", (6, 64)), {"absmax": Dice(1).uniform_tensor(6)}
    expected = treadle.dequantize(*arguments, **state).double()
    weights, x = treadle.Weights(*arguments, device, **state), Dice(2).normal(3, 64)
    codes.zero_()
    assert weights.shape == (6, 64) and weights.device.startswith(device)
    oracle.assert_rows_close(treadle.linear(x, weights), x.double() @ expected.T)
    with pytest.raises(treadle.InvalidError, match=f"'metal', but the weights are on {device}"):
        treadle.linear(x, weights, device="metal")


def test_weights_are_freed_with_their_object():
    weights = treadle.Weights(torch.ones(4, 4))
    treadle.linear(torch.ones(4), weights)
    device, key = weights._resident.device, weights._resident.key
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(weights)
    assert key in device.owned
    del weights
    gc.collect()
    assert key not in device.owned


def test_attention_in_a_batch():
    dice = Dice(0)
    q, k, v = dice.normal(2, 4, 3, 16), dice.normal(2, 2, 9, 16), dice.normal(2, 2, 9, 8)
    mask = dice.normal(3, 9)
    options = {"is_causal": True, "window": 4, "scale": 0.3, "softcap": 2.0}
    options |= {"alibi_slopes": dice.uniform_tensor(4), "kv_lengths": [9, 6]}
    given = (each.transpose(1, 2) for each in (q, k, v))
    out, lse = treadle.attention(*given, mask=mask, return_lse=True, **options)
    expected = oracle.attention(q, k, v, mask, alignment="ends", **options)
    oracle.assert_rows_close(out.transpose(1, 2), expected[0])
    oracle.assert_logs_close(lse.transpose(1, 2), expected[1], F32)


def test_packed_attention():
    q, k, v = Dice(0).normal(3, 10, 2, 16)
    out = treadle.attention(q[:5], k, v, q_starts=[0, 2, 5], kv_starts=[0, 6, 10], is_causal=True)
    for queries, keys in [(slice(0, 2), slice(0, 6)), (slice(2, 5), slice(6, 10))]:
        alone = (each.transpose(0, 1)[None] for each in (q[queries], k[keys], v[keys]))
        expected, _ = oracle.attention(*alone, is_causal=True, alignment="ends")
        oracle.assert_rows_close(out[queries], expected[0].transpose(0, 1))


X = torch.zeros(2, 8)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: treadle.elementwise("tan", X), "function is 'tan', and must be one of copy"),
        (lambda: treadle.elementwise("add", X), "b is missing"),
        (lambda: treadle.elementwise("add", X, X.T), r"b is \[8, 2\], which do not broadcast"),
        (lambda: treadle.softmax(X, dtype=torch.int8), "dtype is int8"),
        (lambda: treadle.rms_norm(X, X[0, :7]), r"weight is \[7\], and must be \[8\]"),
        (lambda: treadle.pool(X, []), "starts is empty"),
        (lambda: treadle.linear(X, X.T), "its last axis must have the 2 inputs"),
        (lambda: treadle.linear(X, X[0]), r"w is \[8\], and must be a matrix"),
        (lambda: treadle.linear(X, X, residual=X), r"does not broadcast to \[2, 2\]"),
        (lambda: treadle.gather([0], X), "ids is of type list"),
        (lambda: treadle.attention(X, X, X), r"q is \[2, 8\]"),
        (lambda: treadle.Weights(X, "q8_0"), "need a format and a shape"),
        (lambda: treadle.Weights(X[0]), r"must be \[outputs, inputs\]"),
        (lambda: treadle.Weights(X.double()), "blocks is float64"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(treadle.InvalidError, match=message):
        call()
