"""The diff of two reports on one pool: where the models disagree, and no verdict."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import polars as pl
from msgspec import structs

from reportgen.compare.comparison import Comparison, compare
from reportgen.compare.disagreement import Disagreement, disagreement_of
from reportgen.compare.parity.agreement import METRICS
from reportgen.compare.report_sets import distinct
from reportgen.compare.summary import DiffSummary
from reportgen.core.columns import number_column, plain
from reportgen.core.kinds import Kind
from reportgen.core.page import ClassMask, Drawing, Page, Picture, Shape
from reportgen.core.report import Report
from reportgen.core.sections import Column, Download, Figure, Gallery, Map, Section, Selection, Table
from reportgen.core.settings import Settings
from reportgen.core.unlabelled import Agreement
from reportgen.core.wording import counted, show
from reportgen.gates.requirements import Requirement
from reportgen.imaging.masks import NO_CLASS, NO_CLASS_CODE, decode_png
from reportgen.pages.diff.page import Compared, diff_reports
from reportgen.pages.parity.examples import SideBySide, answers_noun, examples_section
from reportgen.pages.pictures.budget import Candidates
from reportgen.pages.pictures.predicted import predicted_shapes
from reportgen.pages.pictures.reused import Fetch, Pixels
from reportgen.pages.pictures.thinning import thinned
from reportgen.stats.disclosure import FEWEST_SHARING
from reportgen.tasks import TASKS
from reportgen.tasks.semantic_segmentation.regions import class_mask

_DIFFERENCE = "difference"  # the id of a column
_MOST_PICTURES, _MOST_FETCHED = 240, 48


def diff_pools(old: Report, new: Report, settings: Settings, *, fetch: Fetch | None = None) -> Compared[DiffSummary]:
    """The diff of the data, with the models' agreement in place of scores."""
    comparison = compare(old, new, settings)
    found = disagreement_of(comparison, settings)
    rules = {text: Requirement.parse(text, place="--require") for text in settings.require}
    own = {text: rule for text, rule in rules.items() if rule.metric in METRICS and not rule.is_drop}
    of_data = diff_reports(
        old, new, structs.replace(settings, require=tuple(text for text in rules if text not in own))
    )
    gates = (*(rule.check(found.summary.metrics, METRICS.__getitem__) for rule in own.values()), *of_data.summary.gates)

    pixels = None if settings.no_images else _pixels(comparison, found, fetch)
    shown = _side_by_side(comparison, found, pixels)
    summary = structs.replace(
        of_data.summary, message=_lead(shown, found.summary), agreement=found.summary, gates=gates
    )
    page = _page(of_data.page, summary, shown, (*_examples(shown), *_by_class(shown), *_by_slice(new, shown)))
    return Compared(page, _pictures(comparison, found, shown, page, pixels), summary)


def _pixels(comparison: Comparison, found: Disagreement, fetch: Fetch | None) -> Pixels:
    pixels = Pixels(comparison)
    lacking = [one for one in found.differences.differing[:_MOST_FETCHED].tolist() if not pixels.best(one, None)]
    if fetch and lacking:
        pictures = fetch([(key, None) for key in comparison.new.samples["key"].gather(lacking)])
        pixels.add(structs.replace(one, sample=sample) for sample, one in zip(lacking, pictures, strict=True) if one)
    return pixels


def _side_by_side(comparison: Comparison, found: Disagreement, pixels: Pixels | None) -> SideBySide:
    pictured = [one for one in found.differences.differing.tolist() if pixels and pixels.best(one, None)]
    return SideBySide(
        keys=comparison.new.samples["key"],
        names=distinct([comparison.old.summary.name, comparison.new.summary.name]),
        noun=comparison.noun,
        called="model",
        predictions=found.predictions,
        differences=found.differences,
        threshold=found.summary.threshold,
        iou=found.summary.iou,
        pictured=pictured,
    )


def _lead(shown: SideBySide, summary: Agreement) -> str:
    agreement, answers = summary.metrics["agreement"], answers_noun(shown.kind)
    if agreement.value is None:
        return f"Neither model gives any {answers} on these {shown.noun}s."
    interval = "" if agreement.low is None else f" (95% interval {show(agreement.low)} to {show(agreement.high)})"
    differing = f"{len(summary.differing):,} of {counted(summary.samples, shown.noun)}"
    where = f", and differ on {differing}" if summary.differing else ""
    return f"The models agree on {show(agreement.value)} of {answers}{interval}{where}."


