"""The result of a release rule."""

from msgspec import Struct


class Check(Struct, frozen=True):
    """One release rule, with expected beside found."""

    rule: str
    expected: str
    found: str
    passed: bool
    id: str  # the same from release to release, however the words change: "no-regression", "require:map>=0.4"
