"""Where along the graph two builds part."""

from collections.abc import Iterator, Mapping, Sequence

from reportgen.compare.parity.tracing import Culprit, Untraced
from reportgen.core.sections import Axis, Column, Curve, Marker, Note, Section, Series, Table
from reportgen.core.wording import counted, percent
from reportgen.pages.parity.result import ParityResult

_UNTRACED: Mapping[Untraced, tuple[str, str]] = {
    "not-onnx": ("The graphs were not compared", "That needs two ONNX files that see whole images or rows."),
    "no-shared-tensors": (
        "The graphs could not be lined up",
        "Tensors are paired by name. Quantising and converting keep the names; exporting again may not.",
    ),
    "set-up": (
        "The graphs hardly differ",
        "Fed and decoded alike, the two networks give practically the same answers on the samples that differ most.",
    ),
}
_TOPIC = "Along the graph"


def culprit_in_words(culprit: Culprit, names: Sequence[str]) -> str:
    share, build = percent(culprit.share), names[culprit.build]
    if not culprit.is_quantiser:
        node = f"the {culprit.operator} that computes {culprit.tensor}"
        return f"In {build}, {node} causes {share} of the difference. Check its weights and settings."
    steps = f", which rounds it to steps of {culprit.step:.3g}," if culprit.step else ""
    return (
        f"In {build}, the quantiser of {culprit.tensor}{steps} causes {share} of the difference. "
        "Quantise again with that tensor left in floating point."
    )


def graph_section(result: ParityResult) -> Iterator[Section]:
    trace = result.summary.trace
    if trace.untraced:
        if trace.untraced in _UNTRACED:
            title, note = _UNTRACED[trace.untraced]
            yield Section("graph", "Changes", title, _TOPIC, "", (Note(note),), folded=True)
        return
    points, culprit = trace.points, trace.culprit
    line = Series("Difference", (0, *(point.distance for point in points)), (0, *(point.position for point in points)))
    blamed = [point for point in points if culprit and point.tensor == culprit.tensor]
    markers = tuple(Marker(point.tensor, point.position, point.distance) for point in blamed)
    columns = (
        Column("Nodes", tuple(point.position for point in points), "count"),
        Column("Last tensor", tuple(point.tensor for point in points)),
        Column("Difference", tuple(point.distance for point in points), "fraction"),
    )
    curve = Curve((line,), Axis("Nodes run by the changed build", "count"), Axis("Difference", "fraction"), markers)
    guide = (
        "One build runs the first nodes and the other the rest, so a step in the line marks a node that does harm. "
        f"It is measured on the {counted(trace.samples, result.noun)} that differ most."
    )
    title = f"The builds part at {culprit.tensor}" if culprit else "The difference builds up over many nodes"
    blocks = (curve, Table(columns, title="Each point", folded=True))
    yield Section("graph", "Changes", title, _TOPIC, guide, blocks)
