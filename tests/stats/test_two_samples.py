import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import mannwhitneyu, rankdata

from reportgen.stats.two_samples import family_wise_p_values, random_deals, ratio_scores


def p_values(values, deals, families):
    return family_wise_p_values(ratio_scores(csr_array(values), np.ones(len(values)), deals), families)


def test_one_statistic_of_ranks_is_the_mann_whitney_test():
    values = np.random.default_rng(3).normal(np.repeat([0, 0.3], [40, 70]))
    (p_value,) = p_values(rankdata(values)[:, None], random_deals(np.arange(40), np.arange(70)), ["a"])
    assert p_value == pytest.approx(mannwhitneyu(values[:40], values[40:]).pvalue, abs=0.04)


def test_many_statistics_together_raise_no_more_false_alarms_than_one():
    random, deals = np.random.default_rng(0), random_deals(np.arange(30), np.arange(50))
    least = [p_values(random.random((80, 21)), deals, ["a"] * 20 + ["b"]).min() for _ in range(300)]
    assert 0.02 < np.mean(np.array(least) <= 0.05) < 0.08


def test_frames_of_one_clip_are_not_counted_as_fresh_evidence():
    random, clips = np.random.default_rng(0), np.repeat(np.arange(8), 10)
    sets = [np.repeat(random.random(16), 10)[:, None] for _ in range(100)]
    by_clip, by_frame = random_deals(clips, clips), random_deals(np.arange(80), np.arange(80))
    assert np.mean([p_values(values, by_clip, ["a"])[0] <= 0.05 for values in sets]) <= 0.1
    assert np.mean([p_values(values, by_frame, ["a"])[0] <= 0.05 for values in sets]) > 0.3
