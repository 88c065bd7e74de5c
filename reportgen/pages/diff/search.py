"""What the search for unmarked regressions found, with pictures of it."""

from collections.abc import Iterator

import numpy as np

from reportgen.compare.comparison import SIDES, Comparison, Scoring
from reportgen.compare.summary import PartChange
from reportgen.core.sections import Gallery, GalleryItem, Panel, Section, Selection
from reportgen.core.wording import listed
from reportgen.pages.diff.scores import parts_forest
from reportgen.pages.pictures.reused import Pixels

_PICTURED = 6
_TOPIC = "Search for regressions"


def search_section(comparison: Comparison, scoring: Scoring, pixels: Pixels | None) -> Iterator[Section]:
    judgement = scoring.judgement
    if not judgement.searched:
        return
    kinds = " and kinds of object" if comparison.task.kind.has_objects else ""
    guide = (
        f"One test covered {judgement.searched:,} sets of similar {comparison.noun}s{kinds}. "
        "It allows for having looked in so many places."
    )
    found = [part for part in scoring.regressions if part in judgement.found]
    if not found:
        title = f"A search found no {'other ' if scoring.regressions else ''}part of the data that got clearly worse"
        yield Section("search", "Slices", title, _TOPIC, guide, (), folded=True)
        return
    guide += " The worst that a search finds tends to overstate the loss a little."
    galleries = (gallery for part in found for gallery in _gallery(comparison, scoring, part, pixels))
    title = f"Worse on {listed([part.label for part in found], most=3)}"
    yield Section(
        "search", "Changes", title, _TOPIC, guide, (parts_forest(found, scoring, comparison.noun), *galleries)
    )


def _gallery(comparison: Comparison, scoring: Scoring, part: PartChange, pixels: Pixels | None) -> Iterator[Gallery]:
    """Old beside new, for the samples that got worst among those that the reports have pictures of."""
    rows = scoring.worst_rows(part)
    worsened = rows[: np.count_nonzero(scoring.worsening[scoring.members_of(part)] > 0)].tolist()
    pictured = [row for row in worsened if pixels and pixels.best(row, None)][:_PICTURED]
    keys = comparison.new.samples["key"]
    if items := tuple(GalleryItem(tuple(Panel(row, layer=side) for side in SIDES), keys[row]) for row in pictured):
        selection = Selection(part.label, tuple(rows.tolist()), ranked=True)
        yield Gallery(items, selection=selection, title=part.label[:1].upper() + part.label[1:])
