"""Puts the page of `parity` together, and words its first screen."""

from collections.abc import Iterator

from reportgen.compare.parity.agreement import METRICS
from reportgen.core.columns import number_column
from reportgen.core.page import Page, SampleTable
from reportgen.core.sections import Column, Figure, Section, Table
from reportgen.core.wording import counted, listed, show
from reportgen.pages.parity.examples import answers_noun, examples_section
from reportgen.pages.parity.graph import culprit_in_words, graph_section
from reportgen.pages.parity.result import ParityResult
from reportgen.pages.parity.speed import speed_in_words, speed_section
from reportgen.pages.report.assumptions import inferred_in_words
from reportgen.tasks import TASKS

_NEARLY_ALL = 0.99


def parity_page(result: ParityResult) -> Page:
    summary, found = result.summary, result.differences
    first, second = result.names
    change = number_column("Difference", found.distance.numerators, origin="model")
    agreement = number_column("Agreement", found.agreement.by_sample, origin="model", unit="fraction")
    shown = (METRICS[name] for name in summary.metrics if name != "latency_ms")
    return Page(
        kind="parity",
        title=f"{first} against {second}",
        subtitle=f"{result.dataset.name} · {counted(summary.samples, result.noun)} compared",
        lead=f"{_lead(result)} {speed}." if (speed := speed_in_words(result)) else _lead(result),
        advice=_advice(result),
        caveats=tuple(_caveats(result)),
        figures=tuple(Figure(one.label, summary.metrics[one.id], one.unit, one.meaning) for one in shown),
        checks=summary.gates,
        sections=(
            *examples_section(result.side_by_side),
            *graph_section(result),
            *speed_section(result),
            _builds(result),
        ),
        classes=result.predictions[0].classes,
        samples=SampleTable(tuple(result.dataset.samples["key"]), (agreement, change), result.noun, change.id),
    )


def _lead(result: ParityResult) -> str:
    summary, agreement = result.summary, result.summary.metrics["agreement"]
    if agreement.value is None:
        return f"Neither build gives any {answers_noun(result.kind)} on these {result.noun}s."
    interval = "" if agreement.low is None else f" (95% interval {show(agreement.low)} to {show(agreement.high)})"
    differing = f"{len(summary.differing):,} of {counted(summary.samples, result.noun)}"
    where = f", and differ on {differing}" if summary.differing else ""
    return f"They agree on {show(agreement.value)} of {answers_noun(result.kind)}{interval}{where}."


def _advice(result: ParityResult) -> str:
    summary, agreement = result.summary, result.summary.metrics["agreement"].value
    if agreement is None:
        return f"Nothing was compared. Use {result.noun}s that the model answers, or a lower --threshold."
    if agreement == 1:
        return "The builds give the same answers."
    opening = "The builds give nearly the same answers." if agreement >= _NEARLY_ALL else "The builds differ."
    if summary.culprit:
        return f"{opening} {culprit_in_words(summary.culprit, result.names)}"
    if agreement >= _NEARLY_ALL:
        return opening
    if summary.setup_changes:
        return f"{opening} Their files ask for them to be run differently: see the table of the builds."
    gradual = " No single node is to blame." if summary.trace.points else ""
    return f"{opening}{gradual} To learn whether {result.names[1]} is worse, evaluate both on labelled data and diff."


def _caveats(result: ParityResult) -> Iterator[str]:
    summary = result.summary
    if summary.iou is not None:
        yield (
            f"Two detections agree when both score {summary.threshold:g} or more, have one class, "
            f"and have {TASKS[summary.task].match_measure} of {summary.iou:g} or more."
        )
    elif summary.threshold is not None and result.kind.has_defects:
        yield f"A part is rejected from a score of {summary.threshold:g}."
    elif summary.threshold is not None:
        yield f"A label counts from a score of {summary.threshold:g}."
    if summary.value_tolerance is not None:
        tolerance = show(summary.value_tolerance, "number")
        yield f"Two predictions agree when they are within {tolerance}: 1% of the predictions' standard deviation."
    if summary.unreadable:
        yield f"Left out, as they could not be read: {listed(summary.unreadable)}."
    yield from inferred_in_words(summary.assumptions)


def _builds(result: ParityResult) -> Section:
    facts = []
    for build in result.summary.builds:
        size = show(build.size_bytes, "bytes") if build.size_bytes else None
        identity = {"Family": build.family, "SHA-256": build.hash[:12], "Size": size, "Number format": build.precision}
        facts.append(identity | build.setup)
    rows = tuple(name for name in facts[0] | facts[1] if any(side.get(name) for side in facts))
    sides = (Column(name, tuple(map(side.get, rows))) for name, side in zip(result.names, facts, strict=True))
    is_changed = bool(result.summary.setup_changes)
    title = "The builds are run differently" if is_changed else "The two builds"
    guide = "A build takes from the other any setting that its own file does not state."
    table = Table((Column("Setting", rows), *sides))
    return Section("builds", "Model and provenance", title, "Builds", guide, (table,), folded=not is_changed)
