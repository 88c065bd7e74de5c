"""Unlabelled things that stand on the ground. Each is drawn only where there is room for it."""

import numpy as np

from .canvas import Canvas, Colour, Pose, centred, rectangle, tone

CONTAINERS = ((176, 66, 48), (44, 96, 150), (214, 150, 52), (60, 128, 112), (150, 154, 158), (206, 100, 48))


def _blob(canvas: Canvas, radius: float, points: int, roughness: float) -> np.ndarray:
    turns = np.linspace(0, 2 * np.pi, points, endpoint=False) + canvas.rng.uniform(0, np.pi)
    radii = radius * (1 - roughness * canvas.rng.random((points, 1)))
    return np.column_stack([np.cos(turns), np.sin(turns)]) * radii


def tree(canvas: Canvas, centre: np.ndarray, radius: float, leaves: Colour) -> None:
    """A leafy crown; crowns may overlap one another, as only the middle is reserved."""
    pose = Pose(centre, 0)
    if not canvas.claim(pose, radius * 1.15, radius * 1.15):
        return
    with canvas.pen(pose, radius * 2.3) as pen:
        crown = _blob(canvas, radius, 16, 0.22)
        pen.shadow(crown, radius * 0.75)
        pen.fill(crown, tone(leaves, 0.72))
        for tuft in _blob(canvas, radius * 0.58, 9, 0.7):
            pen.disc(tuft - pen.sun * radius * 0.1, radius * 0.36, pen.lit(leaves, tuft * 2.6 / radius))


def spiky_tree(canvas: Canvas, centre: np.ndarray, radius: float, leaves: Colour) -> None:
    """A conifer or a palm: a star from above, with a long pointed shadow."""
    pose = Pose(centre, 0)
    if not canvas.claim(pose, radius * 1.2, radius * 1.2):
        return
    with canvas.pen(pose, radius * 3.2) as pen:
        star = _blob(canvas, radius, 18, 0.2) * np.tile([[1], [0.55]], (9, 1))
        pen.shadow(np.vstack([star * 0.7, pen.sun * radius * 2.4]), 0)
        pen.fill(star, leaves)
        pen.fill(star * 0.55 - pen.sun * radius * 0.18, tone(leaves, 1.45))


def rock(canvas: Canvas, centre: np.ndarray, radius: float, stone: Colour) -> None:
    pose = Pose(centre, 0)
    if not canvas.claim(pose, radius * 1.6, radius * 1.6):
        return
    with canvas.pen(pose, radius * 2) as pen:
        outline = _blob(canvas, radius, 7, 0.45)
        pen.shadow(outline, radius * 0.6)
        for start, end in zip(outline, np.roll(outline, 1, axis=0), strict=True):
            pen.fill([(0, 0), start, end], pen.lit(stone, (start + end) * 0.8 / radius))


def house(canvas: Canvas, pose: Pose, length: float, width: float, roof: Colour) -> None:
    """A gabled or hipped roof with a chimney."""
    if not canvas.claim(pose, length + 3, width + 3):
        return
    with canvas.pen(pose, length + 10) as pen:
        a, b, c, d = outline = centred(length, width)
        ridge = np.array([length / 2 - canvas.pick([0, min(width, length) * 0.45]), 0])
        pen.shadow(outline, canvas.rng.uniform(5, 8))
        pen.fill([b, c, ridge], pen.lit(roof, (1, 0)))
        pen.fill([a, d, -ridge], pen.lit(roof, (-1, 0)))
        pen.fill([a, b, ridge, -ridge], pen.lit(roof, (0, -1)))
        pen.fill([d, c, ridge, -ridge], pen.lit(roof, (0, 1)))
        pen.line([-ridge, ridge], tone(roof, 1.2), 0.6)
        chimney = centred(2.6, 2.6) + c * canvas.rng.uniform(-0.6, 0.6, 2)
        pen.shadow(chimney, 2)
        pen.fill(chimney, (206, 198, 188))


def flat_building(canvas: Canvas, pose: Pose, length: float, width: float, roof: Colour) -> None:
    """A flat roof with a parapet and machinery."""
    if not canvas.claim(pose, length + 1, width + 1):
        return
    with canvas.pen(pose, max(length, width) * 0.75 + 16) as pen:
        pen.shadow(centred(length, width), canvas.rng.uniform(5, 13))
        pen.fill(centred(length, width), tone(roof, 1.16))
        pen.fill(centred(length - 3, width - 3), tone(roof, 0.78))
        pen.fill(centred(length - 4.4, width - 4.4) + pen.sun * 0.7, roof)
        for spot in canvas.rng.uniform(-0.27, 0.27, (canvas.rng.integers(1, 5), 2)) * (length, width):
            unit = centred(*canvas.rng.uniform(0.09, 0.28, 2) * min(length, width)) + spot
            pen.shadow(unit, 2)
            pen.fill(unit, canvas.paint([(214, 214, 210), tone(roof, 1.15), (70, 96, 132), (150, 152, 156)]))


def tank(canvas: Canvas, centre: np.ndarray, radius: float) -> None:
    pose, steel = Pose(centre, 0), canvas.paint([(226, 226, 220), (190, 196, 200), (204, 190, 170)])
    if not canvas.claim(pose, radius * 2, radius * 2):
        return
    with canvas.pen(pose, radius * 2.2) as pen:
        rim = _blob(canvas, radius, 28, 0)
        pen.shadow(rim, radius * 0.7)
        pen.fill(rim, tone(steel, 0.78))
        for start, end in zip(rim * 0.9, np.roll(rim, 1, axis=0) * 0.9, strict=True):
            pen.fill([(0, 0), start, end], pen.lit(steel, start * 0.6 / radius))
        pen.disc((0, 0), 1.3, tone(steel, 0.6))


def containers(canvas: Canvas, pose: Pose) -> None:
    """A row of shipping containers, which a detector may take for trucks."""
    count, length = int(canvas.rng.integers(2, 6)), canvas.rng.uniform(22, 34)
    if not canvas.claim(pose, length + 5, count * 8 + 3):
        return
    with canvas.pen(pose, 40) as pen:
        pen.shadow(centred(length, count * 8), 5)
        for y in (np.arange(count) - count / 2) * 8:
            paint = canvas.paint(CONTAINERS)
            outline = rectangle(-length / 2, y, length / 2, y + 8) + np.array([canvas.rng.uniform(-2, 2), 0])
            pen.fill(outline, tone(paint, 0.65))
            pen.fill((outline - outline.mean(0)) * (0.95, 0.76) + outline.mean(0), paint)
