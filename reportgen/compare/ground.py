"""What two reports know about the samples that they share, apart from the outcomes."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reportgen.compare.candidates import Ground
from reportgen.compare.pairing import Aligned, SamplePairs
from reportgen.compare.part_swaps import Slice
from reportgen.compare.places import shared_places
from reportgen.core.names import folded
from reportgen.core.report import Report
from reportgen.core.slices import SliceColumn
from reportgen.core.wording import SAMPLE_NOUNS
from reportgen.stats.disclosure import without_rare_slices
from reportgen.stats.traits import IMAGE_PROPERTIES, Traits


def slice_columns(old: Report, new: Report, pairs: SamplePairs) -> tuple[SliceColumn, ...]:
    """From the new report's metadata, and from columns that only the old one has."""
    known = {folded(column.name) for column in new.slices}
    # The new report may have left a column out because few samples share its values, and a diff is passed around too.
    only_old = (without_rare_slices(column) for column in old.slices if folded(column.name) not in known)
    return (
        *(replace(column, codes=column.codes[pairs.new]) for column in new.slices),
        *(replace(column, codes=column.codes[pairs.old]) for column in only_old if column),
    )


def slices_of(columns: Sequence[SliceColumn]) -> list[Slice]:
    return [
        Slice(column.name, level, members)
        for column in columns
        for code, level in enumerate(column.levels)
        if 0 < len(members := np.flatnonzero(column.codes == code)) < len(column.codes)
    ]


def ground_of(old: Report, new: Report, aligned: Aligned, columns: Sequence[SliceColumn]) -> Ground:
    pairs, labels = aligned.pairs, aligned.new.tables["labels"]
    properties = {
        name: report.samples[name].to_numpy()[rows].astype(float)
        for report, rows in ((old, pairs.old), (new, pairs.new))
        for name in IMAGE_PROPERTIES
        if name in report.samples.columns
    }
    traits = Traits(
        noun=SAMPLE_NOUNS[new.summary.sample_kind],
        properties=properties,
        slices=columns,
        classes=aligned.new.classes,
        labels=labels if aligned.new.classes else None,
    )
    keys = tuple(new.samples["key"].gather(pairs.new))
    return Ground(keys=keys, traits=traits, places=shared_places(old, new, pairs))
