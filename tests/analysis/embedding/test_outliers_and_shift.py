import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from reportgen.analysis.embedding import coverage, outliers, shift
from tests.analysis.embedding.worlds import blobs, column_of, context_of, samples_of


def split_at(train, count):
    return np.where(np.arange(count) < train, "train", "test")


def test_planted_outliers_are_found_alone_or_in_a_small_clump():
    vectors, _ = blobs(1000)
    random = np.random.default_rng(1)
    vectors[[3, 500, 900]] += 15 * random.normal(size=(3, 128))
    vectors[10:14] = vectors[10] + 15 * random.normal(size=128) + random.normal(size=(4, 128))
    result = outliers.analyse(context_of(vectors))
    assert samples_of(result.findings[0]) == {3, 500, 900, 10, 11, 12, 13}
    assert result.sections[0].title == "7 images are unlike any other"


def test_a_sparse_group_is_not_called_isolated_beside_near_copies():
    random = np.random.default_rng(0)
    result = outliers.analyse(
        context_of(np.vstack([0.01 * random.normal(size=(400, 32)), 9 + random.normal(size=(99, 32))]))
    )
    assert not result.findings
    assert result.sections[0].title.startswith("No image is unlike")


def test_a_sample_halfway_between_two_classes_is_on_a_border():
    classes = np.arange(400) % 2
    vectors = np.random.default_rng(0).normal(size=(400, 8)) + np.outer(classes, [9, 0, 0, 0, 0, 0, 0, 0])
    vectors[0] = [4.7, 0, 0, 0, 0, 0, 0, 0]
    kinds = column_of(outliers.analyse(context_of(vectors, labels=(np.arange(400), classes))), "Corner case")
    assert np.flatnonzero(np.array(kinds.codes) == kinds.levels.index("on a border")).tolist() == [0]


def test_clusters_cut_from_one_crowd_have_no_border():
    result = outliers.analyse(context_of(np.random.default_rng(0).random((3000, 3))))
    assert result.sections[0].title == "No image is unlike any other"


def test_a_site_absent_from_train_is_an_uncovered_region_and_a_shift():
    vectors, site = blobs(1200)
    context = context_of(vectors, splits=np.where(site == 2, "test", split_at(800, 1200)), metadata={"site": site})
    (uncovered,) = coverage.analyse(context).findings
    assert samples_of(uncovered) == set(np.flatnonzero(site == 2))
    assert "images where site is site 2" in uncovered.message
    (shifted,) = shift.analyse(context).findings
    assert (shifted.code, shifted.subject) == ("split-shift", "test")
    assert all(site[int(key[:5])] == 2 for key in shifted.samples[:50])


def test_a_lone_outlier_is_no_region():
    vectors, _ = blobs(600)
    vectors[-6:] += 15 * np.random.default_rng(1).normal(size=(6, 128))
    assert not coverage.analyse(context_of(vectors, splits=split_at(400, 600))).findings


@pytest.mark.parametrize("frames", [1, 10])
def test_random_splits_of_images_or_of_whole_videos_raise_no_alarm(frames):
    alarms = 0
    for seed in range(20):
        video = np.arange(300) // frames
        vectors = blobs(300, seed=seed, sites=2)[0][video] + np.random.default_rng(seed).normal(size=(300, 128))
        context = context_of(vectors, splits=split_at(200, 300), groups=video)
        alarms += len(shift.analyse(context).findings) + len(coverage.analyse(context).findings)
    assert alarms <= 2


def test_a_shift_along_one_faint_direction_is_found():
    vectors, _ = blobs(1000)
    vectors[600:] += 0.5 * np.random.default_rng(1).normal(size=128)
    assert shift.analyse(context_of(vectors, splits=split_at(600, 1000))).findings


def test_a_significant_but_slight_shift_is_no_finding():
    vectors = np.random.default_rng(0).normal(size=(1000, 16))
    vectors[500:] += 0.12
    result = shift.analyse(context_of(vectors, splits=split_at(500, 1000)))
    p_values = next(column for column in result.sections[0].blocks[0].columns if column.name == "By chance")
    assert p_values.values[0] < 0.01
    assert not result.findings


def test_a_second_dataset_is_compared_with_the_first():
    vectors = np.vstack([blobs(100)[0], blobs(100, model=1)[0]])
    (finding,) = shift.analyse(context_of(vectors, splits=np.repeat(["all", "aerial"], 100))).findings
    assert finding.subject == "aerial"


def test_energy_distance_equals_its_definition():
    first, second = blobs(70)[0], blobs(30, model=1)[0]
    across = cdist(first, second).mean()
    energy, p_value = shift.energy_test(np.vstack([first, second]), np.arange(100) >= 70, np.arange(100))
    assert energy == pytest.approx((2 * across - pdist(first).mean() - pdist(second).mean()) / (2 * across), abs=1e-5)
    assert p_value == 1 / 500
