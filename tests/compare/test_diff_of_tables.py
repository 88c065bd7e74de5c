import numpy as np
import polars as pl
import pytest

import reportgen
from reportgen.compare.row_identity import comparable_indexes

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


def diff_across_machines(old, new, monkeypatch):
    before = evaluated(old)
    monkeypatch.setenv("REPORTGEN_KEY", "another machine's")
    return reportgen.diff(before, evaluated(new), resamples=100).summary


def test_under_another_key_the_same_table_pairs_in_any_order(table, monkeypatch):
    summary = diff_across_machines(table, table.sample(fraction=1, shuffle=True, seed=1), monkeypatch)
    assert (summary.verdict, summary.samples.compared) == ("same", ROWS)


def test_under_another_key_a_table_that_grew_pairs_by_row_number(table, monkeypatch):
    summary = diff_across_machines(table[:100], table, monkeypatch)
    assert (summary.verdict, summary.samples.compared, summary.samples.added) == ("same", 100, 20)


def test_under_another_key_different_tables_are_not_paired(table, monkeypatch):
    others = table.with_columns(pl.col("a").shuffle(1), pl.col("b").shuffle(2))
    before = evaluated(table)
    monkeypatch.setenv("REPORTGEN_KEY", "another machine's")
    old, new = comparable_indexes(before.report, evaluated(others).report)
    assert set(old["hash"]).isdisjoint(new["hash"])


def test_an_edit_among_equal_rows_shifts_none_of_the_others(table):
    coarse = table.with_columns(pl.col("a", "b").sign())
    summary = diff(coarse, coarse.with_columns(a=coarse["a"].clone().scatter(0, -coarse["a"][0])))
    assert (summary.samples.compared, summary.samples.relabelled) == (ROWS, 0)
