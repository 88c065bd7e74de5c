"""The matcher and figures of keypoints against pycocotools."""

import numpy as np
import pytest

from reportgen.core.settings import Settings
from reportgen.readers.datasets import read_dataset
from reportgen.readers.predictions import read_predictions
from reportgen.stats.resampling import ones
from reportgen.tasks import TASKS
from reportgen.tasks.evaluation import evaluate
from reportgen.tasks.objects.metrics import ABSORBED_SHIFT, PAST_CAP
from tests.poses import POSE_METRICS, awkward_poses, pycocotools_poses
from tests.workloads import pycocotools_run

KEYPOINTS = TASKS["keypoints"]


def scored(data, predictions, **options):
    settings = Settings(resamples=100, **options)
    dataset = read_dataset(data, settings)
    return evaluate(KEYPOINTS, dataset, read_predictions([predictions], dataset, settings), settings)


def values(evaluation):
    return {metric: evaluation.headline.metrics[metric].value for metric in POSE_METRICS}


def test_real_results_give_the_published_figures(shared):
    found = values(scored(shared / "coco_people", shared / "coco_people/results/yolo11n_pose.json"))
    assert (found["map"], found["ap50"]) == pytest.approx((0.391159, 0.650575), abs=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_the_ten_figures_equal_pycocotools_in_the_full_and_the_stored_form(seed, tmp_path):
    workload = awkward_poses(seed, with_boxes=bool(seed % 2))
    evaluation, expected = scored(**workload.write(tmp_path)), pycocotools_poses(workload)
    assert values(evaluation) == pytest.approx(expected, abs=1e-9)
    stored = KEYPOINTS.for_record(evaluation.headline.outcomes)
    again = KEYPOINTS.scorer(stored).score(ones(stored.size)).overall
    for metric, estimate in evaluation.headline.metrics.items():
        assert again[metric][0] == pytest.approx(np.nan if estimate.value is None else estimate.value, nan_ok=True)


@pytest.mark.parametrize("count", [1, 2, 5, 40])
def test_any_number_of_points_with_their_own_sigmas(count, tmp_path):
    workload, sigmas = awkward_poses(count, count=count), np.random.default_rng(count).uniform(0.02, 0.3, count)
    evaluation = scored(**workload.write(tmp_path), sigmas=tuple(sigmas))
    assert values(evaluation) == pytest.approx(pycocotools_poses(workload, kpt_oks_sigmas=sigmas), abs=1e-9)


@pytest.mark.parametrize("seed", range(20, 26))
def test_each_detection_is_matched_as_in_pycocotools_at_every_similarity_and_size(seed, tmp_path):
    workload = awkward_poses(seed)
    evaluation = scored(**workload.write(tmp_path))
    every = evaluation.outcomes.tables["detections"]
    assert (every["depth"] == PAST_CAP).any()
    ids, levels = evaluation.dataset.samples["id"].cast(int).to_list(), np.arange(10)[:, None]
    columns = {(0, 1e10): "match_all", (32**2, 96**2): "match_medium", (96**2, 1e10): "match_large"}
    for image in filter(None, pycocotools_run(workload, kind="keypoints").evalImgs):
        ours = every.filter(
            every["depth"] < PAST_CAP, sample=ids.index(image["image_id"]), label=image["category_id"] - 1
        )
        bits = ours[columns[tuple(image["aRng"])]].to_numpy()
        matched, ignored = image["dtMatches"] > 0, image["dtIgnore"].astype(bool)
        np.testing.assert_array_equal(bits >> levels & 1, matched & ~ignored)
        np.testing.assert_array_equal(bits >> levels + ABSORBED_SHIFT & 1, matched & ignored)


def test_the_cap_rises_only_where_it_could_not_cover_the_labels(tmp_path):
    workload = awkward_poses(0, crowded=40)
    metrics = scored(**workload.write(tmp_path)).headline.metrics
    assert metrics["map_coco"].value == pytest.approx(pycocotools_poses(workload)["map"], abs=1e-9)
    assert metrics["map"].value != pytest.approx(metrics["map_coco"].value)
