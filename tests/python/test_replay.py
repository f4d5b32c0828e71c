"""A call that repeats the form of an earlier one skips its work, and must give the same."""

import pytest
import torch
from dice import E4M3, Dice
from samples import NAMES, UNREPEATABLE, assert_as_on_the_cpu, assert_same, sample
from torch.fx.experimental.proxy_tensor import make_fx

import treadle
from treadle import _library as library
from treadle import _replay as replay


@pytest.fixture(autouse=True)
def plans(monkeypatch):
    """Gets an entry for each plan that is made."""
    made, plan = [], library.python_plan
    monkeypatch.setattr(library, "python_plan", lambda *both: made.append(plan(*both)))
    replay._replays.clear()
    return made


@pytest.mark.parametrize("name", NAMES)
def test_a_repeated_form_is_not_planned_again(name, place, plans):
    first = sample(name, 0).to(place).run()
    planned = len(plans)
    second = sample(name, 1).to(place).run()
    assert len(plans) == (2 * planned if name in UNREPEATABLE else 1)
    replay._replays.clear()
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


def test_old_forms_and_their_plans_are_dropped(monkeypatch):
    monkeypatch.setattr(replay, "MOST_KEYS", 3)
    for width in range(1, 20):
        treadle.softmax(torch.zeros(width))
    assert len(replay._replays) == len(treadle._devices._devices["cpu"].owned) == 3
