"""The selections of objects that several sections offer."""

from typing import Literal

from reportgen.core.sections import Objects, Selection

_NAMES = {"found": "Found objects", "missed": "Missed objects", "false": "False detections"}


def class_objects(name: str) -> Selection:
    """A class's labels in every split, without crowds and difficult objects, which are counted apart."""
    return Selection(name, objects=Objects(name, ("found", "missed", "unscored")))


def objects_with_outcome(outcome: Literal["found", "missed", "false"]) -> Selection:
    return Selection(_NAMES[outcome], scored=True, objects=Objects(outcomes=(outcome,)))
