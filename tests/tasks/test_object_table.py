"""The table of objects, and the files that are exported from it."""

import numpy as np
import polars as pl
import pytest

import reportgen
from reportgen.core.errors import InputError
from tests.workloads import Workload, coco_results, coco_truth

CAR, BUS = 1, 2
LABELS = [(1, CAR, (0, 0, 20, 20)), (1, BUS, (100, 0, 40, 20)), (2, CAR, (50, 50, 10, 30))]
FOUND = (1, CAR, (0, 0, 20, 20), 0.9)
MIXED_UP, FAINT = (1, CAR, (100, 0, 40, 20), 0.8), (2, BUS, (200, 200, 10, 10), 0.2)


def evaluated(folder, detections, labels=LABELS, **options):
    folder.mkdir()
    files = Workload(coco_truth(labels, images=2, classes=("car", "bus")), coco_results(detections)).write(folder)
    return reportgen.evaluate(**files, **{"threshold": 0.5, "resamples": 100, "no_map": True} | options)


def test_objects_csv_has_each_label_and_each_false_detection(tmp_path):
    reportgen.export(evaluated(tmp_path / "run", [FOUND, MIXED_UP, FAINT]), tables=tmp_path)
    assert (tmp_path / "objects.csv").read_text("utf-8-sig").splitlines() == [
        "key,source,class,score,outcome,x_min,y_min,x_max,y_max,map_x,map_y",
        "0001.jpg,label,car,0.9,found,0.0,0.0,20.0,20.0,,",
        "0001.jpg,label,bus,,missed,100.0,0.0,140.0,20.0,,",
        "0002.jpg,label,car,,missed,50.0,50.0,60.0,80.0,,",
        "0001.jpg,prediction,car,0.8,false,100.0,0.0,140.0,20.0,,",
    ]


def test_a_saved_diff_exports_its_flips_and_no_summary(tmp_path):
    old, new = evaluated(tmp_path / "old", [FOUND]), evaluated(tmp_path / "new", [MIXED_UP])
    reportgen.diff(old, new, output=tmp_path / "diff.html")
    reportgen.export(tmp_path / "diff.html", tables=tmp_path)
    assert pl.read_csv(tmp_path / "flips.csv").select("key", "flip", "change", "class", "x_max").rows() == [
        ("0001.jpg", "newly_missed_objects", "worse", "car", 20),
        ("0001.jpg", "new_false_positives", "worse", "car", 140),
    ]
    with pytest.raises(InputError, match="diff page"):
        reportgen.export(tmp_path / "diff.html", json=tmp_path / "summary.json")


def test_a_large_table_of_objects_gives_way_to_the_size_budget(tmp_path, monkeypatch):
    monkeypatch.setattr("reportgen.pages.documents._OBJECTS_SHARE", 0)
    assert evaluated(tmp_path / "roomy", [FOUND]).page.objects
    tight = evaluated(tmp_path / "tight", [FOUND], max_size=1_000_000)
    assert tight.page.objects is None
    assert any("no room to list" in caveat for caveat in tight.page.caveats)


@pytest.mark.parametrize("threshold", [0.4, "car=0.3,bus=0.6"])
def test_the_table_gives_the_reports_precision_and_recall(tmp_path, threshold):
    random = np.random.default_rng(0)
    labels = [(1 + at % 2, int(random.integers(1, 3)), (15 * at, 10, 20, 20)) for at in range(30)]
    detections = [
        (image, int(random.integers(1, 3)), random.normal(box, 2).tolist(), random.random())
        for image, _, box in labels * 2
    ]
    report = evaluated(tmp_path / "run", detections, labels, threshold=threshold)
    found, missed, false = np.bincount(report.page.objects.outcome)[:3]
    assert report.summary.metrics["recall"].value == pytest.approx(found / (found + missed))
    assert report.summary.metrics["precision"].value == pytest.approx(found / (found + false))
