"""A diff lists a change in which outputs were decoded, and how."""

import pytest

from reportgen.compare.setup_changes import changed_aspects
from reportgen.core.model_setup import ModelSetup


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [("objectness", False, True), ("outputs", ("out",), ("aux",)), ("columns", ("box", "score"), ("score", "box"))],
)
def test_a_change_of_decoding_is_listed_when_both_reports_know_it(name, old, new):
    assert changed_aspects(ModelSetup(**{name: old}), ModelSetup(**{name: new})) == [name]
    assert changed_aspects(ModelSetup(), ModelSetup(**{name: new})) == []
