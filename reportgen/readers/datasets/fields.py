"""Numbers and flags as label files write them, one field at a time."""

import math
from pathlib import Path

from reportgen.core.errors import InputError


def number(text: str | None, what: str, file: Path, place: str = "") -> float:
    """A number with a decimal point or a decimal comma."""
    try:
        return float((text or "").replace(",", "."))
    except ValueError:
        cause = f'{what} is "{text[:40]}", which is not a number.' if text else f"{what} is missing."
        raise InputError(cause, "Correct it.", file=file, place=place) from None


def size_in(text: str | None) -> float | None:
    """An image's side, or None where it has to be measured."""
    try:
        pixels = float(text or "")
    except ValueError:
        return None
    return pixels if 0 < pixels < math.inf else None


def is_true(text: str | None) -> bool:
    return (text or "").strip().lower() in ("1", "1.0", "true", "yes")
