"""The traits of a dataset's samples, by which `stats.naming` names a set of them."""

from reportgen.analysis.context import Context
from reportgen.stats.traits import Traits, measured_properties


def traits_of(context: Context) -> Traits:
    dataset = context.dataset
    return Traits(
        noun=context.noun,
        properties=measured_properties(context.images.table) if context.images else {},
        slices=context.slices,
        classes=dataset.classes,
        labels=dataset.labels if dataset.kind.has_classes else None,
    )
