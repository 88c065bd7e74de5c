"""Looks for where the new version got worse, among hundreds of candidates, with one max-T permutation test."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.compare.candidates import Candidate, Ground, candidates_in
from reportgen.compare.changes import Differences, allowing_for
from reportgen.compare.group_luck import GroupLuck, Luck, in_few_groups
from reportgen.compare.object_kinds import ObjectKind, Objects
from reportgen.compare.part_tests import with_verdict
from reportgen.compare.permutation import PairedMetric
from reportgen.compare.summary import FoundChange, PartChange, SliceChange
from reportgen.compare.verdicts import LEVEL, margin_of
from reportgen.core.dataset import Floats, Indices, Mask
from reportgen.core.outcomes import Outcomes
from reportgen.stats.naming import name_samples
from reportgen.stats.permutation import max_t_p_values, signed_sums
from reportgen.stats.units import Draws, Resampler
from reportgen.stats.vectors import single_threaded_blas
from reportgen.tasks.base import Task
from reportgen.tasks.scorer import CountScorer, tally

Members = Mapping[tuple[str, str], Indices]  # by a part's source and id

MOST_FOUND = 5
_STANDS_OUT = 3.0  # standard errors by which a loss must exceed the overall one, or remain once others are set aside
# Standard errors. Such a candidate can raise no false alarm, so the others need not allow for it (as in Hansen's test).
_PLAINLY_BETTER = 2.0
_NO_SIGN = 2.0  # standard errors, under which a loss is no sign of anything
_TEMPERING = 0.75  # the power that each sample's share of the change is raised to
_NEARLY_AS_CLEAR = 0.8  # of a candidate's score, for a class or slice to speak for it
_SAME_SAMPLES = 0.6  # intersection over union
_APT = 0.5  # the fit of a name that needs no example beside it
_CELLS_AT_ONCE = 4_000_000  # candidates × samples
_FEWEST_AT_ONCE = 32


@dataclass(frozen=True)
class _Hit:
    candidate: Candidate | ObjectKind
    paired: PairedMetric
    members: Indices
    scored: Indices  # a kind's false positives may lie on samples that have no such label
    cases: Mask
    p_adjusted: float
    luck: Luck | None


class Search:
    """Its cases are the samples, or for objects each label and false positive. Each has a share in the change."""

    def __init__(
        self, task: Task, outcomes: Sequence[Outcomes], paired: PairedMetric, resampler: Resampler, ground: Ground
    ) -> None:
        self._paired, self._resampler, self._ground = paired, resampler, ground
        self._size, self._units = len(ground.keys), resampler.by_unit.units
        self._grouped = resampler.by_unit.unit_count < self._size
        self._objects = Objects(*outcomes) if task.kind.has_objects and isinstance(paired.new, CountScorer) else None
        self._candidates = [*candidates_in(ground), *(self._objects.kinds() if self._objects else ())]
        self._luck = GroupLuck(paired, self._units)
        slopes = paired.slopes() if self._candidates else np.zeros(paired.new.counts.shape[0])
        self._by_sample = slopes @ (paired.new.counts - paired.old.counts)
        self._samples = self._objects.samples if self._objects else np.arange(self._size)
        self._gains = self._objects.gains(slopes) if self._objects else self._by_sample

    def __len__(self) -> int:
        return len(self._candidates)

    def extended(
        self, parts: Sequence[PartChange], members: Members, differences: Differences, *, families: int
    ) -> tuple[list[PartChange], dict[tuple[str, str], Indices]]:
        """The parts and their members, with each regression that none of them already tells of."""
        parts, members = list(parts), dict(members)
        worse = [self._cases_of(members[part.source, part.id]) for part in parts if part.verdict == "worse"]
        known = [(cases, self._score(cases)) for cases in worse]
        told = np.zeros(len(self._samples), bool)
        hits = list(self._hits(families))
        for hit in (hit for hit in hits if not self._is_symptom(hit, hits)):
            score = self._score(hit.cases)
            for cases, known_score in known:
                if known_score <= _NEARLY_AS_CLEAR * score:
                    told |= cases
            if (hit.cases & told).any() and self._score(hit.cases & ~told) > -_STANDS_OUT:
                continue
            told |= hit.cases
            if (place := self._same_slice(hit, parts, members)) is not None:
                if parts[place].verdict != "worse":
                    parts[place] = with_verdict(parts[place], self._paired.metric, hit.p_adjusted)
                continue
            part = self._measured(hit, differences)
            if members.setdefault((part.source, part.id), hit.members) is hit.members:
                parts.append(part)
            if sum(isinstance(each, FoundChange) for each in parts) == MOST_FOUND:
                break
        return parts, members

    def _is_symptom(self, hit: _Hit, hits: Sequence[_Hit]) -> bool:
        """Whether a kind of object is worse only in one set of samples, where everything is."""
        if not isinstance(hit.candidate, ObjectKind):
            return False
        sets = (other for other in hits if isinstance(other.candidate, Candidate))
        return any(self._score(hit.cases & ~other.cases) > -_NO_SIGN for other in sets)

    def _hits(self, families: int) -> Iterator[_Hit]:
        """The candidates that are clearly worse, and clearly more so than the rest, beginning with the clearest."""
        if not self._candidates:
            return
        scores = self._swapped_scores()
        in_doubt = scores[:, 0] < _PLAINLY_BETTER
        if not in_doubt.any():
            return
        p_values, weights = np.ones(len(scores)), np.array([each.weight for each in self._candidates])
        p_values[in_doubt] = families * max_t_p_values((scores * weights[:, None])[in_doubt])
        (old,), (new,) = self._paired.exact()
        overall_loss = max(-self._paired.metric.gain(new - old), 0)
        for index in np.argsort(scores[:, 0], kind="stable"):
            if scores[index, 0] > -_STANDS_OUT:
                return
            if p_values[index] > LEVEL:
                continue
            hit = self._hit(self._candidates[index], float(p_values[index]), tests=families * len(self))
            (old,), (new,) = hit.paired.exact(hit.scored)
            loss = -hit.paired.metric.gain(new - old)
            if hit.p_adjusted > LEVEL or not loss > margin_of(hit.paired.metric, old):
                continue
            if -scores[index, 0] * (1 - overall_loss / loss) >= _STANDS_OUT:
                yield hit

    @single_threaded_blas
    def _swapped_scores(self) -> Floats:
        """Candidates × permutations."""
        by_sample = np.array([self._in_few_groups(each) for each in self._candidates])
        scores = np.empty((len(self), self._resampler.by_unit.swaps.shape[1]))
        at_once = max(_CELLS_AT_ONCE // self._size, _FEWEST_AT_ONCE)
        for draws, chosen in ((self._resampler.by_unit, ~by_sample), (self._resampler.by_sample, by_sample)):
            rows = np.flatnonzero(chosen)
            for start in range(0, len(rows), at_once):
                batch = rows[start : start + at_once]
                gains = np.array([self._sample_gains(self._candidates[row]) for row in batch], np.float32)
                scores[batch] = _swapped(_tempered(gains), draws)
        return scores

    def _sample_gains(self, candidate: Candidate | ObjectKind) -> Floats:
        if isinstance(candidate, Candidate):
            return self._by_sample * candidate.holds
        paired = self._paired_on(candidate)
        return paired.slopes() @ (paired.new.counts - paired.old.counts)

    def _paired_on(self, kind: ObjectKind) -> PairedMetric:
        assert self._objects
        return PairedMetric(self._paired.metric, *self._objects.scorers(kind))

    def _members(self, candidate: Candidate | ObjectKind) -> Indices:
        if isinstance(candidate, Candidate):
            return np.flatnonzero(candidate.holds)
        assert self._objects
        return self._objects.members(candidate)

    def _in_few_groups(self, candidate: Candidate | ObjectKind) -> bool:
        return (
            self._grouped and isinstance(candidate, Candidate) and in_few_groups(self._units, self._members(candidate))
        )

    def _hit(self, candidate: Candidate | ObjectKind, p_value: float, *, tests: int) -> _Hit:
        members = self._members(candidate)
        if isinstance(candidate, ObjectKind):
            everywhere = np.arange(self._size)
            return _Hit(candidate, self._paired_on(candidate), members, everywhere, candidate.holds, p_value, None)
        luck = self._luck.of_slice(members) if self._in_few_groups(candidate) else None
        p_value = max(p_value, tests * luck.p_value) if luck else p_value
        return _Hit(candidate, self._paired, members, members, self._cases_of(members), p_value, luck)

    def _mask(self, members: Indices) -> Mask:
        return np.bincount(members, minlength=self._size) > 0

    def _cases_of(self, members: Indices) -> Mask:
        return self._mask(members)[self._samples]

    def _score(self, cases: Mask) -> float:
        """The gain on those cases, in standard errors."""
        gains = _tempered(np.bincount(self._samples[cases], self._gains[cases], self._size).astype(float).round(12))
        return float(gains.sum() / (np.linalg.norm(gains) or 1))

    def _same_slice(self, hit: _Hit, parts: Sequence[PartChange], members: Members) -> int | None:
        """The place among `parts` of a slice that says the same, since the user's own words are easier to act on."""
        if isinstance(hit.candidate, ObjectKind):
            return None
        fits = {}
        for place, part in enumerate(parts):
            if isinstance(part, SliceChange) and not part.too_few:
                own = members[part.source, part.id]
                shared = np.count_nonzero(hit.candidate.holds[own])
                if shared >= _SAME_SAMPLES * (len(own) + len(hit.members) - shared):
                    fits[place] = self._score(self._cases_of(own)) / self._score(hit.cases)
        best = max(fits, key=fits.__getitem__, default=None)
        return best if best is not None and fits[best] >= _NEARLY_AS_CLEAR else None

    def _measured(self, hit: _Hit, differences: Differences) -> PartChange:
        draws = self._resampler.by_sample if hit.luck else self._resampler.by_unit
        (changes,) = differences.of_slices(hit.paired.old, hit.paired.new, [hit.scored], [draws])
        metric, candidate = hit.paired.metric, hit.candidate
        part = FoundChange(
            key=candidate.id,
            name=candidate.name if isinstance(candidate, ObjectKind) else _name(candidate, self._ground),
            of_objects=isinstance(candidate, ObjectKind),
            verdict="unclear",
            samples=len(hit.members),
            decided_by=metric.id,
            metrics=allowing_for(hit.luck, changes, metric),
        )
        return with_verdict(part, metric, hit.p_adjusted)


def _tempered(gains: Floats) -> Floats:
    """Large gains and losses are shrunk, so that a few crowded images or wild errors do not drown the rest."""
    return np.sign(gains) * np.abs(gains) ** _TEMPERING


def _swapped(gains: Floats, draws: Draws) -> Floats:
    """From candidates × samples."""
    size = len(draws.units)
    if draws.unit_count == size:
        return signed_sums(gains, draws.swaps)
    by_unit = gains @ tally(draws.units, np.arange(size), shape=(size, draws.unit_count))
    return signed_sums(by_unit, draws.swaps[np.unique(draws.units, return_index=True)[1]])


def _name(candidate: Candidate, ground: Ground) -> str:
    noun = ground.traits.noun
    if candidate.rule:
        return f"{noun}s where {candidate.rule}"
    name = name_samples(candidate.holds, ground.traits)
    if candidate.centre is None or name.fit >= _APT:
        return name.text
    example = ground.keys[candidate.centre]
    kin = name.text if name.traits else f"{noun}s"
    return f"{kin} that resemble {f'row {example}' if noun == 'row' else example}"
