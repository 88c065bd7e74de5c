"""What the names that users give mean: when two spellings are one, and where a version belongs."""

import re
import unicodedata
from functools import cache


def folded(name: str) -> str:
    r"""A name whatever its letter case, padding and Unicode form, all of which change between systems.

    >>> folded(" CAFE\u0301\xa01 ") == "café 1"
    True
    """
    return unicodedata.normalize("NFKC", name).strip().casefold()


@cache
def class_key(name: str) -> str:
    """As `folded`, without the spaces, hyphens and underscores between words, or a full stop. A sign counts.

    >>> class_key("Traffic_Light") == class_key("traffic light"), class_key("A-") == class_key("A")
    (True, False)
    """
    return re.sub(r"(?<=\w)[\s_-]+(?=\w)", "", folded(name)).rstrip(".")


def place_in_history(name: str) -> tuple[str, str, float | None]:
    """The series, version and step that a `--name` of the form "series/version" gives.

    >>> place_in_history("random/12"), place_in_history("v2")
    (('random', '12', 12.0), ('', 'v2', None))
    """
    series, _, version = name.rpartition("/")
    return series, version, float(version) if version.isdecimal() else None
