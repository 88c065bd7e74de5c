"""Any other order of the same class names: fitted on half of the sample, and tested on the other half."""

from collections import Counter

from msgspec.structs import replace

from reportgen.core.model_settings import ModelSettings
from reportgen.inference.checks.racing import DECISIVE_T, Lead
from reportgen.inference.checks.trials import Trials


def reordered(trials: Trials, settings: ModelSettings, images: int) -> tuple[ModelSettings, Lead] | None:
    """None unless the lead is decisive and no class loses by it: a class that the model misses is no wrong order."""
    names, offset, half = list(settings.classes or ()), settings.class_offset or 0, images // 2
    if half < 4 or len(names) < 2:
        return None
    votes = _votes(trials, settings, half)
    labels = trials.meaning(replace(settings, class_offset=0), len(names))[: len(names)].tolist()
    settled = set[int]()
    for (output, label), _ in votes.most_common():
        place = output + offset
        if 0 <= place < len(names) and label in labels and not {place, other := labels.index(label)} & settled:
            for order in (names, labels):
                order[place], order[other] = order[other], order[place]
            settled.add(place)
    rival = replace(settings, classes=tuple(names))
    lead = Lead(trials.scores(rival, images)[half:], trials.scores(settings, images)[half:], trials.scale.noise)
    if lead.t < DECISIVE_T:
        return None
    before, after = (_right_by_class(trials, each, images) for each in (settings, rival))
    return (rival, lead) if len(after - before) >= 2 and (before - after).total() <= 0.02 * after.total() else None


def _votes(trials: Trials, settings: ModelSettings, images: int) -> Counter[tuple[int, int]]:
    votes = Counter[tuple[int, int]]()
    for evidence in trials.evidence(settings, images):
        for output, label, weight in zip(*(column.tolist() for column in evidence.votes), strict=True):
            votes[output, label] += weight
    return votes


def _right_by_class(trials: Trials, settings: ModelSettings, images: int) -> Counter[int]:
    right = Counter[int]()
    for (output, label), weight in _votes(trials, settings, images).items():
        right[label] += weight * (trials.meaning(settings, output + 1)[output] == label)
    return right
