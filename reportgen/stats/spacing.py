"""A few items that stand for many, chosen without chance."""

from collections.abc import Sequence
from typing import TypeVar

Item = TypeVar("Item")


def spread(items: Sequence[Item], most: int) -> Sequence[Item]:
    """A few items from all along a sequence.

    >>> spread("abcdef", 3)
    'ace'
    """
    return items[:: max(-(-len(items) // most), 1)]
