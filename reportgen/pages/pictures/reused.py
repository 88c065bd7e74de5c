"""The pictures that a diff or history wants, from those that its reports hold, with the shapes to draw."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain

import numpy as np
from msgspec.structs import replace

from reportgen.compare.comparison import SIDES, Comparison
from reportgen.core.dataset import Indices
from reportgen.core.image_facts import THUMBNAIL_PX
from reportgen.core.objects import FlipTable
from reportgen.core.outcomes import Outcomes
from reportgen.core.page import Drawing, Page, Picture, Shape
from reportgen.core.report import Report
from reportgen.core.sections import Gallery, Region
from reportgen.pages.pictures.budget import Candidates
from reportgen.pages.pictures.thinning import MOST_SHAPES, thinned
from reportgen.tasks.base import Task

Fetch = Callable[[list[tuple[str, Region | None]]], list[Picture | None]]
Bounds = tuple[float, float, float, float]  # left, top, right and bottom


class Pixels:
    """The pictures of both reports, in the new report's numbering."""

    def __init__(self, comparison: Comparison) -> None:
        rows = comparison.pairing.pairs.new_of_old(comparison.old.samples.height)
        earlier = (replace(picture, sample=int(rows[picture.sample])) for picture in comparison.old.album.pictures)
        self._by_sample: dict[int, list[Picture]] = defaultdict(list)
        self._sharpest_first: dict[int, list[tuple[Bounds, Picture]]] = {}
        self.add(picture for picture in chain(comparison.new.album.pictures, earlier) if picture.sample >= 0)

    def add(self, pictures: Iterable[Picture]) -> None:
        for picture in pictures:
            self._by_sample[picture.sample].append(picture)
            self._sharpest_first.pop(picture.sample, None)

    def best(self, sample: int, focus: Region | None) -> Picture | None:
        """The sharpest picture that holds the focus, or with no focus the widest. Thumbnails show too little."""
        if not focus:
            return max(self._usable(sample), key=_extent, default=None)
        if sample not in self._sharpest_first:  # a crowded image is asked about thousands of times
            pictures = sorted(self._usable(sample), key=_sharpness, reverse=True)
            self._sharpest_first[sample] = [(_bounds(picture.region), picture) for picture in pictures]
        x, y, width, height = focus
        for (left, top, right, bottom), picture in self._sharpest_first[sample]:
            if left <= x and top <= y and x + width <= right and y + height <= bottom:
                return picture
        return None

    def _usable(self, sample: int) -> Iterator[Picture]:
        pictures = self._by_sample.get(sample, ())
        return (picture for picture in pictures if picture.width_px > THUMBNAIL_PX or _sharpness(picture) > 0.9)

    def of_flips(self, flips: FlipTable) -> Iterator[Picture]:
        """The picture that shows each flip best, losses first."""
        cases = zip(flips.kind, flips.sample, flips.region, strict=True)
        for _, sample, region in sorted(cases, key=lambda case: flips.kinds[case[0]].better):
            if picture := self.best(sample, region):
                yield picture

    def overviews(self, samples: Iterable[int]) -> Iterator[Picture]:
        """A whole picture of each sample that has one."""
        return (max(self._by_sample[sample], key=_extent) for sample in samples if self._by_sample.get(sample))


def diff_pictures(comparison: Comparison, page: Page, pixels: Pixels | None, order: Sequence[int]) -> Candidates:
    """The galleries' pictures first, then the other flips', then those of the samples in `order`."""
    galleries = [block for section in page.sections for block in section.blocks if isinstance(block, Gallery)]
    panels = [item.panels[0] for gallery in galleries for item in gallery.items]
    shown = [pixels.best(panel.sample, panel.focus) for panel in panels] if pixels else []
    essential = dict.fromkeys(filter(None, shown))
    flipped = pixels.of_flips(page.flips) if pixels and page.flips else ()
    wanted = dict.fromkeys(chain(flipped, pixels.overviews(order))) if pixels else {}
    others = [picture for picture in wanted if picture not in essential]
    crops: dict[int, list[Region]] = defaultdict(list)
    for panel in panels:
        crops[panel.sample] += [panel.focus] if panel.focus else []
    samples = [*crops, *(picture.sample for picture in others)]
    drawings = _in_order(_both_versions(comparison, set(samples), crops), samples)
    return Candidates(essential=list(essential), drawings=drawings, others=lambda: others)


