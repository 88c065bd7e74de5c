"""The options that bear on a report's numbers: stored and compared as values, and worded only for readers."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

OPTION_LABELS: Mapping[str, str] = {
    "iou": "Overlap for a match (IoU)",
    "ignore_class": "Ignored classes",
    "class_map": "Class map",
    "group": "Group",
    "domain": "Domain",
    "target": "Target",
    "void": "Void value",
}


class StoredOptions(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Named as on the command line."""

    iou: float | None = None  # None where the task matches no objects
    ignore_class: tuple[str, ...] = ()
    class_map: dict[str, str] = {}
    group: str | None = None
    domain: str | None = None
    target: str | None = None
    void: int | None = None


def settings_in_words(options: StoredOptions) -> dict[str, str]:
    """
    >>> settings_in_words(StoredOptions(class_map={"van": "car"}, void=0))
    {'Class map': 'van as car', 'Void value': '0'}
    """
    return {OPTION_LABELS[name]: words for name, value in asdict(options).items() if (words := value_in_words(value))}


def value_in_words(value: Any) -> str:
    """Empty for an option that was not given."""
    match value:
        case None:
            return ""
        case float():
            return f"{value:g}"
        case tuple():
            return ", ".join(value)
        case dict():
            return ", ".join(f"{old} as {new}" for old, new in value.items())
    return str(value)
