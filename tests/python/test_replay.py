"""A call that repeats the form of an earlier one skips its work, and must give the same."""

import pytest
import torch
from dice import E4M3, Dice
from samples import NAMES, UNREPEATABLE, assert_as_on_the_cpu, assert_same, sample
from torch.fx.experimental.proxy_tensor import make_fx

import treadle
from treadle import _library as library
from treadle import _replay as replay


def forget():
    replay._replays.clear()
    replay._patterns.clear()


@pytest.fixture(autouse=True)
def plans(monkeypatch):
    """Gets an entry for each plan that is made."""
    made, plan = [], library.python_plan
    monkeypatch.setattr(library, "python_plan", lambda *both: made.append(plan(*both)))
    forget()
    return made


@pytest.mark.parametrize("name", NAMES)
def test_a_repeated_form_is_not_planned_again(name, place, plans):
    first = sample(name, 0).to(place).run()
    planned = len(plans)
    second = sample(name, 1).to(place).run()
    assert len(plans) == (2 * planned if name in UNREPEATABLE else 1)
    forget()
    assert_same(second, sample(name, 1).to(place).run())
    assert_as_on_the_cpu(first, name, 0)
    assert_as_on_the_cpu(second, name, 1)


def test_arguments_that_shared_memory_need_not_next_time(place, plans):
    a, b = Dice(0).normal(2, 8).to(place)
    assert torch.equal(treadle.elementwise("add", a, a), a + a)
    assert torch.equal(treadle.elementwise("add", a, b), a + b)
    assert torch.equal(treadle.elementwise("add", b, b), b + b)
    assert len(plans) == 1


def test_each_part_of_the_form_counts(place):
    numbers = Dice(0).normal(65).to(place)
    x = numbers[:64].view(8, 8)
    for each in [x, x.T, x[:4], x.half(), x.bfloat16(), numbers[1:].view(8, 8), x]:
        for scale in 2, 4:
            assert torch.equal(treadle.elementwise("scale", each, scale=scale), each * scale)
    with pytest.raises(treadle.InvalidError, match="lazily negated"):
        treadle.elementwise("scale", x._neg_view(), scale=2)


def test_what_the_host_reads_or_converts_is_not_repeated(place):
    x, narrow = Dice(0).normal(2, 4, 8).to(place), torch.ones(8, device=place).to(E4M3)
    for value in 2, 3:
        out, positions = torch.zeros(8, device=place), torch.full([2], value, device=place)
        treadle.convert_fp8(out, narrow, torch.tensor(float(value), device=place))
        assert out.tolist() == [value] * 8
        assert torch.equal(treadle.rope(x, positions), treadle.rope(x, positions.int()))


def test_an_option_in_a_tensor_is_read_each_time(place):
    x = torch.ones(8, device=place)
    for value in 2.0, 3.0:
        scale = torch.tensor(value, device=place)
        assert treadle.elementwise("scale", x, scale=scale).tolist() == [value] * 8


def test_a_tracer_that_would_miss_the_launch_is_refused():
    treadle.softmax(torch.ones(8))
    with pytest.raises(treadle.UnsupportedError, match="make_fx.*torch.compile"):
        make_fx(lambda x: treadle.softmax(x))(torch.ones(8))


def test_each_matrix_is_its_own_form(place, plans):
    x = torch.ones(4, device=place)
    for value in 1.0, 2.0:
        weights = treadle.Weights(torch.full((2, 4), value, device=place))
        assert [treadle.linear(x, weights).tolist() for _ in range(2)] == [[4 * value] * 2] * 2
    assert len(plans) == 2


def test_a_repeated_form_is_still_checked(place):
    x = torch.nn.Parameter(torch.ones(2, 8, device=place))
    with torch.no_grad():
        assert not treadle.softmax(x).requires_grad
    with pytest.raises(treadle.InvalidError, match="x needs gradients.*inference_mode"):
        treadle.softmax(x)
    treadle.softmax(x.detach())
    with pytest.raises(treadle.InvalidError, match="x needs gradients"):
        treadle.softmax(x * 1)

    pages, pairs = torch.zeros(4, 8, device=place), torch.tensor([[0, 1]], device=place)
    treadle.swap_blocks(pages[:2], pages[2:], pairs)
    with pytest.raises(treadle.InvalidError, match="overlaps"):
        treadle.swap_blocks(pages[:2], pages[1:3], pairs)


@pytest.fixture
def full_calls(monkeypatch):
    """Gets an entry for each call that goes through all of Python's checks."""
    made, record = [], replay._record
    monkeypatch.setattr(replay, "_record", lambda *all: made.append(all[0]) or record(*all))
    return made


def decode(name, length, layout, place, kv_batch=2):
    """A step over so many keys, under a mask."""
    dice = Dice(length)
    q, cache = dice.normal(2, 4, 1, 64), dice.normal(2, kv_batch, 2, 1100, 64)
    k, v = map(layout, cache.half().to(place)[..., :length, :])
    q, mask = q.half().to(place), (dice.uniform_tensor(2, 1, 1, length) < 0.8).to(place)
    if name == "attention":
        heads = (each.transpose(1, 2) for each in (q, k, v))
        return treadle.attention(*heads, mask=mask, return_lse=True)
    return treadle.scaled_dot_product_attention(q, k, v, mask, enable_gqa=True, return_lse=True)


@pytest.mark.parametrize("layout", [torch.detach, torch.Tensor.contiguous], ids=["sliced", "new"])
@pytest.mark.parametrize("name", ["attention", "scaled_dot_product_attention"])
def test_a_growing_cache_is_checked_once(name, layout, place, full_calls):
    lengths = 1, 2, 16, 17, 17, 1100, 3
    steps = [decode(name, length, layout, place) for length in lengths]
    assert len(full_calls) == 1
    for length, step in zip(lengths, steps, strict=True):
        forget()
        assert_same(step, decode(name, length, layout, place))


def test_keys_that_python_must_broadcast_or_copy_still_grow(place):
    def with_gaps(heads):
        return heads.repeat_interleave(2, -1)[..., ::2]

    calls = [(4, torch.clone, 1), (5, torch.clone, 1), (6, torch.clone, 2), (7, with_gaps, 2)]
    steps = [decode("scaled_dot_product_attention", n, lay, place, b) for n, lay, b in calls]
    for (n, lay, b), step in zip(calls, steps, strict=True):
        forget()
        assert_same(step, decode("scaled_dot_product_attention", n, lay, place, b))


@pytest.mark.parametrize(
    ("k", "v", "mask", "message"),
    [
        ((4, 6), (4, 7), 6, "one number of tokens"),
        ((4, 6), (4, 6), 5, "does not broadcast"),
        ((2, 6), (2, 6), 6, "enable_gqa"),
    ],
)
def test_a_grown_cache_is_still_checked(k, v, mask, message):
    def attend(k, v, mask):
        heads = (torch.ones(1, *shape, 8) for shape in ((4, 1), k, v))
        return treadle.scaled_dot_product_attention(*heads, torch.ones(mask))

    attend((4, 5), (4, 5), 5)
    with pytest.raises(treadle.InvalidError, match=message):
        attend(k, v, mask)


def test_old_forms_and_their_plans_are_dropped(monkeypatch):
    monkeypatch.setattr(replay, "MOST_KEYS", 3)
    for width in range(1, 20):
        treadle.softmax(torch.zeros(width))
    assert len(replay._replays) == len(treadle._devices._devices["cpu"].owned) == 3
