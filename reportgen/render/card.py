"""A report as a model card: two pages of Markdown, below the front matter that the Hugging Face Hub reads."""

from collections.abc import Iterator, Sequence
from typing import Any

import yaml

from reportgen.core.dataset import UNSPLIT
from reportgen.core.errors import InputError
from reportgen.core.estimates import Metric
from reportgen.core.findings import ABOUT_THE_MODEL, Finding
from reportgen.core.kinds import Form, Kind, asked_kind
from reportgen.core.report import ClassSummary, Report, SliceSummary, Summary
from reportgen.core.wording import show
from reportgen.render.cells import checks_outcome, figure_text
from reportgen.render.markdown import escaped, grid

_MOST_ROWS, _MOST_FINDINGS, _MOST_METRICS = 5, 6, 8
_FEWEST_TO_RANK = 10
_LONGEST_TEXT = 400
# The Hub's pipeline tags: by kind where it has one of its own, else by form.
_HUB_TAGS: dict[Kind | Form, str] = {
    Kind.INSTANCE_MASKS: "image-segmentation",
    Kind.KEYPOINTS: "keypoint-detection",
    Form.OBJECT: "object-detection",
    Form.MASK: "image-segmentation",
    Form.CLASS: "image-classification",
}
_HUB_TAGS_OF_TABLES: dict[Kind | Form, str] = {Form.CLASS: "tabular-classification", Form.VALUE: "tabular-regression"}


def render_card(report: Report, metrics: Sequence[Metric]) -> str:
    """`metrics` are the task's, the headline first."""
    summary = report.summary
    if not summary.metrics:
        raise InputError("This report scores no model, so it makes no model card.", "Evaluate a model on labels.")
    scored = [metric for metric in metrics if metric.id in summary.metrics]
    front = yaml.safe_dump(_front_matter(summary, scored), sort_keys=False, allow_unicode=True, width=10**6)
    return f"---\n{front}---\n\n" + "\n\n".join(filter(None, _body(report, scored))) + "\n"


def _front_matter(summary: Summary, metrics: Sequence[Metric]) -> dict[str, Any]:
    kind, tags = asked_kind(summary.task), _HUB_TAGS_OF_TABLES if summary.sample_kind == "row" else _HUB_TAGS
    assert kind
    task = tags.get(kind) or tags.get(kind.form, "other")
    name, dataset_name = (" ".join(text.split()) for text in (summary.name, summary.dataset.name))
    dataset = {"name": dataset_name, "type": dataset_name, "revision": summary.dataset.hash}
    values = [
        {"type": metric.id, "name": metric.label, "value": float(f"{value:.6g}")}
        for metric in metrics
        if (value := summary.metrics[metric.id].value) is not None
    ]
    result = {
        "task": {"type": task},
        "dataset": dataset | ({} if summary.split == UNSPLIT else {"split": " ".join(summary.split.split())}),
        "metrics": values,
    }
    return {"pipeline_tag": task, "model-index": [{"name": name, "results": [result]}]}


def _body(report: Report, metrics: Sequence[Metric]) -> Iterator[str]:
    summary, page = report.summary, report.page
    yield f"# {_text(page.title)}"
    yield _text(page.subtitle)
    yield f"**{_text(page.lead)}** {_text(page.advice)}".strip()
    yield _text(page.notes)
    yield "## Scores"
    rows = [(metric.label, *figure_text(summary.metrics[metric.id], metric.unit)) for metric in metrics]
    yield grid(("Metric", "Value", "95% interval"), rows, (False, True, True), most=_MOST_METRICS)
    yield _bullets([*page.caveats, *([f"{checks_outcome(page)}."] if page.checks else [])], most=2 * _MOST_FINDINGS)
    yield "## Where it is weak"
    open_findings = [finding for finding in summary.findings if not finding.accepted]
    weaknesses = [finding for finding in open_findings if finding.code in ABOUT_THE_MODEL]
    yield _findings(weaknesses)
    if not any(finding.code in ABOUT_THE_MODEL for finding in summary.findings):
        yield "No class or slice was found to be clearly weaker than the rest."
    yield _lowest(
        "Lowest slices", [(f"{one.column} = {one.value}", one.samples, one) for one in summary.slices], metrics
    )
    yield _lowest("Lowest classes", [(one.name, one.support, one) for one in summary.classes], metrics)
    if others := [finding for finding in open_findings if finding.is_pressing and finding not in weaknesses]:
        yield from ("## Open findings", _findings(others))
    if accepted := [finding for finding in summary.findings if finding.accepted]:
        yield from ("## Accepted findings", _findings(accepted))
    yield "## Provenance"
    facts = list(_provenance(summary))
    yield grid(("Item", "Value"), [(name, _cut(value)) for name, value in facts], (False, False), most=len(facts))


def _lowest(title: str, parts: list[tuple[str, int, ClassSummary | SliceSummary]], metrics: Sequence[Metric]) -> str:
    """By the first metric that the parts have."""
    large = [(name, size, part.metrics) for name, size, part in parts if size >= _FEWEST_TO_RANK]
    if len(large) < 2 or not (metric := next((one for one in metrics if one.id in large[0][2]), None)):
        return ""
    valued = [(name, size, scores[metric.id]) for name, size, scores in large if metric.id in scores]
    ranked = sorted((row for row in valued if row[2].value is not None), key=lambda row: metric.gain(row[2].value or 0))
    rows = [(_cut(name), f"{size:,}", *figure_text(score, metric.unit)) for name, size, score in ranked[:_MOST_ROWS]]
    label = metric.class_label if isinstance(parts[0][2], ClassSummary) and metric.class_label else metric.label
    return grid((title, "Count", label, "95% interval"), rows, (False, True, True, True))


def _findings(findings: Sequence[Finding]) -> str:
    return _bullets([f"{finding.severity.capitalize()}: {finding.message}" for finding in findings])


def _bullets(lines: Sequence[str], *, most: int = _MOST_FINDINGS) -> str:
    more = [f"{len(lines) - most:,} more are in the HTML report."] if len(lines) > most else []
    return "\n".join(f"- {_text(line)}" for line in (*lines[:most], *more))


def _provenance(summary: Summary) -> Iterator[tuple[str, str]]:
    if model := summary.model:
        size = show(model.size_bytes, "bytes") if model.size_bytes else None
        about = ", ".join(filter(None, (model.name, model.family, size, model.precision)))
        yield "Model" if model.family else "Predictions", f"{about} (SHA-256 {model.hash})"
        if model.latency_ms:
            yield "Latency", ", on ".join(filter(None, (show(model.latency_ms, "ms"), model.hardware)))
    splits = ", ".join(f"{size:,} in {split}" for split, size in summary.dataset.splits.items())
    yield "Dataset", f"{summary.dataset.name}: {splits} (SHA-256 {summary.dataset.hash})"
    if summary.threshold and summary.threshold.value is not None:
        yield "Threshold", f"{summary.threshold.value:g} ({summary.threshold.rule})"
    yield from (file.in_words for file in summary.inputs)
    yield from summary.settings.items()
    yield from summary.tags.items()
    yield "Evaluated", f"{summary.created[:10]}, with reportgen {summary.versions.get('reportgen', '')}"


def _text(words: str) -> str:
    return escaped(_cut(words))


def _cut(words: str) -> str:
    return words if len(words) <= _LONGEST_TEXT else f"{words[:_LONGEST_TEXT]}…"
