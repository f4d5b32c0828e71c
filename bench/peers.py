#!/usr/bin/env python3
"""Time PyTorch on an NVIDIA GPU on the cases of `treadle bench`, and print a table of both.

    bench/peers.py [--treadle PROGRAM] [--device DEVICE]... [--no-compile] [CASE...]

Inputs and weights are random. Operators are replayed from a CUDA graph and timed by the device, so
Python's overhead does not count against them. Models are timed as Treadle's are: from token ids on
the host to normalised vectors on the host. Each figure is the median of nine, after a warm-up. The
peer of a paged case reads a dense f16 cache.
"""

import argparse
import json
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import linear, normalize, scaled_dot_product_attention
from transformers import AutoConfig, AutoModel

SAMPLES = 9
SETTLING_SECONDS = 1  # as in `treadle bench`, so that both meet the GPU's power limit alike
PAST_CACHE = 256 << 20  # bytes that a decoding case rotates through
Timings = Iterator[tuple[str, float]]  # a peer's name, and its seconds

QWEN3_EMBEDDING_0_6B: dict[str, Any] = {
    "vocab_size": 151669,
    "hidden_size": 1024,
    "intermediate_size": 3072,
    "num_hidden_layers": 28,
    "num_attention_heads": 16,
    "num_key_value_heads": 8,
    "head_dim": 128,
    "use_cache": False,
}


def random_f16(*shape: int) -> torch.Tensor:
    return torch.randn(shape, device="cuda", dtype=torch.float16)


def device_seconds(*turns: Callable[[], object]) -> float:
    """Times operators that differ only in the memory that they read."""
    runs = max(16, len(turns))
    turns[0]()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for run in range(runs):
            turns[run % len(turns)]()
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(2)]  # type: ignore[no-untyped-call]
    samples: list[float] = []
    settled = time.perf_counter() + SETTLING_SECONDS
    while time.perf_counter() < settled:
        graph.replay()
        torch.cuda.synchronize()
    for _ in range(5 + SAMPLES):
        marks[0].record()
        graph.replay()
        marks[1].record()
        torch.cuda.synchronize()
        samples.append(marks[0].elapsed_time(marks[1]) / 1e3 / runs)
    return statistics.median(samples[-SAMPLES:])


def host_seconds(work: Callable[[], object]) -> float:
    samples = []
    for _ in range(5 + SAMPLES):
        start = time.perf_counter()
        work()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples[-SAMPLES:])


def matmul(rows: int, outputs: int, inputs: int) -> Timings:
    x, weights = random_f16(rows, inputs), random_f16(outputs, inputs) / inputs**0.5
    yield "cuBLAS", device_seconds(partial(linear, x, weights))


def attention(
    sequences: int, heads: tuple[int, int], queries: int, keys: int, causal: bool
) -> Timings:
    q = random_f16(sequences, heads[0], queries, 128)
    cache_bytes = 2 * sequences * heads[1] * keys * 128 * 2
    caches = random_f16(
        -(-PAST_CACHE // cache_bytes) if queries == 1 else 1, 2, sequences, heads[1], keys, 128
    )
    attend = partial(scaled_dot_product_attention, q, is_causal=causal, enable_gqa=True)
    peers = {"cuDNN": SDPBackend.CUDNN_ATTENTION, "FlashAttention-2": SDPBackend.FLASH_ATTENTION}
    for name, backend in peers.items():
        with sdpa_kernel(backend):
            yield name, device_seconds(*(partial(attend, k, v) for k, v in caches))


def embed(model: Callable[..., Any], ids: torch.Tensor) -> torch.Tensor:
    last_states = model(input_ids=ids.cuda()).last_hidden_state[:, -1]
    return normalize(last_states.float()).cpu()


def qwen3(texts: int, tokens: int, compiled: bool) -> Timings:
    config = AutoConfig.for_model("qwen3", **QWEN3_EMBEDDING_0_6B)
    with torch.device("cuda"):
        model = AutoModel.from_config(config, dtype=torch.bfloat16).eval()  # type: ignore[no-untyped-call]
    ids = torch.randint(config.vocab_size, (texts, tokens))
    yield "transformers", host_seconds(partial(embed, model, ids))
    if compiled:
        model = torch.compile(model, mode="reduce-overhead", dynamic=False)
        yield "torch.compile", host_seconds(partial(embed, model, ids))


def cases(compiled: bool) -> dict[str, Callable[[], Timings]]:
    dense_batch = partial(attention, 32, (32, 8), 1, 4096, False)
    return {
        "matmul": partial(matmul, 4096, 4096, 4096),
        "matmul-wide": partial(matmul, 8192, 6144, 1024),
        "prefill-causal": partial(attention, 4, (32, 8), 4096, 4096, True),
        "prefill-full": partial(attention, 1, (24, 24), 4608, 4608, False),
        "decode-short": partial(attention, 1, (32, 8), 1, 1024, False),
        "decode-long": partial(attention, 1, (32, 8), 1, 32768, False),
        "decode-batch": dense_batch,
        "paged": dense_batch,
        "paged-split": dense_batch,
        "paged-fp8": dense_batch,
        "embed-batch": partial(qwen3, 64, 512, compiled),
        "embed-query": partial(qwen3, 1, 32, compiled),
    }


def figure(ours: dict[str, Any], seconds: float) -> str:
    """The rate that a time means for the work of Treadle's result, or the time if it is brief."""
    share = ours["seconds"] / seconds
    if ours["case"] == "embed-query":
        return f"{seconds * 1e3:.2f} ms"
    if "tokens_per_second" in ours:
        return f"{round(ours['tokens_per_second'] * share, -3):,.0f} tokens/s"
    if "flops_per_second" in ours:
        return f"{ours['flops_per_second'] * share / 1e12:.0f} TFLOP/s"
    return f"{seconds * 1e6:.1f} µs"


def main() -> None:
    parser = argparse.ArgumentParser(description="Time Treadle beside PyTorch on an NVIDIA GPU.")
    parser.add_argument("cases", nargs="*", metavar="CASE", help="default: all")
    parser.add_argument("--treadle", default="build/treadle", metavar="PROGRAM")
    parser.add_argument("--device", action="append", help="Treadle's; default: cuda and vulkan")
    parser.add_argument("--no-compile", action="store_true", help="leave out slow torch.compile")
    options = parser.parse_args()
    known = cases(not options.no_compile)
    if unknown := set(options.cases) - set(known):
        parser.error(f"no peer for {', '.join(sorted(unknown))}; the cases are {', '.join(known)}")

    devices = options.device or ["cuda", "vulkan"]
    command = [options.treadle, "bench", "--json", *(options.cases or known), "--device"]
    reports = [json.loads(subprocess.check_output([*command, device])) for device in devices]
    drivers = ", ".join(report["driver"] for report in reports)
    print(f"{reports[0]['description']}, {drivers}, PyTorch {torch.__version__}\n")
    print(f"| Case | {' | '.join(devices)} | Peers |\n|{'---|' * (len(devices) + 2)}")
    for results in zip(*(report["results"] for report in reports), strict=True):
        first = results[0]
        ours = " | ".join(figure(result, result["seconds"]) for result in results)
        with torch.no_grad():
            peers = [f"{figure(first, took)} in {peer}" for peer, took in known[first["case"]]()]
        print(f"| `{first['case']}` | {ours} | {'; '.join(peers)} |", flush=True)


if __name__ == "__main__":
    main()
