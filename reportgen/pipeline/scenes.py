"""Groups the images that repeat one scene, so that intervals do not count each frame as fresh evidence."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from reportgen.analysis.matches import Matches
from reportgen.core.dataset import Dataset
from reportgen.core.settings import Settings
from reportgen.core.splits import headline_split
from reportgen.stats.resampling import FEWEST_GROUPS

_MATTERS = 1.1  # the most that the scenes could multiply a variance by; a few stray copies stay under it
_DOMINANT = 0.5  # of the samples, in one scene


def with_scenes(dataset: Dataset, matches: Callable[[], Matches | None], settings: Settings) -> Dataset:
    """Groups that the user or the dataset names come first."""
    if dataset.is_table or dataset.samples["group"].is_not_null().any() or not (found := matches()):
        return dataset
    labelled, scenes = dataset.samples["labelled"].to_numpy(), found.scenes
    usable = labelled if labelled.any() else ~labelled  # of a pool, every sample counts
    scored = usable & dataset.in_split(headline_split(dataset, usable, settings))
    sizes = np.unique(scenes[scored], return_counts=True)[1]
    if np.square(sizes).sum() <= _MATTERS * sizes.sum():
        return dataset
    # Drawn as one unit beside a few strays, a fixed camera's whole footage could never show anything.
    if len(sizes) >= FEWEST_GROUPS and sizes.max() > _DOMINANT * sizes.sum():
        return dataset
    return replace(dataset, scenes=scenes)
