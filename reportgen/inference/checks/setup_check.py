"""Tries the plausible other ways to feed and decode a model, on a few labelled images.

A setting that nothing states is changed when another clearly wins. One that is stated stays, and raises a finding.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import get_args

import numpy as np

from reportgen.core.dataset import Dataset
from reportgen.core.findings import Finding
from reportgen.core.model_settings import BoxFormat, ModelSettings
from reportgen.core.model_setup import image_setup
from reportgen.core.settings import Settings
from reportgen.core.setup_words import pixel_values, resizing
from reportgen.core.wording import counted, listed
from reportgen.inference.checks.trials import SAMPLE_SIZE, Comparison, Trials
from reportgen.inference.classes import Naming, name_of
from reportgen.inference.feed import BYTE_RANGE, CENTRED, IMAGENET, UNIT_RANGE
from reportgen.inference.image_model import ImageModel
from reportgen.inference.recipe import BOX_SETTINGS, FEED_SETTINGS
from reportgen.inference.words import toml_lines
from reportgen.system.cache import Cache

_SIZED_BY_THE_IMAGE = ("none", "round", "fit")
LOOKS = (8, 16, 32, SAMPLE_SIZE)
DOUBT = {16: 0.6, 32: 0.2}  # the highest chance of a lead at which a rival stays in the race
# Each subject's settings, and their values in words.
SUBJECTS = {
    "pixel values": (("divide_by", "mean", "std"), lambda each: pixel_values(image_setup(each))),
    "box convention": (("box_format", "box_units"), lambda each: f"{each.box_format} in {each.box_units}"),
    "class ids": (
        ("classes", "class_offset"),
        lambda each: (
            f"output 0 is {name_of(0, each.classes, each.class_offset)}, output 1 is "
            f"{name_of(1, each.classes, each.class_offset)}"
        ),
    ),
    "channel order": (("channels",), lambda each: each.channels.upper()),
    "resizing": (("resize", "pad_value"), lambda each: resizing(image_setup(each))),
}


def check_setup(
    model: ImageModel, dataset: Dataset, settings: Settings, namings: Sequence[Naming], cache: Cache
) -> ImageModel:
    """The model with what the check chose, and its notes and findings."""
    check = _Check(model, settings, dataset, cache)
    if not len(check.trials):
        return model
    check.class_ids(namings)
    if check.pixel_values_and_boxes():
        check.class_ids(namings)
    check.channels()
    check.resizing()
    check.shuffled_classes()
    sources = {naming.settings: naming.source for naming in reversed(namings)}
    naming = ModelSettings(classes=check.applied.classes, class_offset=check.applied.class_offset)
    source = sources.get(naming, model.class_source)
    check.conclude()
    return replace(
        model, settings=check.applied, class_source=source, notes=tuple(check.notes), findings=tuple(check.findings)
    )


class _Check:
    def __init__(self, model: ImageModel, settings: Settings, dataset: Dataset, cache: Cache) -> None:
        self.model, self.dataset, self.configured = model, dataset, set(settings.inference.given())
        self.stated = self.configured | model.recipe.stated
        if "classes" in self.configured or model.class_source == "model":
            self.stated |= {"classes", "class_offset"}
        self.finds_objects = model.kind.has_objects
        self.tries_boxes = self.finds_objects and bool(
            BOX_SETTINGS - model.recipe.stated or BOX_SETTINGS & self.configured
        )
        self.trials = Trials(model, dataset, settings.class_map, cache, share_runs=self.tries_boxes)
        self.best = self.applied = model.settings
        self.notes: list[str] = []
        self.findings: list[Finding] = []
        self.chosen: set[str] = set()

    def pixel_values_and_boxes(self) -> bool:
        """Together, since either fault alone hides everything. Boxes count whatever their class."""
        image = self.model.network.graph.image
        values = [ModelSettings()]
        if image and image.dtype != "uint8":
            values += [self.model.recipe.defaults.only("divide_by", "mean", "std"), UNIT_RANGE, BYTE_RANGE, IMAGENET]
            values += [CENTRED]
        boxes = [ModelSettings()]
        if self.tries_boxes:
            units = ("pixels", "fraction")
            boxes += [ModelSettings(box_format=form, box_units=unit) for form in get_args(BoxFormat) for unit in units]  # type: ignore[arg-type]
        rivals: dict[object, ModelSettings] = {}
        for value, box in product(values, boxes):
            rival = value.over(box).over(self.best)
            rivals.setdefault((_effect(rival), rival.box_format, rival.box_units), rival)
        return self._race(list(rivals.values())[1:], first_look=4, by=0.1, by_name=not self.finds_objects)

    def class_ids(self, namings: Sequence[Naming]) -> None:
        """These need no further inference."""
        offset, names = self.best.class_offset or 0, self.best.classes or ()
        rivals = [naming.settings for naming in namings]
        rivals += [ModelSettings(class_offset=each) for each in (0, offset - 1, offset + 1)]
        rivals += [ModelSettings(classes=tuple(sorted(names)))]
        self._race([rival.over(self.best) for rival in rivals], by=0.3)

    def channels(self) -> None:
        image = self.model.network.graph.image
        if image and image.channels == 3:
            other = ModelSettings(channels="rgb" if self.best.channels == "bgr" else "bgr")
            self._race([other.over(self.best)], by=0.05)

    def resizing(self) -> None:
        if self.best.resize in _SIZED_BY_THE_IMAGE:
            return
        keeping_shape = "crop" if self.model.kind.has_sample_classes else "letterbox"
        usual = self.model.recipe.defaults.resize
        unstretched = keeping_shape if usual in ("stretch", *_SIZED_BY_THE_IMAGE, None) else usual
        other = unstretched if self.best.resize == "stretch" else "stretch"
        self._race([ModelSettings(resize=other).over(self.best)], by=0.1)  # type: ignore[arg-type]

    def shuffled_classes(self) -> None:
        """Any other order of the same names: fitted on half the sample, tested on the rest, and never applied."""
        half, names = len(self.trials) // 2, self.best.classes or ()
        named, placed = (self.trials.scores(self.best, LOOKS[0], by_name=each).sum() for each in (True, False))
        if named >= placed / 2 or half < 4 or not self.trials.can_afford([self.best], SAMPLE_SIZE):
            return
        votes: dict[tuple[int, str], float] = {}
        for pairs in self.trials.pairs(self.best, half):
            for output, label, weight in zip(*pairs, strict=True):
                key = output + (self.best.class_offset or 0), name_of(label, self.dataset.classes, 0)
                votes[key] = votes.get(key, 0) + weight
        order, settled = list(names), set[int]()
        for place, name in sorted(votes, key=votes.__getitem__, reverse=True):
            if 0 <= place < len(order) and name in order and not {place, order.index(name)} & settled:
                order[order.index(name)], order[place] = order[place], name
                settled.add(place)
        rival = ModelSettings(classes=tuple(order)).over(self.best)
        comparison = Comparison(*(self.trials.scores(each, SAMPLE_SIZE)[half:] for each in (self.best, rival)))
        if comparison.is_won(by=0.5):
            self.stated |= {"classes"}
            self._record(rival, comparison)

    def conclude(self) -> None:
        open_subjects = [
            subject
            for subject, (names, _) in SUBJECTS.items()
            if names[0] in FEED_SETTINGS and self.stated.isdisjoint(names) and subject not in self.chosen
        ]
        if not open_subjects:
            return
        if self.finds_objects and self.trials.scores(self.best, LOOKS[0], by_name=False).mean() < 0.02:
            message = (
                f"The model's file does not state its {listed(open_subjects)}, and the set-up check could not confirm "
                "them: the model finds almost none of the labelled objects under any set-up that was tried."
            )
            action = "Compare the set-up on this page with the training code, and describe it under [inference]."
            self.findings.append(
                Finding(
                    "setup",
                    "high",
                    message,
                    action,
                    subject="unconfirmed",
                    headline="The set-up could not be confirmed",
                    id="setup:unconfirmed",
                )
            )
        else:
            self.notes.append(
                f"The model's file does not state its {listed(open_subjects)}. The set-up check found nothing "
                f"clearly better than the usual ones, on {self.trials.split} images."
            )

    def _race(self, rivals: list[ModelSettings], *, by: float, first_look: int = 8, by_name: bool = True) -> bool:
        """Look at more images only while the leading rival is promising."""
        rivals = [rival for rival in rivals if rival != self.best]
        for images in sorted({min(look, len(self.trials)) for look in (first_look, *LOOKS)}):
            if not rivals or not self.trials.can_afford([self.best, *rivals], images):
                break
            current = self.trials.scores(self.best, images, by_name=by_name)
            compared = {
                rival: Comparison(current, self.trials.scores(rival, images, by_name=by_name)) for rival in rivals
            }
            rivals = sorted(rivals, key=lambda rival: -compared[rival].rival.sum())[: 2 if images < LOOKS[0] else 1]
            if images >= min(LOOKS[0], len(self.trials)) and compared[rivals[0]].is_won(by=by):
                self._record(rivals[0], compared[rivals[0]])
                return True
            rivals = [rival for rival in rivals if self._is_promising(rival, compared[rival], by)]
        return False

    def _is_promising(self, rival: ModelSettings, comparison: Comparison, by: float) -> bool:
        """A stated setting is only doubted on good evidence, unless the rival is the family's own."""
        changes = _changes(self.best, rival).given()
        is_usual = changes.items() <= self.model.recipe.defaults.given().items()
        if self.stated.isdisjoint(changes) or is_usual:
            return comparison.chance <= DOUBT.get(len(comparison.rival), 0.9) and comparison.gain > -0.1
        return comparison.gain >= by and comparison.chance <= max(0.05, 0.5 ** len(comparison.rival))

    def _record(self, rival: ModelSettings, comparison: Comparison) -> None:
        changes = _changes(self.best, rival)
        scores = (
            f"scores {comparison.rival.mean():.2f} against {comparison.current.mean():.2f} (the summed confidence of "
            f"correct answers per image, on {counted(len(comparison.rival), self.trials.split + ' image')})"
        )
        for subject, (names, in_words) in SUBJECTS.items():
            change = changes.only(*names)
            if not change.given():
                continue
            evidence = f'"{in_words(rival)}" in place of "{in_words(self.best)}" {scores}'
            if self.stated.isdisjoint(change.given()):
                self.applied = change.over(self.applied)
                self.chosen.add(subject)
                self.notes.append(f"The set-up check chose the {subject}: {evidence}.")
            else:
                action = f"Under [inference] in reportgen.toml, set: {'; '.join(toml_lines(change))}"
                self.findings.append(
                    Finding(
                        "setup",
                        "high",
                        f"Wrong {subject}: {evidence}.",
                        action,
                        subject=subject,
                        headline=f"The set-up has the wrong {subject}",
                        id=f"setup:{subject.replace(' ', '-')}",
                    )
                )
        self.best = rival


def _changes(old: ModelSettings, new: ModelSettings) -> ModelSettings:
    return new.only(*(name for name, value in new.given().items() if value != getattr(old, name)))


def _effect(settings: ModelSettings) -> tuple[float, ...]:
    """What black and white become, which tells when two spellings of a normalisation are the same."""
    mean, std = (np.resize(values, 3) for values in (settings.mean or (0,), settings.std or (1,)))
    return tuple(((np.array([[0], [255]]) / (settings.divide_by or 1) - mean) / std).round(2).ravel())
