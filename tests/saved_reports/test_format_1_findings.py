"""Format 1 named a finding only in words. Its upgrade gives the ids that a run gives today."""

import numpy as np
import polars as pl
import pytest
from msgspec import to_builtins
from msgspec.structs import replace

from reportgen.analysis.trust.conditions import slices_of
from reportgen.core.columns import category_column, number_column
from reportgen.core.findings import Finding, ranked
from reportgen.record.upgrade import _finding_id
from reportgen.stats.binning import sliced


def test_the_words_of_every_slice_give_its_id():
    random, count = np.random.default_rng(0), 600
    columns = [
        sliced(pl.Series("black and white", random.choice(["is not", "salt and pepper", "under 5"], count))),
        sliced(pl.Series("depth", random.normal(-2000, 3000, count))),
        sliced(pl.Series("floors", random.integers(6, size=count))),
        number_column("Sharpness", random.uniform(0, 1e-4, count), origin="image", id="image.sharpness"),
        category_column(
            "Cluster", ["cluster 1", "cluster 2"], random.integers(2, size=count), origin="model", id="cluster"
        ),
    ]
    slices = slices_of(columns, np.arange(count))
    # Format 1 worded an image property as it did any other number.
    plain = [replace(column, id="number") if column.origin == "image" else column for column in columns]
    as_worded = slices_of(plain, np.arange(count))
    saved = [to_builtins(replace(column, values=())) for column in columns]
    assert len(slices.parts) > 100
    for index in range(len(slices.parts)):
        assert _finding_id("weak-slice", as_worded.text(index), {}, saved) == f"weak-slice:{slices.id(index)}"


@pytest.mark.parametrize(
    ("code", "subject", "expected"),
    [
        ("leakage", "from train", "leakage:train"),
        ("duplicate", "repeats", "duplicate"),
        ("split-shift", "night shots", "split-shift:night shots"),
        ("setup", "labels in old/test 2.json", "setup:rival-labels:old/test 2.json"),
        ("unreadable-image", "first/missing files", "unreadable-image:missing-files@first"),
        ("invalid-annotation", "first/", "invalid-annotation@first"),
    ],
)
def test_a_subject_gives_its_id(code, subject, expected):
    assert _finding_id(code, subject, {"first": 1}, []) == expected


def test_a_cause_that_is_reported_twice_gets_two_ids():
    twice = [Finding("setup", "low", "", id="setup:void"), Finding("setup", "high", "", id="setup:void")]
    assert [(one.severity, one.id) for one in ranked(twice)] == [("high", "setup:void"), ("low", "setup:void#2")]
