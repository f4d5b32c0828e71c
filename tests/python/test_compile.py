"""torch.compile. Inductor needs a C++ compiler and half a minute on the CPU, so that is slow."""

import pytest
import torch
from dice import E4M3, Dice
from samples import NAMES, assert_same, sample

import treadle


@pytest.fixture(autouse=True)
def afresh():
    torch.compiler.reset()


@pytest.fixture
def backend(place):
    return "aot_eager" if place == "cpu" else "inductor"


def test_every_operator_stays_in_one_graph(place, backend):
    compiled = torch.compile(
        lambda calls: [getattr(treadle, name)(*args, **kwargs) for name, args, kwargs in calls],
        fullgraph=True,
        backend=backend,
    )
    for seed in 0, 1:
        samples = [sample(name, seed).to(place) for name in NAMES]
        returned = compiled([(each.name, each.args, each.kwargs) for each in samples])
        for each, results in zip(samples, returned, strict=True):
            expected = sample(each.name, seed).to(place).run()
            assert_same(each.run(lambda *_, results=results, **__: results), expected)


def layer(x, cache, slots, weights):
    """PyTorch's own operators before, between and after ours, one of which writes to views."""
    heads = treadle.linear(treadle.rms_norm(x * 2), weights).unflatten(-1, (2, 16))
    treadle.reshape_and_cache_flash(heads, -heads, cache[0], cache[1], slots, "auto", 1.0, 1.0)
    q, (k, v) = heads.transpose(0, 1)[None], cache.flatten(1, 2).transpose(1, 2)[:, None]
    return treadle.scaled_dot_product_attention(q, k, v, scale=0.2, window=len(x)) + 1


def check_layer(place, **options):
    weights = treadle.Weights(Dice(0).normal(32, 24).to(place) / 5)
    compiled = torch.compile(layer, fullgraph=True, dynamic=True, **options)
    caches = [torch.zeros(2, 3, 8, 2, 16, device=place) for _ in range(2)]
    for tokens in 5, 7, 11, 7, 7:
        x, slots = Dice(tokens).normal(tokens, 24).to(place), torch.arange(tokens, device=place)
        with torch.compiler.set_stance("default" if tokens == 5 else "fail_on_recompile"):
            out = compiled(x, caches[0], slots, weights)
        assert_same([out, caches[0]], [layer(x, caches[1], slots, weights), caches[1]])


def test_sizes_stay_open(place, backend):
    check_layer(place, backend=backend)


@pytest.mark.slow
def test_inductor_on_the_cpu():
    check_layer("cpu")


@pytest.mark.slow
def test_inductor_writes_to_the_right_part_of_a_tensor():
    def fill(out, narrow, first):
        treadle.convert_fp8(out[first:], narrow[first:])

    compiled, narrow = torch.compile(fill, fullgraph=True, dynamic=True), torch.ones(9, 4).to(E4M3)
    for first in 3, 5:
        compiled(out := torch.zeros(9, 4), narrow, first)
        assert out[:, 0].tolist() == [0] * first + [1] * (9 - first)


def test_inductor_with_cuda_graphs(gpu):
    def block(x):
        heads = treadle.rms_norm(x * 2)
        return treadle.attention(heads, heads, heads, method="split") + 1

    compiled = torch.compile(block, fullgraph=True, mode="reduce-overhead")
    for seed in range(4):
        x = Dice(seed).normal(1, 600, 2, 64).half().to(gpu)
        assert_same([compiled(x)], [block(x)])
    assert not torch._dynamo.utils.counters["inductor"]["cudagraph_skips"]


@pytest.mark.filterwarnings("ignore:Dynamo does not know")  # after an error, it traces our code
def test_gradients_are_refused():
    x = torch.ones(2, 8, requires_grad=True)
    compiled = torch.compile(lambda x: treadle.softmax(x * 2), backend="aot_eager")
    with pytest.raises(treadle.InvalidError, match="x needs gradients"):
        compiled(x)
    with torch.no_grad():
        assert compiled(x).tolist() == [[0.125] * 8] * 2
