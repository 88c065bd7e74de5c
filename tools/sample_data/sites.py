"""The five sites: their ground, water, roads and use of land."""

from dataclasses import dataclass

from . import lots, scenery
from .canvas import Colour
from .lots import Lot, Style

GREENS = ((62, 112, 54), (78, 126, 56), (52, 98, 60), (104, 134, 58))
TILES = ((186, 96, 68), (164, 82, 64), (108, 114, 126), (200, 128, 88))


@dataclass(frozen=True, kw_only=True)
class Site:
    ground: tuple[Colour, ...]  # From low to high.
    relief: float  # How strongly slopes are shaded.
    water: tuple[Colour, ...]  # From the shore to the deep.
    shore: Colour
    water_share: tuple[float, float]  # Drawn from this range for each scene; below zero means none.
    spacing: tuple[float, float]  # Of the street grid, in units.
    bend: float
    road_share: float  # Of the grid's lines.
    road: Colour
    verge: Colour
    traffic: float  # The chance that a place in a lane is taken.
    land_use: dict[Lot, float]
    style: Style
    dunes: bool = False
    snowy: bool = False


SITES = {
    "harbour": Site(
        ground=((150, 160, 120), (178, 174, 150), (188, 182, 168)),
        relief=0.3,
        water=((110, 196, 190), (48, 152, 170), (28, 112, 150), (20, 82, 126), (18, 66, 108)),
        shore=(222, 208, 170),
        water_share=(0.4, 0.62),
        spacing=(95, 140),
        bend=0,
        road_share=0.8,
        road=(98, 102, 108),
        verge=(196, 194, 186),
        traffic=0.16,
        land_use={lots.CONTAINER_YARD: 5, lots.TANK_FARM: 2, lots.OFFICES: 1, lots.HAMLET: 2},
        style=Style(TILES, GREENS, paving=(104, 108, 114)),
    ),
    "desert": Site(
        ground=((196, 138, 86), (218, 168, 110), (230, 190, 134), (238, 208, 160)),
        relief=1.0,
        water=((110, 176, 150), (44, 134, 138), (30, 100, 122)),
        shore=(140, 148, 84),
        water_share=(-0.3, 0.08),
        spacing=(125, 190),
        bend=26,
        road_share=0.5,
        road=(118, 108, 102),
        verge=(226, 198, 152),
        traffic=0.22,
        land_use={lots.WILDERNESS: 10, lots.HAMLET: 2.5, lots.TANK_FARM: 1.5, lots.APRON: 2},
        style=Style(
            roofs=((214, 184, 146), (226, 208, 180), (192, 148, 112)),
            leaves=((74, 108, 54), (96, 116, 60)),
            paving=(150, 138, 124),
            stone=(164, 116, 82),
            tree=scenery.spiky_tree,
            house=scenery.flat_building,
        ),
        dunes=True,
    ),
    "farmland": Site(
        ground=((84, 126, 64), (112, 146, 74), (142, 162, 88)),
        relief=0.4,
        water=((104, 150, 138), (58, 116, 132), (40, 88, 116)),
        shore=(150, 156, 104),
        water_share=(-0.25, 0.2),
        spacing=(85, 150),
        bend=13,
        road_share=0.42,
        road=(132, 128, 122),
        verge=(172, 168, 124),
        traffic=0.24,
        land_use={lots.FIELD: 11, lots.WOOD: 2, lots.HAMLET: 2.2, lots.APRON: 0.9},
        style=Style(TILES, GREENS, paving=(138, 138, 134)),
    ),
    "city": Site(
        ground=((140, 146, 132), (164, 164, 158), (176, 174, 168)),
        relief=0.1,
        water=((84, 132, 142), (52, 102, 128), (40, 80, 110)),
        shore=(186, 182, 172),
        water_share=(-0.5, 0.2),
        spacing=(100, 155),
        bend=3,
        road_share=0.95,
        road=(76, 80, 88),
        verge=(192, 190, 186),
        traffic=0.13,
        land_use={lots.OFFICES: 7, lots.SUBURB: 3, lots.PARK: 1.4, lots.CAR_PARK: 1.3},
        style=Style(TILES, (*GREENS, (176, 136, 56)), paving=(92, 96, 104)),
    ),
    "tundra": Site(
        ground=((126, 130, 128), (196, 206, 216), (226, 233, 242), (234, 240, 247), (242, 246, 250)),
        relief=0.7,
        water=((206, 230, 240), (150, 198, 222), (96, 156, 196), (58, 110, 156)),
        shore=(244, 248, 252),
        water_share=(-0.05, 0.25),
        spacing=(120, 180),
        bend=28,
        road_share=0.55,
        road=(184, 192, 204),
        verge=(244, 247, 252),
        traffic=0.2,
        land_use={lots.WILDERNESS: 8, lots.WOOD: 2.5, lots.HAMLET: 2.5, lots.TANK_FARM: 1},
        style=Style(
            roofs=((176, 58, 50), (214, 222, 232), (58, 104, 140), (208, 160, 60)),
            leaves=((44, 78, 72), (58, 90, 80)),
            paving=(170, 178, 190),
            stone=(122, 126, 136),
            tree=scenery.spiky_tree,
        ),
        snowy=True,
    ),
}
