"""A slice of a few clips is only as certain as clips are."""

import numpy as np

from tests.compare.classifiers import classified

CLIPS, FRAMES, CLIPS_A_SITE = 60, 40, 3
CLIP = np.arange(CLIPS * FRAMES) // FRAMES
COLUMNS = {"clip": [f"c{clip}" for clip in CLIP], "site": [f"s{clip // CLIPS_A_SITE}" for clip in CLIP]}


def report_of(accuracy_by_clip):
    wrong = np.flatnonzero(np.random.default_rng(1).random(len(CLIP)) > accuracy_by_clip[CLIP])
    return classified(["cat", "dog"] * (len(CLIP) // 2), wrong, columns=COLUMNS, group="clip")


def sites(report):
    return {row.value: row.metrics["accuracy"] for row in report.summary.slices if row.column == "site"}


def test_intervals_of_equal_sites_allow_for_the_luck_of_their_clips():
    intervals = sites(report_of(np.random.default_rng(0).uniform(0.3, 1, CLIPS))).values()
    assert len(intervals) == 20
    assert sum(interval.low <= 0.65 <= interval.high for interval in intervals) >= 18
    assert all(0 <= interval.low < interval.value < interval.high <= 1 for interval in intervals)


def test_a_site_that_really_fails_still_stands_apart():
    accuracy = np.random.default_rng(0).uniform(0.8, 1, CLIPS)
    accuracy[:CLIPS_A_SITE] = 0.2
    report = report_of(accuracy)
    assert sites(report)["s0"].high < 0.5
    assert "weak-slice:site=s0" in [finding.id for finding in report.summary.findings]
