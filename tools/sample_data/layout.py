"""A bent, rotated street grid: its blocks, and the roads between them."""

from dataclasses import dataclass
from itertools import pairwise, product

import cv2
import numpy as np
from numpy.typing import ArrayLike

from .canvas import Canvas, Colour, Pose, rectangle

SUBPIXEL_BITS = 4


def fixed_point(points: np.ndarray) -> np.ndarray:
    return np.rint(points * 2**SUBPIXEL_BITS).astype(np.int32)


def stroke(canvas: Canvas, points: np.ndarray, colour: Colour, width: float) -> None:
    thickness = max(1, round(width * canvas.zoom))
    cv2.polylines(canvas.pixels, [fixed_point(points)], False, colour, thickness, cv2.LINE_AA, SUBPIXEL_BITS)


def along(start: ArrayLike, end: ArrayLike) -> np.ndarray:
    """Enough points on a straight line for it to bend smoothly with the grid."""
    return np.linspace(start, end, 13)


class Grid:
    """Maps grid coordinates, in units, to pixels."""

    def __init__(self, canvas: Canvas, *, spacing: tuple[float, float], bend: float) -> None:
        rng = canvas.rng
        self.canvas, self.bend = canvas, bend * rng.uniform(0.4, 1)
        self.pose = Pose(canvas.size / 2, rng.uniform(0, 2 * np.pi))
        self.phase, self.wavelength = rng.uniform(0, 2 * np.pi, 2), rng.uniform(70, 120, 2)
        reach = np.hypot(*canvas.size) / 2 / canvas.zoom + spacing[1] + bend
        steps = rng.uniform(*spacing, (2, int(2 * reach / spacing[0]) + 2))
        self.xs, self.ys = steps.cumsum(axis=1) - steps[:, :1] - reach - rng.uniform(0, spacing[0], (2, 1))

    def to_pixels(self, points: ArrayLike) -> np.ndarray:
        points = np.asarray(points)
        bent = points + self.bend * np.sin(points[..., ::-1] / self.wavelength + self.phase)
        return self.canvas.place(self.pose, bent)

    def pose_at(self, point: np.ndarray, direction: ArrayLike = (1, 0)) -> Pose:
        centre, ahead = self.to_pixels([point, point + np.asarray(direction)])
        return Pose(centre, float(np.arctan2(*(ahead - centre)[::-1])))

    def blocks(self) -> list["Block"]:
        """The blocks that reach into the picture."""
        blocks = [
            Block(self, np.array([x0, y0]), np.array([x1 - x0, y1 - y0]))
            for (x0, x1), (y0, y1) in product(pairwise(self.xs), pairwise(self.ys))
        ]
        return [block for block in blocks if block.in_view()]


@dataclass(frozen=True)
class Block:
    grid: Grid
    corner: np.ndarray
    size: np.ndarray

    def at(self, shares: ArrayLike) -> np.ndarray:
        """Pixels of points given as shares of the block's sides."""
        return self.grid.to_pixels(self.corner + self.size * shares)

    def pose(self, shares: ArrayLike, direction: ArrayLike = (1, 0)) -> Pose:
        return self.grid.pose_at(self.corner + self.size * shares, direction)

    def outline(self, inset: float = 0) -> np.ndarray:
        low = inset / self.size
        corners = rectangle(*low, *(1 - low))
        return self.at(np.vstack([along(*side) for side in pairwise([*corners, corners[0]])]))

    def fill(self, colour: Colour, inset: float = 0) -> None:
        outline = fixed_point(self.outline(inset))
        cv2.fillPoly(self.grid.canvas.pixels, [outline], colour, cv2.LINE_AA, SUBPIXEL_BITS)

    def plots(self, pitch: float, inset: float) -> tuple[np.ndarray, np.ndarray]:
        """Divide the block into plots about `pitch` wide: their centres as shares, and their size in units."""
        inner = self.size - 2 * inset
        counts = np.maximum(1, np.rint(inner / pitch)).astype(int)
        cells = np.array(list(product(*map(range, counts))))
        return (inset + (cells + 0.5) * inner / counts) / self.size, inner / counts

    def scatter(self, per_hundred_squared: float) -> np.ndarray:
        """Random points of the block, as shares, so many to each 100 × 100 units."""
        rng = self.grid.canvas.rng
        return rng.random((rng.poisson(per_hundred_squared * self.size.prod() / 1e4), 2))

    def in_view(self) -> bool:
        outline = self.outline(-15)
        return bool((outline.max(0) > 0).all() and (outline.min(0) < self.grid.canvas.size).all())


@dataclass(frozen=True)
class Road:
    """One side of a block: the one that leaves its first corner in `direction`."""

    block: Block
    direction: np.ndarray

    @property
    def length(self) -> float:
        return float(self.block.size @ self.direction)

    def points(self, start: float = 0, end: float = 1) -> np.ndarray:
        return self.block.at(along(self.direction * start, self.direction * end))

    def pose(self, share: float, offset: float) -> Pose:
        """A place `offset` units from the centre line, facing the way that traffic on that side goes."""
        sideways = np.array([-self.direction[1], self.direction[0]]) * offset / self.block.size
        return self.block.pose(self.direction * share + sideways, self.direction * np.sign(offset))
