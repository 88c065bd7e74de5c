"""Compare three ways of choosing which rows to label, on the CASP protein-structure data.

    python examples/active_learning.py CASP_FOLDER OUTPUT_FOLDER

CASP_FOLDER holds CASP.csv (nine features and then the target, with no header) and test_rows.txt (a row number a line,
counted from 0). The script writes the dataset and every strategy's predictions at every step, and then the page.
"""

from pathlib import Path

import click
import numpy as np
import polars as pl
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.preprocessing import scale

import reportgen

FEATURES = [f"F{number}" for number in range(1, 10)]
TARGET = "RMSD"


def at_random(model, labelled, pool, count, random):
    return random.choice(len(pool), count, replace=False)


def by_uncertainty(model, labelled, pool, count, random):
    """The rows on which the trees disagree most."""
    spread = np.std([tree.predict(pool) for tree in model.estimators_], axis=0)
    return np.argsort(-spread)[:count]


def by_diversity(model, labelled, pool, count, random):
    """One at a time, the row that is farthest from every row labelled so far."""
    distance = KDTree(labelled).query(pool)[0]
    chosen = []
    for _ in range(count):
        chosen.append(distance.argmax())
        distance = np.minimum(distance, cdist(pool[chosen[-1:]], pool)[0])
    return chosen


STRATEGIES = {"random": at_random, "uncertainty": by_uncertainty, "diversity": by_diversity}


def learn(strategy, features, target, is_test, *, steps, batch):
    """The test predictions after each batch. Every strategy starts from the same random one."""
    random, pool = np.random.default_rng(0), np.flatnonzero(~is_test)
    labelled = random.choice(pool, batch, replace=False)
    for step in range(1, steps + 1):
        model = ExtraTreesRegressor(20, max_features=0.5, min_samples_leaf=2, random_state=0)
        model.fit(features[labelled], target[labelled])
        yield step, model.predict(features[is_test])
        pool = np.setdiff1d(pool, labelled)
        labelled = np.append(labelled, pool[strategy(model, features[labelled], features[pool], batch, random)])


@click.command(help=__doc__)
@click.argument("casp", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("output", type=click.Path(file_okay=False, path_type=Path))
@click.option("--steps", default=15, show_default=True)
@click.option("--batch", default=500, show_default=True)
def main(casp, output, steps, batch):
    table = pl.read_csv(casp / "CASP.csv", has_header=False, schema=dict.fromkeys([*FEATURES, TARGET], pl.Float64))
    is_test = np.isin(np.arange(len(table)), np.loadtxt(casp / "test_rows.txt", dtype=int))
    features, target = scale(table[FEATURES].to_numpy()), table[TARGET].to_numpy()
    predictions = pl.concat(
        pl.DataFrame({"series": name, "step": step, "row": np.flatnonzero(is_test), "prediction": predicted})
        for name, strategy in STRATEGIES.items()
        for step, predicted in learn(strategy, features, target, is_test, steps=steps, batch=batch)
    )

    output.mkdir(parents=True, exist_ok=True)
    data, predicted, page = (output / name for name in ("casp.csv", "predictions.parquet", "active-learning.html"))
    table.with_columns(split=pl.Series(np.where(is_test, "test", "train"))).write_csv(data)
    predictions.write_parquet(predicted)
    reportgen.history(data=data, target=TARGET, predictions=predicted, output=page)
    click.echo(f"Wrote {page} ({page.stat().st_size / 1e6:.1f} MB)")


if __name__ == "__main__":
    main()
