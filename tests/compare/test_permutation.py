import numpy as np
import pytest
from scipy.stats import binomtest

from reportgen.compare.permutation import adjusted_p_values, random_swaps


def p_values(differences, seed=0):
    return adjusted_p_values(differences @ (1.0 - 2 * random_swaps(np.arange(differences.shape[1]), seed=seed)))


def test_a_single_test_of_signs_equals_the_exact_binomial_test():
    assert p_values(np.array([[1.0] * 20 + [-1.0] * 10]))[0] == pytest.approx(binomtest(20, 30).pvalue, abs=0.03)


def test_a_hundred_tests_of_equal_models_find_a_loss_about_once_in_forty():
    alarms = 0
    for seed in range(300):
        differences = np.random.default_rng([1, seed]).normal(size=(100, 40))
        alarms += ((p_values(differences, seed) <= 0.05) & (differences.sum(axis=1) < 0)).any()
    assert 2 <= alarms <= 15
