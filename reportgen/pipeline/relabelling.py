"""`export --to`: the samples of a finding or a list, with their labels and the model's suggestions, for a tool."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from msgspec import structs

from reportgen.analysis.pool.answers import at_threshold
from reportgen.core import column_ids
from reportgen.core.dataset import Dataset, Indices
from reportgen.core.errors import InputError, closest
from reportgen.core.kinds import Kind, asked_kind
from reportgen.core.objects import ObjectOutcome
from reportgen.core.report import Report
from reportgen.core.settings import Settings, Source
from reportgen.core.wording import counted, listed
from reportgen.imaging.boxes import BOX
from reportgen.pipeline.output import refuse_to_overwrite, refuse_to_write_inside
from reportgen.pipeline.stored_labels import held_samples, rows_by_key, stored_dataset
from reportgen.readers.datasets import read_datasets
from reportgen.readers.sample_lists import listed_samples
from reportgen.system.progress import notify
from reportgen.writers.batch import Batch, Box, Image, Suggestion, batch_of
from reportgen.writers.tools import TOOLS

_SAME_BOX_PX = 1.0  # the table of suspects may have rounded it


def labelling_files(
    report: Report, findings: tuple[str, ...], samples: Source, tool: str, path: Path, settings: Settings
) -> dict[Path, bytes | Path]:
    """Each file's content, or the file that it is a copy of.

    `settings` may name the dataset. The labels then come from there, and a folder gets the images too.
    """
    writer = TOOLS[tool]
    kind = asked_kind(report.summary.task) or Kind.BOXES
    if report.summary.sample_kind == "row" or not kind.has_class_per_row:
        cause = "Only images with classes, boxes or outlines can go to a labelling tool."
        raise InputError(cause, "--tables lists each sample and each suspect label, and --json each finding's samples.")
    if kind is Kind.KEYPOINTS and not writer.HOLDS_KEYPOINTS:
        raise InputError(f"Keypoints cannot be written for {tool}.", "Use --to coco, which CVAT imports too.")
    chosen = _chosen(report, findings, samples)
    dataset, rows = _from_dataset(report, chosen, settings) if settings.data else _from_report(report, chosen)
    batch = batch_of(dataset, rows)
    _add_suggestions(batch, report, chosen)
    is_folder = path.is_dir() or not path.suffix
    files: dict[Path, bytes | Path] = {**writer.files(batch, path / writer.FILE_NAME if is_folder else path)}
    if is_folder:
        originals = dataset.samples[rows].select("key", "path").drop_nulls().rows()
        files |= {path / "images" / key: Path(original) for key, original in originals if ".." not in key.split("/")}
    refuse_to_write_inside(files, dataset, settings)
    refuse_to_overwrite(files, dataset.files)
    for file, content in files.items():
        # It may be the dataset's own labels, or have been corrected by now.
        if file.exists() and file.read_bytes() != (content if isinstance(content, bytes) else content.read_bytes()):
            raise InputError("This exists already, and labels are never overwritten.", "Give a new name.", file=file)
    labels = sum(len(image.labels) for image in batch.images)
    suggestions = sum(len(image.suggestions) for image in batch.images)
    if copies := sum(not isinstance(content, bytes) for content in files.values()):
        notify(f"Copying {counted(copies, 'image')} to {path / 'images'}.")
    notify(
        f"{counted(len(chosen), 'image')}, with {counted(labels, 'label')} and {counted(suggestions, 'suggestion')}."
    )
    return files


def _chosen(report: Report, findings: tuple[str, ...], samples: Source) -> Indices:
    """Rows of the report's samples, in the order of the findings and the list."""
    keys = pl.Series([key for name in findings for key in _samples_of(report, name)], dtype=pl.String)
    rows = rows_by_key(report.samples, keys).tolist()
    rows += [] if samples is None else listed_samples([samples], report.samples).tolist()
    if not (rows := [row for row in dict.fromkeys(rows) if row >= 0]):
        raise InputError("There are no samples to export.", "Give a finding that names samples, or a list with some.")
    return np.array(rows)


def _samples_of(report: Report, name: str) -> list[str]:
    findings = report.summary.findings
    if not (named := [finding for finding in findings if name in (finding.id, finding.code)]):
        known = [finding.id for finding in findings if finding.samples]
        fix = (
            f"Those that name samples are {listed(known, most=20)}." if known else "None of its findings names samples."
        )
        raise InputError(f'The report has no finding "{name}"{closest(name, known)}.', fix, place="--finding")
    return [key for finding in named for key in finding.samples]


def _from_report(report: Report, chosen: Indices) -> tuple[Dataset, Indices]:
    if lacking := int((~held_samples(report)[chosen]).sum()):
        cause = f"The report does not hold the exact labels of {lacking:,} of these {counted(len(chosen), 'image')}."
        raise InputError(cause, "Add --data with the dataset that it was made from.")
    return stored_dataset(report), chosen


