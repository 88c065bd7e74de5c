"""Finished layouts, by the contents of their input."""

import io
from contextlib import suppress
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path

import numpy as np

from reportgen.core.dataset import Floats
from reportgen.stats import neighbours
from reportgen.stats import vectors as vector_maths
from reportgen.system.folders import inference_cache, keep

LAYOUTS_KEPT = 50


def layout_file(vectors: Floats, method: str) -> Path:
    digest = sha256(repr((method, vectors.shape, version("umap-learn"), version("scikit-learn"))).encode())
    here = Path(__file__).parent
    for code in (Path(neighbours.__file__), Path(vector_maths.__file__), *sorted(here.glob("reducers/*.py"))):
        digest.update(code.read_bytes())
    digest.update(np.ascontiguousarray(vectors, np.float32).data)
    return inference_cache() / "maps" / f"{digest.hexdigest()[:32]}.npy"


def recall(file: Path) -> Floats | None:
    try:
        return np.load(file)
    except (OSError, ValueError, EOFError):
        return None


def remember(file: Path, coordinates: Floats) -> None:
    np.save(content := io.BytesIO(), coordinates)
    keep(file, content.getvalue())
    with suppress(OSError):  # another run may be tidying up too
        for old in sorted(file.parent.iterdir(), key=lambda path: path.stat().st_mtime)[:-LAYOUTS_KEPT]:
            old.unlink()
