"""Tables of a million rows, beside the first release.

    python -m benchmarks.tables [regression] [classification] [--rows 1000000]

The release's time for regression grows faster than the rows, so it gets a tenth of them, and ten times its time there
is the least that it would need for all.
"""

import sys
import tempfile
from pathlib import Path

import click
import numpy as np
import polars as pl

from benchmarks.beside_release import Version, beside, both_versions, largest_gap
from benchmarks.inputs import reportgen
from benchmarks.measuring import Measurement

COLUMNS, CLASSES = 10, 5
MOST_FILE_BYTES = 25e6
TARGETS = {"regression": (1 / 6, 2e9), "classification": (1 / 3, 1.5e9)}  # share of the release's time, and memory


def write_regression(folder: Path, rows: int) -> list[object]:
    """Clustered features, and a model that misses one interaction. Returns the options that read them."""
    random = np.random.default_rng(0)
    centres = 2 * random.normal(size=(8, COLUMNS))
    features = (centres[random.integers(len(centres), size=rows)] + random.normal(size=(rows, COLUMNS))).round(4)
    predicted = features @ random.normal(size=COLUMNS)
    truth = predicted + random.normal(size=rows) + 2 * (features[:, 0] > 2) * (features[:, 1] > 0)
    table = pl.DataFrame(features, [f"feature_{index}" for index in range(COLUMNS)], orient="row")
    table.with_columns(price=truth.round(4)).write_csv(folder / "rows.csv")
    pl.DataFrame({"row": np.arange(rows), "prediction": predicted}).write_csv(folder / "predictions.csv")
    return ["--data", folder / "rows.csv", "--target", "price", "--predictions", folder / "predictions.csv"]


def write_classification(folder: Path, rows: int) -> list[object]:
    """Named samples, and a probability for each class. Returns the options that read them."""
    random = np.random.default_rng(0)
    truth, names = random.integers(CLASSES, size=rows), np.array([f"class {index}" for index in range(CLASSES)])
    scores = np.exp(2 * (random.normal(size=(rows, CLASSES)) + 2.5 * np.eye(CLASSES)[truth]))
    files = pl.Series([f"{row:07}.jpg" for row in range(rows)])
    pl.DataFrame({"file_name": files, "label": names[truth]}).write_csv(folder / "labels.csv")
    table = pl.DataFrame(scores / scores.sum(axis=1, keepdims=True), names.tolist(), orient="row")
    table.with_columns(file_name=files).write_csv(folder / "scores.csv", float_precision=6)
    return ["--data", folder / "labels.csv", "--predictions", folder / "scores.csv"]


WRITERS = {"regression": write_regression, "classification": write_classification}


def evaluated(version: Version, folder: Path, options: list[object]) -> Measurement:
    outputs = ("-o", folder / f"{version.name}.html", "--json", folder / f"{version.name}.json")
    return version.measured(reportgen("evaluate", *options, "--no-map", *outputs))


def meets_targets(task: str, rows: int, versions: tuple[Version, Version], folder: Path) -> bool:
    options = WRITERS[task](folder, 1000)
    for version in versions:
        evaluated(version, folder, options)

    shared_rows = rows // 10 if task == "regression" else rows
    options = WRITERS[task](folder, shared_rows)
    release, today = (evaluated(version, folder, options) for version in versions)
    gap = largest_gap(folder / "release.json", folder / "today.json")
    click.echo(f"{task}, {shared_rows:,} rows: {beside(release, today)}; the figures differ by {gap:.0e}")
    if shared_rows < rows:
        today = evaluated(versions[1], folder, WRITERS[task](folder, rows))

    share = today.cpu_seconds / (release.cpu_seconds * rows / shared_rows)
    size = (folder / "today.html").stat().st_size
    click.echo(f"{task}, {rows:,} rows: {today}, a file of {size / 1e6:.1f} MB; at most {share:.2f} of the CPU time")
    most_share, most_bytes = TARGETS[task]
    return share <= most_share and today.peak_bytes <= most_bytes and size <= MOST_FILE_BYTES and gap < 1e-9


@click.command(help=__doc__)
@click.argument("tasks", nargs=-1, type=click.Choice(list(WRITERS)))
@click.option("--rows", default=1_000_000)
def main(tasks: tuple[str, ...], rows: int) -> None:
    with both_versions() as versions, tempfile.TemporaryDirectory() as scratch:
        met = [meets_targets(task, rows, versions, Path(scratch)) for task in tasks or WRITERS]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
