"""Times the map beside stock umap-learn, each in a new process, and compares their trustworthiness.

python -m benchmarks.map [--points 5000] [--dimensions 512] [--embeddings FILE.npy] [--no-stock]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.manifold import trustworthiness

JUDGED_ON = 5_000  # trustworthiness compares every pair of points

OURS = """
import pathlib, sys
import numpy as np
from reportgen.analysis.context import Embedded
from reportgen.analysis.embedding.mapping import Mapper
from reportgen.core.embedding import EmbeddingSource
from reportgen.core.settings import Settings
from reportgen.system import worker

worker.code_cache = lambda: pathlib.Path(sys.argv[3])
with Mapper(Settings(no_cache=True)) as mapper:
    vectors = np.load(sys.argv[1])
    stored = mapper.lay_out(Embedded(np.arange(len(vectors)), vectors, EmbeddingSource("given")))()
assert stored.reducer == "umap"
np.save(sys.argv[2], stored.coordinates)
"""

STOCK = """
import os, sys
os.environ["NUMBA_CACHE_DIR"] = sys.argv[3]
import numpy as np
import umap

np.save(sys.argv[2], umap.UMAP().fit_transform(np.load(sys.argv[1])))
"""


@dataclass(frozen=True)
class Run:
    wall_s: float
    cpu_s: float
    trustworthiness: float


def clustered(points: int, dimensions: int) -> np.ndarray:
    """Eight groups in a twelve-dimensional subspace, with noise in every dimension."""
    random = np.random.default_rng(0)
    latent = 3 * random.normal(size=(8, 12))[random.integers(8, size=points)] + random.normal(size=(points, 12))
    return latent @ random.normal(size=(12, dimensions)) + random.normal(size=(points, dimensions))


def run(script: str, vectors: Path, cache: Path) -> Run:
    result = vectors.with_name("coordinates.npy")
    before, started = os.times(), time.perf_counter()
    subprocess.run([sys.executable, "-c", script, vectors, result, cache], check=True)
    wall, after = time.perf_counter() - started, os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    points = np.load(vectors)
    rows = np.random.default_rng(0).permutation(len(points))[:JUDGED_ON]
    return Run(wall, cpu or np.nan, trustworthiness(points[rows], np.load(result)[rows], n_neighbors=15))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--points", type=int, default=5000)
    parser.add_argument("--dimensions", type=int, default=512)
    parser.add_argument("--embeddings", type=Path, help="map these instead of generated ones")
    parser.add_argument("--no-stock", action="store_true", help="leave out umap-learn, which takes minutes")
    options = parser.parse_args()
    points = np.load(options.embeddings) if options.embeddings else clustered(options.points, options.dimensions)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(vectors := folder / "vectors.npy", points.astype(np.float32))
        runs = {f"reportgen, {turn} run": run(OURS, vectors, folder / "ours") for turn in ("first", "second")}
        stock = None if options.no_stock else run(STOCK, vectors, folder / "stock")

    print(f"{len(points):,} × {points.shape[1]} on {os.cpu_count()} cores; a first run has no compiled code on disk")
    for label, each in (runs | {"umap-learn, first run": stock} if stock else runs).items():
        line = f"{label:22} {each.wall_s:6.1f} s {each.cpu_s:6.1f} CPU s  trustworthiness {each.trustworthiness:.4f}"
        if stock and each is not stock:
            line += f" ({each.trustworthiness - stock.trustworthiness:+.4f})"
            line += (
                f"  1/{stock.wall_s / each.wall_s:.1f} of the time, 1/{stock.cpu_s / each.cpu_s:.1f} of the CPU time"
            )
        print(line)


if __name__ == "__main__":
    main()
