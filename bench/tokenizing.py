#!/usr/bin/env python3
"""Time `treadle tokenize` beside the `tokenizers` package, with equal threads.

    bench/tokenizing.py [--treadle PROGRAM] [--threads N]... [--megabytes N] TOKENIZER_JSON...

The texts are the paragraphs of Python's own help, repeated. Treadle is timed as a whole process: it
loads the tokenizer, reads a file and writes the ids as JSON. The peer is timed warm, on its fastest
call and on texts in memory. Each figure is the best of three, and the ids must be the same.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import tempfile
import timeit
from pathlib import Path
from pydoc_data.topics import topics

SAMPLES = 3


def make_texts(size: float) -> list[str]:
    paragraphs = [" ".join(part.split()) for text in topics.values() for part in text.split("\n\n")]
    paragraphs = [text for text in paragraphs if text]
    return paragraphs * max(1, round(size / sum(map(len, paragraphs))))


def time_peer(path: str, texts: list[str], threads: int) -> tuple[float, list[list[int]]]:
    """Needs a fresh process, as the package fixes its threads on first use."""
    os.environ["RAYON_NUM_THREADS"] = str(threads)
    from tokenizers import Tokenizer  # noqa: PLC0415

    tokenizer = Tokenizer.from_file(path)
    tokenizer.no_padding()
    tokenizer.no_truncation()
    ids = [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)]
    seconds = timeit.repeat(lambda: tokenizer.encode_batch_fast(texts), repeat=SAMPLES, number=1)
    return min(seconds), ids


def time_treadle(
    program: str, path: str, texts: list[str], threads: int
) -> tuple[float, list[list[int]]]:
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "texts.txt"), Path(folder, "ids.jsonl")
        source.write_text("\n".join(texts), encoding="utf-8")
        command = [program, "tokenize", "-m", str(Path(path).parent), "-i", str(source)]

        def run() -> None:
            with result.open("wb") as out:
                subprocess.run([*command, "--threads", str(threads)], stdout=out, check=True)

        seconds = timeit.repeat(run, repeat=SAMPLES, number=1)
        return min(seconds), [json.loads(line) for line in result.read_text().splitlines()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tokenizers", nargs="+", metavar="TOKENIZER_JSON")
    parser.add_argument("--treadle", default="build/treadle", metavar="PROGRAM")
    parser.add_argument("--threads", type=int, action="append", metavar="N")
    parser.add_argument("--megabytes", type=float, default=8, metavar="N")
    arguments = parser.parse_args()
    texts = make_texts(arguments.megabytes * 1e6)
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    for path in arguments.tokenizers:
        for threads in arguments.threads or [os.cpu_count() or 1]:
            with multiprocessing.Pool(1) as fresh:
                theirs, expected = fresh.apply(time_peer, (path, texts, threads))
            ours, ids = time_treadle(arguments.treadle, path, texts, threads)
            if ids != expected:
                raise SystemExit(f"{path}: the ids differ")
            print(
                f"{path}, {threads} threads: {megabytes / ours:.1f} MB/s against "
                f"{megabytes / theirs:.1f}, {theirs / ours:.2f}x",
                flush=True,
            )


if __name__ == "__main__":
    main()
