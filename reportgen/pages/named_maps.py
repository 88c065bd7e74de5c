"""Maps for the pages that are made from saved reports, with the names that a report gave its regions."""

from collections.abc import Mapping

import numpy as np

from reportgen.analysis.embedding.drawing import layout_of
from reportgen.analysis.embedding.fields import Grid, WeakAreas
from reportgen.core.dataset import Floats, Indices
from reportgen.core.embedding import StoredEmbedding
from reportgen.core.report import Report
from reportgen.core.sections import Area, Map
from reportgen.core.wording import counted
from reportgen.stats.alignment import standardised


def named_map(
    report: Report, samples: Indices, layouts: Mapping[str, Floats], overlay: str, worsening: Floats | None = None
) -> Map:
    """`samples` gives each point's sample of that report. `worsening` is the rise in each sample's error."""
    codes, areas = _areas(report, samples)
    drawn = tuple(
        layout_of(name, places, codes, None if worsening is None else _worse_areas(places, worsening[samples]))
        for name, places in layouts.items()
    )
    return Map(
        tuple(samples.tolist()),
        drawn,
        overlay=overlay,
        areas=areas,
        area_codes=() if codes is None else tuple(codes.tolist()),
        weak_meaning="errors rose more here than elsewhere" if any(one.weak_contours for one in drawn) else "",
    )


def stored_map(
    report: Report, embedding: StoredEmbedding, points: Indices, overlay: str, worsening: Floats | None = None
) -> Map:
    layouts = {embedding.reducer.upper(): standardised(embedding.coordinates[points])}
    return named_map(report, embedding.samples[points], layouts, overlay, worsening)


def _worse_areas(places: Floats, worsening: Floats) -> WeakAreas | None:
    """Not those that merely gained less than the rest."""
    found = Grid(places).weak_areas(worsening)
    return found if found and found.errors[0] > 0 else None


def _areas(report: Report, samples: Indices) -> tuple[Indices | None, tuple[Area, ...]]:
    """Those of the report's own map that hold any of the samples, counted afresh."""
    blocks = (block for section in report.page.sections for block in section.blocks)
    own = next((block for block in blocks if isinstance(block, Map) and block.areas and not block.objects), None)
    if own is None or not np.isin(samples, own.samples).all():
        return None, ()
    by_sample = np.zeros(max(own.samples) + 1, int)
    by_sample[list(own.samples)] = own.area_codes
    used, codes = np.unique(by_sample[samples], return_inverse=True)
    sizes = np.bincount(by_sample[np.unique(samples)])
    noun = report.page.samples.noun
    return codes, tuple(Area(own.areas[code].name, counted(int(sizes[code]), noun)) for code in used)
