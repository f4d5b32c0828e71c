"""CUDA tensors: streams, graphs and memory. test_replay.py runs each operator on them."""

import oracle
import pytest
import torch
from dice import Dice
from samples import NAMES, assert_as_on_the_cpu, assert_same, sample

import treadle
from treadle import _replay as replay

SPLIT = "scaled_dot_product_attention"


def test_work_joins_the_current_stream_and_does_not_wait(gpu):
    call, expected = sample(SPLIT, 0).to(gpu), sample(SPLIT, 1).to(gpu)
    wanted, stream = expected.run(), torch.cuda.Stream()
    with torch.cuda.stream(stream):
        call.run()  # so that PyTorch has memory for this stream
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(10**9)
        for tensor, source in zip(call.tensors(), expected.tensors(), strict=True):
            tensor.copy_(source)
        results = call.run()
        assert not stream.query()
        assert_same(results, wanted)


def test_streams_do_not_share_scratch(gpu):
    calls = [sample(SPLIT, seed).to(gpu) for seed in range(4)]
    wanted, streams, results = [call.run() for call in calls], [], []
    torch.cuda._sleep(10**8)
    for call in calls:
        streams.append(torch.cuda.Stream())
        streams[-1].wait_stream(torch.cuda.default_stream())  # so that all start together
        with torch.cuda.stream(streams[-1]):
            results.append([call.run() for _ in range(20)])
    torch.cuda.synchronize()
    for repeats, expected in zip(results, wanted, strict=True):
        for each in repeats:
            assert_same(each, expected)


def test_nothing_is_copied(gpu):
    q = torch.zeros(3, 4, 1, 64, device=gpu)
    kv = torch.zeros(3, 1 << 15, 2, 64, device=gpu).transpose(1, 2)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    treadle.scaled_dot_product_attention(q, kv, kv, enable_gqa=True)
    assert torch.cuda.max_memory_allocated() - before < kv.nbytes / 50


@pytest.mark.parametrize("name", sorted({*NAMES} - {"dequantize", "quantized_matmul"}))
def test_a_graph_replays_on_new_contents(gpu, name):
    call, graph = sample(name, 0).to(gpu), torch.cuda.CUDAGraph()
    replay._replays.clear()
    with torch.cuda.graph(graph):
        results = call.run()
    for seed in 1, 2:
        for tensor, source in zip(call.tensors(), sample(name, seed).tensors(), strict=True):
            tensor.copy_(source)
        graph.replay()
        assert_as_on_the_cpu(results, name, seed)


def test_a_graph_multiplies_by_quantized_weights(gpu):
    call, graph = sample("quantized_matmul").to(gpu), torch.cuda.CUDAGraph()
    x, weights = call.args[0], treadle.Weights(*call.args[1:], **call.kwargs)
    assert weights.device == "cuda:0"
    with torch.cuda.graph(graph):
        out = treadle.linear(x, weights)
    graph.replay()
    assert_as_on_the_cpu([out], call.name, 0)


def test_what_a_graph_cannot_capture_is_refused_and_the_capture_goes_on(gpu):
    x, call = torch.ones(2, 1, 8, device=gpu), sample("dequantize").to(gpu)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        with pytest.raises(treadle.UnsupportedError, match="positions must be sent .* capture"):
            treadle.rope(x, [0, 1])
        with pytest.raises(treadle.UnsupportedError, match="blocks must be read back .* capture"):
            call.run()
        out = treadle.softmax(x)
    graph.replay()
    assert out.eq(0.125).all()


def test_indices_may_come_from_the_host(gpu):
    x, positions = Dice(0).normal(3, 2, 8), torch.tensor([5, 0, 70000])
    for given in positions.tolist(), positions.numpy(), positions.int(), positions.to(gpu):
        oracle.assert_rows_close(treadle.rope(x.to(gpu), given).cpu(), oracle.rope(x, positions))


def test_blocks_swap_to_and_from_pinned_memory(gpu):
    cache, spare = Dice(0).normal(4, 16, 8).to(gpu), torch.zeros(2, 16, 8).pin_memory()
    treadle.swap_blocks(cache, spare, torch.tensor([[3, 1]]))
    treadle.swap_blocks(spare, cache, torch.tensor([[1, 0]]))
    assert torch.equal(cache[0], cache[3]) and torch.equal(spare[1], cache[3].cpu())
    with pytest.raises(treadle.InvalidError, match="dst on the CPU.*pinned"):
        treadle.swap_blocks(cache, torch.zeros(2, 16, 8), torch.tensor([[3, 1]]))


def test_host_arrays_are_copied_to_a_device_that_is_named(gpu):
    call = sample(SPLIT)
    call.kwargs["device"] = "cuda:0"
    assert_as_on_the_cpu(call.run(), SPLIT, 0)


def test_one_device_for_all(gpu):
    x = torch.ones(2, 8, device=gpu)
    for name in "auto", "cuda", "cuda:0", gpu:
        assert treadle.softmax(x, device=name).is_cuda
    with pytest.raises(treadle.InvalidError, match="device is 'cpu', but x is on cuda:0"):
        treadle.softmax(x, device="cpu")
    with pytest.raises(treadle.InvalidError, match="a is on cuda:0 and b on the CPU"):
        treadle.elementwise("add", x, x.cpu())
    with pytest.raises(treadle.InvalidError, match="x is on cuda:0, and the weights are on cpu"):
        treadle.linear(x, treadle.Weights(x.cpu()))
