"""examples/embed_parquet.py on a local cluster, where one of two workers dies in mid-batch."""

import subprocess
import sys

import numpy as np
import pytest

import treadle

pytestmark = pytest.mark.slow

FILES, ROWS = 8, 1024  # a file is as long as a batch

# Runs the example with an embedder that notes each batch, and once kills its process after one.
DRIVER = """
import os, signal, sys, time
from pathlib import Path
import ray, treadle

notes = Path.home() / "notes"

class Mortal(treadle.Embedder):
    def encode(self, texts, **options):
        with notes.open("a") as file:
            print(os.getpid(), file=file)
        while len(set(notes.read_text().split())) < 2:  # until both workers have work
            time.sleep(0.05)
        vectors = super().encode(texts, **options)
        if "row 5000" in texts and not (Path.home() / "killed").exists():
            (Path.home() / "killed").write_text(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return vectors

ray.init("local", num_cpus=3, num_gpus=0, object_store_memory=200 << 20, include_dashboard=False,
         _node_ip_address="127.0.0.1")
ray.data.DataContext.get_current().wait_for_min_actors_s = 600
del sys.argv[0]
exec(Path(sys.argv[0]).read_text().replace("treadle.Embedder(", "Mortal("))
"""


@pytest.fixture
def on_loopback(tmp_path, child_environment):
    """Without its bootstrap file, Ray asks the clouds' metadata servers where it is running."""
    (tmp_path / "ray_bootstrap_config.yaml").write_text("{}")
    return {
        **child_environment,
        "HOME": str(tmp_path),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or it trades 127.0.0.1 for an outside address
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_DATA_USAGE_CLUSTER_METRICS_DISABLED": "1",  # which would look for Prometheus
    }


def test_every_row_is_embedded_once(root, tiny, tmp_path, on_loopback):
    pytest.importorskip("ray")
    arrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    given, out = tmp_path / "given", tmp_path / "out"
    ids = np.arange(FILES * ROWS)
    texts = [f"row {id}" for id in ids]
    table = arrow.table({"id": ids, "text": texts})
    given.mkdir()
    for file in range(FILES):
        parquet.write_table(table.slice(file * ROWS, ROWS), given / f"{file}.parquet")

    example = root / "examples/embed_parquet.py", tiny, given, out, "--workers=2", "--cpus=1"
    subprocess.run(
        [sys.executable, "-c", DRIVER, *example], env=on_loopback, timeout=600, check=True
    )

    batches = (tmp_path / "notes").read_text().split()
    assert (tmp_path / "killed").read_text() in batches and len(batches) > FILES
    result = parquet.read_table(out).sort_by("id")
    assert result.select(["id", "text"]).to_pydict() == table.to_pydict()
    vectors = np.array(result["embedding"].to_pylist())
    np.testing.assert_allclose(vectors, treadle.Embedder(tiny, "cpu").encode(texts), atol=1e-5)
