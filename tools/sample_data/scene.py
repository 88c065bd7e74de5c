"""Draws one aerial scene of any size, with its labels."""

from dataclasses import dataclass

import cv2
import numpy as np

from . import terrain
from .canvas import Canvas, Pose, Surface, tone
from .layout import Block, Grid, Road, stroke
from .lots import Builder
from .sites import SITES, Site
from .vehicles import Fleet, Vehicle

ALTITUDES_M = (90, 150)
UNIT_ALTITUDE_M = 120  # From here, one drawing unit is one pixel.
WEATHER_SHARES = {"clear": 0.6, "haze": 0.2, "cloudy": 0.2}
ROAD_WIDTH = 27
PLANKS = (176, 146, 108)


@dataclass(frozen=True)
class Scene:
    pixels: np.ndarray  # Height × width × RGB, uint8.
    vehicles: tuple[Vehicle, ...]
    site: str
    weather: str
    altitude_m: int


def draw_scene(site: str, width: int, height: int, seed: int, *, activity: float = 1.0) -> Scene:
    """Draw a scene of one of `SITES`. `activity` scales the number of vehicles; each lies wholly in the frame."""
    place, rng = SITES[site], np.random.default_rng([seed, list(SITES).index(site)])
    altitude = int(rng.integers(*ALTITUDES_M, endpoint=True))
    canvas = Canvas(width, height, rng, zoom=UNIT_ALTITUDE_M / altitude)
    weather = canvas.pick_weighted(WEATHER_SHARES)
    fleet = Fleet(canvas, activity=activity, snowy=place.snowy)
    builder = Builder(canvas, fleet, place.style)
    grid = Grid(canvas, spacing=place.spacing, bend=place.bend)
    blocks = grid.blocks()
    uses = [(block, canvas.pick_weighted(place.land_use)) for block in blocks]

    terrain.draw_ground(canvas, place)
    for block, lot in uses:
        if lot.cover:
            lot.cover(builder, block)
    terrain.draw_water(canvas, place)
    roads, piers = _plan_roads(canvas, place, grid, blocks)
    for pier in piers:
        _draw_pier(fleet, pier)
    _draw_roads(canvas, place, roads)
    terrain.weather_surfaces(canvas)
    _add_traffic(fleet, place, roads)
    if not place.snowy:
        _add_boats(fleet, blocks)
    for block, lot in uses:
        lot.furnish(builder, block)
    terrain.WEATHER[weather](canvas)
    return Scene(canvas.pixels, tuple(fleet.vehicles), site, weather, altitude)


def _plan_roads(canvas: Canvas, site: Site, grid: Grid, blocks: list[Block]) -> tuple[list[Road], list[Road]]:
    """Choose the grid lines that carry roads. Stretches that run out into open water become piers."""
    lines = [set(line[_spread_choice(canvas, len(line), site.road_share)]) for line in (grid.xs, grid.ys)]
    roads, piers = [], []
    for block in blocks:
        for axis, direction in enumerate(np.eye(2)[::-1]):
            if block.corner[axis] not in lines[axis]:
                continue
            road = Road(block, direction)
            start, end = (canvas.surface_near(point) == Surface.WATER for point in road.points()[[0, -1]])
            if not (start or end):
                roads.append(road)
            elif start != end and not site.snowy:
                piers.append(road)
    return roads, piers


def _spread_choice(canvas: Canvas, count: int, share: float) -> np.ndarray:
    """Choose a share of the items, evenly spread, so that no stretch of country is left without a road."""
    return np.diff(np.floor(np.arange(count + 1) * share + canvas.rng.random())) > 0


def _mark(canvas: Canvas, points: np.ndarray, surface: Surface, width: float) -> None:
    cv2.polylines(canvas.surface, [points.astype(np.int32)], False, int(surface), round(width * canvas.zoom))


def _draw_roads(canvas: Canvas, site: Site, roads: list[Road]) -> None:
    surface = canvas.paint([site.road])
    for colour, width in ((site.verge, ROAD_WIDTH + 4), (surface, ROAD_WIDTH - 2)):
        for road in roads:
            stroke(canvas, road.points(), colour, width)
    for road in roads:
        _mark(canvas, road.points(), Surface.ROAD, ROAD_WIDTH + 3)
        if site.snowy:
            for offset in (-9, -3.5, 3.5, 9):
                rut = np.array([road.pose(share, offset).centre for share in np.linspace(0, 1, 9)])
                stroke(canvas, rut, tone(surface, canvas.rng.uniform(0.82, 0.94)), 1)
            continue
        for start in np.arange(18, road.length - 22, canvas.rng.uniform(13, 18)) / road.length:
            stroke(canvas, road.points(start, start + 6 / road.length)[[0, -1]], tone(site.verge, 1.08), 0.8)


def _draw_pier(fleet: Fleet, pier: Road) -> None:
    canvas, points = fleet.canvas, pier.points(0.08, 0.92)
    stroke(canvas, points + canvas.sun * 2, (44, 72, 92), 6)
    stroke(canvas, points, canvas.paint([PLANKS]), 6)
    _mark(canvas, points, Surface.TAKEN, 6)
    for share in np.arange(0.1, 0.9, 19 / pier.length):
        berth = pier.pose(share, canvas.pick([-25, 25]))
        fleet.add("boat", Pose(berth.centre, berth.angle + np.pi / 2), Surface.WATER, chance=0.55)


def _add_traffic(fleet: Fleet, site: Site, roads: list[Road]) -> None:
    canvas = fleet.canvas
    for road in roads:
        for share in canvas.rng.random(round(road.length / 15)):
            pose = road.pose(share, canvas.pick([-6.3, 6.3]))
            fleet.add(canvas.pick_weighted({"car": 2, "truck": 1}), pose, Surface.ROAD, chance=site.traffic)


def _add_boats(fleet: Fleet, blocks: list[Block]) -> None:
    for block in blocks:
        for spot in block.scatter(0.9):
            fleet.add("boat", block.pose(spot, fleet.canvas.rng.normal(size=2)), Surface.WATER)
