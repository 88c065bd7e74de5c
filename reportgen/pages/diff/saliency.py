"""Where the two models look."""

import numpy as np

from reportgen.compare.comparison import SIDES
from reportgen.compare.saliency import SaliencyOverlap
from reportgen.core.columns import plain
from reportgen.core.sections import Figure, Figures, Gallery, GalleryItem, Panel, Section
from reportgen.core.wording import counted, show

_MOST_SHOWN = 12


def saliency_section(overlap: SaliencyOverlap, noun: str) -> Section:
    mean = float(overlap.shared.mean())
    figures = [Figure("Saliency in common", mean, note=f"over {counted(len(overlap.samples), noun)}")]
    figures += [
        Figure(f"On labelled objects, {side}", share)
        for side, share in zip(SIDES, overlap.on_objects, strict=True)
        if share is not None
    ]
    items = tuple(_side_by_side(overlap, index) for index in np.argsort(overlap.shared, kind="stable")[:_MOST_SHOWN])
    title = f"The models share {show(mean)} of their saliency"
    guide = "100% means that both look at the same places; the pictures on which they differ most come first."
    return Section("saliency", "Map", title, "Where the models look", guide, (Figures(tuple(figures)), Gallery(items)))


def _side_by_side(overlap: SaliencyOverlap, index: int) -> GalleryItem:
    panels = tuple(
        Panel(int(overlap.samples[index]), layer=side, heat=tuple(plain(row, 2) for row in heat[index]))
        for side, heat in zip(SIDES, overlap.heat, strict=True)
    )
    return GalleryItem(panels, f"{show(overlap.shared[index])} in common")
