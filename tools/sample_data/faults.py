"""Plants the faults that a report should find: leaks, duplicates and label errors."""

from collections.abc import Callable, Iterator
from copy import deepcopy
from dataclasses import dataclass

import cv2

from .samples import Label, Sample

WRONG_CLASS = {"car": "truck", "truck": "boat", "boat": "car"}


@dataclass(frozen=True)
class Copy:
    sample: Sample
    source: Sample
    change: str


@dataclass(frozen=True)
class LabelError:
    sample: Sample
    kind: str
    truth: Label
    labelled: Label | None


@dataclass(frozen=True)
class Faults:
    leaks: list[Copy]
    duplicates: list[Copy]
    label_errors: list[LabelError]


def _resize(sample: Sample) -> None:
    scale = 0.9
    sample.pixels = cv2.resize(sample.pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    for label in sample.labels:
        label.corners = label.corners * scale


def _recompress(sample: Sample) -> None:
    sample.quality = 40


def _flip(sample: Sample) -> None:
    sample.pixels = cv2.flip(sample.pixels, 1)
    for label in sample.labels:
        label.corners = label.corners * (-1, 1) + (sample.pixels.shape[1], 0)


def _relabel(sample: Sample) -> None:
    _recompress(sample)
    for label in [label for label in sample.labels if label.name == "car"][:2]:
        label.name = "truck"


def _wrong_class(truth: Label) -> Label:
    return Label(WRONG_CLASS[truth.name], truth.corners)


def _flatten(truth: Label) -> Label:
    return Label(truth.name, truth.corners * (0, 1) + (truth.corners[:, 0].mean(), 0))


CHANGES: dict[str, Callable[[Sample], None]] = {
    "identical": lambda sample: None,
    "resized": _resize,
    "recompressed": _recompress,
    "flipped": _flip,
    "relabelled": _relabel,
}
# For each kind of error: how the faulty label is made from the true one, and whether the true one stays.
ERRORS: dict[str, tuple[Callable[[Label], Label | None], bool]] = {
    "wrong-class": (_wrong_class, False),
    "missing-label": (lambda truth: None, False),
    "repeated-box": (deepcopy, True),
    "degenerate-box": (_flatten, True),
}
LEAKS = (
    ("test", "harbour", "flipped"),
    ("test", "desert", "resized"),
    ("test", "farmland", "recompressed"),
    ("test", "city", "resized"),
    ("val", "farmland", "flipped"),
)
DUPLICATES = (("train", "harbour", "identical"), ("train", "desert", "relabelled"))
LABEL_ERRORS = (
    ("wrong-class", "harbour", "boat"),
    ("wrong-class", "desert", "truck"),
    ("wrong-class", "city", "car"),
    ("missing-label", "harbour", "boat"),
    ("missing-label", "farmland", "truck"),
    ("missing-label", "desert", "car"),
    ("repeated-box", "city", "truck"),
    ("degenerate-box", "farmland", "car"),
)


def plant_faults(samples: list[Sample]) -> Faults:
    """Add copies to `samples` and spoil some test labels, each fault in an image of its own."""
    unused = [sample for sample in samples if sample.metadata["weather"] == "clear" and len(sample.labels) >= 6]

    def take(split: str, site: str, holding: str) -> tuple[Sample, Label]:
        index, label = next(_candidates(unused, split, site, holding))
        return unused.pop(index), label

    def copy(split: str, site: str, change: str) -> Copy:
        source, _ = take("train", site, "car")
        sample = deepcopy(source)
        sample.split = split
        CHANGES[change](sample)
        samples.append(sample)
        return Copy(sample, source, change)

    return Faults(
        leaks=[copy(*leak) for leak in LEAKS],
        duplicates=[copy(*duplicate) for duplicate in DUPLICATES],
        label_errors=[_spoil(kind, *take("test", site, name)) for kind, site, name in LABEL_ERRORS],
    )


def _candidates(samples: list[Sample], split: str, site: str, name: str) -> Iterator[tuple[int, Label]]:
    for index, sample in enumerate(samples):
        if (sample.split, sample.metadata["site"]) == (split, site):
            yield from ((index, label) for label in reversed(sample.labels) if label.name == name)


def _spoil(kind: str, sample: Sample, truth: Label) -> LabelError:
    spoil, keep_truth = ERRORS[kind]
    labelled = spoil(truth)
    sample.labels = [label for label in sample.labels if keep_truth or label is not truth]
    if labelled:
        sample.labels.append(labelled)
    return LabelError(sample, kind, truth, labelled)
