"""Which samples belong to which slice."""

from dataclasses import dataclass

from reportgen.core.dataset import Indices


@dataclass(frozen=True)
class SliceColumn:
    """A column of the metadata, or a table's feature, cut into slices."""

    name: str
    levels: tuple[str, ...]  # each slice's name
    codes: Indices  # per sample, an index into `levels`, or -1 for none
    edges: tuple[float, ...] = ()  # of a binned number: bin n starts at edge n - 1
