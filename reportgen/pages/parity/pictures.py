"""The pictures of the page of `parity`, with each build's detections as a layer."""

from collections.abc import Iterator

import polars as pl

from reportgen.core.page import Drawing, Page, Picture, Shape
from reportgen.core.predictions import Predictions
from reportgen.core.sections import Gallery
from reportgen.core.settings import Settings
from reportgen.pages.parity.result import ParityResult
from reportgen.pages.pictures.budget import Candidates
from reportgen.pages.pictures.cutting import Request, crop_for, cut_pictures
from reportgen.tasks import TASKS
from reportgen.tasks.objects.task import ObjectTask

_MOST_PICTURES = 120


def parity_pictures(result: ParityResult, page: Page, settings: Settings) -> Candidates:
    if result.dataset.is_table:
        return Candidates()
    sizes = result.dataset.samples.select("width", "height")
    samples = result.differences.differing[:_MOST_PICTURES].tolist()
    essential: dict[Request, None] = {}
    for gallery in (block for section in page.sections for block in section.blocks if isinstance(block, Gallery)):
        for panel in (item.panels[0] for item in gallery.items):
            essential[panel.sample, None] = essential[panel.sample, crop_for(panel.focus, sizes.row(panel.sample))] = (
                None
            )

    def cut(requests: list[Request]) -> Iterator[Picture]:
        return filter(None, cut_pictures(result.dataset, settings, [] if settings.no_images else requests))

    drawings = tuple(
        Drawing(sample, sizes.row(sample), tuple(_shapes(side, sample, result.summary.threshold)), name)
        for sample in samples
        for name, side in zip(result.names, result.predictions, strict=True)
    )
    others: list[Request] = [(sample, None) for sample in samples if (sample, None) not in essential]
    return Candidates(essential=list(cut(list(essential))), drawings=drawings, others=lambda: cut(others))


def _shapes(predictions: Predictions, sample: int, threshold: float | None) -> Iterator[Shape]:
    task = TASKS[predictions.kind.task]
    if isinstance(task, ObjectTask):
        for row in predictions.rows.filter(pl.col("score") >= threshold, sample=sample).iter_rows(named=True):
            yield task.detection_shape(predictions.classes[row["label"]], row)