def _page(of_data: Page, summary: DiffSummary, shown: SideBySide, sections: tuple[Section, ...]) -> Page:
    agreement, found = summary.agreement, shown.differences
    assert agreement
    ran = shown.predictions[0].ran
    columns = (
        number_column("Difference", np.where(ran, found.distance.numerators, np.nan), origin="model", id=_DIFFERENCE),
        number_column("Agreement", found.agreement.by_sample, origin="model", unit="fraction", id="agreement"),
    )
    meanings = {
        "agreement": "The share of answers that both models give",
        "overlap": "Of the detections that both make",
    }
    figures = [
        Figure(METRICS[name].label, estimate, METRICS[name].unit, meanings.get(name, METRICS[name].meaning))
        for name, estimate in agreement.metrics.items()
    ]
    differing = shown.everything if agreement.differing else None
    figures.append(
        Figure(f"{shown.noun.capitalize()}s that differ", len(agreement.differing), "count", selection=differing)
    )
    return structs.replace(
        of_data,
        subtitle=f"{of_data.subtitle} · {counted(agreement.samples, f'unlabelled {shown.noun}')} compared",
        lead=summary.message,
        advice=" ".join(_advice(summary, shown)),
        caveats=(*_caveats(summary, agreement, shown.kind), *of_data.caveats),
        figures=tuple(figures),
        checks=summary.gates,
        sections=(*sections, *map(_showing_differences, of_data.sections)),
        samples=structs.replace(of_data.samples, columns=(*of_data.samples.columns, *columns), order_by=_DIFFERENCE),
    )


def _showing_differences(section: Section) -> Section:
    blocks = (structs.replace(one, overlay="agreement") if isinstance(one, Map) else one for one in section.blocks)
    return structs.replace(section, blocks=tuple(blocks))


def _advice(summary: DiffSummary, shown: SideBySide) -> Iterator[str]:
    assert summary.agreement
    if failed := sum(not check.passed for check in summary.gates):
        yield f"This fails {counted(failed, 'release check')}."
    if summary.agreement.differing:
        yield "Without labels, neither model can be called right."
        yield f"To find out, label {shown.noun}s on which they differ."
    else:
        yield "The models give the same answers. Without labels, nothing says whether those are right."


def _caveats(summary: DiffSummary, agreement: Agreement, kind: Kind) -> Iterator[str]:
    if agreement.iou is not None:
        measure = TASKS[kind.task].match_measure
        yield f"Two detections agree when they have one class and {measure} of {agreement.iou:g} or more."
    if agreement.threshold is not None:
        yield f"An answer counts from a score of {agreement.threshold:g}."
    elif (old := summary.old.threshold) and (new := summary.new.threshold) and old != new:
        own = ("by class" if one.by_class else f"{one.value:g}" for one in (old, new))
        yield f"Each model's answers count from its own report's threshold: {' and '.join(own)}."
    if agreement.value_tolerance is not None:
        tolerance = show(agreement.value_tolerance, "number")
        yield f"Two predictions agree when they are within {tolerance}: a tenth of the old ones' standard deviation."


def _examples(shown: SideBySide) -> Iterator[Section]:
    differing = shown.everything.samples
    save = Download(f"Save the {counted(len(differing), 'name')}", "differing.txt", samples=differing)
    return (structs.replace(section, blocks=(*section.blocks, save)) for section in examples_section(shown))


