"""Ids of slices, made of values alone, so that they hold however a slice is worded."""

from collections.abc import Iterable


def level_id(column: str, level: str | None) -> str:
    """
    >>> level_id("site", "tundra"), level_id("site", None)
    ('site=tundra', 'site=')
    """
    return f"{column}={level or ''}"


def range_id(column: str, *, low: float | None = None, high: float | None = None) -> str:
    """
    >>> range_id("cloud", high=0.25), range_id("cloud", low=0.25, high=0.5), range_id("cloud", low=2.0)
    ('cloud<0.25', '0.25<=cloud<0.5', 'cloud>=2')
    """
    start, end = (None if edge is None else f"{edge + 0.0:.12g}" for edge in (low, high))  # adding 0 turns −0 into 0
    if start is None:
        return f"{column}<{end}"
    return f"{column}>={start}" if end is None else f"{start}<={column}<{end}"


def conjunction_id(ids: Iterable[str]) -> str:
    """
    >>> conjunction_id(["site=tundra", "cloud>=0.5"])
    'cloud>=0.5&site=tundra'
    """
    return "&".join(sorted(ids))
