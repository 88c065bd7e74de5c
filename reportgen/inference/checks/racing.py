"""Racing (successive halving with paired t tests): more images go only to the set-ups that could still win."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.core.model_settings import ModelSettings
from reportgen.inference.checks.trials import Trials
from reportgen.inference.result import Array

DECISIVE_T = 3
_VARIANTS_PER_FEED = 8  # that stay in a race; they cost no inference, but they do cost time


@dataclass(frozen=True)
class Lead:
    """Of one set-up over another, on the same images."""

    scores: Array
    other: Array
    noise: float

    @property
    def t(self) -> float:
        """The paired t statistic. One typical difference is added to the spread, which a few images understate."""
        differences, count = self.scores - self.other, len(self.scores)
        squares = np.square(differences - differences.mean()).sum() + self.noise**2
        return float(differences.mean() / np.sqrt(squares / (count * max(count - 1, 1))))

    @property
    def gain(self) -> float:
        """As a share of the higher score."""
        return float((self.scores.sum() - self.other.sum()) / max(self.scores.sum(), self.other.sum(), 1e-9))


@dataclass(frozen=True, kw_only=True)
class Race:
    trials: Trials
    allowance: int  # inferences after the first look
    by_name: bool = True
    # From so many first looks' worth of images on, the t over the first entrant that a rival needs in order to stay
    hurdles: Mapping[int, float] | None = None

    def lead(self, settings: ModelSettings, other: ModelSettings, images: int) -> Lead:
        return Lead(self._scores(settings, images), self._scores(other, images), self.trials.scale.noise)

    def finalists(self, entrants: Sequence[ModelSettings]) -> tuple[list[ModelSettings], int]:
        """Those still in at the end, in the order given, and the images that they saw. Ties favour the earlier."""
        trials = self.trials
        first = entrants[0]
        distinct: dict[Hashable, ModelSettings] = {}
        for entrant in entrants:
            distinct.setdefault(trials.key(entrant), entrant)
        field = list(distinct.values())
        looks, limit = list(self._looks(field)), 0
        for images, following in zip(looks, [*looks[1:], None], strict=True):
            trials.run(field, images)
            limit = limit or trials.inferences + self.allowance
            field = self._still_in(field, first, images)
            if len(field) == 1 or following is None:
                break
            feeds = (limit - trials.inferences) // (following - images)
            if feeds < min(2, len(set(map(trials.feed_key, field)))):
                break
            field = self._best_of(field, first, images, feeds if following == looks[-1] else max(feeds // 2, 2))
        return field, images

    def leader(self, field: Sequence[ModelSettings], images: int) -> ModelSettings:
        return max(field, key=lambda each: round(self._scores(each, images).mean(), 6))

    def _looks(self, field: Sequence[ModelSettings]) -> Iterator[int]:
        """Doubling, from as many images as a third of the allowance buys."""
        images = self.trials.scale.first_look
        if self.hurdles is None:
            affordable = self.allowance // (3 * len(set(map(self.trials.feed_key, field))))
            images = min(max(images, affordable), 4 * images)
        while images < len(self.trials):
            yield images
            images *= 2
        yield len(self.trials)

    def _still_in(self, field: list[ModelSettings], first: ModelSettings, images: int) -> list[ModelSettings]:
        looks = images / self.trials.scale.first_look
        hurdles = [t for reached, t in (self.hurdles or {}).items() if looks >= reached]
        if hurdles and first in field:
            field = [each for each in field if each is first or self.lead(each, first, images).t > hurdles[-1]]
        leader = self.leader(field, images)
        field = [each for each in field if self.lead(leader, each, images).t < DECISIVE_T]
        if looks < 4:
            return field
        distinct = {self.trials.signature(each, images, by_name=self.by_name): each for each in reversed(field)}
        return [each for each in field if any(each is kept for kept in distinct.values())]

    def _best_of(
        self, field: list[ModelSettings], first: ModelSettings, images: int, feeds: int
    ) -> list[ModelSettings]:
        """The first entrant, and the best others that this many ways of feeding allow."""
        ranked = sorted(field, key=lambda each: (each is not first, -round(self._scores(each, images).mean(), 6)))
        allowed = list(dict.fromkeys(map(self.trials.feed_key, ranked)))[:feeds]
        kept = [each for each in ranked if self.trials.feed_key(each) in allowed][: feeds * _VARIANTS_PER_FEED]
        return [each for each in field if any(each is other for other in kept)]

    def _scores(self, settings: ModelSettings, images: int) -> Array:
        return self.trials.scores(settings, images, by_name=self.by_name)
