"""The largest differences between two builds or models, as pictures or as rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
import polars as pl

from reportgen.compare.parity.differences import Differences
from reportgen.core.kinds import Kind
from reportgen.core.predictions import Predictions
from reportgen.core.sections import Column, Gallery, GalleryItem, Panel, Section, Selection, Table
from reportgen.core.wording import counted, show, show_together
from reportgen.imaging.boxes import BOX
from reportgen.imaging.masks import decode_png
from reportgen.imaging.score_maps import Heat, heat_grids

MOST_EXAMPLES = 12
_HEAT_CELLS = 48
_SIDES = ("first", "second")

Case = dict[str, Any]  # a row of `Differences.cases`


@dataclass(frozen=True, kw_only=True)
class SideBySide:
    keys: pl.Series
    names: Sequence[str]
    noun: str
    called: str  # what each side is: "build"
    predictions: tuple[Predictions, Predictions]
    differences: Differences
    threshold: float | None
    iou: float | None
    pictured: Sequence[int]  # the differing samples that there is a picture of, in order

    @property
    def kind(self) -> Kind:
        return self.predictions[0].kind

    @property
    def everything(self) -> Selection:
        return Selection(f"{self.noun.capitalize()}s that differ", (*self.differences.differing.tolist(),), ranked=True)


def answers_noun(kind: Kind) -> str:
    if kind is Kind.SEVERAL_CLASSES:
        return "labels"
    return "detections" if kind.has_objects else "foreground pixels" if kind.has_pixel_masks else "predictions"


def examples_section(result: SideBySide) -> Iterator[Section]:
    differing = result.everything.samples
    if not differing:
        return
    examples = list(result.pictured or differing)[:MOST_EXAMPLES]
    cases = result.differences.cases.filter(pl.col("sample").is_in(examples))
    largest = cases.sort("size", descending=True, maintain_order=True).unique("sample", keep="first")
    shown = sorted(largest.iter_rows(named=True), key=lambda case: examples.index(case["sample"]))
    title = f"{counted(len(differing), result.noun)} {'gets' if len(differing) == 1 else 'get'} another answer"
    if result.pictured:
        block: Table | Gallery = Gallery(tuple(_side_by_side(result, case) for case in shown), result.everything)
    else:
        block = _table(result, shown)
    guide = f"Neither {result.called} is taken to be right. The largest differences come first."
    yield Section("differences", "Changes", title, "Largest differences", guide, (block,))


def _table(result: SideBySide, cases: list[Case]) -> Table:
    keys = tuple(result.keys[case["sample"]] for case in cases)
    answers = zip(*(_answers(result, case) for case in cases), strict=True)
    return Table((Column(result.noun.capitalize(), keys), *map(Column, result.names, answers)))


def _side_by_side(result: SideBySide, case: Case) -> GalleryItem:
    sample = case["sample"]
    focus = tuple(case[side] for side in BOX) if result.kind.has_objects else None
    panels = tuple(
        Panel(sample, focus, name, f"{name}: {answer}", heat)
        for name, answer, heat in zip(result.names, _answers(result, case), _heat(result, sample), strict=True)
    )
    has_moved = result.kind.has_objects and 0 < (case["overlap"] or 0) < (result.iou or 0)
    note = f" · they overlap by {show(case['overlap'])}" if has_moved else ""
    return GalleryItem(panels, f"{result.keys[sample]}{note}", states_outcome=True)


def _answers(result: SideBySide, case: Case) -> list[str]:
    """What each build said."""
    if result.kind.predicts_numbers:
        scores, threshold = (
            [case[f"{side}_score"] for side in _SIDES],
            result.threshold if result.kind.has_defects else None,
        )
        verdicts = ("" if threshold is None else ", rejected" if one >= threshold else ", passed" for one in scores)
        return [text + verdict for text, verdict in zip(show_together(*scores, unit="number"), verdicts, strict=True)]
    classes = result.predictions[0].classes
    answers = []
    for side in _SIDES:
        label, score = case[f"{side}_label"], case[f"{side}_score"]
        name = classes[label] if label is not None and label < len(classes) else "nothing"
        if score is None:
            answers.append(name)
        else:
            answers.append(f"{name} {score:.2f}" + (", too low to count" if score < (result.threshold or 0) else ""))
    return answers


def _heat(result: SideBySide, sample: int) -> list[Heat]:
    """For each build: where the masks differ, or its own score map."""
    if result.kind.has_pixel_masks:
        return [_differing_pixels(result, sample)] * 2
    maps = [side.rows.filter(sample=sample)["map"][0] for side in result.predictions if result.kind.has_defects]
    return heat_grids(maps, scaled_like=maps) if maps and all(maps) else [(), ()]


def _differing_pixels(result: SideBySide, sample: int) -> Heat:
    old, new = (decode_png(side.rows.filter(sample=sample)["mask"][0]) for side in result.predictions)
    shares = cv2.resize((old != new).astype(np.float32), (_HEAT_CELLS, _HEAT_CELLS), interpolation=cv2.INTER_AREA)
    return tuple(map(tuple, (shares / shares.max()).astype(float).round(2).tolist()))
