#!/usr/bin/env python3
"""Time Qwen3-0.6B with quantized weights on the CPU, in Treadle and in llama.cpp, side by side.

    bench/quantized_cpu.py --llama-bench PROGRAM [--q4 Q4_K_M.gguf] [--q8 Q8_0.gguf]
                           [--treadle PROGRAM] [--threads N]... [--prompt N] [--generate N]

Build llama-bench for the host. The files may hold random weights, as `treadle bench` does, in the
same shapes and formats. Each figure is the median of three, in tokens a second; Treadle's include
sampling. Then Treadle generates from each file, for its peak resident memory.
"""

import argparse
import json
import os
import statistics
import subprocess
from pathlib import Path


def output_of(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(words, capture_output=True, text=True, check=True).stdout


def time_treadle(arguments: argparse.Namespace, kind: str, threads: int) -> list[float]:
    cases = [
        f"prompt-small-{kind}:1x{arguments.prompt}x1",
        f"generate-small-{kind}:1x1x{arguments.generate}",
    ]
    options = ["--device", "cpu", "--threads", threads, "--json"]
    results = json.loads(output_of(arguments.treadle, "bench", *options, *cases))["results"]
    return [result["tokens_per_second"] for result in results]


def time_peer(arguments: argparse.Namespace, file: Path, threads: int) -> list[float]:
    sizes = ["-p", arguments.prompt, "-n", arguments.generate]
    options = ["-t", threads, "-fa", 1, "-r", 3, "-o", "jsonl"]
    lines = output_of(arguments.llama_bench, "-m", file, *sizes, *options).splitlines()
    return [statistics.median(json.loads(line)["samples_ts"]) for line in lines]


def peak_bytes(program: str, file: Path) -> int:
    command = [program, "generate", "--device", "cpu", "-m", str(file), "--raw", "Hi", "-n", "16"]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise SystemExit(f"treadle cannot generate from {file}: has it a tokenizer?")
    return usage.ru_maxrss * 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--llama-bench", required=True, metavar="PROGRAM")
    parser.add_argument("--treadle", default="build/treadle", metavar="PROGRAM")
    parser.add_argument("--q4", type=Path, metavar="FILE")
    parser.add_argument("--q8", type=Path, metavar="FILE")
    parser.add_argument("--threads", type=int, action="append", metavar="N")
    parser.add_argument("--prompt", type=int, default=512, metavar="N")
    parser.add_argument("--generate", type=int, default=128, metavar="N")
    arguments = parser.parse_args()
    files = {kind: file for kind, file in [("q4", arguments.q4), ("q8", arguments.q8)] if file}
    for kind, file in files.items():
        for threads in arguments.threads or [os.cpu_count() or 1]:
            both = time_treadle(arguments, kind, threads), time_peer(arguments, file, threads)
            for name, ours, theirs in zip(["prompt", "generate"], *both, strict=True):
                figures = f"{ours:.1f} against {theirs:.1f}, {ours / theirs:.2f}x"
                print(f"{kind} {name}, {threads} threads: {figures}", flush=True)
    for kind, file in files.items():
        peak, size = peak_bytes(arguments.treadle, file), file.stat().st_size
        print(f"{kind} peak memory: {peak >> 20} MiB, {peak / size:.2f}x the file")


if __name__ == "__main__":
    main()
