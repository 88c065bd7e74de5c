import json

import numpy as np
import pytest
from sklearn import metrics

import reportgen
from reportgen.core.settings import Settings
from reportgen.tasks.hierarchy import groupings, levels_of
from tests.tasks.classifiers import evaluated

PARENTS = {f"c{index}": f"pair{index // 2}" for index in range(8)} | {f"pair{n}": f"half{n // 2}" for n in range(4)}


def test_each_level_scores_the_models_choices_under_their_groups_names():
    random = np.random.default_rng(0)
    truth, scores = random.integers(8, size=200), random.dirichlet(np.ones(8), 200)
    levels = list(levels_of(evaluated(truth, scores, parents=PARENTS), Settings()))
    for level, width in zip(levels, (2, 4), strict=True):
        merged = truth // width, scores.argmax(axis=1) // width
        assert level.metrics["accuracy"].value == metrics.accuracy_score(*merged)
        assert level.metrics["macro_f1"].value == pytest.approx(metrics.f1_score(*merged, average="macro"))


def test_a_sample_has_a_group_when_it_has_any_of_its_labels():
    random = np.random.default_rng(0)
    truth, scores = random.random((200, 8)) < 0.2, random.random((200, 8))
    finest, _ = levels_of(evaluated(truth, scores, parents=PARENTS, threshold=0.7), Settings())
    merged = (side.reshape(200, 4, 2).any(axis=2) for side in (truth, scores >= 0.7))
    assert finest.metrics["macro_f1"].value == pytest.approx(metrics.f1_score(*merged, average="macro"))


@pytest.mark.parametrize("parents", [{}, {"a": "x", "b": "x", "c": "x"}, {"a": "x", "b": "y", "c": "z"}])
def test_a_trivial_hierarchy_has_no_levels(parents):
    assert groupings(parents, ["a", "b", "c"]) == []


def test_coco_supercategories_score_as_a_class_map_to_them_does(shared):
    folder = shared / "cocoapi"
    data, results = (next(folder.glob(pattern)) for pattern in ("instances*[!s].json", "*fakebbox*"))
    options = {"predictions": results, "no_map": True, "resamples": 100, "threshold": 0.3}
    (section,) = (one for one in reportgen.evaluate(data, **options).page.sections if one.id == "hierarchy")
    groups = {one["name"]: one["supercategory"] for one in json.loads(data.read_text())["categories"]}
    merged = reportgen.evaluate(data, class_map=groups, **options).summary.metrics
    shown = {column.name: column.values[1] for column in section.blocks[0].columns}
    assert (shown["mAP"].value, shown["F1"].value) == pytest.approx((merged["map"].value, merged["f1"].value))