def _from_dataset(report: Report, chosen: Indices, settings: Settings) -> tuple[Dataset, Indices]:
    summary, known = report.summary, report.samples[chosen]
    dataset = read_datasets(structs.replace(settings, task=summary.task, target=summary.options.target))
    rows = rows_by_key(dataset.samples, known["key"])
    if len(strangers := known["key"].filter(rows < 0)):
        cause = (
            f"The dataset lacks {counted(len(strangers), 'image')} of the report: {listed(list(strangers), most=3)}."
        )
        raise InputError(cause, "Give the dataset that the report was made from.", place="--data")
    sizes = (dataset.samples[side].clone().scatter(rows, known[side]) for side in ("width", "height"))
    samples = dataset.samples.with_columns(pl.col(size.name).fill_null(size) for size in sizes)
    return replace(dataset, samples=samples), rows


def _add_suggestions(batch: Batch, report: Report, chosen: Indices) -> None:
    """The labels that the model disputes, and then its other answers that match no label."""
    images = {image.name: image for image in batch.images}
    suspects = report.tables.get("label_suspects", pl.DataFrame())
    if "suggested_class" in suspects.columns:
        for suspect in suspects.filter("likely", pl.col("key").is_in(list(images))).iter_rows(named=True):
            _mark(images[suspect["key"]], suspect)
    for key, suggestion in _unmatched_detections(report, chosen):
        if suggestion.box is None or not any(_is_same(suggestion.box, other.box) for other in images[key].suggestions):
            images[key].suggestions.append(suggestion)
    if batch.kind.has_sample_classes:
        for image, answer in zip(batch.images, _predicted_classes(report, chosen), strict=False):
            if answer and not image.suggestions and all(label.name != answer.name for label in image.labels):
                image.suggestions.append(answer)


def _mark(image: Image, suspect: dict[str, Any]) -> None:
    reason = f"{suspect['kind'].capitalize()}? {suspect['evidence']}"
    box, suggested_box = _box(suspect), _box(suspect, "suggested_")
    if suspect["class"] is not None:
        there = [label for label in image.labels if _is_same(label.box, box)]
        # With classes merged for the report, the name alone may differ.
        named = [label for label in there if label.name == suspect["class"]]
        for label in named or (there if len(there) == 1 else []):
            label.doubt = reason
    is_as_labelled = suspect["suggested_class"] == suspect["class"] and suggested_box == box  # but for its keypoints
    if suspect["suggested_class"] is not None and not is_as_labelled:
        suggestion = Suggestion(suspect["suggested_class"], suggested_box or box, suspect["confidence"], reason)
        image.suggestions.append(suggestion)


def _unmatched_detections(report: Report, chosen: Indices) -> Iterator[tuple[str, Suggestion]]:
    if objects := report.page.objects:
        rows = objects.frame().filter(pl.col("outcome") == ObjectOutcome.FALSE, pl.col("sample").is_in(chosen.tolist()))
        for row in rows.iter_rows(named=True):
            name = objects.classes[row["label"]]
            reason = f"Seen as {name} {row['score']:.2f}, and no label matches"
            yield report.page.samples.keys[row["sample"]], Suggestion(name, _box(row), row["score"], reason)
    if report.summary.predicted:
        yield from _answers_on_a_pool(report, chosen)


def _answers_on_a_pool(report: Report, chosen: Indices) -> Iterator[tuple[str, Suggestion]]:
    assert report.profile and report.profile.predictions is not None
    classes, rows = report.profile.header.classes, report.profile.predictions
    rows = rows.filter(pl.col("sample").is_in(chosen.tolist()))
    is_choice = report.summary.task == Kind.ONE_CLASS.task  # a threshold has already made it
    for row in (rows if is_choice else at_threshold(rows, classes, report.summary.threshold)).iter_rows(named=True):
        name = classes[row["label"]]
        yield report.page.samples.keys[row["sample"]], Suggestion(name, _box(row), row["score"], f"Seen as {name}")


def _predicted_classes(report: Report, chosen: Indices) -> Iterator[Suggestion | None]:
    """Per sample, the model's first choice."""
    columns = {column.id: column for column in report.page.samples.columns}
    predicted = columns.get(column_ids.PREDICTED_CLASS) or columns.get(column_ids.MAIN_PREDICTION)
    if predicted is None or predicted.kind != "category":
        return
    confidence = columns.get(column_ids.CONFIDENCE)
    for sample in chosen.tolist():
        name = predicted.levels[code] if (code := predicted.codes[sample]) >= 0 else None
        score = confidence.values[sample] if confidence else None
        yield Suggestion(name, None, score, f"Seen as {name}") if name else None


def _box(row: dict[str, Any], prefix: str = "") -> Box | None:
    return None if row.get(f"{prefix}x") is None else tuple(row[prefix + side] for side in BOX)


def _is_same(box: Box | None, other: Box | None) -> bool:
    if box is None or other is None:
        return box is other
    return all(abs(one - two) <= _SAME_BOX_PX for one, two in zip(box, other, strict=True))
