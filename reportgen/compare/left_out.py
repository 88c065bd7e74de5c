"""The classes and slices that the old report scored, and that the comparison could not test."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from reportgen.compare.judging import samples_by_class
from reportgen.compare.pairing import Aligned, Pairing
from reportgen.compare.verdicts import FEWEST_SAMPLES
from reportgen.core.dataset import Indices, Mask
from reportgen.core.report import Report
from reportgen.core.slice_ids import level_id
from reportgen.core.wording import class_name

_SMALLEST_SLICE = 3  # a rarer value goes whenever a sample or two are dropped


@dataclass(frozen=True)
class LeftOut:
    id: str
    label: str
    scored: int  # of its samples, by the new report
    samples: int  # in the old report


def parts_left_out(old: Report, new: Report, pairing: Pairing, aligned: Aligned) -> tuple[LeftOut, ...]:
    """Those that are gone, or that have lost over half of a fair number of samples. Largest first."""
    assert old.outcomes
    scored_again = np.zeros(old.samples.height, bool)
    for pairs in (pairing.pairs, pairing.changed):
        scored_again[pairs.old] = new.samples["headline"].to_numpy()[pairs.new]
    classes = samples_by_class(old.outcomes) if old.outcomes.classes else {}
    parts = list(_slices(old, scored_again))
    for label, members in classes.items():
        name = old.outcomes.classes[label]
        scored = 0 if name in aligned.classes_removed else int(scored_again[members].sum())
        parts.append(LeftOut(name, class_name(name), scored, len(members)))
    gone = (part for part in parts if not part.scored or FEWEST_SAMPLES <= part.samples > 2 * part.scored)
    return tuple(sorted(gone, key=lambda part: -part.samples))


def _slices(old: Report, scored_again: Mask) -> Iterator[LeftOut]:
    headline = old.samples["headline"].to_numpy()

    def sizes(codes: Indices, levels: int) -> list[int]:
        return np.bincount(codes + 1, minlength=levels + 1)[1:].tolist()

    for column in old.slices:
        before = sizes(column.codes[headline], len(column.levels))
        after = sizes(column.codes[headline & scored_again], len(column.levels))
        for level, samples, scored in zip(column.levels, before, after, strict=True):
            if samples >= _SMALLEST_SLICE:
                yield LeftOut(level_id(column.name, level), f"{column.name} = {level}", scored, samples)
