#!/usr/bin/env python3
"""Time the host's share of a call from Python on CUDA tensors, beside PyTorch's own operators.

    bench/python_calls.py

A sample is the host's time for a burst of calls that wait for nothing, over their count: arguments,
allocating the result and launching, all included. Each figure is the median of its samples. "In C"
is what a C caller pays too, trd_launch with the driver's launches, and "added" is the rest.
The device's time for the same call comes from a CUDA graph.
"""

import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any
from unittest import mock

import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

import treadle
from treadle import _library

SAMPLES = 31
BURST = 64  # far fewer launches than would fill the stream's queue
Work = Callable[[], object]


def normal(*shape: int) -> torch.Tensor:
    return torch.randn(shape, device="cuda", dtype=torch.float16)


def host_microseconds(bursts: list[list[Work]]) -> float:
    samples = []
    for burst in bursts:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for work in burst:
            work()
        samples.append((time.perf_counter() - start) * 1e6 / len(burst))
    return statistics.median(samples)


def repeated(work: Work) -> float:
    return host_microseconds([[work] * BURST] * SAMPLES)


def launch_alone(work: Work) -> Work:
    """The call of C that `work` ends in, which writes to memory that PyTorch still has cached."""
    with mock.patch.object(_library, "python_launch", wraps=_library.python_launch) as launch:
        work()
    return partial(_library.python_launch, *launch.call_args.args)


def device_microseconds(work: Work) -> float:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(BURST):
            work()
    samples = []
    for _ in range(5):
        start = time.perf_counter()
        graph.replay()
        torch.cuda.synchronize()
        samples.append((time.perf_counter() - start) * 1e6 / BURST)
    return statistics.median(samples)


def cases() -> Iterator[tuple[str, Work, Work | None]]:
    """A name, Treadle's call and PyTorch's."""
    for name, queries in ("decode", 1), ("prefill", 1024):
        heads = normal(1, 32, queries, 128), normal(1, 8, 1024, 128), normal(1, 8, 1024, 128)
        ours, theirs = (
            partial(
                module.scaled_dot_product_attention, *heads, is_causal=queries > 1, enable_gqa=True
            )
            for module in (treadle, functional)
        )
        yield f"attention, {name}", ours, theirs

    out, q, caches = normal(1, 32, 128), normal(1, 32, 128), normal(2, 64, 16, 8, 128)
    table = torch.arange(64, dtype=torch.int32, device="cuda")[None]
    lengths = torch.tensor([1024], dtype=torch.int32, device="cuda")
    paged: list[Any] = [out, q, *caches, 8, 128**-0.5, table, lengths, 16, 1024, None, "auto", 1, 1]
    yield "paged_attention_v1", partial(treadle.paged_attention_v1, *paged), None

    x, w, weight = normal(1, 4096), normal(4096, 4096), normal(4096)
    norm = partial(functional.rms_norm, x, [4096], weight)
    yield "rms_norm", partial(treadle.rms_norm, x, weight), norm
    yield "linear", partial(treadle.linear, x, w), partial(functional.linear, x, w)


def growing_cache(layers: int, lengths: range) -> list[list[Work]]:
    """Steps of decoding where the keys have a length that no earlier step had."""
    q, (k, v) = normal(1, 32, 1, 128), normal(2, 1, 8, 2048, 128)
    attend = partial(treadle.scaled_dot_product_attention, q, enable_gqa=True)
    return [[partial(attend, k[:, :, :length], v[:, :, :length])] * layers for length in lengths]


def main() -> None:
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}; microseconds a call")
    headings = "host", "in C", "added", "device", "PyTorch", "device"
    print(" " * 26, *(f"{heading:>8}" for heading in headings))
    with torch.inference_mode(), sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        for name, ours, theirs in cases():
            host, in_c = repeated(ours), repeated(launch_alone(ours))
            figures = [host, in_c, host - in_c, device_microseconds(ours)]
            figures += [repeated(theirs), device_microseconds(theirs)] if theirs else []
            print(f"{name:26}", *(f"{figure:8.1f}" for figure in figures), flush=True)
        for layers, first in (1, 1100), (28, 1200):
            host = host_microseconds(growing_cache(layers, range(first, first + SAMPLES)))
            print(f"{f'a new shape in {layers}':26} {host:8.1f}")


if __name__ == "__main__":
    main()
