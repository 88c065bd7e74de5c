"""What a model family knows about one of its files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from reportgen.core.kinds import Kind
from reportgen.core.model_settings import ModelSettings
from reportgen.imaging.images import Size
from reportgen.inference.feed import Frame
from reportgen.inference.result import Array, ImageResult
from reportgen.inference.runtime.graph import Graph

# One image's output tensors, in the order of `settings.outputs`, to its result.
Decoder = Callable[[Sequence[Array], Frame, ModelSettings], ImageResult]

BOX_SETTINGS = frozenset({"box_format", "box_units", "columns"})
FEED_SETTINGS = frozenset({"channels", "divide_by", "mean", "std", "resize"})


@dataclass(frozen=True, kw_only=True)
class Recipe:
    title: str  # for readers
    family: str = ""  # its name in FAMILIES, filled in once it is recognised
    kind: Kind
    decode: Decoder
    defaults: ModelSettings
    stated: frozenset[str] = BOX_SETTINGS  # defaults that the file vouches for, which the set-up check may not change
    guessed: frozenset[str] = frozenset()  # defaults that bear on the numbers, and that the check cannot try
    is_generic: bool = False  # the defaults are only common, and no tradition of the family
    tiling: tuple[int, float] | None = None  # the side and overlap of the tiles that the model was made for
    class_count: int | None = None  # None where the outputs do not show it
    counts_from_one: bool = False  # index 0 is the background, and COCO's classes have their ids from 1 to 90
    frozen_cap: int | None = None  # the most objects that the graph can return
    batched: bool = True  # whether the outputs have a batch axis


class Family(Protocol):
    """A module in `families`."""

    def recognise(self, graph: Graph, given: ModelSettings) -> Recipe | None:
        """None when the file is not of this family. With `given.family` set, the tensors' shapes alone decide."""


def grid_strides(candidates: int | None, size: Size | None, *, per_cell: int = 1) -> tuple[int, ...]:
    """The strides of the usual feature pyramid that has this many candidates, or none.

    >>> grid_strides(3549, (416, 416)), grid_strides(25200, (640, 640), per_cell=3), grid_strides(300, (640, 640))
    ((8, 16, 32), (8, 16, 32), ())
    """
    for strides in ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32)):
        if size and candidates == per_cell * sum((size[0] // step) * (size[1] // step) for step in strides):
            return strides
    return ()
