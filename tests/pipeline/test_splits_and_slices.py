"""Which samples are scored, where the threshold comes from, and what is resampled."""

import json

import numpy as np
import polars as pl
import pytest

import reportgen
from reportgen.stats.binning import metadata_columns, sliced
from tests.workloads import Workload, awkward_workload, pycocotools_figures

QUICK = {"no_map": True, "resamples": 200}


@pytest.fixture
def splits(tmp_path):
    """A COCO folder with three splits whose ids and file names differ, and a results file for each."""
    workloads = {}
    (tmp_path / "annotations").mkdir()
    for offset, split in enumerate(("train", "val", "test")):
        workload = workloads[split] = awkward_workload(offset, score_decimals=4)
        for image in workload.truth["images"]:
            image.update(id=image["id"] + 100 * offset, file_name=f"{split}_{image['file_name']}")
        for row in (*workload.truth["annotations"], *workload.results):
            row["image_id"] += 100 * offset
        (tmp_path / f"annotations/instances_{split}.json").write_text(json.dumps(workload.truth))
        (tmp_path / f"{split}_results.json").write_text(json.dumps(workload.results))
    return workloads


def test_the_threshold_is_chosen_on_val_and_reported_on_test(tmp_path, splits):
    files = [tmp_path / "val_results.json", tmp_path / "test_results.json"]
    summary = reportgen.evaluate(tmp_path, predictions=files, **QUICK).summary
    val_alone = reportgen.evaluate(**splits["val"].write(tmp_path / "val"), **QUICK).summary
    assert (summary.split, summary.samples, summary.threshold.chosen_on) == ("test", 25, "val")
    assert summary.threshold.value == val_alone.threshold.value
    assert summary.splits["val"].metrics == val_alone.metrics
    assert summary.metrics["map"].value == pytest.approx(pycocotools_figures(splits["test"])["map"])


def test_splits_without_predictions_are_not_evaluated_rather_than_missed(tmp_path, splits):
    output = reportgen.evaluate(tmp_path, predictions=tmp_path / "test_results.json", **QUICK)
    assert {split: scores.samples for split, scores in output.summary.splits.items()} == {
        "train": 0,
        "val": 0,
        "test": 25,
    }
    assert output.summary.threshold.chosen_on == "test"
    assert "optimistic" in output.page.caveats[0]
    assert "train and val" in output.page.caveats[1]


def test_the_headline_is_val_when_only_val_has_predictions(tmp_path, splits):
    assert reportgen.evaluate(tmp_path, predictions=tmp_path / "val_results.json", **QUICK).summary.split == "val"


def test_each_slice_scores_as_pycocotools_does_on_its_images(tmp_path):
    workload = awkward_workload(3, images=60, score_decimals=4)
    images = workload.truth["images"]
    metadata = pl.DataFrame({"file_name": [image["file_name"] for image in images], "site": ["a", "b", "c"] * 20})
    summary = reportgen.evaluate(**workload.write(tmp_path), metadata=metadata, **QUICK).summary
    assert [(row.column, row.value, row.samples) for row in summary.slices] == [("site", site, 20) for site in "abc"]
    for offset, row in enumerate(summary.slices):
        expected = pycocotools_figures(workload, image_ids=[image["id"] for image in images[offset::3]])
        assert {metric: row.metrics[metric].value for metric in expected} == pytest.approx(expected, abs=1e-12)
        assert row.metrics["map"].low < row.metrics["map"].value < row.metrics["map"].high


def test_copies_of_a_scene_narrow_the_interval_only_when_they_are_not_grouped(tmp_path):
    original = awkward_workload(4, images=30, score_decimals=6)

    def copied(rows, *keys):
        return [row | {key: row[key] + 1000 * copy for key in keys} for copy in range(9) for row in rows]

    images = [row | {"file_name": f"{row['id']}.jpg"} for row in copied(original.truth["images"], "id")]
    truth = original.truth | {"images": images, "annotations": copied(original.truth["annotations"], "id", "image_id")}
    files = Workload(truth, copied(original.results, "image_id")).write(tmp_path)
    scenes = pl.DataFrame([{"file_name": row["file_name"], "scene": f"s{row['id'] % 1000}"} for row in images])

    def width(**options):
        summary = reportgen.evaluate(**options, **QUICK).summary
        return summary.metrics["recall"].high - summary.metrics["recall"].low, summary.resampling

    (alone, _), (ungrouped, _) = width(**original.write(tmp_path / "once")), width(**files)
    grouped, resampling = width(**files, metadata=scenes, group="scene")
    assert (resampling.unit, resampling.units) == ("scene", 30)
    assert grouped == pytest.approx(alone, rel=0.3)
    assert ungrouped < 0.5 * grouped


@pytest.mark.parametrize("seed", range(20))
def test_every_number_falls_in_the_bin_that_its_name_describes(seed):
    random = np.random.default_rng(seed)
    values = random.choice([0, 1], 200, p=[seed / 25, 1 - seed / 25]) * random.normal(size=200) * 10.0 ** (seed - 8)
    column = sliced(pl.Series("x", values))
    for value, code in zip(values, column.codes, strict=True):
        words = column.levels[code].split()
        low, high = -np.inf if words[0] == "under" else words[0], words[-1]
        assert float(low) <= value < (np.inf if high == "more" else float(high))


def test_dates_are_grouped_into_at_most_a_dozen_periods():
    days = pl.date_range(pl.date(2024, 1, 1), pl.date(2024, 6, 30), eager=True).alias("day")
    assert sliced(days).levels == tuple(f"2024-0{month}" for month in range(1, 7))
    assert sliced(days.head(3)).levels == ("2024-01-01", "2024-01-02", "2024-01-03")


def test_metadata_keeps_its_names_even_where_the_page_has_a_column_of_that_name():
    metadata = pl.DataFrame({"Split": ["a"], "split": ["b"], "Label": ["c"]})
    assert [column.name for column in metadata_columns(metadata)] == ["Split", "split", "Label"]
