"""What a block is used for: a flat cover, and the things that stand on it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from . import scenery
from .canvas import Canvas, Colour, Pose, Surface, tone
from .layout import Block, along, stroke
from .vehicles import Fleet

CROPS = ((206, 180, 96), (122, 156, 72), (150, 112, 78), (88, 134, 66), (176, 186, 92), (222, 198, 82), (186, 156, 108))
FLAT_ROOFS = ((176, 174, 170), (200, 194, 182), (128, 134, 142), (160, 124, 108), (146, 164, 172), (208, 210, 212))
KERB = 16  # Units from the middle of a road to where building may start.


@dataclass(frozen=True)
class Style:
    """A site's local materials and plants."""

    roofs: tuple[Colour, ...]
    leaves: tuple[Colour, ...]
    paving: Colour
    stone: Colour = (140, 136, 128)
    tree: Callable[[Canvas, np.ndarray, float, Colour], None] = scenery.tree
    house: Callable[[Canvas, Pose, float, float, Colour], None] = scenery.house


@dataclass(frozen=True)
class Builder:
    """Covers and furnishes blocks in one style. Sites list its methods in their lots."""

    canvas: Canvas
    fleet: Fleet
    style: Style

    def crop(self, block: Block) -> None:
        colour, rng = self.canvas.paint(CROPS), self.canvas.rng
        block.fill(colour, inset=2)
        across, contrast = rng.integers(2), rng.uniform(0.05, 0.16)
        for share in np.arange(0.06, 0.95, rng.uniform(4.5, 9) / block.size[across]):
            furrow = along((share, 0.04), (share, 0.96))[:, :: 1 - 2 * across]
            stroke(self.canvas, block.at(furrow), tone(colour, 1 - contrast * rng.uniform(0.5, 1.2)), 1)

    def lawn(self, block: Block) -> None:
        block.fill(self.canvas.paint([(112, 150, 84), (126, 156, 88)]), inset=4)

    def concrete(self, block: Block) -> None:
        block.fill(self.canvas.paint([(170, 168, 162), (182, 176, 164)]))

    def tarmac(self, block: Block) -> None:
        colour = self.canvas.paint([self.style.paving])
        block.fill(tone(colour, 1.25), inset=KERB - 2)
        block.fill(colour, inset=KERB)

    def parking_bays(self, block: Block) -> None:
        self.tarmac(block)
        for bay in self._bays(block):
            ends = bay + np.array([(-11, 7.5), (11, 7.5)]) / block.size
            stroke(self.canvas, block.at(ends), tone(self.style.paving, 1.6), 0.7)

    def taxiway(self, block: Block) -> None:
        self.tarmac(block)
        stroke(self.canvas, block.at(along((0.18, 0.5), (0.82, 0.5))), (222, 190, 76), 1)

    def parked_cars(self, block: Block) -> None:
        for bay in self._bays(block):
            self.fleet.add("car", block.pose(bay, (self.canvas.pick([-1, 1]), 0)), Surface.LAND, chance=0.3)

    def parked_aircraft(self, block: Block) -> None:
        for stand in block.plots(58, KERB)[0]:
            self.fleet.add("aircraft", block.pose(stand, self.canvas.rng.normal(size=2)), Surface.LAND, chance=0.9)

    def hedge(self, block: Block) -> None:
        start = self.canvas.rng.integers(52)
        for spot in block.outline(2)[start : start + self.canvas.rng.integers(22)]:
            self._plant(spot + self.canvas.rng.normal(0, 2, 2))

    def wood(self, block: Block) -> None:
        for spot in block.at(block.scatter(self.canvas.rng.uniform(20, 70))):
            self._plant(spot)

    def wilderness(self, block: Block) -> None:
        canvas = self.canvas
        self._park(block, 0.5)
        for spot in block.at(block.scatter(3)):
            scenery.rock(canvas, spot, canvas.rng.uniform(2, 7), canvas.paint([self.style.stone]))
        grove = canvas.rng.random(2)
        for spot in block.at(grove + canvas.rng.normal(0, 0.17, (canvas.rng.integers(16), 2))):
            self._plant(spot)

    def homes(self, block: Block) -> None:
        canvas = self.canvas
        for plot in block.plots(40, KERB - 3)[0]:
            if canvas.rng.random() < 0.8:
                pose = block.pose(plot + canvas.rng.normal(0, 0.015, 2), canvas.pick([(1, 0), (0, 1)]))
                length, width = canvas.rng.uniform((24, 18), (36, 26))
                self.style.house(canvas, pose, length, width, canvas.paint(self.style.roofs))
        self._park(block, 1.2)
        for spot in block.at(block.scatter(12)):
            self._plant(spot)

    def offices(self, block: Block) -> None:
        canvas = self.canvas
        plots, size = block.plots(canvas.rng.uniform(36, 70), KERB)
        for plot in plots:
            draw, roofs = canvas.pick([(scenery.flat_building, FLAT_ROOFS)] * 2 + [(scenery.house, self.style.roofs)])
            length, width = (size - 4) * canvas.rng.uniform(0.78, 1, 2)
            draw(canvas, block.pose(plot), length, width, canvas.paint(roofs))
        self.hedge(block)

    def container_yard(self, block: Block) -> None:
        for plot in block.plots(38, KERB - 4)[0]:
            if self.canvas.rng.random() < 0.8:
                scenery.containers(self.canvas, block.pose(plot))
        self._park(block, 1.5)

    def tank_farm(self, block: Block) -> None:
        for spot in block.at(block.plots(42, KERB)[0]):
            if self.canvas.rng.random() < 0.7:
                scenery.tank(self.canvas, spot + self.canvas.rng.normal(0, 2, 2), self.canvas.rng.uniform(9, 17))
        self._park(block, 1.5)

    def _plant(self, spot: np.ndarray) -> None:
        self.style.tree(self.canvas, spot, self.canvas.rng.uniform(5, 10.5), self.canvas.paint(self.style.leaves))

    def _park(self, block: Block, density: float) -> None:
        for spot in block.scatter(density):
            pose = block.pose(spot, self.canvas.rng.normal(size=2))
            self.fleet.add(self.canvas.pick(["car", "car", "truck"]), pose, Surface.LAND)

    @staticmethod
    def _bays(block: Block) -> list[np.ndarray]:
        xs, ys = np.arange(KERB + 14, block.size[0] - KERB - 11, 36), np.arange(KERB + 9, block.size[1] - KERB - 8, 15)
        return [np.array([x, y]) / block.size for x in xs for y in ys]


@dataclass(frozen=True)
class Lot:
    cover: Callable[[Builder, Block], None] | None
    furnish: Callable[[Builder, Block], None]


FIELD = Lot(Builder.crop, Builder.hedge)
WOOD = Lot(None, Builder.wood)
PARK = Lot(Builder.lawn, Builder.wood)
WILDERNESS = Lot(None, Builder.wilderness)
HAMLET = Lot(None, Builder.homes)
SUBURB = Lot(Builder.lawn, Builder.homes)
OFFICES = Lot(Builder.concrete, Builder.offices)
CAR_PARK = Lot(Builder.parking_bays, Builder.parked_cars)
APRON = Lot(Builder.taxiway, Builder.parked_aircraft)
CONTAINER_YARD = Lot(Builder.concrete, Builder.container_yard)
TANK_FARM = Lot(None, Builder.tank_farm)
