"""Our PCA and k-means beside scikit-learn's and SciPy's, as whole processes, so that importing counts.

python -m benchmarks.vectors [--repeats 3]

Each process first loads what a run has loaded anyway. A process that does only that is timed too, and subtracted.
The libraries get the same shortcut as ours: they fit on at most 10,000 rows. All run on one thread.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.map import clustered
from reportgen.stats.vectors import principal_components

SHAPES = ((5_000, 512), (50_000, 512), (5_000, 2_048))
COMPONENTS, CLUSTERED_COMPONENTS, CLUSTERS = 96, 32, 12  # as in a report

PRELUDE = f"""
import sys
import numpy as np, scipy.sparse
from reportgen.stats.vectors import MOST_FITTED_ROWS, k_means, principal_components, subsample_rows
COMPONENTS, CLUSTERS = {COMPONENTS}, {CLUSTERS}
points = np.load(sys.argv[1])
fitted = subsample_rows(len(points), MOST_FITTED_ROWS)
result = np.empty(0)
"""

PCA = {
    "reportgen": "result = principal_components(points, COMPONENTS).scores",
    "scikit-learn, default": """
from sklearn.decomposition import PCA
result = PCA(COMPONENTS, random_state=0).fit(points[fitted]).transform(points)
""",
    "scikit-learn, randomised": """
from sklearn.decomposition import PCA
pca = PCA(COMPONENTS, svd_solver="randomized", iterated_power=2, n_oversamples=16, random_state=0)
result = pca.fit(points[fitted]).transform(points)
""",
    "SciPy, svds": """
from scipy.sparse.linalg import svds
centred = points - points.mean(axis=0)
result = centred @ svds(centred[fitted], COMPONENTS, random_state=0)[2].T
""",
    "SciPy, eigh": """
from scipy.linalg import eigh
centred = points - points.mean(axis=0)
rows, width = centred[fitted], points.shape[1]
result = centred @ eigh(rows.T @ rows, subset_by_index=[width - COMPONENTS, width - 1])[1]
""",
}

K_MEANS = {
    "reportgen": "result = k_means(points, CLUSTERS)[1]",
    "scikit-learn": """
from sklearn.cluster import KMeans
result = KMeans(CLUSTERS, n_init=1, max_iter=20, random_state=0).fit(points[fitted]).predict(points)
""",
    "SciPy": """
from scipy.cluster.vq import kmeans2, vq
result = vq(points, kmeans2(points[fitted], CLUSTERS, iter=20, minit="++", seed=0)[0])[0]
""",
}


def cpu_seconds(script, points_file, repeats):
    """The least of several runs, and what the script computed."""
    result_file = points_file.with_name("result.npy")
    command = [sys.executable, "-c", f"{PRELUDE}\n{script}\nnp.save(sys.argv[2], result)", points_file, result_file]
    one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    seconds = []
    for _ in range(repeats):
        before = os.times()
        subprocess.run(command, check=True, env=one_thread)
        after = os.times()
        seconds.append(after.children_user + after.children_system - before.children_user - before.children_system)
    return min(seconds), np.load(result_file)


def variance_kept(points, scores):
    return scores.var(axis=0, dtype=float).sum() / points.var(axis=0, dtype=float).sum()


def variance_between_clusters(points, clusters):
    within = sum(points[clusters == one].var(axis=0).sum() * np.mean(clusters == one) for one in np.unique(clusters))
    return 1 - within / points.var(axis=0).sum()


def compare(title, scripts, points, quality, repeats):
    with tempfile.TemporaryDirectory() as folder:
        np.save(file := Path(folder, "points.npy"), points)
        bare, _ = cpu_seconds("", file, repeats)
        runs = {name: cpu_seconds(script, file, repeats) for name, script in scripts.items()}
    print(f"{title} of {len(points):,} × {points.shape[1]}; a process that only loads them takes {bare:.2f} CPU s")
    for name, (seconds, result) in runs.items():
        ratio = seconds / runs["reportgen"][0]
        cost = f"{seconds:5.2f} CPU s ({seconds - bare:+.2f}), {ratio:.2f} times ours"
        print(f"  {name:26} {cost}; explains {quality(points, result):.4f} of the variance")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    for count, dimensions in SHAPES:
        vectors = clustered(count, dimensions).astype(np.float32)
        compare("PCA", PCA, vectors, variance_kept, options.repeats)
        scores = principal_components(vectors, CLUSTERED_COMPONENTS).scores
        compare("k-means", K_MEANS, scores, variance_between_clusters, options.repeats)


if __name__ == "__main__":
    main()
