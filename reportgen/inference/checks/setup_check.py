"""Tries other ways to feed and decode a model on a sample of labelled images.

What nothing states takes the value that scores best. What is stated stays, and raises a finding if it clearly loses.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from reportgen.core.assumptions import pinning_lines
from reportgen.core.dataset import Dataset
from reportgen.core.errors import InputError
from reportgen.core.findings import Finding
from reportgen.core.kinds import Kind
from reportgen.core.model_settings import ModelSettings
from reportgen.core.settings import Settings
from reportgen.core.wording import listed
from reportgen.inference.checks import alternatives
from reportgen.inference.checks.class_order import reordered
from reportgen.inference.checks.grounds import assumptions_of
from reportgen.inference.checks.racing import DECISIVE_T, Lead, Race
from reportgen.inference.checks.search import CLEAR, SLIGHT, Dimension, Search
from reportgen.inference.checks.subjects import BOXES, CHANNELS, PIXEL_VALUES, RESIZING, SUBJECTS, Subject
from reportgen.inference.checks.trials import Trials
from reportgen.inference.classes import Naming
from reportgen.inference.image_model import ImageModel
from reportgen.inference.words import toml_lines
from reportgen.system.cache import Cache

RACE_MS = 1200  # of estimated inference, after a race's first look
FEWEST_INFERENCES, MOST_INFERENCES = 96, 2400  # likewise
THOROUGH_FROM_INFERENCES = 600  # A model this quick is tried in every combination, rare ones included.
FEWEST_TO_REFUSE = 24  # images
_DOUBTFUL = {1: 0.0, 2: 0.5, 4: 1.0, 8: 1.5, 16: 2.0}  # hurdles for a rival to what a file states
_FAVOURED = {2: -1.5, 8: -0.3, 16: 0.5, 32: 1.5}  # and for the family's own value, where `[inference]` gives another
_INFERENCES_FOR_A_FINDING = 256
_FINDING_T = 2.4  # one-sided p of about 0.01
_IMAGES_FOR_AN_ORDER = 48


def check_setup(
    model: ImageModel, dataset: Dataset, settings: Settings, namings: Sequence[Naming], cache: Cache
) -> ImageModel:
    """The model with what the check chose, and its notes and findings."""
    check = _Check(model, dataset, settings, namings, cache)
    if not len(check.trials):
        return model
    best = check.searched(model.settings)
    corrections = list(check.corrections(best))
    if corrections:  # The search was led astray by a stated setting, which stays all the same.
        corrected = corrections[-1][1].only(*check.stated_fields)
        best = model.settings.only(*check.stated_fields).over(check.searched(corrected.over(model.settings)))
    if failure := check.trials.failure(best):
        raise failure
    sources = {(naming.classes, naming.offset): naming.source for naming in reversed(namings)}
    is_reordered = best.classes not in {naming.classes for naming in namings}
    checked = replace(
        model,
        settings=best,
        class_source="measured" if is_reordered else sources.get((best.classes, best.class_offset), namings[0].source),  # type: ignore[arg-type]
        measured=frozenset(check.measured(best)),
        notes=tuple(check.notes(best)),
        findings=tuple(finding for found, _ in corrections for finding in found),
    )
    return checked if corrections else replace(checked, findings=tuple(check.unconfirmed(checked)))


class _Check:
    def __init__(
        self, model: ImageModel, dataset: Dataset, settings: Settings, namings: Sequence[Naming], cache: Cache
    ) -> None:
        self.model, self.dataset, self.namings, self.cache = model, dataset, namings, cache
        self.configured = set(settings.inference.given())
        self.stated_fields = model.stated & set(ModelSettings.__struct_fields__)
        self.trials = Trials(model, dataset, settings, cache)
        self.allowance = int(np.clip(RACE_MS / self.trials.inference_ms, FEWEST_INFERENCES, MOST_INFERENCES))
        self.thorough = self.allowance >= THOROUGH_FROM_INFERENCES
        self.tried: list[ModelSettings] = []

    def searched(self, start: ModelSettings) -> ModelSettings:
        best = self._climbed(start)
        if not self.stated_fields.isdisjoint(("classes", "class_offset")):
            return best
        # A wrong order of classes misleads the whole search, so it is also tried with the common pixel values.
        feeds = [best, *(() if self._is_healthy(best) else self._common_feeds(start))]
        orders = [found for feed in feeds if (found := self._reordered(feed))]
        if not orders:
            return best
        order = max(orders, key=lambda found: found[1].scores.mean())[0]
        return self._climbed(order.only("classes", "class_offset").over(start), names_are_open=False)

    def _climbed(self, start: ModelSettings, *, names_are_open: bool = True) -> ModelSettings:
        model, sizes = self.model, self.trials.sample.sizes
        margin = SLIGHT if model.recipe.is_generic else CLEAR

        def dimension(options: Iterable[ModelSettings], margin: float = margin) -> Dimension:
            allowed = self._open(options, start)
            self.tried += allowed
            return Dimension(allowed, margin)

        channels = dimension(alternatives.channels(model))
        values = dimension(alternatives.pixel_values(model))
        rare = dimension(self._rare_pixel_values(), CLEAR)
        resizing = dimension(alternatives.resizings(model, sizes, thorough=self.thorough))
        size = dimension(alternatives.input_sizes(model, sizes), CLEAR)
        may_filter = self.thorough and model.recipe.is_generic and "resize" not in self.stated_fields
        filters = dimension(alternatives.interpolations() if may_filter else (), CLEAR)
        depth = dimension(alternatives.pixel_ranges(model), CLEAR)
        names = dimension(self._namings(start) if names_are_open else (), CLEAR)
        boxes = dimension(alternatives.box_conventions(model) if model.kind.has_objects else ())
        columns = dimension(alternatives.column_orders(model))
        every = (channels, values, rare, resizing, size, filters, depth, names, boxes, columns)
        search = Search(self.trials, start, every, self.allowance)

        # Names race with the feed, since swapped channels can look like swapped classes.
        together = (channels, resizing, names) if self.thorough else (channels, names)
        apart = () if self.thorough else ((resizing,),)
        if self.trials.scores(start, self.trials.scale.first_look).min() < 0:
            search.climb((size,), by_name=not model.kind.has_objects)
        if boxes.options or columns.options:  # Until the boxes are found, nothing else can be learnt.
            search.climb((boxes, columns), by_name=False)
            if not self._is_healthy(search.best, by_name=False):
                search.climb((values, boxes, columns), by_name=False)
        sized = (size, values) if size.options and self.thorough else (size,)
        groups = ((values, *together), *apart, (boxes, columns), sized, (depth,))
        search.climb(*groups)
        common = search.best
        search.climb((rare, *together) if rare.options and not self._is_healthy(common) else (rare,), (filters,))
        if search.best != common:
            search.climb(together, *groups[1:])
        return search.best

    def _open(self, options: Iterable[ModelSettings], start: ModelSettings) -> list[ModelSettings]:
        """Those that change something, and nothing that is stated."""
        changes = ((option, _changes(start, option.over(start)).given()) for option in options)
        return [option for option, changed in changes if changed and self.stated_fields.isdisjoint(changed)]

    def _rare_pixel_values(self) -> list[ModelSettings]:
        model = self.model
        options = alternatives.rare_pixel_values(model, thorough=self.thorough)
        if model.recipe.is_generic and not model.kind.has_objects and self.stated_fields.isdisjoint(("mean", "std")):
            options.append(self.trials.sample.statistics(model.settings, self.cache))
        return options

    def _common_feeds(self, start: ModelSettings) -> list[ModelSettings]:
        if not self.model.kind.has_sample_classes or len(start.classes or ()) > _IMAGES_FOR_AN_ORDER / 4:
            return []
        return [start, *(each.over(start) for each in self._open(alternatives.COMMON_VALUES, start))]

    def _namings(self, start: ModelSettings) -> list[ModelSettings]:
        if not self.dataset.classes:
            return [ModelSettings(reduce_labels=not start.reduce_labels)] if self.model.kind.has_pixel_masks else []
        options = [naming.settings for naming in self.namings]
        if self.model.recipe.class_count is None:
            options += self._shifts(start)
        return options

    def _shifts(self, settings: ModelSettings) -> list[ModelSettings]:
        offset = settings.class_offset or 0
        return [ModelSettings(class_offset=each) for each in (0, offset - 1, offset + 1)]

    def _reordered(self, settings: ModelSettings) -> tuple[ModelSettings, Lead] | None:
        """More images are only run for a model that does badly."""
        images = self.trials.images_seen(settings)
        if not self._is_healthy(settings):
            images = max(images, min(_IMAGES_FOR_AN_ORDER, len(self.trials)))
        return reordered(self.trials, settings, images) if self.dataset.classes else None

    def _is_healthy(self, settings: ModelSettings, *, by_name: bool = True) -> bool:
        scale = self.trials.scale
        images = max(self.trials.images_seen(settings), scale.first_look, 4)
        scores = self.trials.scores(settings, images, by_name=by_name)
        return bool(scores.sum() >= scale.healthy * self.trials.sample.weights[:images].sum())

    def corrections(self, settings: ModelSettings) -> Iterator[tuple[list[Finding], ModelSettings]]:
        """Stated settings that clearly lose, each with the set-up that has all corrections so far."""
        for challenge in (self._names, self._values_and_boxes, self._names, self._channels, self._resizing):
            rivals = [
                rival
                for option in challenge(settings)
                if self._changes_stated(settings, rival := option.over(settings))
            ]
            by_name = challenge != self._values_and_boxes or not self.model.kind.has_objects
            if rivals and (won := self._challenged(settings, rivals, by_name=by_name)):
                yield list(self._findings(settings, *won)), won[0]
                settings = won[0]
        won = self._reordered(settings) if "classes" in self.stated_fields else None
        if won and won[1].gain >= 0.5:
            yield list(self._findings(settings, *won)), won[0]

    def _is_suspect(self, subject: Subject, settings: ModelSettings) -> bool:
        """What a file states of a model that does well is not worth the inferences."""
        finds_objects = self.model.kind.has_objects
        return not self.configured.isdisjoint(subject.settings) or not self._is_healthy(
            settings, by_name=not finds_objects
        )

    def _names(self, settings: ModelSettings) -> list[ModelSettings]:
        if not self.dataset.classes:
            return self._namings(settings)
        return [*self._shifts(settings), ModelSettings(classes=tuple(sorted(settings.classes or ())))]

    def _values_and_boxes(self, settings: ModelSettings) -> list[ModelSettings]:
        """Together, since either fault alone hides everything."""
        values, boxes = [ModelSettings()], [ModelSettings()]
        if self._is_suspect(PIXEL_VALUES, settings):
            values += alternatives.pixel_values(self.model)[:5]
        if self.model.kind.has_objects and not self.configured.isdisjoint(BOXES.settings):
            boxes += [*alternatives.box_conventions(self.model), *alternatives.column_orders(self.model)]
        return [value.over(box) for value in values for box in boxes]

    def _channels(self, _: ModelSettings) -> list[ModelSettings]:
        return alternatives.channels(self.model)

    def _resizing(self, settings: ModelSettings) -> list[ModelSettings]:
        options = alternatives.resizings(self.model, self.trials.sample.sizes, thorough=False)
        return options if self._is_suspect(RESIZING, settings) else []

    def _changes_stated(self, settings: ModelSettings, rival: ModelSettings) -> bool:
        return not self.stated_fields.isdisjoint(_changes(settings, rival).given())

    def _challenged(
        self, settings: ModelSettings, rivals: list[ModelSettings], *, by_name: bool
    ) -> tuple[ModelSettings, Lead] | None:
        """A rival gets a longer run when it is what the model's file or family says."""
        usual = self.model.recipe.defaults.given().items()
        favoured = [rival for rival in rivals if _changes(settings, rival).given().items() <= usual]
        for field, hurdles in ((favoured, _FAVOURED), (rivals, _DOUBTFUL)):
            race = Race(trials=self.trials, allowance=_INFERENCES_FOR_A_FINDING, by_name=by_name, hurdles=hurdles)
            finalists, images = race.finalists([settings, *field])
            if (leader := race.leader(finalists, images)) is settings:
                continue
            lead = race.lead(leader, settings, max(images, 4))
            changed = _changes(settings, leader).given()
            gains = [subject.material_gain for subject in SUBJECTS if not changed.keys().isdisjoint(subject.settings)]
            if lead.t >= _FINDING_T and lead.gain >= min(gains, default=0.1) and len(lead.scores) >= 3:
                return leader, lead
        return None

    def _findings(self, settings: ModelSettings, rival: ModelSettings, lead: Lead) -> Iterator[Finding]:
        changes = _changes(settings, rival)
        for subject in SUBJECTS:
            change = changes.only(*subject.settings, *subject.details)
            if not self.stated_fields.isdisjoint(change.given()):
                yield Finding(
                    "setup",
                    "high",
                    f"Wrong {subject.name}: {_in_place_of(subject, rival, settings)} {self._in_words(lead)}.",
                    f"Under [inference] in reportgen.toml, set: {'; '.join(toml_lines(change))}",
                    subject=subject.name,
                    headline=f"The set-up has the wrong {subject.name}",
                    id=f"setup:{subject.id}",
                )

    def _in_words(self, lead: Lead) -> str:
        images = self.trials.sample.in_words(len(lead.scores))
        scores = f"{lead.scores.mean():.2f} against {max(lead.other.mean(), 0):.2f}"
        return f"scores {scores} (from {self.trials.scale.words}, on {images})"

    def measured(self, best: ModelSettings) -> Iterator[str]:
        """The settings that the search changed, or whose every alternative did worse beside the rest of `best`."""
        changed = _changes(self.model.settings, best).given()
        options = [*self.tried, *self._shifts(best)]
        for subject in SUBJECTS:
            rivals = [option.over(best) for option in options if not option.given().keys().isdisjoint(subject.settings)]
            leads = [
                self.trials.scores(best, images).mean() - self.trials.scores(rival, images).mean()
                for rival in rivals
                if self.trials.key(rival) != self.trials.key(best)
                and (images := min(map(self.trials.images_seen, (rival, best))))
            ]
            if not changed.keys().isdisjoint((*subject.settings, *subject.details)) or min(leads, default=0) > 0:
                yield from subject.settings

    def notes(self, best: ModelSettings) -> Iterator[str]:
        start = self.model.settings
        changes = _changes(start, best).given().keys()
        chosen = [
            f"the {subject.name}, {_in_place_of(subject, best, start)}"
            for subject in SUBJECTS
            if not changes.isdisjoint((*subject.settings, *subject.details))
        ]
        if chosen:
            images = min(map(self.trials.images_seen, (start, best))) or self.trials.scale.first_look
            lead = Lead(self.trials.scores(best, images), self.trials.scores(start, images), self.trials.scale.noise)
            yield f"The set-up check chose {'; '.join(chosen)}. That {self._in_words(lead)}."

    def unconfirmed(self, model: ImageModel) -> Iterator[Finding]:
        """Where no set-up works, the best of them is a guess. With enough images to be sure of that, it is refused."""
        subjects = (PIXEL_VALUES, CHANNELS, RESIZING)
        guessed = {name for option in self.tried for name in option.given()} - self.stated_fields
        names = [subject.name for subject in subjects if not guessed.isdisjoint(subject.settings)]
        if not names or not (fault := self._fault(model.settings)):
            return
        message = f"Nothing states the model's {listed(names)}, and it {fault} under any set-up that was tried."
        if model.recipe.is_generic and len(self.trials) >= FEWEST_TO_REFUSE:
            lines = pinning_lines(each for each in assumptions_of(model) if each.basis != "stated")
            fix = "Put this in reportgen.toml, corrected to what the training code does; then it is scored as it is:"
            raise InputError(message, "\n".join([fix, "", *lines]), file=model.network.graph.file)
        action = "Compare the set-up on this page with the training code, and describe it under [inference]."
        headline = "The set-up could not be confirmed"
        yield Finding(
            "setup", "high", message, action, subject="unconfirmed", headline=headline, id="setup:unconfirmed"
        )

    def _fault(self, best: ModelSettings) -> str | None:
        if self._is_healthy(best, by_name=not self.model.kind.has_objects):
            return None
        images = max(self.trials.images_seen(best), FEWEST_TO_REFUSE)
        if self.model.kind.has_objects:
            is_lost = self.trials.scores(best, images, by_name=False).mean() < 0.01
            return "finds almost none of the labelled objects" if is_lost else None
        if self.model.kind is not Kind.ONE_CLASS or len(self.trials) < FEWEST_TO_REFUSE:
            return None
        return "does no better than chance" if self._is_chance(best, images) else None

    def _is_chance(self, best: ModelSettings, images: int) -> bool:
        """By Cohen's kappa. Names that match nothing, and a model that ignores its input, are other faults."""
        evidence = self.trials.evidence(best, images)
        first_look = self.trials.scale.first_look
        feeds = (option.over(best) for option in self.tried if option.divide_by or option.channels or option.resize)
        scores = self.trials.scores(best, first_look)
        if not evidence or all(np.array_equal(self.trials.scores(feed, first_look), scores) for feed in feeds):
            return False
        meaning = self.trials.meaning(best, evidence[0].outputs)
        said = meaning[[each.votes.output[0] for each in evidence]]
        true = np.array([each.votes.label[0] for each in evidence])
        expected, accuracy = np.mean(said[:, None] == true), np.mean(said == true)
        if not np.isin(true, meaning).any() or len(set(true)) < 2:
            return False
        error = np.sqrt(max(expected * (1 - expected), 1e-3) / len(true))
        return bool(accuracy - expected < min(DECISIVE_T * error, 0.3 * (1 - expected)))


def _in_place_of(subject: Subject, new: ModelSettings, old: ModelSettings) -> str:
    return f'"{subject.in_words(new)}" in place of "{subject.in_words(old)}"'


def _changes(old: ModelSettings, new: ModelSettings) -> ModelSettings:
    return new.only(*(name for name, value in new.given().items() if value != getattr(old, name)))
