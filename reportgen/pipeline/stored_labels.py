"""The exact labels that a report keeps, so that `export --to` needs no dataset. The page's own are rounded."""

from dataclasses import replace

import msgspec
import numpy as np
import polars as pl

from reportgen.core.dataset import SAMPLE_SCHEMA, Dataset, Indices, Mask
from reportgen.core.kinds import Kind, asked_kind
from reportgen.core.report import Report
from reportgen.core.skeletons import Skeleton
from reportgen.readers.names import as_id

PREFIX = "exact/"
_SHARE_OF_THE_BUDGET = 0.04
# As measured in the file, compressed and in base 64.
_BYTES_PER_SAMPLE, _BYTES_PER_CLASS, _BYTES_PER_OBJECT, _BYTES_PER_CHARACTER = 4, 3, 48, 0.5


def stored_labels(dataset: Dataset, report: Report, budget: int) -> dict[str, pl.DataFrame]:
    """Tables for the record, with the labels of as many samples as a small share of the size budget allows.

    `dataset` is as it was read: before classes were merged, and with any excluded samples.
    """
    if dataset.is_table or not dataset.kind.has_class_per_row:
        return {}
    dataset = replace(dataset, labels=dataset.labels.drop("mask", strict=False))  # paths, which no report holds
    originals = rows_by_key(dataset.samples, report.samples["key"])
    order = _by_priority(report)
    fitting = order[np.cumsum(_bytes_by_sample(dataset)[originals[order]]) <= _SHARE_OF_THE_BUDGET * budget]
    held = np.isin(np.arange(len(originals)), fitting)
    numbers = np.full(len(dataset), -1, np.int32)
    numbers[originals[held]] = np.flatnonzero(held)
    labels = dataset.labels.with_columns(sample=numbers[dataset.labels["sample"].to_numpy()])
    if not dataset.has_areas and dataset.kind is Kind.KEYPOINTS:
        labels = labels.with_columns(area=pl.lit(None, pl.Float64))
    skeletons = {name: msgspec.json.encode(skeleton).decode() for name, skeleton in dataset.skeletons.items()}
    classes = {
        "skeleton": [skeletons.get(name) for name in dataset.classes],
        "name": dataset.classes,
        "id": tuple(map(str, dataset.class_ids)) or (None,) * len(dataset.classes),
        "parent": [dataset.parents.get(name) for name in dataset.classes],
    }
    tables = {
        "samples": dataset.samples[originals].select("labelled", id=pl.when(pl.Series(held)).then("id"), held=held),
        "labels": labels.filter(pl.col("sample") >= 0),
        "classes": pl.DataFrame(classes, dict.fromkeys(classes, pl.String)),
    }
    return {PREFIX + name: table for name, table in tables.items()}


def held_samples(report: Report) -> Mask:
    """Those whose labels the report has exactly."""
    table = report.tables.get(f"{PREFIX}samples")
    return np.zeros(report.samples.height, bool) if table is None else table["held"].to_numpy()


def stored_dataset(report: Report) -> Dataset:
    """The report's samples without their files, and with the labels of `held_samples`."""
    samples, labels, classes = (report.tables[PREFIX + name] for name in ("samples", "labels", "classes"))
    known = report.samples.select("key", "split", "width", "height").hstack(samples.select("labelled", "id"))
    return Dataset(
        name=report.summary.dataset.name,
        layout=report.summary.dataset.layout,
        kind=asked_kind(report.summary.task) or Kind.BOXES,
        samples=pl.concat([pl.DataFrame(schema=SAMPLE_SCHEMA), known], how="diagonal_relaxed"),
        labels=labels,
        classes=tuple(classes["name"]),
        class_ids=tuple(map(as_id, classes["id"].drop_nulls())),
        skeletons={
            name: msgspec.json.decode(text, type=Skeleton)
            for name, text in classes["name", "skeleton"].drop_nulls().rows()
        },
        parents=dict(classes.select("name", "parent").drop_nulls().iter_rows()),
    )


def rows_by_key(samples: pl.DataFrame, keys: pl.Series) -> Indices:
    """The row of each key, or -1."""
    rows = samples.select("key", row=pl.int_range(pl.len()))
    return keys.to_frame("key").join(rows, on="key", how="left", maintain_order="left")["row"].fill_null(-1).to_numpy()


def _by_priority(report: Report) -> Indices:
    """The samples of findings, those with the fewest first; then the headline split; then the rest."""
    findings = sorted(report.summary.findings, key=lambda one: (one.code != "label-error", len(one.samples)))
    named = pl.Series([key for finding in findings for key in finding.samples], dtype=pl.String)
    rest = np.argsort(~report.samples["headline"].to_numpy(), kind="stable")
    order = pl.Series(np.append(rows_by_key(report.samples, named), rest)).unique(maintain_order=True).to_numpy()
    return order[order >= 0]


def _bytes_by_sample(dataset: Dataset) -> Indices:
    labels = dataset.labels
    sizes = np.full(len(labels), float(_BYTES_PER_OBJECT if dataset.kind.has_objects else _BYTES_PER_CLASS))
    for column in labels:
        if column.dtype == pl.String:
            sizes += _BYTES_PER_CHARACTER * column.str.len_bytes().fill_null(0).to_numpy()
        elif column.dtype.is_nested():
            sizes += column.estimated_size() / max(len(labels), 1)
    return _BYTES_PER_SAMPLE + np.bincount(labels["sample"].to_numpy(), sizes, len(dataset)).astype(int)