def _by_class(shown: SideBySide) -> Iterator[Section]:
    """The kinds of disagreement, such as a class that only one model finds."""
    cases, classes = shown.differences.cases, shown.predictions[0].classes
    if shown.kind.has_values or cases.is_empty():
        return
    said = [
        pl.when(pl.col(f"{side}_score").fill_null(1) >= max(shown.threshold or 0, 1e-9))
        .then(f"{side}_label")
        .alias(side)
        for side in ("first", "second")
    ]
    ordered = cases.sort("size", descending=True, maintain_order=True).select("sample", *said)
    members: dict[tuple[str, str], dict[int, None]] = {}
    counts: Counter[tuple[str, str]] = Counter()
    for sample, *labels in ordered.iter_rows():
        before, after = (classes[one] if one is not None and one < len(classes) else "nothing" for one in labels)
        pair = before, f"{after}, elsewhere" if before == after else after
        members.setdefault(pair, {})[sample] = None
        counts[pair] += 1
    pairs = sorted(members, key=lambda pair: (-len(members[pair]), -counts[pair], pair))
    columns = (
        *(Column(f"{name} says", tuple(pair[side] for pair in pairs)) for side, name in enumerate(shown.names)),
        Column(f"{shown.noun.capitalize()}s", tuple(len(members[pair]) for pair in pairs), "count"),
    )
    selections = tuple(Selection(" against ".join(pair), tuple(members[pair]), ranked=True) for pair in pairs)
    title = f"Most often, {shown.names[0]} says {pairs[0][0]} and {shown.names[1]} says {pairs[0][1]}"
    guide = f"A row counts the {shown.noun}s with at least one such difference."
    if shown.kind.has_objects:
        guide += " A second detection of one object has no partner, so the other model says nothing to it."
    yield Section("by-class", "Changes", title, "Kinds of disagreement", guide, (Table(columns, selections),))


def _by_slice(new: Report, shown: SideBySide) -> Iterator[Section]:
    agreement, ran = shown.differences.agreement, shown.predictions[0].ran
    rows = []
    for column in (one for one in new.page.samples.columns if one.origin == "metadata" and one.codes):
        codes, size = np.array(column.codes) + 1, len(column.levels) + 1
        counts, same, given = (
            np.bincount(codes, one, size)[1:] for one in (ran, agreement.numerators, agreement.denominators)
        )
        for code in np.flatnonzero((counts >= FEWEST_SHARING) & (counts < ran.sum()) & (given > 0)):
            name = f"{column.name}: {column.levels[code]}"
            selection = Selection(name, tuple(np.flatnonzero(ran & (codes == code + 1)).tolist()))
            rows.append((same[code] / given[code], int(counts[code]), selection))
    if not rows or shown.differences.cases.is_empty():
        return
    shares, counts, selections = zip(*sorted(rows, key=lambda row: row[0]), strict=True)
    columns = (
        Column("Slice", tuple(one.label for one in selections)),
        Column(f"{shown.noun.capitalize()}s", counts, "count"),
        Column("Agreement", plain(shares), "fraction"),
    )
    title = f"Agreement is lowest on {selections[0].label}, at {show(shares[0])}"
    guide = "Some slice is always lowest, and a small one may be so by chance."
    yield Section("by-slice", "Changes", title, "Agreement by slice", guide, (Table(columns, selections),))


def _pictures(
    comparison: Comparison, found: Disagreement, shown: SideBySide, page: Page, pixels: Pixels | None
) -> Candidates:
    if pixels is None:
        return Candidates()
    galleries = (block for section in page.sections for block in section.blocks if isinstance(block, Gallery))
    first = [item.panels[0].sample for gallery in galleries for item in gallery.items]
    samples = list(dict.fromkeys([*first, *found.differences.differing.tolist()]))
    pictures: list[Picture] = list(pixels.overviews(samples))[:_MOST_PICTURES]
    drawings = tuple(
        Drawing(picture.sample, comparison.new.samples["width", "height"].row(picture.sample), shapes, name, masks)
        for picture in pictures
        for name, (shapes, masks) in zip(shown.names, _layers(found, picture.sample), strict=True)
    )
    return Candidates(essential=pictures[: len(first)], drawings=drawings, others=lambda: pictures[len(first) :])


def _layers(found: Disagreement, sample: int) -> Iterator[tuple[tuple[Shape, ...], tuple[ClassMask, ...]]]:
    for side in found.predictions:
        rows = side.rows.filter(sample=sample)
        if side.kind.has_pixel_masks:
            labels = decode_png(rows["mask"][0]).astype(int)
            yield (), (class_mask("prediction", np.where(labels == NO_CLASS_CODE, NO_CLASS, labels), side.classes),)
        elif side.kind.has_values:
            yield (), ()
        else:
            counted_rows = rows.filter(pl.col("score").fill_null(1) >= found.least_score)
            yield thinned(predicted_shapes(counted_rows, side.kind, side.classes), ()), ()
