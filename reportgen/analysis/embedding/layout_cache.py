"""Finished layouts, by the contents of their input."""

from contextlib import suppress
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from uuid import uuid4

import numpy as np

from reportgen.core.dataset import Floats
from reportgen.core.folders import inference_cache

LAYOUTS_KEPT = 50


def layout_file(vectors: Floats, method: str) -> Path:
    digest = sha256(repr((method, vectors.shape, version("umap-learn"), version("scikit-learn"))).encode())
    here = Path(__file__).parent
    for code in (here / "geometry.py", here / "neighbours.py", *sorted(here.glob("reducers/*.py"))):
        digest.update(code.read_bytes())
    digest.update(np.ascontiguousarray(vectors, np.float32).data)
    return inference_cache() / "maps" / f"{digest.hexdigest()[:32]}.npy"


def recall(file: Path) -> Floats | None:
    try:
        return np.load(file)
    except (OSError, ValueError, EOFError):
        return None


def remember(file: Path, coordinates: Floats) -> None:
    with suppress(OSError):  # a full disk, or another run tidying up, costs only a later layout
        file.parent.mkdir(exist_ok=True)
        draft = file.with_stem(uuid4().hex)
        np.save(draft, coordinates)
        draft.replace(file)
        for old in sorted(file.parent.iterdir(), key=lambda path: path.stat().st_mtime)[:-LAYOUTS_KEPT]:
            old.unlink()
