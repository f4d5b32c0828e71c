#!/usr/bin/env python3
"""Embed a column of a Parquet dataset with Ray Data, one worker to a device.

    pip install "ray[data]"
    examples/embed_parquet.py sentence-transformers/all-MiniLM-L6-v2 texts/ vectors/ --workers 8

The output has the input's columns and one more, "embedding", with its rows in any order. Set
RAY_ADDRESS to use a cluster, whose machines all need Treadle and must reach both paths. If a worker
dies, Ray starts another and gives it the unfinished blocks, so each row is still written once.
"""

import argparse
from typing import Any

import ray

import treadle

# A block is what a worker takes, and loses if it dies. Ray's own, sized by bytes, are far longer.
BLOCK_ROWS = 1024


class Worker:
    def __init__(self, embedder: treadle.Embedder, column: str) -> None:
        self.embedder, self.column = embedder, column

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        return {**batch, "embedding": self.embedder.encode(batch[self.column], truncate=True)}


def main() -> None:
    parser = argparse.ArgumentParser(description="Embed a Parquet dataset with Ray Data.")
    parser.add_argument("model", help="a Hugging Face name, or a path that every machine has")
    parser.add_argument("input")
    parser.add_argument("output")
    parser.add_argument("--column", default="text")
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--cpus", type=int, help="give each worker so many, in place of a GPU")
    options = parser.parse_args()

    # Ray shows a worker only its own GPU, so "cuda" is another one in each. An embedder is pickled
    # as its arguments, and a lazy one opens nothing here, where there may be no GPU.
    device, share = (
        ("cpu", {"num_cpus": options.cpus}) if options.cpus else ("cuda", {"num_gpus": 1})
    )
    embedder = treadle.Embedder(options.model, device, threads=options.cpus or 0, lazy=True)
    texts = ray.data.read_parquet(options.input)
    texts.repartition(target_num_rows_per_block=BLOCK_ROWS).map_batches(
        Worker,
        fn_constructor_args=(embedder, options.column),
        compute=ray.data.ActorPoolStrategy(size=options.workers),
        batch_size=BLOCK_ROWS,
        **share,
    ).write_parquet(options.output)


if __name__ == "__main__":
    main()
