"""Small datasets of good and defective parts, and the pixel metrics computed straight from their definitions."""

import numpy as np
import polars as pl
from PIL import Image
from scipy import ndimage

import reportgen


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def photo(seed, size=(32, 24)):
    return np.random.default_rng(seed).integers(60, 120, (*size[::-1], 3), dtype=np.uint8)


def square(left=8, side=8, value=255):
    mask = np.zeros((24, 32), np.uint8)
    mask[8 : 8 + side, left : left + side] = value
    return mask


def folders(root, counts):
    """Images in a folder for each name. Returns their paths below the root."""
    keys = [f"{name}/{index:03}.png" for name, count in counts.items() for index in range(count)]
    for seed, key in enumerate(keys):
        save(root / key, photo(seed))
    return keys


def table(keys, scores):
    return pl.DataFrame({"file_name": keys, "score": np.asarray(scores, float)})


def evaluate(data, predictions=(), **options):
    options = {"task": "anomaly", "no_map": True, "resamples": 100} | options
    return reportgen.evaluate(data=data, predictions=predictions, **options)


def aupro(maps, masks, limit=0.3):
    """The mean overlap of the connected regions against the false positive rate, at every distinct threshold."""
    good = np.sort(np.concatenate([scores[~mask] for scores, mask in zip(maps, masks, strict=True)]))
    regions = []
    for scores, mask in zip(maps, masks, strict=True):
        numbered, count = ndimage.label(mask, np.ones((3, 3)))
        regions += [np.sort(scores[numbered == number + 1]) for number in range(count)]
    thresholds = np.append(np.inf, np.unique(np.concatenate([good, *regions]))[::-1])
    false_rate = 1 - np.searchsorted(good, thresholds) / len(good)
    needed = slice(np.searchsorted(false_rate, limit) + 1)
    thresholds, false_rate = thresholds[needed], false_rate[needed]
    overlap = sum(1 - np.searchsorted(region, thresholds) / len(region) for region in regions) / len(regions)
    at_limit = np.interp(limit, false_rate[-2:], overlap[-2:])
    return np.trapezoid(np.append(overlap[:-1], at_limit), np.append(false_rate[:-1], limit)) / limit
