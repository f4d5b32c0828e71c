#!/usr/bin/env python3
"""Time Treadle on the CPU beside what its users would run there otherwise, with equal threads.

    bench/cpu_peers.py [--treadle PROGRAM] [--threads N,...] [--precision f32] [CASE...]

Inputs and weights are random, in the shapes of the real models. Peers are warm, and each figure is
a median. In `minilm` alone, Treadle's time is that of a whole process, from its start to the file
of vectors. With --alone there are no peers, which is the quick way to see the scaling.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
from peers import PAST_CACHE, QWEN3_EMBEDDING_0_6B
from threadpoolctl import threadpool_limits
from torch.nn.functional import linear, normalize, scaled_dot_product_attention

TYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
Timings = Iterator[tuple[str, float]]  # a peer's name, and its seconds


@dataclass
class Setting:
    treadle: list[str]  # the program, and the options for every command
    threads: int
    dtype: torch.dtype
    folder: Path  # for files that last the run


def seconds_of(work: Callable[[], object], warm_up: Callable[[], object] | None = None) -> float:
    """The median of the runs in half a second, or of three if those begin within five."""
    (warm_up or work)()
    samples: list[float] = []
    while sum(samples) < (5 if len(samples) < 3 else 0.5):
        start = time.perf_counter()
        work()
        samples.append(time.perf_counter() - start)
    time.sleep(0.2)  # a pool's idle threads spin for a while, which would slow whoever is next
    return statistics.median(samples)


def bench(case: str, setting: Setting) -> float:
    command = [*setting.treadle, "bench", "--json", case]
    if setting.dtype == torch.float32 and not case.startswith("embed"):  # the default is f16
        command += ["--precision", "f32"]
    report = json.loads(subprocess.check_output(command))
    return float(report["results"][0]["seconds"])


def matmul(setting: Setting) -> Timings:
    yield "Treadle", bench("matmul-small", setting)
    x, weights = torch.randn(2, 1024, 1024, dtype=setting.dtype)
    yield "PyTorch", seconds_of(partial(linear, x, weights))
    if setting.dtype == torch.float32:
        a, b, out = x.numpy(), weights.numpy().T, x.numpy().copy()
        yield "OpenBLAS", seconds_of(partial(a.dot, b, out))


def prefill(causal: bool, setting: Setting) -> Timings:
    yield "Treadle", bench(f"prefill-{'causal' if causal else 'full'}:1x32x8x2048x128", setting)
    q = torch.randn(1, 32, 2048, 128, dtype=setting.dtype)
    k, v = torch.randn(2, 1, 8, 2048, 128, dtype=setting.dtype)
    attend = partial(scaled_dot_product_attention, is_causal=causal, enable_gqa=True)
    yield "PyTorch", seconds_of(partial(attend, q, k, v))


def decode(setting: Setting) -> Timings:
    """Like Treadle's case, it takes turns among more keys than the processor's cache holds."""
    yield "Treadle", bench("decode-short:1x32x8x4096x128", setting)
    q = torch.randn(1, 32, 1, 128, dtype=setting.dtype)
    cache = torch.randn(2, 1, 8, 4096, 128, dtype=setting.dtype)
    turns = itertools.cycle([cache.clone() for _ in range(PAST_CACHE // cache.nbytes)])
    attend = partial(scaled_dot_product_attention, q, enable_gqa=True)
    yield "PyTorch", seconds_of(lambda: attend(*next(turns)))


def qwen3(setting: Setting) -> Timings:
    from transformers import AutoConfig, AutoModel  # slow to import, as is minilm

    yield "Treadle", bench("embed-batch:8x256", setting)
    config = AutoConfig.for_model("qwen3", **QWEN3_EMBEDDING_0_6B)
    with torch.device("meta"):  # drawing every weight would take longer than the timing
        model = AutoModel.from_config(config, dtype=setting.dtype).eval()  # type: ignore[no-untyped-call]
    noise = torch.randn(4 << 20) / 32
    for tensor in model.to_empty(device="cpu").state_dict().values():
        for part in tensor.view(-1).split(len(noise)):
            part.copy_(noise[: len(part)] + (tensor.dim() == 1))
    for buffer in model.buffers():
        buffer.uniform_()
    ids = torch.randint(config.vocab_size, (8, 256))
    yield "transformers", seconds_of(lambda: normalize(model(ids).last_hidden_state[:, -1].float()))


def sentences(setting: Setting) -> Timings:
    import minilm

    folder, texts = setting.folder / "minilm", minilm.mixed_texts(2000)
    if not folder.exists():
        minilm.write_model(folder)
    (folder / "texts.txt").write_text("\n".join(texts))
    files = ["-m", str(folder), "-i", str(folder / "texts.txt"), "-o", str(folder / "vectors.npy")]
    command = [*setting.treadle, "embed", *files]
    run = partial(subprocess.run, command, check=True, capture_output=True)
    yield "Treadle", seconds_of(run, lambda: None)
    for name, encode in minilm.peers(folder, setting.threads, setting.dtype):
        minilm.check_agreement(name, encode(texts[:64]), folder / "vectors.npy")
        yield name, seconds_of(partial(encode, texts), partial(encode, texts[:256]))


CASES: dict[str, Callable[[Setting], Timings]] = {
    "matmul": matmul,
    "prefill-causal": partial(prefill, True),
    "prefill-full": partial(prefill, False),
    "decode": decode,
    "qwen3": qwen3,
    "minilm": sentences,
}


def report(case: str, setting: Setting, alone: bool) -> None:
    torch.set_num_threads(setting.threads)
    with torch.no_grad(), threadpool_limits(setting.threads):
        timings = CASES[case](setting)
        name, ours = next(timings)
        print(f"{case:15} {setting.threads:3} threads  {name:22} {ours * 1e3:9.2f} ms", flush=True)
        for name, seconds in [] if alone else timings:
            ratio = f"Treadle is {seconds / ours:.2f}x as fast"
            print(f"{'':28} {name:22} {seconds * 1e3:9.2f} ms  {ratio}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description="Time Treadle beside its peers on the CPU.")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    parser.add_argument("--treadle", default="build/treadle", metavar="PROGRAM")
    parser.add_argument("--threads", default=str(os.cpu_count()), metavar="N,...")
    parser.add_argument(
        "--precision", choices=TYPES, help="default: f32, but a model's own for Treadle"
    )
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no case {', '.join(sorted(unknown))}; the cases are {', '.join(CASES)}")

    program = [options.treadle, "--device", "cpu"]
    program += ["--precision", options.precision] if options.precision else []
    dtype = TYPES[options.precision or "f32"]
    (device,) = json.loads(subprocess.check_output([*program, "devices", "--json"]))
    print(f"{device['description']} ({', '.join(device['features'])}), PyTorch {torch.__version__}")
    with tempfile.TemporaryDirectory() as folder:
        for case, threads in itertools.product(options.cases or CASES, options.threads.split(",")):
            treadle = [*program, "--threads", threads]
            setting = Setting(treadle, int(threads), dtype, Path(folder))
            report(case, setting, options.alone)


if __name__ == "__main__":
    main()
