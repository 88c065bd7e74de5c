from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

import reportgen

ROWS = np.arange(600)


def shift_of(**columns):
    random = np.random.default_rng(0)
    steady = {name: random.normal(size=600) for name in ("weight", "height", "target")}
    table = pl.DataFrame({**steady, "price": random.normal(size=600) + ROWS / 100, **columns})
    output = reportgen.evaluate(table.with_columns(split=np.where(ROWS < 450, "train", "test")), reducer="pca")
    return next(finding for finding in output.summary.findings if finding.code == "split-shift")


@pytest.mark.parametrize(
    ("name", "values"),
    [("sold", [date(2020, 1, 1) + timedelta(int(row)) for row in ROWS]), ("year", 2000 + ROWS // 40)],
)
def test_a_split_by_time_names_what_moved_and_is_left_as_it_is(name, values):
    finding = shift_of(**{name: values})
    assert finding.severity == "low"
    assert f"By {name}, test comes after train" in finding.message
    assert finding.message.endswith("The column that moved: price.")
    assert "rebalance" not in finding.action


def test_dates_that_the_splits_share_explain_no_shift():
    finding = shift_of(year=2000 + ROWS % 10, shop=np.where(np.where(ROWS < 450, 2, 8) > ROWS % 10, "a", "b"))
    assert finding.severity == "medium"
    assert finding.message.endswith("The columns that moved: price and shop.")
