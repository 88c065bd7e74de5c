"""A comparison skips no gate, hides no doubt and replaces no report."""

import tracemalloc

import numpy as np
import polars as pl
import pytest

import reportgen
from reportgen.core.errors import InputError
from reportgen.core.outcomes import Outcomes
from reportgen.tasks import TASKS


def classified(splits=("test", "test"), **options):
    random = np.random.default_rng(0)
    feature, noise = random.normal(size=(2, 80))
    table = pl.DataFrame({"feature": feature, "split": np.repeat(splits, 40), "y": np.where(feature > 0, "yes", "no")})
    scores = 1 / (1 + np.exp(-3 * feature - noise))
    predictions = pl.DataFrame({"row": range(80), "no": 1 - scores, "yes": scores})
    return reportgen.evaluate(table, target="y", predictions=predictions, no_map=True, resamples=100, **options)


@pytest.fixture(scope="module")
def report():
    return classified()


@pytest.mark.parametrize(("floor", "passed"), [(0.5, True), (0.999, False)])
def test_a_history_holds_its_first_version_to_the_requirements(report, floor, passed):
    history = reportgen.history(report, require=f"accuracy>={floor}", resamples=100)
    assert [check.passed for check in history.page.checks] == [passed]


def test_a_history_replaces_its_own_page_but_no_report_in_the_folder(report, tmp_path):
    saved = report.save(tmp_path / "v1.html")
    for _ in range(2):
        reportgen.history(tmp_path, output=tmp_path / "history.html", resamples=100)
    with pytest.raises(InputError, match="would replace an input"):
        reportgen.history(tmp_path, output=saved, resamples=100)
    assert saved.read_bytes() == report.html.encode()


@pytest.mark.parametrize(("splits", "optimistic"), [(("train", "val"), True), (("val", "test"), False)])
def test_a_diff_says_when_thresholds_were_tuned_on_the_samples_compared(splits, optimistic):
    tuned = classified(splits, threshold="precision>=0.8")
    caveats = reportgen.diff(tuned, tuned, resamples=100).page.caveats
    assert any("optimistic" in caveat for caveat in caveats) == optimistic


def test_a_diff_does_not_call_the_default_threshold_given(report):
    (section,) = (one for one in reportgen.diff(report, report, resamples=100).page.sections if one.id == "models")
    assert "0.5 (the likelier class)" in section.blocks[0].columns[1].values


def scenes(x, y):
    """Two scenes, each with half of the objects."""
    table = pl.DataFrame({"sample": np.arange(len(x), dtype=np.int32) // (len(x) // 2), "x": x, "y": y})
    return Outcomes(2, ("car",), {"labels": table.with_columns(label=0, width=9.0, height=9.0, ignored=False)})


def test_one_moved_label_is_found_in_a_dense_scene_without_comparing_every_pair():
    random = np.random.default_rng(0)
    places = random.uniform(0, 5000, (2, 6000))
    rounded = places + random.uniform(-0.5, 0.5, places.shape)
    rounded[0, -1] += 5
    assert TASKS["detection"].relabelled(scenes(*places), scenes(*rounded)).tolist() == [False, True]
    tracemalloc.start()
    TASKS["detection"].relabelled(scenes(*places), scenes(*rounded))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6
