import pytest

from reportgen.tasks.objects.error_words import ERROR_WORDS
from reportgen.tasks.objects.errors import ErrorKind
from reportgen.tasks.objects.failures import _caption


@pytest.mark.parametrize(("score", "words"), [(0.3, "only 0.30"), (0.299, "only 0.29"), (0.009, "under 0.01")])
def test_a_missed_objects_score_is_rounded_down_to_hundredths(score, words):
    assert _caption("car", ErrorKind.MISSED, score, ERROR_WORDS) == f"car: scored {words}"
