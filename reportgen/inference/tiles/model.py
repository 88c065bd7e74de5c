"""A model that sees a scene tile by tile."""

import math
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, fields, replace
from itertools import zip_longest

import msgspec
import numpy as np

from reportgen.core.dataset import Dataset
from reportgen.core.errors import InputError
from reportgen.core.findings import Finding
from reportgen.core.kinds import Kind
from reportgen.core.limits import MAX_IMAGE_PIXELS
from reportgen.core.model_setup import ModelSetup
from reportgen.core.predictions import ModelInfo, Predictions
from reportgen.core.tiles import TiledPredictions
from reportgen.imaging.geometry import GEOMETRIES
from reportgen.imaging.images import Decoded, Pixels
from reportgen.imaging.masks import decode_png
from reportgen.imaging.scenes import HeldScene, Scene
from reportgen.inference.base import Model
from reportgen.inference.cache_keys import fingerprint
from reportgen.inference.collect import mask_result
from reportgen.inference.result import Array, ImageResult
from reportgen.inference.tiles.features import boxes_by_tile, joined_features
from reportgen.inference.tiles.grid import Grid, as_fullest_tiles, grid_over
from reportgen.inference.tiles.objects import joined_objects, owned
from reportgen.system.batches import in_batches

_MASK_KINDS = (Kind.INSTANCE_MASKS, Kind.PIXEL_MASKS)


def tiled(model: Model, tile_px: int, overlap: float) -> Model:
    if not model.kind.has_places:
        cause = f"Tiles suit models that find objects or label pixels, and this one is for {model.kind.task}."
        raise InputError(cause, "Leave it out.", place="--tile")
    shared = {field.name: getattr(model, field.name) for field in fields(Model)}
    return TiledModel(**shared, inner=model, tile_px=tile_px, overlap=overlap)


@dataclass(frozen=True, kw_only=True)
class TiledModel(Model):
    inner: Model
    tile_px: int
    overlap: float
    threads: int = 0  # that share one scene's tiles; 0 for a thread per core

    @property
    def info(self) -> ModelInfo:
        return self._described(self.inner.info)

    @property
    def fingerprint(self) -> str | None:
        return self.inner.fingerprint and fingerprint(self.inner.fingerprint, self.tile_px, self.overlap)

    @property
    def images_at_once(self) -> int:
        """The cores share one scene's tiles, while the next scene is being read."""
        return 2

    @property
    def is_tiled(self) -> bool:
        return True

    @property
    def pools_boxes(self) -> bool:
        return self.inner.pools_boxes

    def run(self, pictures: Sequence[Pixels]) -> list[ImageResult]:
        return self.run_scenes([HeldScene(Decoded(pixels)) for pixels in pictures])

    def run_scenes(self, scenes: Sequence[Scene], boxes: Sequence[Array | None] = ()) -> list[ImageResult]:
        return [self._run_scene(scene, asked) for scene, asked in zip_longest(scenes, boxes)]

    def collect(self, results: Mapping[int, ImageResult], samples: int) -> Predictions:
        predictions = self.inner.collect(results, samples)
        predictions = replace(predictions, model=self._described(predictions.model))
        embedded = {sample: result for sample, result in sorted(results.items()) if result.tile_embeddings is not None}
        if predictions.embeddings is None or not embedded:
            return predictions
        windows = [self._grid(result.size or (0, 0)).windows for result in embedded.values()]
        return TiledPredictions(
            **vars(predictions),
            tile_samples=np.repeat(list(embedded), list(map(len, windows))),
            tile_regions=np.concatenate(windows),
            tile_embeddings=np.concatenate([np.asarray(result.tile_embeddings) for result in embedded.values()]),
        )

    def review(self, dataset: Dataset, results: Mapping[int, ImageResult]) -> list[Finding]:
        fullest = {sample: ImageResult(score=result.fullest_tile) for sample, result in results.items()}
        return self.inner.review(as_fullest_tiles(dataset, self.tile_px), fullest)

    def _described(self, info: ModelInfo) -> ModelInfo:
        setup = msgspec.structs.replace(info.setup_values or ModelSetup(), tile=self.tile_px, tile_overlap=self.overlap)
        return msgspec.structs.replace(info, setup_values=setup)

    def _grid(self, size: tuple[int, int]) -> Grid:
        return grid_over(size, tile_px=self.tile_px, overlap=self.overlap)

    def _run_scene(self, scene: Scene, boxes: Array | None) -> ImageResult:
        if self.kind in _MASK_KINDS and math.prod(scene.size) > MAX_IMAGE_PIXELS:
            cause = f"A scene is {scene.size[0]:,} × {scene.size[1]:,}, and masks stop at {MAX_IMAGE_PIXELS:,} pixels."
            raise InputError(cause, "Cut the scene and its labels up.", place="--tile")
        grid = self._grid(scene.size)
        windows, asked = grid.windows, boxes_by_tile(boxes, grid)

        def run_tiles(tiles: Sequence[int]) -> list[ImageResult]:
            held = [HeldScene(Decoded(scene.window(windows[tile]))) for tile in tiles]
            return self.inner.run_scenes(held, [asked[tile] for tile in tiles])

        stream = in_batches(run_tiles, range(len(windows)), size=self.inner.batch_size, threads=self.threads)
        with closing(stream):
            results = list(stream)
        if self.kind.has_pixel_masks:
            result = _stitched(results, grid)
        else:
            geometry = GEOMETRIES.get(self.kind)
            own = [owned(*tile, grid.size, geometry) for tile in zip(results, grid.tiles, grid.cores, strict=True)]
            scores = (np.asarray(each.score) for each in results)
            result = replace(
                joined_objects(own, grid, geometry), fullest_tile=max(scores, key=lambda s: (len(s), s.sum()))
            )
        if boxes is not None:
            result = replace(result, pooled=joined_features(results, grid, boxes, result))
        result = replace(result, overflowed=any(each.overflowed for each in results))
        times = [each.network_ms for each in results if each.network_ms is not None]
        result = replace(result, network_ms=float(np.median(times)) if times else None, size=scene.size)
        if any(each.embedding is None for each in results):
            return result
        vectors = np.array([each.embedding for each in results], np.float32)
        return replace(result, embedding=vectors.mean(axis=0), tile_embeddings=vectors)


def _stitched(results: Sequence[ImageResult], grid: Grid) -> ImageResult:
    """Each pixel takes its class from the tile whose core holds it."""
    labels = np.zeros(grid.size[::-1], np.uint16)
    for result, (x, y, *_), (left, top, right, bottom) in zip(results, grid.tiles, grid.cores, strict=True):
        tile = decode_png(result.mask or b"")
        labels[top:bottom, left:right] = tile[top - y : bottom - y, left - x : right - x]
    return mask_result(labels)
