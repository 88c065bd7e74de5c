"""A classifier's mistakes: which classes it confuses, and where it is surest and wrong."""

from typing import Any

import numpy as np
import polars as pl

from reportgen.core import column_ids
from reportgen.core.columns import category_column, number_column, plain
from reportgen.core.dataset import Dataset, Floats
from reportgen.core.outcomes import Outcomes
from reportgen.core.page import SampleColumn
from reportgen.core.sections import (
    AnyBlock,
    Column,
    Gallery,
    GalleryItem,
    Matrix,
    MatrixCell,
    Panel,
    Section,
    Selection,
    Table,
)
from reportgen.core.wording import counted
from reportgen.tasks.base import Flip
from reportgen.tasks.classification.choices import TOP

WRONG = pl.col("label") != pl.col("predicted_label")
# A threshold may overrule the first choice, and then there are two classes.
_UPHELD = pl.col("predicted_label") == pl.col("first_label")
SURENESS = pl.when(_UPHELD).then("confidence").otherwise(1 - pl.col("confidence")).alias("sureness")
SHOWN = 24
_NO_CLASS = "(no class)"


def name_of(classes: tuple[str, ...], label: int) -> str:
    return classes[label] if label >= 0 else _NO_CLASS


def with_score(name: str, score: float) -> str:
    """
    >>> with_score("cat", 0.999), with_score("cat", float("nan"))
    ('cat 0.99', 'cat')
    """
    return name if np.isnan(score) else f"{name} {min(score, 0.99) if score < 1 else score:.2f}"


def per_sample(outcomes: Outcomes, values: pl.Expr, *, blank: float = np.nan) -> Floats:
    labels, spread = outcomes.tables["labels"], np.full(outcomes.size, blank)
    spread[labels["sample"].to_numpy()] = labels.select(values).to_series().to_numpy()
    return spread


def mistakes(outcomes: Outcomes) -> pl.DataFrame:
    """The surest first."""
    wrong = outcomes.tables["labels"].filter(WRONG).with_columns(SURENESS)
    return wrong.sort(-pl.col("sureness").fill_nan(0), "sample")


def sample_columns(outcomes: Outcomes) -> tuple[SampleColumn, ...]:
    errors = per_sample(outcomes, WRONG * pl.when(SURENESS > 0).then(SURENESS.fill_nan(1)).otherwise(1))
    predicted = per_sample(outcomes, pl.col("predicted_label"), blank=-1).astype(int)
    used, codes = np.unique(np.append(predicted, -1), return_inverse=True)
    columns = [
        number_column("Errors", errors, origin="model", id="errors"),
        category_column(
            "Outcome",
            ("right", "wrong"),
            per_sample(outcomes, WRONG, blank=-1).astype(int),
            origin="model",
            id="outcome",
        ),
        category_column(
            "Predicted",
            [outcomes.classes[label] for label in used[1:]],
            codes[:-1] - 1,
            origin="model",
            id=column_ids.PREDICTED_CLASS,
        ),
    ]
    if not np.isnan(confidence := per_sample(outcomes, SURENESS)).all():
        columns.append(
            SampleColumn("Confidence", "number", "model", plain(confidence, 3), "fraction", id=column_ids.CONFIDENCE)
        )
    return tuple(columns)


def confusion_matrix(outcomes: Outcomes) -> Matrix:
    labels, other = outcomes.tables["labels"], len(outcomes.classes)
    cells = (
        labels.select("sample", "label", pl.col("predicted_label").replace(-1, other), SURENESS.fill_nan(0))
        .sort("label", "predicted_label", -pl.col("sureness"), "sample")
        .group_by("label", "predicted_label", maintain_order=True)
        .agg(pl.len(), "sample")
    )
    return Matrix(
        rows=outcomes.classes,
        columns=(*outcomes.classes, _NO_CLASS) if (labels["predicted_label"] < 0).any() else outcomes.classes,
        cells=tuple(
            MatrixCell(row, column, count, tuple(samples)) for row, column, count, samples in cells.iter_rows()
        ),
        classes=other,
    )


def mistakes_section(outcomes: Outcomes, dataset: Dataset) -> tuple[Section, ...]:
    wrong, classes = mistakes(outcomes), outcomes.classes
    if wrong.is_empty():
        return ()
    turn = pl.int_range(pl.len()).over("label")
    rows = wrong.sort(turn, maintain_order=True).head(SHOWN)
    samples, scored = rows["sample"].to_list(), not wrong["sureness"].is_nan().any()
    keys = dataset.keys(samples)
    columns = [
        Column("Row" if dataset.is_table else "Image", keys),
        Column("Labelled", tuple(classes[label] for label in rows["label"])),
        Column("Predicted", tuple(name_of(classes, label) for label in rows["predicted_label"])),
    ]
    if scored:
        columns.append(Column("Confidence", plain(rows["sureness"]), "fraction"))
    if "choice3_label" in rows.columns:
        columns.append(Column("Next choices", tuple(_runners_up(row, classes) for row in rows.iter_rows(named=True))))
    selections = tuple(Selection(key, (sample,)) for key, sample in zip(keys, samples, strict=True))
    blocks: list[AnyBlock] = [Table(tuple(columns), selections)]
    if dataset.has_images:
        items = (GalleryItem((Panel(sample),), key) for key, sample in zip(keys, samples, strict=True))
        every = Selection("Mistakes", tuple(wrong["sample"]), ranked=True)
        blocks = [
            Gallery(tuple(items), selection=every),
            Table(tuple(columns), selections, title="As a table", folded=True),
        ]
    title = f"The model makes {counted(len(wrong), 'mistake')}"
    guide = "Mistakes on each class in turn."
    if scored:
        sure = int((wrong["sureness"] >= 0.9).sum())
        title += f", {f'{sure:,}' if sure else 'none'} of them with a confidence of 90% or more"
        guide = "The surest mistake on each class in turn; check the label before blaming the model."
    return (Section("failure-pictures", "Failures", title, "Mistakes", guide, tuple(blocks)),)


def choice_flips(old: Outcomes, new: Outcomes) -> tuple[Flip, ...]:
    def flip(flip_id: str, name: str, wrong: Outcomes, right: Outcomes, verb: str, *, better: bool) -> Flip:
        rows = mistakes(wrong).join(
            right.tables["labels"].filter(~WRONG), on="sample", how="semi", maintain_order="left"
        )
        captions = tuple(
            f"{wrong.classes[label]}: {verb} taken for {with_score(name_of(wrong.classes, predicted), sureness)}"
            for label, predicted, sureness in rows["label", "predicted_label", "sureness"].iter_rows()
        )
        samples, labels = rows["sample"].to_numpy(), rows["label"].to_numpy()
        return Flip(name, "prediction", better, samples, captions, id=flip_id, labels=labels)

    return flip("newly_wrong_predictions", "newly wrong", new, old, "now", better=False), flip(
        "newly_right_predictions", "newly right", old, new, "was", better=True
    )


def _runners_up(row: dict[str, Any], classes: tuple[str, ...]) -> str:
    places = [f"choice{place}" for place in range(2, TOP + 1) if row.get(f"choice{place}_score", 0) >= 0.005]
    return "; ".join(with_score(classes[row[f"{place}_label"]], row[f"{place}_score"]) for place in places)