def stored_pictures(task: Task, report: Report) -> Candidates:
    """One report's pictures, smallest first so that the most samples have one, drawn at its own threshold."""
    assert report.outcomes
    pictures = sorted(report.album.pictures, key=lambda picture: len(picture.data))
    samples = [picture.sample for picture in pictures]
    scored = np.flatnonzero(report.samples["headline"].to_numpy())
    scored = scored[np.isin(scored, samples)]
    sizes = report.samples["width", "height"]
    drawings = (
        Drawing(sample, sizes.row(sample), thinned(shapes, ()))
        for sample, shapes in _shapes(task, report, report.outcomes, scored, scored).items()
    )
    return Candidates(drawings=_in_order(drawings, samples), others=lambda: pictures)


def _in_order(drawings: Iterable[Drawing], samples: Sequence[int]) -> tuple[Drawing, ...]:
    ranks = {sample: rank for rank, sample in enumerate(dict.fromkeys(samples))}
    return tuple(sorted(drawings, key=lambda drawing: ranks[drawing.sample]))


def _both_versions(comparison: Comparison, samples: set[int], crops: Mapping[int, list[Region]]) -> Iterator[Drawing]:
    if not comparison.scoring:
        return
    task, aligned = comparison.task, comparison.scoring.aligned
    chosen = np.flatnonzero(np.isin(aligned.pairs.new, list(samples)))
    own_crops = {index: crops.get(int(aligned.pairs.new[index]), []) for index in chosen.tolist()}
    before, after = (task.worth_drawing(side, own_crops, most=MOST_SHAPES) for side in (aligned.old, aligned.new))
    old = _shapes(task, comparison.old, before, chosen, aligned.pairs.old[chosen])
    new = _shapes(task, comparison.new, after, chosen, aligned.pairs.new[chosen])
    sizes = comparison.new.samples["width", "height"]
    masks = [{one.sample: one.masks for one in side.album.drawings} for side in (comparison.old, comparison.new)]
    for index in sorted(old.keys() & new.keys()):
        rows = int(aligned.pairs.old[index]), int(aligned.pairs.new[index])
        sample = rows[1]
        for layer, shapes, own_masks, row in zip(SIDES, (old, new), masks, rows, strict=True):
            drawn = thinned(shapes[index], crops.get(sample, ()))
            yield Drawing(sample, sizes.row(sample), drawn, layer, own_masks.get(row, ()))


def _shapes(
    task: Task, report: Report, outcomes: Outcomes, chosen: Indices, rows: Indices
) -> dict[int, tuple[Shape, ...]]:
    """For those samples of the outcomes, which are those rows of the report. A sample left out is unknown."""
    sized = report.samples["width"].is_not_null().to_numpy()[rows]
    chosen, rows = chosen[sized], rows[sized]
    if shapes := task.shapes(outcomes, chosen):
        return {index: shapes.get(index, ()) for index in chosen.tolist()}
    # Outcomes that are only counts leave what the report drew for itself.
    own = {drawing.sample: drawing.shapes for drawing in report.album.drawings}
    return {index: own[row] for index, row in zip(chosen.tolist(), rows.tolist(), strict=True) if row in own}


def _sharpness(picture: Picture) -> float:
    return picture.width_px / picture.region[2]


def _extent(picture: Picture) -> tuple[float, int]:
    return picture.region[2] * picture.region[3], picture.width_px


def _bounds(region: Region) -> Bounds:
    slack = 2  # pixels: stored boxes are rounded
    x, y, width, height = region
    return x - slack, y - slack, x + width + slack, y + height + slack
