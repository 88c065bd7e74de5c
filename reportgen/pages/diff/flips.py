"""What flipped between the versions: exact counts, and examples of old beside new."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from msgspec.structs import replace

from reportgen.compare.comparison import SIDES, Comparison, Scoring
from reportgen.compare.summary import ClassChange, SliceChange
from reportgen.core.dataset import Indices
from reportgen.core.objects import FlipKind, FlipTable
from reportgen.core.sections import (
    AnyBlock,
    Column,
    Figure,
    Figures,
    Flips,
    Gallery,
    GalleryItem,
    Panel,
    Region,
    Section,
    Selection,
    Table,
)
from reportgen.core.wording import counted, listed
from reportgen.pages.pictures.reused import Fetch, Pixels
from reportgen.stats.sampling import in_turn
from reportgen.tasks.base import Flip

_MOST_WORSE, _MOST_BETTER = 24, 8
_REGRESSED_SHARE = 0.75  # of a gallery, for the slices and classes that got worse
_PER_SAMPLE = 2  # before any sample gets more


@dataclass(frozen=True)
class _Case:
    sample: int  # in the new report
    region: Region | None
    caption: str


def flip_sections(
    comparison: Comparison, scoring: Scoring, flips: Sequence[Flip], pixels: Pixels | None, fetch: Fetch | None
) -> Iterator[Section]:
    if not flips:
        return
    noun = comparison.noun
    figures = tuple(
        Figure(
            f"{flip.name} {flip.noun}s".capitalize(),
            len(flip.samples),
            "count",
            _spread(flip, noun),
            selection=_selection(flip),
        )
        for flip in flips
    )
    losses = [_counted(flip) for flip in flips if not flip.better and len(flip.samples)]
    guide = "Exact counts over every sample compared; two equally good models also flip some each way."
    yield Section(
        "flips", "Failures", listed(losses) or "Nothing got worse", "What flipped", guide, (Figures(figures),)
    )
    keys = comparison.new.page.samples.keys
    for index, flip in enumerate(flips):
        if not len(flip.samples):
            continue
        cases = _examples(flip, scoring, None if fetch else pixels)
        if pixels and fetch:
            _fetch_missing(cases, keys, pixels, fetch)
        block: AnyBlock
        if comparison.new.samples["width"].null_count() < len(keys):
            block = Gallery(tuple(_gallery_item(case, keys) for case in cases), selection=_selection(flip))
        else:
            columns = (
                Column(noun.capitalize(), tuple(keys[case.sample] for case in cases)),
                Column("Change", tuple(case.caption for case in cases)),
            )
            block = Table(columns, tuple(Selection(keys[case.sample], (case.sample,)) for case in cases))
        topic = counted(len(cases), "example")
        steered = not flip.better and scoring.regressions
        guide = "Examples from the slices and classes that got worse come first." if steered else ""
        name = f"flip-{index}"
        yield Section(name, "Failures", _counted(flip), topic, guide, (block,), folded=flip.better)


def flip_table(scoring: Scoring, flips: Sequence[Flip]) -> FlipTable:
    """Every flip, in the new report's numbering."""
    kinds = tuple(FlipKind(flip.id, flip.name, flip.noun, flip.better) for flip in flips)
    labels = (np.full(len(flip.samples), -1) if flip.labels is None else flip.labels for flip in flips)
    return FlipTable(
        kinds,
        scoring.aligned.new.classes,
        kind=tuple(position for position, flip in enumerate(flips) for _ in flip.samples),
        sample=tuple(chain.from_iterable(scoring.aligned.pairs.new[flip.samples].tolist() for flip in flips)),
        label=tuple(chain.from_iterable(own.tolist() for own in labels)),
        region=tuple(chain.from_iterable(flip.regions or (None,) * len(flip.samples) for flip in flips)),
        caption=tuple(chain.from_iterable(flip.captions for flip in flips)),
    )


def _selection(flip: Flip) -> Selection | None:
    return Selection(f"{flip.name} {flip.noun}s".capitalize(), flips=Flips(flip.id)) if len(flip.samples) else None


def _counted(flip: Flip) -> str:
    return counted(len(flip.samples), f"{flip.name} {flip.noun}")


def _spread(flip: Flip, noun: str) -> str:
    return f"in {counted(len(np.unique(flip.samples)), noun)}"


def _examples(flip: Flip, scoring: Scoring, pixels: Pixels | None) -> list[_Case]:
    """Cases with pixels where there are any, taking the regressed slices and classes in turn."""
    samples = scoring.aligned.pairs.new[flip.samples].tolist()
    regions = flip.regions or (None,) * len(samples)
    cases: Sequence[int] = range(len(samples))
    if pixels:
        cases = [case for case in cases if pixels.best(samples[case], regions[case])] or cases
    seen: Counter[int] = Counter()

    def turn(case: int) -> tuple[bool, int]:
        seen[samples[case]] += 1
        return regions[case] is None, (seen[samples[case]] - 1) // _PER_SAMPLE

    cases = sorted(cases, key=turn)
    most = _MOST_BETTER if flip.better else _MOST_WORSE
    queues = [] if flip.better else list(_regressed(flip, cases, scoring, most))
    urgent = list(in_turn(queues))[: int(most * _REGRESSED_SHARE)]
    chosen = list(dict.fromkeys(chain(urgent, cases[: 2 * most])))[:most]
    return [
        _Case(samples[case], regions[case], " · ".join(filter(None, (flip.captions[case], note))))
        for case, note in zip(chosen, _slices_holding(flip.samples[chosen], scoring), strict=True)
    ]


def _regressed(flip: Flip, cases: Sequence[int], scoring: Scoring, most: int) -> Iterator[list[int]]:
    """For each slice or class that got worse, its first cases."""
    order = np.array(cases)
    for part in scoring.regressions[:most]:
        inside = np.isin(flip.samples[order], scoring.members_of(part))
        if isinstance(part, ClassChange) and flip.labels is not None:
            inside &= flip.labels[order] == scoring.class_number(part)
        yield order[inside][:most].tolist()


def _slices_holding(samples: Indices, scoring: Scoring) -> list[str]:
    """For each sample, the first slice that got worse and holds it. A caption already names the class."""
    names = np.full(len(samples), "", object)
    for part in reversed(scoring.regressions):
        if isinstance(part, SliceChange):
            names[np.isin(samples, scoring.members_of(part))] = part.label
    return list(names)


def _fetch_missing(cases: Sequence[_Case], keys: Sequence[str], pixels: Pixels, fetch: Fetch) -> None:
    missing = [case for case in cases if not pixels.best(case.sample, case.region)]
    fetched = fetch([(keys[case.sample], case.region) for case in missing])
    pixels.add(replace(picture, sample=case.sample) for case, picture in zip(missing, fetched, strict=True) if picture)


def _gallery_item(case: _Case, keys: Sequence[str]) -> GalleryItem:
    panels = tuple(Panel(case.sample, case.region, layer) for layer in SIDES)
    return GalleryItem(panels, " · ".join(filter(None, (case.caption, keys[case.sample]))))
