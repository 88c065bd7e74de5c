"""How far each point may lie from its label, as a share of the object's size."""

import math
from collections.abc import Sequence

from reportgen.core.assumptions import Assumption
from reportgen.core.dataset import Dataset
from reportgen.core.errors import InputError
from reportgen.core.settings import Settings
from reportgen.core.wording import counted
from reportgen.imaging.keypoints import point_counts

# Measured by the COCO Consortium, from people who labelled the same pictures: the nose, then each pair of points.
_COCO_PAIRS = (0.025, 0.035, 0.079, 0.072, 0.062, 0.107, 0.087, 0.089)
COCO_SIGMAS = (0.026, *(sigma for sigma in _COCO_PAIRS for _ in ("left", "right")))


def usual_sigmas(count: int) -> tuple[float, ...]:
    """COCO's for 17 points, and else one over their number, as Ultralytics does."""
    return COCO_SIGMAS if count == len(COCO_SIGMAS) else (1 / max(count, 1),) * count


def sigmas_for(dataset: Dataset, settings: Settings) -> tuple[float, ...]:
    count = int(point_counts(dataset.labels).max(initial=0))
    given = settings.sigmas * count if len(settings.sigmas) == 1 else settings.sigmas
    if given and (len(given) != count or not all(0 < sigma < math.inf for sigma in given)):
        fix = f"Give {counted(count, 'number')} above 0, or one for all the points."
        raise InputError(f"These sigmas do not fit the labels' {counted(count, 'keypoint')}.", fix, place="--sigmas")
    return given or dataset.sigmas or usual_sigmas(count)


def assumed_sigmas(dataset: Dataset, settings: Settings) -> tuple[Assumption, ...]:
    """Nothing is assumed where they were given, or the points are COCO's."""
    skeletons = dataset.skeletons.values()
    sigmas = sigmas_for(dataset, settings)
    is_coco = sigmas == COCO_SIGMAS and skeletons and all(skeleton.is_coco for skeleton in skeletons)
    if settings.sigmas or dataset.sigmas or is_coco:
        return ()
    value = sigmas[:1] if len(set(sigmas)) == 1 else sigmas
    return (Assumption("sigmas", value, "assumed", {"sigmas": value}, sigmas_in_words(sigmas)),)


def sigmas_in_words(sigmas: Sequence[float]) -> str:
    """
    >>> sigmas_in_words([0.25, 0.25]), sigmas_in_words([0.05, 0.1])
    ('a sigma of 0.25 for every point', 'sigmas from 0.05 to 0.1')
    """
    if tuple(sigmas) == COCO_SIGMAS:
        return "COCO's sigmas for people"
    if len(set(sigmas)) == 1:
        return f"a sigma of {sigmas[0]:.3g} for every point"
    return f"sigmas from {min(sigmas):.3g} to {max(sigmas):.3g}"
