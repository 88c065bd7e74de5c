import numpy as np
import polars as pl
import pytest

import reportgen

ROWS = 120


@pytest.fixture(scope="module")
def table():
    a, b, noise = np.random.default_rng(0).normal(size=(3, ROWS))
    return pl.DataFrame({"a": a, "b": b, "y": a + b + noise})


def evaluated(table):
    predictions = table.select(row=pl.int_range(pl.len()), prediction=pl.col("a") + pl.col("b"))
    return reportgen.evaluate(table, target="y", predictions=predictions, reducer="pca", resamples=100)


def diff(old, new):
    return reportgen.diff(evaluated(old), evaluated(new), resamples=100).summary


def test_a_table_that_was_cut_and_shuffled_pairs_by_its_features(table):
    summary = diff(table, table[5:].sample(fraction=1, shuffle=True, seed=1))
    assert (summary.verdict, summary.samples.compared, summary.samples.removed) == ("same", ROWS - 5, 5)
    assert summary.embedding is None  # features say nothing about the models


def test_a_table_with_a_new_feature_pairs_by_row_number_and_says_so(table):
    summary = diff(table, table.with_columns(c=pl.col("a") * 2))
    assert (summary.verdict, summary.samples.compared) == ("same", ROWS)
    assert any("paired by number" in change for change in summary.changes)
