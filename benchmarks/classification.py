"""A whole classification report, beside scikit-learn computing the same metrics once.

    python -m benchmarks.classification [--samples 50000] [--classes 1000] [--folder DIR]

Each side is a new process that starts from the same two Parquet files.
"""

import json
import sys
import tempfile
from pathlib import Path

import click
import numpy as np
import polars as pl

from benchmarks.beside_peer import beside_peer

MOST_BYTES = 2e9


def write_workload(folder, samples, classes):
    """About as accurate as a good ImageNet model, with most mistakes among neighbouring classes."""
    random = np.random.default_rng(0)
    truth, each = random.permutation(samples) % classes, np.arange(samples)
    scores = random.standard_normal((samples, classes), np.float32)
    scores[each, truth] += random.normal(4.7, 1.2, samples)
    scores[each, (truth + 1) % classes] += 1.5
    np.exp(3 * scores, out=scores)
    scores /= scores.sum(axis=1, keepdims=True)
    names, files = np.array([f"class {index:04}" for index in range(classes)]), [f"{row:07}.jpg" for row in each]
    pl.DataFrame({"file_name": files, "label": names[truth]}).write_parquet(folder / "labels.parquet")
    table = pl.DataFrame(scores, names.tolist(), orient="row")
    table.with_columns(file_name=pl.Series(files)).write_parquet(folder / "scores.parquet")


def score_with_scikit_learn(folder):
    from sklearn import metrics

    table = pl.read_parquet(folder / "labels.parquet").join(pl.read_parquet(folder / "scores.parquet"), on="file_name")
    classes = table.drop("file_name", "label").columns
    truth, scores = np.searchsorted(classes, table["label"].to_numpy()), table[classes].to_numpy()
    chosen = scores.argmax(axis=1)
    metrics.confusion_matrix(truth, chosen)
    found = {
        "accuracy": metrics.accuracy_score(truth, chosen),
        "macro_f1": metrics.precision_recall_fscore_support(truth, chosen)[2].mean(),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, chosen),
        "top5": metrics.top_k_accuracy_score(truth, scores, k=5),
        "roc_auc": metrics.roc_auc_score(truth, scores, multi_class="ovr"),
    }
    (folder / "peer.json").write_text(json.dumps({metric: float(value) for metric, value in found.items()}))


def compare(folder, samples, classes):
    options = f"--samples={samples}", f"--classes={classes}"
    peer, ours, _, gap = beside_peer(
        __spec__.name, options, folder, labels="labels.parquet", predictions="scores.parquet"
    )
    click.echo(f"{samples:,} samples, {classes:,} classes")
    click.echo(f"scikit-learn, metrics once: {peer}\nreportgen, whole report:    {ours}")
    size = (folder / "report.html").stat().st_size / 1e6
    click.echo(
        f"{peer.seconds / ours.seconds:.1f} times as fast; metrics differ by {gap:.0e}; the page is {size:.1f} MB"
    )
    sys.exit(ours.seconds >= peer.seconds or ours.peak_bytes >= MOST_BYTES or gap > 1e-6)


@click.command(help=__doc__)
@click.option("--samples", default=50_000)
@click.option("--classes", default=1000)
@click.option("--folder", type=click.Path(exists=True, path_type=Path), help="Keep the files here.")
@click.option("--step", type=click.Choice(["write", "peer"]), hidden=True)
def main(samples, classes, folder, step):
    if step == "write":
        write_workload(folder, samples, classes)
    elif step == "peer":
        score_with_scikit_learn(folder)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            compare(folder or Path(scratch), samples, classes)


if __name__ == "__main__":
    main()
