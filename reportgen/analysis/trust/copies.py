"""Images that are one picture: the same file, or a resized, recompressed, flipped or turned copy."""

import numpy as np
import polars as pl

from reportgen.analysis.trust.grouping import first_equal_rows, group_near_duplicates
from reportgen.analysis.trust.pixels import TURNS, Array, Judge, turned
from reportgen.core.dataset import Floats, Indices, Mask
from reportgen.core.image_facts import MINIATURE_PX, ImageFacts

_FREQUENCIES = 10
_LEAST_DETAIL = 0.5  # grey levels; below it a picture is blank or a smooth gradient
_LEAST_LIKENESS = 0.93
_SPOT = 40  # grey levels
_ROWS_AT_ONCE = 512

_STEPS = np.arange(_FREQUENCIES)
_COSINES = np.cos(np.pi * np.outer(_STEPS, np.arange(MINIATURE_PX) + 0.5) / MINIATURE_PX).astype(np.float32)
# Pictures hold most of their energy in the lowest frequencies, which tell them apart least.
_EMPHASIS = np.hypot(*np.meshgrid(_STEPS, _STEPS)).astype(np.float32) * (np.add.outer(_STEPS, _STEPS) > 1)
_MIRRORED = np.where(_STEPS % 2, -1, 1).astype(np.float32)
_SIGNS = np.stack([np.outer(_MIRRORED ** (turn >> 1), _MIRRORED ** (turn & 1)).ravel() for turn in range(TURNS // 2)])


def batches(rows: Array) -> list[Array]:
    """At least one, each small enough for the processor's cache."""
    return np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))


def greys(miniatures: Array) -> Floats:
    return np.einsum("nyxc,c->nyx", miniatures, np.array([0.299, 0.587, 0.114], np.float32))


class Signatures:
    """The low cosine coefficients of each miniature. A flip only changes their signs, and a turn their order."""

    def __init__(self, miniatures: Array) -> None:
        spectra = np.concatenate([_COSINES @ greys(part) @ _COSINES.T for part in batches(miniatures)]) * _EMPHASIS
        strength = np.linalg.norm(spectra, axis=(1, 2))
        self.detailed: Mask = strength > _LEAST_DETAIL * MINIATURE_PX**2
        self._spectra = spectra / np.maximum(strength, 1)[:, None, None]
        sizes = np.abs(self._spectra)
        self.however_turned: Floats = (sizes + sizes.swapaxes(1, 2))[:, *np.triu_indices(_FREQUENCIES)]

    def likeness(self, samples: Indices, others: Indices) -> Floats:
        """Pairs × turns: the correlation of each sample with its other, under each of `pixels.turned`'s turns."""
        first, second = self._spectra[samples], self._spectra[others]
        products = ((side * second).reshape(-1, _FREQUENCIES**2) for side in (first, first.swapaxes(1, 2)))
        return np.hstack([product @ _SIGNS.T for product in products])

    def turns(self, samples: Indices, others: Indices) -> Indices:
        """The turn that fits best. A symmetrical picture counts as not turned."""
        return (self.likeness(samples, others) + 0.002 * (np.arange(TURNS) == 0)).argmax(axis=1)


def copy_groups(images: ImageFacts, signatures: Signatures, judge: Judge) -> Indices:
    """Per sample, the lowest sample that is the same picture. Blank images only ever equal their own file's bytes."""
    hashes = images.table.select(pl.col("hash").fill_null(pl.int_range(pl.len()).cast(pl.String)))
    first_file = first_equal_rows(hashes)
    distinct = np.flatnonzero((first_file == np.arange(len(first_file))) & signatures.detailed)
    sizes = images.table.select("width", "height").to_numpy()

    def plausible(rows: Indices, others: Indices) -> Mask:
        samples, others = distinct[rows], distinct[others]
        passed = signatures.likeness(samples, others).max(axis=1) >= _LEAST_LIKENESS
        alike = np.flatnonzero(passed)
        turns = signatures.turns(samples[alike], others[alike])
        for turn in np.unique(turns).tolist():
            for part in batches(alike[turns == turn]):
                passed[part] = _no_spot_differs(images.miniatures[samples[part]], images.miniatures[others[part]], turn)
        return passed

    def confirmed(row: int, other: int) -> bool:
        pair = distinct[[row, other]]
        turn = int(signatures.turns(pair[:1], pair[1:])[0])
        return judge.is_copy(int(pair[0]), int(pair[1]), turn, resized=bool((sizes[pair[0]] != sizes[pair[1]]).any()))

    leader = np.arange(len(first_file))
    leader[distinct] = distinct[group_near_duplicates(signatures.however_turned[distinct], plausible, confirmed)]
    return leader[first_file]


def _no_spot_differs(first: Array, second: Array, turn: int) -> Mask:
    """Spares most frames of a fixed camera from being decoded. Edges get leeway, as resampling moves them."""
    here, there = np.moveaxis(greys(first), 0, -1), turned(np.moveaxis(greys(second), 0, -1), turn)
    there = there * (here.mean(axis=(0, 1)) / np.maximum(there.mean(axis=(0, 1)), 1))
    edges = np.minimum(*(np.hypot(*np.gradient(side, axis=(0, 1))) for side in (here, there)))
    return (np.abs(here - there) <= _SPOT + edges).all(axis=(0, 1))


def copy_kinds(images: ImageFacts, signatures: Signatures, samples: Indices, others: Indices) -> pl.Series:
    """In words, how each sample differs from its other."""
    here, there = (images.table.select("hash", "width", "height")[rows] for rows in (samples, others))
    turn = pl.Series(signatures.turns(samples, others))
    kinds = {
        "identical": here["hash"] == there["hash"],
        "flipped": turn.is_in([1, 2]),
        "turned": turn > 0,
        "resized": (here["width"] != there["width"]) | (here["height"] != there["height"]),
    }
    first_that_holds = np.select([holds.to_numpy() for holds in kinds.values()], list(kinds), "recompressed")
    return pl.Series(first_that_holds, dtype=pl.String)
