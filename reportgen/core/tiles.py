"""What a model says about the tiles of scenes, beside what it says about each scene."""

from dataclasses import dataclass

from reportgen.core.dataset import Floats, Indices
from reportgen.core.embedding import StoredEmbedding
from reportgen.core.predictions import Predictions


@dataclass(frozen=True, kw_only=True)
class TiledPredictions(Predictions):
    """A row per tile."""

    tile_samples: Indices
    tile_regions: Indices  # x, y, width, height
    tile_embeddings: Floats


@dataclass(frozen=True, kw_only=True)
class TileMap(StoredEmbedding):
    """A map whose points are tiles, so that `samples` repeats."""

    regions: Indices
