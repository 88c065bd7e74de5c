"""When two spellings are one name."""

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
