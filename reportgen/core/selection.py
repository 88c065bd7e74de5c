"""Seeded choices of samples that do not depend on what else is in the dataset."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np

from reportgen.core.dataset import Indices


def by_lowest_hash(keys: Iterable[str]) -> Indices:
    """Positions in a shuffled order that two reports on the same data share."""
    hashes = b"".join(blake2b(key.encode(), digest_size=8).digest() for key in keys)
    return np.argsort(np.frombuffer(hashes, ">u8"), kind="stable")
