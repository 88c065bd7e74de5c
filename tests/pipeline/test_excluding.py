"""`--exclude` gives what a dataset without those samples would, and says so."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import accuracy_score

import reportgen
from reportgen.core.csv_text import csv_text
from reportgen.readers.sample_lists import listed_samples
from tests.analysis.trust_cases import classified, evaluated, findings
from tests.readers.datasets.writers import put
from tests.workloads import awkward_workload, pycocotools_figures

SAMPLES = pl.DataFrame(
    {"key": ["-1.jpg", "cat/Ü b,c.jpg", "train/a.jpg", "val/a.jpg"], "split": ["val", "val", "train", "val"]}
)


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    truth = random.integers(0, 2, 200)
    predicted = np.where(random.random(200) < 0.8, truth, 1 - truth)
    return truth, predicted, classified(truth, predicted)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("selection.txt", "val/a.jpg\n-1.jpg\ncat/Ü b,c.jpg\n"),
        ("leaked.csv", csv_text(SAMPLES[[3, 0, 1]])),
        ("excel.csv", "\ufeffTo leave out\r\n\r\nFile Name;Split\r\na.jpg;valid\r\n-1.jpg;val\r\nÜ b,c.jpg;val\r\n"),
        ("paths.txt", "# bad ones\n\nC:\\data\\images\\val\\A.JPG\n./-1\n/mnt/val/cat/ü b,c.jpg\nval/a.jpg\ngone.jpg"),
    ],
)
def test_a_list_is_read_as_people_save_it(name, content, tmp_path):
    assert listed_samples([put(tmp_path / name, content)], SAMPLES).tolist() == [3, 0, 1]


@pytest.mark.parametrize(("names", "words"), [(["a.jpg"], "could be train/a.jpg or"), (["dog/Ü b,c.jpg"], "no sample")])
def test_a_name_that_fits_two_samples_or_none_is_refused(names, words):
    with pytest.raises(reportgen.InputError, match=words):
        listed_samples([names], SAMPLES)


def test_detection_figures_equal_pycocotools_on_the_rest(tmp_path):
    workload = awkward_workload(3)
    truth, results = workload.truth, workload.results
    gone, rest = truth["images"][2:20:3], [image["id"] for image in truth["images"]]
    listing = put(tmp_path / "gone.txt", "\n".join(image["file_name"] for image in gone))
    report = evaluated(put(tmp_path / "truth.json", truth), predictions=results, exclude=listing)
    expected = pycocotools_figures(workload, image_ids=sorted(set(rest) - {image["id"] for image in gone}))
    assert report.summary.metrics["map"].value == pytest.approx(expected["map"])
    assert report.to_dict()["coverage"]["excluded"] == len(gone)
    assert f"Excluded on request, and in no figure: {len(gone)} images." in report.html
    assert [(file.role, file.name) for file in report.summary.inputs] == [("exclude", "gone.txt")]


@pytest.mark.parametrize("form", ["all rows", "only the rest", "bare scores"])
def test_predictions_may_hold_the_excluded_rows_or_not_and_the_coverage_gate_passes(form, table):
    truth, predicted, options = table
    kept = np.arange(200) % 4 > 0
    options["predictions"] = {
        "all rows": options["predictions"],
        "only the rest": options["predictions"].filter(kept),
        "bare scores": np.eye(2)[predicted] * 0.8 + 0.1,
    }[form]
    report = evaluated(**options, exclude=np.flatnonzero(~kept).tolist(), require="accuracy>=0.5")
    assert report.summary.metrics["accuracy"].value == pytest.approx(accuracy_score(truth[kept], predicted[kept]))
    coverage = report.summary.coverage
    assert (coverage.labelled, coverage.scored, coverage.excluded_by_split) == (150, 150, {"test": 50})
    assert report.passed and not findings(report, "setup")


def test_excluding_the_errors_neither_wins_a_diff_nor_keeps_a_sample_right(table):
    truth, predicted, options = table
    wrong = np.flatnonzero(truth != predicted).tolist()
    flattered = evaluated(**options, exclude=wrong, gates={"must_stay_right": [str(wrong[0])]})
    assert flattered.summary.metrics["accuracy"].value == 1 and not flattered.passed
    change = reportgen.diff(evaluated(**options), flattered, resamples=100)
    assert change.summary.verdict != "better"
    assert f"leaves out {len(wrong)} rows with --exclude" in " ".join(change.page.preface)


def test_excluding_most_of_the_headline_split_is_a_finding_and_all_of_it_an_error(table):
    report = evaluated(**table[2], exclude=list(range(101)))
    assert [finding.id for finding in findings(report, "setup")] == ["setup:mostly-excluded"]
    with pytest.raises(reportgen.InputError, match="leaves no sample of test"):
        evaluated(**table[2], exclude=list(range(200)))
