"""The picture being drawn, a map of what stands where, and a pen for smooth rotated shapes."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from typing import TypeVar

import cv2
import numpy as np
from numpy.typing import ArrayLike

T = TypeVar("T")
Colour = tuple[float, ...]
SUPERSAMPLE = 3


class Surface(IntEnum):
    LAND = 0
    WATER = 1
    ROAD = 2
    TAKEN = 3


def tone(colour: Colour, factor: float) -> Colour:
    return tuple(min(255.0, channel * factor) for channel in colour)


def rectangle(x0: float, y0: float, x1: float, y1: float) -> np.ndarray:
    return np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)])


def centred(length: float, width: float) -> np.ndarray:
    return rectangle(-length / 2, -width / 2, length / 2, width / 2)


def heading(angle: float) -> np.ndarray:
    return np.array([np.cos(angle), np.sin(angle)])


@dataclass(frozen=True)
class Pose:
    """Where a thing stands, in pixels, and which way its own x axis points."""

    centre: np.ndarray
    angle: float


@dataclass(frozen=True)
class Pen:
    """Draws in a thing's own coordinates on an enlarged patch of the picture."""

    patch: np.ndarray
    axes: np.ndarray
    origin: np.ndarray
    sun: np.ndarray  # The shadow of a point one unit high, in the thing's coordinates.

    def fill(self, points: ArrayLike, colour: Colour) -> None:
        cv2.fillPoly(self.patch, [self._pixels(points)], colour)

    def box(self, x0: float, y0: float, x1: float, y1: float, colour: Colour) -> None:
        self.fill(rectangle(x0, y0, x1, y1), colour)

    def line(self, points: ArrayLike, colour: Colour, width: float) -> None:
        cv2.polylines(self.patch, [self._pixels(points)], False, colour, self._length(width))

    def disc(self, centre: ArrayLike, radius: float, colour: Colour) -> None:
        cv2.circle(self.patch, self._pixels(centre).tolist(), self._length(radius), colour, -1)

    def shadow(self, outline: np.ndarray, height: float, *, solid: bool = True) -> None:
        """Darken the ground under a solid that rises from it, or under a flat shape held above it."""
        cast = self._pixels(outline + self.sun * height)
        mask = np.zeros(self.patch.shape[:2], np.uint8)
        cv2.fillPoly(mask, [cv2.convexHull(np.vstack([cast, self._pixels(outline)])) if solid else cast], 1)
        cv2.copyTo(cv2.transform(self.patch, np.diag([0.58, 0.62, 0.72])), mask, self.patch)

    def lit(self, colour: Colour, facing: ArrayLike) -> Colour:
        """The colour of a slope that faces the given way."""
        return tone(colour, 1 - 0.2 * float(self.sun @ np.asarray(facing)))

    def _pixels(self, points: ArrayLike) -> np.ndarray:
        return (np.asarray(points) @ self.axes + self.origin).astype(np.int32)

    def _length(self, units: float) -> int:
        return max(1, round(units * float(np.hypot(*self.axes[0]))))


class Canvas:
    """An RGB picture. Things are measured in units, each `zoom` pixels long; a car is about 18 units long."""

    def __init__(self, width: int, height: int, rng: np.random.Generator, zoom: float) -> None:
        self.rng, self.zoom = rng, zoom
        self.size = np.array([width, height])
        self.pixels = np.zeros((height, width, 3), np.uint8)
        self.surface = np.zeros((height, width), np.uint8)
        self.sun = heading(rng.uniform(0, 2 * np.pi)) * rng.uniform(0.7, 1.1)

    def pick(self, options: Sequence[T]) -> T:
        return options[self.rng.integers(len(options))]

    def pick_weighted(self, weights: dict[T, float]) -> T:
        shares = np.array(list(weights.values()))
        return list(weights)[self.rng.choice(len(shares), p=shares / shares.sum())]

    def paint(self, palette: Sequence[Colour]) -> Colour:
        """A colour near one of the palette's, so that no two things match exactly."""
        colour = np.array(self.pick(palette)) * self.rng.uniform(0.92, 1.07) + self.rng.normal(0, 2, 3)
        return tuple(colour.clip(0, 255).tolist())

    def noise(self, wavelength: float, octaves: int = 3) -> np.ndarray:
        """A smooth random field over the picture, with a standard deviation near 1."""
        height, width = self.surface.shape
        total = np.zeros((height, width), np.float32)
        for octave in range(octaves):
            step = max(2, round(wavelength * self.zoom / 2**octave))
            knots = self.rng.standard_normal((height // step + 3, width // step + 3), np.float32) * 0.5**octave
            left, top = self.rng.integers(step, size=2)
            field = cv2.resize(knots, None, fx=step, fy=step, interpolation=cv2.INTER_CUBIC)
            total += field[top : top + height, left : left + width]
        return total

    def blend(self, layer: np.ndarray | Colour, opacity: np.ndarray) -> None:
        """Lay another picture, or one colour, over this one."""
        if isinstance(layer, tuple):
            layer = np.full_like(self.pixels, layer)
        opacity = opacity.clip(0, 1)
        self.pixels = cv2.blendLinear(layer, self.pixels, opacity, 1 - opacity)

    def illuminate(self, light: np.ndarray) -> None:
        for channel in range(3):
            self.pixels[..., channel] = (self.pixels[..., channel] * light).clip(0, 255)

    def place(self, pose: Pose, points: np.ndarray) -> np.ndarray:
        """A thing's own coordinates as pixels."""
        return points @ _axes(pose.angle) * self.zoom + pose.centre

    def claim(self, pose: Pose, length: float, width: float, on: Surface = Surface.LAND) -> bool:
        """Reserve a rectangle if it is in view and all that shows of it is free surface of the given kind."""
        corners = self.place(pose, centred(length, width))
        window, corner = self._window(corners.min(0), corners.max(0))
        surface = self.surface[window]
        if not surface.size:
            return False
        covered = cv2.fillPoly(np.zeros_like(surface), [(corners - corner).astype(np.int32)], 1) > 0
        if not covered.any() or (surface[covered] != on).any():
            return False
        surface[covered] = Surface.TAKEN
        return True

    def surface_near(self, point: np.ndarray) -> int:
        x, y = point.clip(0, self.size - 1).astype(int)
        return int(self.surface[y, x])

    @contextmanager
    def pen(self, pose: Pose, reach: float) -> Iterator[Pen]:
        """A pen for a thing that, with its shadow, lies within `reach` units of its centre."""
        window, corner = self._window(pose.centre - reach * self.zoom, pose.centre + reach * self.zoom)
        view = self.pixels[window]
        patch = cv2.resize(view, None, fx=SUPERSAMPLE, fy=SUPERSAMPLE, interpolation=cv2.INTER_NEAREST)
        axes = _axes(pose.angle)
        yield Pen(patch, axes * self.zoom * SUPERSAMPLE, (pose.centre - corner) * SUPERSAMPLE, axes @ self.sun)
        view[:] = cv2.resize(patch, view.shape[1::-1], interpolation=cv2.INTER_AREA)

    def _window(self, low: np.ndarray, high: np.ndarray) -> tuple[tuple[slice, slice], np.ndarray]:
        low, high = low.clip(0, self.size).astype(int), (high + 2).clip(0, self.size).astype(int)
        return (slice(low[1], high[1]), slice(low[0], high[0])), low


def _axes(angle: float) -> np.ndarray:
    cos, sin = heading(angle)
    return np.array([[cos, sin], [-sin, cos]])
