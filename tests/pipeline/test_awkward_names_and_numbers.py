"""A user's names and numbers come through whole, whatever they resemble."""

import numpy as np
import polars as pl
import pytest

import reportgen
from reportgen.pipeline.exporting import report_tables
from reportgen.pipeline.maps import plot_map
from reportgen.stats.binning import sliced

ROWS = 120
TRUTH, NOISE, FEATURE = np.random.default_rng(0).normal(size=(3, ROWS))
FIRST_HALF = np.arange(ROWS) < ROWS // 2


def evaluated(extra, errors=NOISE, **options):
    table = pl.DataFrame({**extra, "feature": FEATURE, "y": TRUTH})
    predictions = pl.DataFrame({"row": range(ROWS), "prediction": TRUTH + errors})
    return reportgen.evaluate(table, target="y", predictions=predictions, no_map=True, resamples=100, **options)


def test_a_column_named_like_one_of_the_reports_own_replaces_nothing():
    halves = np.where(FIRST_HALF, "a", "b")
    output = evaluated({"Residual": halves, "key": halves}, columns=["Residual", "key"])
    assert [column.origin for column in output.page.samples.columns if column.name == "Residual"] == ["metadata"]
    samples = report_tables(output.report)["samples"]
    assert tuple(samples["key"]) == output.page.samples.keys
    assert samples["key (2)"].to_list() == samples["Residual"].to_list() == halves.tolist()
    assert samples["Residual (model)"].to_numpy() == pytest.approx(NOISE, abs=1e-3)


def test_the_advice_names_a_weak_slice_in_full():
    output = evaluated({"city": np.where(FIRST_HALF, "St. Louis", "Oslo")}, np.where(FIRST_HALF, 0.8, 0.05) * NOISE)
    assert "The model is weaker where city is St. Louis." in output.page.advice


def test_a_split_whose_name_starts_with_all_keeps_it():
    output = evaluated({"split": np.where(FIRST_HALF, "test", "alley")})
    (title,) = (section.title for section in output.page.sections if section.id == "scores")
    assert title.endswith(" on alley")


@pytest.mark.parametrize(
    ("column", "levels"),
    [
        (pl.Series([0.1, 0.2], dtype=pl.Float32), ("0.1", "0.2")),
        (pl.Series([0.1 + 0.2, 1.0]), ("0.3", "1")),
        (pl.Series([1700000000001, 1700000000002]), ("1700000000001", "1700000000002")),
    ],
)
def test_each_number_names_its_own_slice_as_it_was_written(column, levels):
    assert sliced(column).levels == levels


def test_a_map_of_one_street_keeps_its_points_apart():
    places = np.array([47.6062, -122.3321]) + np.arange(10)[:, None] * 1e-5
    (layout,) = plot_map(places, None, None, "Street").page.sections[0].blocks[0].layouts
    assert len(set(layout.x)) == len(set(layout.y)) == 10


def test_late_training_steps_stay_apart():
    steps = [1_000_001, 1_000_002, 2_500_000]
    predictions = pl.concat(
        pl.DataFrame({"row": range(ROWS), "prediction": TRUTH + NOISE}).with_columns(series=pl.lit("run"), step=step)
        for step in steps
    )
    table = pl.DataFrame({"feature": FEATURE, "y": TRUTH})
    output = reportgen.history(data=table, target="y", predictions=predictions, no_map=True, resamples=100)
    assert [version.name for version in output.summary.series[0].versions] == list(map(str, steps))


def test_a_link_to_a_slice_finds_the_user_s_column_where_the_page_has_one_of_that_name():
    output = evaluated({"Errors": ["a", "b"] * (len(NOISE) // 2)}, columns=["Errors"])
    columns = {column.id: column for column in output.page.samples.columns}
    blocks = (block for section in output.page.sections if section.chapter == "Slices" for block in section.blocks)
    linked = {one.column for block in blocks for one in getattr(block, "selections", ()) if one and one.column}
    assert [(columns[id].name, columns[id].origin) for id in linked] == [("Errors", "metadata")]
    assert columns[output.page.samples.order_by].origin == "model"
