"""The four labelled classes. Each is drawn nose first along its own x axis."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .canvas import Canvas, Pen, Pose, Surface, centred, tone

WHITE = (238, 240, 240)
GLASS = (32, 44, 58)
PAINTS = (WHITE, (204, 44, 40), (40, 92, 180), (178, 184, 192), (238, 190, 44), (52, 58, 68), (40, 136, 104),
          (228, 116, 36), (120, 176, 214), (128, 36, 52))  # fmt: skip
CARGO = (WHITE, WHITE, (206, 208, 204), (46, 104, 168), (190, 70, 46), (226, 176, 60), (70, 122, 90))


@dataclass(frozen=True)
class Vehicle:
    """A labelled object: its class and the four corners, in pixels, of the rotated rectangle around it."""

    label: str
    corners: np.ndarray


def _mirrored(half: list[tuple[float, float]], size: np.ndarray) -> np.ndarray:
    """A symmetric outline from one side of it, given as shares of the half length and half width."""
    return np.array(half + [(x, -y) for x, y in reversed(half)]) * size


def _car(canvas: Canvas, pen: Pen, size: np.ndarray) -> None:
    paint, tail = canvas.paint(PAINTS), canvas.pick([-0.62, -0.66, -0.86])
    body = _mirrored([(1, 0.55), (0.8, 0.95), (-0.85, 1), (-1, 0.65)], size)
    pen.shadow(body, 2.4)
    pen.fill(body, tone(paint, 0.8))
    pen.fill(body * (0.96, 0.8), paint)
    pen.fill(_mirrored([(0.5, 0.35), (0.42, 0.78), (tail, 0.72)], size), GLASS)
    pen.fill(_mirrored([(0.16, 0.6), (tail + 0.2, 0.58)], size), tone(paint, 1.1))


def _truck(canvas: Canvas, pen: Pen, size: np.ndarray) -> None:
    paint, cargo, (x, y) = canvas.paint(PAINTS), canvas.paint(CARGO), size
    pen.shadow(centred(*size * 2), 3.8)
    pen.box(-x, -y * 0.6, x - 2, y * 0.6, GLASS)
    pen.fill(_mirrored([(x, 0.7 * y), (x - 1, 0.9 * y), (x - 7.5, 0.9 * y)], np.ones(2)), paint)
    pen.box(x - 3.4, -y * 0.75, x - 1.9, y * 0.75, GLASS)
    pen.box(-x, -y, x - 9, y, tone(cargo, 0.8))
    pen.box(-x + 0.8, -y + 0.9, x - 9.8, y - 0.9, cargo)
    for rib in np.linspace(-x, x - 9, canvas.rng.integers(2, 8))[1:-1]:
        pen.line([(rib, -y + 1), (rib, y - 1)], tone(cargo, 0.86), 0.5)


def _boat(canvas: Canvas, pen: Pen, size: np.ndarray) -> None:
    hull = _mirrored([(1, 0), (0.72, 0.55), (0.25, 0.95), (-0.4, 1), (-1, 0.78)], size)
    front = canvas.rng.uniform(0, 0.4)
    pen.shadow(hull, 2.6)
    pen.fill(hull, canvas.paint((WHITE, WHITE, *PAINTS[:3], PAINTS[7])))
    pen.fill(hull * (0.88, 0.72), canvas.paint([(196, 156, 108), (214, 216, 212), (150, 170, 176)]))
    pen.fill(_mirrored([(front + 0.08, 0.3), (front, 0.58), (-0.42, 0.62)], size), GLASS)
    pen.fill(_mirrored([(front - 0.1, 0.52), (-0.45, 0.56)], size), canvas.paint((WHITE, WHITE, *PAINTS[:3])))


def _aircraft(canvas: Canvas, pen: Pen, size: np.ndarray) -> None:
    livery, skin = canvas.paint(PAINTS[1:3] + PAINTS[6:8]), canvas.paint([WHITE, WHITE, (236, 206, 90)])
    sweep = canvas.rng.uniform(0, 0.5)
    wings = _mirrored([(0.38, 0), (0.24 - sweep, 1), (0.08 - sweep, 1), (-0.08, 0)], size)
    tail = _mirrored([(-0.66, 0), (-0.88, 0.38), (-1, 0.38), (-0.92, 0)], size)
    body = _mirrored([(1, 0.02), (0.9, 0.09), (0.7, 0.125), (-0.4, 0.125), (-1, 0.03)], size)
    pen.shadow(body, 3.5)
    pen.shadow(wings, 3.5, solid=False)
    for side in (-1, 1):
        pen.line(np.array([(0.42 - sweep / 3, 0.36 * side), (0.1, 0.36 * side)]) * size, livery, 2.6)
    pen.fill(wings, tone(skin, 0.93))
    pen.fill(tail, livery)
    pen.fill(body, skin)
    pen.fill(_mirrored([(0.84, 0.05), (0.74, 0.09)], size), GLASS)
    pen.line(np.array([(-0.55, 0), (-0.96, 0)]) * size, tone(livery, 0.7), 1)


@dataclass(frozen=True)
class Kind:
    supercategory: str
    lengths: tuple[float, float]
    widths: tuple[float, float]
    draw: Callable[[Canvas, Pen, np.ndarray], None]


KINDS = {
    "car": Kind("road vehicle", (17, 21), (8.5, 10), _car),
    "truck": Kind("road vehicle", (27, 42), (10.5, 12), _truck),
    "boat": Kind("watercraft", (24, 42), (10.5, 14), _boat),
    "aircraft": Kind("air vehicle", (42, 56), (42, 54), _aircraft),
}


class Fleet:
    """Draws vehicles where there is room for them, and keeps their labels."""

    def __init__(self, canvas: Canvas, *, activity: float, snowy: bool) -> None:
        self.canvas, self.activity, self.snowy = canvas, activity, snowy
        self.vehicles: list[Vehicle] = []

    def add(self, label: str, pose: Pose, on: Surface, *, chance: float = 1.0) -> None:
        canvas, kind = self.canvas, KINDS[label]
        if canvas.rng.random() >= chance * self.activity:
            return
        length, width = canvas.rng.uniform(*kind.lengths), canvas.rng.uniform(*kind.widths)
        corners = canvas.place(pose, centred(length, width))
        in_frame = (corners >= 0).all() and (corners <= canvas.size).all()
        if not in_frame or not canvas.claim(pose, length + 3, width + 0.5, on):
            return
        size = np.array([length, width]) / 2
        with canvas.pen(pose, length * 0.75 + 6) as pen:
            kind.draw(canvas, pen, size)
            if self.snowy and label != "aircraft":
                self._cover_with_snow(pen, size)
        self.vehicles.append(Vehicle(label, corners))

    def _cover_with_snow(self, pen: Pen, size: np.ndarray) -> None:
        for spot in (
            self.canvas.rng.uniform(-1, 1, (round(size[0] * self.canvas.rng.uniform(0.5, 1.3)), 2))
            * size
            * (0.75, 0.45)
        ):
            pen.disc(spot, self.canvas.rng.uniform(1.4, 2.8), (236, 242, 250))
