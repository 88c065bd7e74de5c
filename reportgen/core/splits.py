"""The split that a report's headline figures are about."""

from reportgen.core.dataset import SPLIT_SYNONYMS, UNSPLIT, Dataset, Mask
from reportgen.core.errors import InputError, closest
from reportgen.core.settings import Settings


def headline_split(dataset: Dataset, usable: Mask, settings: Settings) -> str:
    """Test if it has usable labels, else val, else everything; but never train while test or val has labels."""
    if settings.split is None:
        labelled = [split for split in ("test", "val") if (dataset.in_split(split) & dataset.annotated).any()]
        candidates = [split for split in labelled if (dataset.in_split(split) & dataset.annotated & usable).any()]
        if (dataset.in_split("train") & usable).any():
            candidates += labelled  # with nothing to score there, the evaluation is refused
        return next(iter(candidates), dataset.whole)
    split = (
        settings.split
        if settings.split in dataset.splits
        else SPLIT_SYNONYMS.get(settings.split.lower(), settings.split)
    )
    split = next((name for name in (*dataset.splits, UNSPLIT) if name.lower() == split.lower()), split)
    if split != UNSPLIT and split not in dataset.splits:
        cause = f'The dataset has no split "{split}"{closest(split, dataset.splits)}.'
        raise InputError(cause, f"Use {', '.join(dataset.splits)}.", place="--split")
    return split
