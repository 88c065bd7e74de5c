"""Escapes and false rejects: as pictures under their heat maps, as columns, and as changes between two versions."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from reportgen.core.columns import category_column, number_column
from reportgen.core.dataset import Indices, Mask
from reportgen.core.outcomes import Outcomes
from reportgen.core.page import SampleColumn, Shape
from reportgen.core.sections import Gallery, GalleryItem, Panel, Section, Selection
from reportgen.core.wording import counted, show
from reportgen.imaging.contours import patches
from reportgen.imaging.score_maps import Heat, heat_grids, read_defect_mask, stretched
from reportgen.stats.sampling import in_turn
from reportgen.stats.spacing import spread
from reportgen.tasks.anomaly.parts import Parts
from reportgen.tasks.base import Flip
from reportgen.tasks.scored import ScoredRun

_SHOWN = 12
_MAPS_FOR_A_SCALE = 48
_MOST_OUTLINES = 12
_OUTCOMES = ("good, passed", "good, rejected", "defect, escaped", "defect, caught")


def sample_columns(outcomes: Outcomes) -> tuple[SampleColumn, ...]:
    parts = Parts.of(outcomes)
    # From a half to 1, the more of the other side that a part is wrongly ranked against
    errors = (parts.rejected != parts.defect) * (1 - np.nan_to_num(parts.placements) / 2)
    codes = np.nan_to_num(parts.spread(2.0 * parts.defect + parts.rejected, outcomes.size), nan=-1).astype(int)
    return (
        number_column("Errors", parts.spread(errors, outcomes.size), origin="model", id="errors"),
        category_column("Outcome", _OUTCOMES, codes, origin="model", id="outcome"),
        number_column("Score", parts.spread(parts.scores, outcomes.size), origin="model", id="score"),
    )


def failure_sections(run: ScoredRun) -> Iterator[Section]:
    outcomes = run.outcomes.only(run.in_headline)
    parts = Parts.of(outcomes)
    maps = dict(outcomes.tables["files"].select("sample", "map").drop_nulls().iter_rows())
    legend = " The warmer the colour, the higher the score, on one scale for all pictures." if maps else ""

    def gallery(rows: Indices, label: str) -> Gallery:
        by_class = (rows[parts.labels[rows] == each].tolist() for each in dict.fromkeys(parts.labels[rows].tolist()))
        samples = parts.samples[list(in_turn(by_class))[:_SHOWN]].tolist()
        heat = _heat(samples, maps)
        items = (
            GalleryItem((Panel(sample, heat=heat.get(sample, ())),), key)
            for sample, key in zip(samples, run.dataset.keys(samples), strict=True)
        )
        return Gallery(tuple(items), Selection(label, tuple(parts.samples[rows].tolist()), ranked=True))

    if len(rows := parts.escapes):
        title = f"{len(rows):,} of {counted(parts.defect.sum(), 'defect')} {'escapes' if len(rows) == 1 else 'escape'}"
        guide = f"The lowest scores of each kind in turn: these are the hardest to catch at any threshold.{legend}"
        yield Section("escapes", "Failures", title, "Escapes", guide, (gallery(rows, "Defects that escape"),))
    if len(rows := parts.false_rejects):
        title = f"{len(rows):,} of {counted((~parts.defect).sum(), 'good part')}"
        title += f" {'is' if len(rows) == 1 else 'are'} rejected"
        guide = f"The highest scores first; check that each is really good before blaming the model.{legend}"
        blocks = (gallery(rows, "Good parts rejected"),)
        yield Section("false-rejects", "Failures", title, "False rejects", guide, blocks)
    if len(rows := parts.rising(parts.defect & parts.rejected)):
        title = f"{counted(len(rows), 'defect is', 'defects are')} caught"
        guide = f"The narrowest catches of each kind in turn; check that it is the defect that scores high.{legend}"
        yield Section("caught", "Failures", title, "Narrow catches", guide, (gallery(rows, "Defects caught"),), True)


def _heat(samples: list[int], maps: dict[int, str]) -> dict[int, Heat]:
    mapped = [sample for sample in samples if sample in maps]
    if not mapped:
        return {}
    grids = heat_grids([maps[sample] for sample in mapped], scaled_like=spread(list(maps.values()), _MAPS_FOR_A_SCALE))
    return dict(zip(mapped, grids, strict=True))


def drawn(rows: pl.DataFrame, classes: tuple[str, ...]) -> dict[int, tuple[Shape, ...]]:
    """From each part's `label`, `mask`, size and `score`."""
    shapes = {}
    for sample, label, mask, width, height, score in rows["sample", "label", "mask", "width", "height", "score"].rows():
        own = [Shape("label", classes[label], ())]
        if score is not None:
            own.append(Shape("prediction", f"score {show(score, 'number')}", ()))
        if mask:
            faulty = stretched(read_defect_mask(mask).astype(np.float32), (width, height)) >= 0.5
            own += [Shape("label", classes[label], patch.points) for patch in patches(faulty)[:_MOST_OUTLINES]]
        shapes[sample] = tuple(own)
    return shapes


def verdict_flips(old: Outcomes, new: Outcomes) -> tuple[Flip, ...]:
    before, after = Parts.of(old), Parts.of(new)
    after_rejected = after.rejected
    gains = np.abs(np.nan_to_num(after.placements - before.placements))

    def flip(flip_id: str, name: str, noun: str, chosen: Mask, *, better: bool) -> Flip:
        rows = np.flatnonzero(chosen)
        rows = rows[np.argsort(-gains[rows], kind="stable")]
        captions = tuple(
            f"{new.classes[after.labels[row]]}: now {'rejected' if after_rejected[row] else 'passed'}" for row in rows
        )
        return Flip(name, noun, better, after.samples[rows], captions, id=flip_id, labels=after.labels[rows])

    passes, is_stopped, defect = before.rejected & ~after.rejected, ~before.rejected & after.rejected, after.defect
    return (
        flip("newly_escaped_defects", "newly escaped", "defect", passes & defect, better=False),
        flip("newly_rejected_good_parts", "newly rejected", "good part", is_stopped & ~defect, better=False),
        flip("newly_caught_defects", "newly caught", "defect", is_stopped & defect, better=True),
        flip("newly_passed_good_parts", "newly passed", "good part", passes & ~defect, better=True),
    )
