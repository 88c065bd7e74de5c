"""Fair and repeatable orders in which to choose samples."""

from collections.abc import Iterable, Iterator
from hashlib import blake2b
from itertools import zip_longest
from typing import TypeVar

import numpy as np

from reportgen.core.dataset import Indices

Item = TypeVar("Item")


def by_lowest_hash(keys: Iterable[str]) -> Indices:
    """Positions in a shuffled order that two reports on the same data share."""
    hashes = b"".join(blake2b(key.encode(), digest_size=8).digest() for key in keys)
    return np.argsort(np.frombuffer(hashes, ">u8"), kind="stable")


def in_turn(sequences: Iterable[Iterable[Item]]) -> Iterator[Item]:
    """The first of each, then the second of each, and so on."""
    return (item for items in zip_longest(*sequences) for item in items if item is not None)
