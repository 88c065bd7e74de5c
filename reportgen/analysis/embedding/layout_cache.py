"""Finished layouts, by the contents of their input."""

from hashlib import sha256

import numpy as np

from reportgen.core.dataset import Floats
from reportgen.system.cache import Cache
from reportgen.system.fingerprints import Code

_CODE = Code(
    sources=("analysis/embedding/reducers", "stats/neighbours.py", "stats/vectors.py"),
    libraries=("umap-learn", "scikit-learn"),
)


def layout_key(vectors: Floats, method: str, options: tuple[int, ...] = ()) -> str:
    contents = sha256(np.ascontiguousarray(vectors, np.float32).data).hexdigest()
    return _CODE.fingerprint(method, options, vectors.shape, contents)


def load_layout(key: str) -> Floats | None:
    with Cache(enabled=True) as cache:
        coordinates = cache.get(key, np.ndarray)
    return None if coordinates is None else coordinates.copy()  # The cache's arrays are read-only.


def save_layout(key: str, coordinates: Floats) -> None:
    with Cache(enabled=True) as cache:
        cache.put(key, coordinates)
