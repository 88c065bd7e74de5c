"""The search for samples that repeat others, among images or the rows of a table."""

from reportgen.analysis.matches import Matches
from reportgen.core.dataset import Dataset
from reportgen.core.image_facts import ImageFacts
from reportgen.core.settings import Settings


def find_matches(
    dataset: Dataset, images: ImageFacts | None, settings: Settings, *, thorough: bool = False
) -> Matches | None:
    """None when there are neither features nor readable images to compare.

    A report follows overlapping views within train only as far as a budget. `thorough` lifts it and searches every
    split as closely as held-out ones are, which is what dealing the scenes into new splits calls for.
    """
    if dataset.is_table:
        from reportgen.analysis.trust.equal_rows import row_matches

        return row_matches(dataset)
    if images is None or images.table["hash"].null_count() == len(dataset):
        return None
    from reportgen.analysis.trust.image_matches import image_matches

    return image_matches(dataset, images, settings, thorough=thorough)
