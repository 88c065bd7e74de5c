"""Ground, water and weather: the layers that cover the whole picture."""

import cv2
import numpy as np

from .canvas import Canvas, Colour, Surface, heading
from .sites import Site


def _colourise(values: np.ndarray, ramp: tuple[Colour, ...]) -> np.ndarray:
    """Map values from 0 to 1 through a ramp of colours."""
    stops = np.linspace(0, 255, len(ramp))
    table = np.column_stack([np.interp(np.arange(256), stops, channel) for channel in zip(*ramp, strict=True)])
    return cv2.applyColorMap((values.clip(0, 1) * 255).astype(np.uint8), table.astype(np.uint8)[:, None])


def _dunes(canvas: Canvas) -> np.ndarray:
    """Heights of wandering ridges with sharp crests."""
    wind = (heading(canvas.rng.uniform(0, np.pi)) / canvas.rng.uniform(14, 24) / canvas.zoom).astype(np.float32)
    xs, ys = (np.arange(side, dtype=np.float32) for side in canvas.size)
    phase = xs * wind[0] + ys[:, None] * wind[1] + canvas.noise(90, 2) * 1.1
    return -np.abs(np.sin(phase)) * (0.8 + 0.5 * canvas.noise(150, 1)).clip(0)


def draw_ground(canvas: Canvas, site: Site) -> None:
    heights = canvas.noise(110, 5)
    canvas.pixels = _colourise(0.55 + 0.2 * heights + 0.05 * canvas.noise(12, 3), site.ground)
    if site.dunes:
        heights = heights * 0.45 + _dunes(canvas) * 1.2
    east, south = canvas.sun.tolist()
    slope = cv2.Sobel(heights, -1, 1, 0) * east + cv2.Sobel(heights, -1, 0, 1) * south
    canvas.illuminate(1 + (slope * site.relief * canvas.zoom * 0.25).clip(-0.25, 0.08))


def weather_surfaces(canvas: Canvas) -> None:
    """Mottle flat colours, which otherwise look like a map."""
    canvas.illuminate(1 + 0.022 * canvas.noise(40, 3) + 0.01 * canvas.noise(4, 1))


def draw_water(canvas: Canvas, site: Site) -> None:
    share = canvas.rng.uniform(*site.water_share)
    if share < 0.02:
        return
    depth = canvas.noise(260, 2) + 0.07 * canvas.noise(40, 3)
    depth -= float(np.quantile(depth[::8, ::8], 1 - share))
    canvas.blend(site.shore, (depth + 0.11) * 22)
    ripples = 0.022 * canvas.noise(5, 1) + 0.05 * canvas.noise(45, 2)
    canvas.blend(_colourise(np.sqrt(depth.clip(0)) * 0.95 + ripples, site.water), depth * 70)
    canvas.surface[depth > -0.03] = Surface.TAKEN
    canvas.surface[depth > 0.02] = Surface.WATER


def _clear(canvas: Canvas) -> None:
    canvas.pixels = cv2.convertScaleAbs(canvas.pixels, alpha=canvas.rng.uniform(0.97, 1.04))


def _haze(canvas: Canvas) -> None:
    canvas.blend((218, 224, 232), canvas.rng.uniform(0.24, 0.36) + 0.07 * canvas.noise(170, 3))


def _cloud_shadow(canvas: Canvas) -> None:
    cover = canvas.noise(150, 4)
    canvas.blend((22, 30, 52), (0.5 + cover - float(np.median(cover[::8, ::8]))).clip(0, 1) * 0.36)


WEATHER = {"clear": _clear, "haze": _haze, "cloudy": _cloud_shadow}
