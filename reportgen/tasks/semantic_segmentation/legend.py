"""Works out what the values in a dataset's masks stand for."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from reportgen.core.dataset import Dataset
from reportgen.core.errors import InputError
from reportgen.core.findings import Finding
from reportgen.core.limits import MAX_CLASSES
from reportgen.core.names import class_key
from reportgen.core.settings import Settings
from reportgen.core.wording import counted, listed, show
from reportgen.imaging.masks import COLOUR, NO_CLASS, name_of, packed, read_mask
from reportgen.system.threads import on_all_cores

USUAL_VOID = 255
_VOID_COLOUR = int(packed((224, 224, 192)))  # Pascal VOC's
_BLACK = COLOUR
_ANY_COLOUR = range(COLOUR, 2 * COLOUR)
_MOST_UNNAMED_COLOURS = 256
_LABEL_SCHEMA = pl.Schema({"sample": pl.Int32, "label": pl.Int32, "amount": pl.Int64})


@dataclass(frozen=True, kw_only=True)
class MaskDataset(Dataset):
    """`labels` counts the pixels of each class in each mask."""

    masks: Mapping[int, str]  # each sample's file
    legend: Mapping[int, int]  # the class of each code, before any merging, or NO_CLASS for void
    void_pixels: int
    doubtful_code: int | None  # the highest value, where nothing names the classes or says which is void

    def label_of(self, code: int) -> int:
        label = self.legend.get(code, NO_CLASS)
        return self.renumbering[label] if self.renumbering and label != NO_CLASS else label


def with_pixel_counts(dataset: Dataset, settings: Settings) -> MaskDataset:
    masks = dict(dataset.labels["sample", "mask"].iter_rows())
    names, legend = _declared(dataset, settings)

    def survey(path: str) -> tuple[tuple[int, int], dict[int, int]]:
        runs = read_mask(path, name=path, named=legend)
        amounts = runs.amounts()
        if sum(code >= COLOUR and code not in legend for code in amounts) > _MOST_UNNAMED_COLOURS:
            fix = "Save masks as PNG with one flat colour per class: no smoothing, and never through JPEG."
            raise InputError(f"The mask has {len(amounts):,} colours.", fix, file=path)
        return runs.size, amounts

    surveys = dict(zip(masks, on_all_cores(survey, masks.values()), strict=True))
    if not legend and any(max(amounts) >= COLOUR for _, amounts in surveys.values()):
        # Among colour masks, one that happens to be all grey was read by value, and is read again by colour.
        for sample in [sample for sample, (_, amounts) in surveys.items() if max(amounts) < COLOUR]:
            surveys[sample] = surveys[sample][0], read_mask(masks[sample], name="", named=_ANY_COLOUR).amounts()
    totals: Counter[int] = Counter()
    for _, amounts in surveys.values():
        totals.update(amounts)
    is_named = bool(legend)
    if len(totals) > MAX_CLASSES:
        raise InputError(f"The masks hold {len(totals):,} values.", "Give masks of classes, not of instances or depth.")
    if is_named and not dataset.colours and max(totals, default=0) >= COLOUR:
        cause = "The masks are in colour, and nothing says which colour is which class."
        raise InputError(cause, "Put a labelmap.txt beside them, with lines such as road:128,64,128::")
    void = _settle(names, legend, totals, settings.void)
    strays = sorted(code for code in totals if code not in legend)
    for code in strays:
        legend[code] = NO_CLASS if is_named and code > _BLACK else _label(names, name_of(code))

    rows = [(sample, legend[code], n) for sample, (_, amounts) in surveys.items() for code, n in amounts.items()]
    labels = pl.DataFrame(rows, _LABEL_SCHEMA, orient="row").filter(pl.col("label") != NO_CLASS)
    sizes = [surveys[sample][0] if sample in surveys else (None, None) for sample in range(len(dataset))]
    known = pl.DataFrame(sizes, {"width": pl.Int32, "height": pl.Int32}, orient="row")
    holders = [sample for sample, (_, amounts) in surveys.items() if not amounts.keys().isdisjoint(strays)]
    findings = (*_guessed(void, totals, len(names)), *_unnamed(strays if is_named else [], dataset.keys(holders)))
    has_void = any(legend[code] == NO_CLASS for code in totals) or settings.void is not None
    changes: dict[str, Any] = {
        "samples": dataset.samples.with_columns(pl.col(side).fill_null(known[side]) for side in known.columns),
        "labels": labels.group_by("sample", "label").sum().sort("sample", "label"),
        "classes": tuple(names),
        "class_ids": (),
        "findings": (*dataset.findings, *findings),
    }
    return MaskDataset(
        **vars(dataset) | changes,
        masks=masks,
        legend=legend,
        void_pixels=sum(amount for code, amount in totals.items() if legend[code] == NO_CLASS),
        doubtful_code=None if is_named or has_void or len(names) < 3 or max(totals) >= COLOUR else max(totals),
    )


def _declared(dataset: Dataset, settings: Settings) -> tuple[list[str], dict[int, int]]:
    """Names and their codes, from the dataset's own legend or else from the model's classes."""
    names: list[str] = []
    given = dataset.classes or settings.inference.classes or ()
    # Reduced labels: 0 is void and the model's first class is 1, unless the dataset gives 0 to a class of the model's.
    is_reduced = settings.inference.reduce_labels
    first = 1 if is_reduced and not dataset.classes else 0
    values = dataset.class_ids or range(first, first + len(given))
    legend = {int(value): _label(names, name) for value, name in zip(values, given, strict=True)}
    known = set(map(class_key, settings.inference.classes or ()))
    if is_reduced and (0 not in legend or class_key(names[legend[0]]) not in known):
        legend[0] = NO_CLASS
    return names, legend | {int(packed(colour)): label for colour, label in dataset.colours.items()}


def _label(names: list[str], name: str) -> int:
    if name not in names:
        names.append(name)
    return names.index(name)


def _settle(names: list[str], legend: dict[int, int], totals: Mapping[int, int], void: int | None) -> int | None:
    """Enters the void value in the legend, and returns it when it had to be guessed."""
    values = {code for code in legend if code < COLOUR}
    if void != USUAL_VOID and values <= {0, 1} and any(totals.keys() - {void} <= {0, one} for one in (1, USUAL_VOID)):
        # Two classes are as often saved in black and white as in 0 and 1.
        for value in (0, 1):
            legend[value] = legend[value] if value in legend else _label(names, str(value))
        legend[USUAL_VOID] = legend[1]
    if void is not None:
        same = [code for code, label in legend.items() if label == legend.get(void)]
        legend.update(dict.fromkeys([void, *same], NO_CLASS))
        legend.setdefault(int(packed((void, void, void))), NO_CLASS)
        return None
    past_the_last = [code for code in totals if code < COLOUR and code not in legend]
    for usual in (USUAL_VOID, _VOID_COLOUR):
        legend.setdefault(usual, NO_CLASS)
    if len(values) > 1 and len(past_the_last) == 1 and max(values) < past_the_last[0] != USUAL_VOID:
        legend[past_the_last[0]] = NO_CLASS
        return past_the_last[0]
    return None


def _guessed(void: int | None, totals: Mapping[int, int], classes: int) -> Iterator[Finding]:
    if void is not None:
        message = (
            f"The masks hold the value {void} on {show(totals[void] / sum(totals.values()))} of their pixels, past the "
            f"last of the {classes:,} classes. It was taken as void, so those pixels are not scored."
        )
        action = f"Confirm it with --void {void}, or name it in a classes.txt beside the masks if it is a class."
        yield Finding(
            "setup",
            "low",
            message,
            action,
            subject="void",
            headline="A mask value may mean unlabelled",
            id="setup:void",
        )


def _unnamed(codes: Sequence[int], keys: tuple[str, ...]) -> Iterator[Finding]:
    if codes:
        message = (
            f"No class is named for {listed(list(map(name_of, codes)))}, found in {counted(len(keys), 'mask')}. "
            "Such values, and black, count as classes of their own; other colours are not scored."
        )
        action = "Name them in the dataset's class file, or give the one that means unlabelled with --void."
        yield Finding(
            "invalid-annotation",
            "medium",
            message,
            action,
            keys,
            subject="mask values",
            headline="Some mask values have no class",
            id="invalid-annotation:mask-values",
        )
