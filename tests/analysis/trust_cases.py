"""Small datasets with known faults."""

import cv2
import numpy as np
import polars as pl
from PIL import Image

import reportgen


def evaluated(data, **options):
    return reportgen.evaluate(data, no_map=True, resamples=100, **options)


def findings(output, code):
    return [finding for finding in output.summary.findings if finding.code == code]


def section(output, section_id):
    return next(each for each in output.page.sections if each.id == section_id)


def pairs(output):
    """{frozenset of two file stems: kind}"""
    table = output.report.tables.get("duplicates", pl.DataFrame())
    return {frozenset((stem(key), stem(other))): kind for key, other, kind, *_ in table.iter_rows()}


def stem(key):
    return key.rpartition("/")[2].rpartition(".")[0]


def texture(seed, width=160, height=120):
    """Blotches at several scales, which have corners and detail as a photograph does."""
    random = np.random.default_rng(seed)
    layers = (
        cv2.resize(
            random.normal(size=(height // cell, width // cell, 3)), (width, height), interpolation=cv2.INTER_CUBIC
        )
        for cell in (4, 10, 30)
    )
    return (128 + 28 * sum(layers)).clip(0, 255).astype(np.uint8)


def image_folders(folder, pictures):
    """`pictures` maps "split/class/name.ext" to pixels."""
    for name, pixels in pictures.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.ascontiguousarray(pixels)).save(folder / name)
    return folder


def classified(truth, predicted, *, score=0.8, split="test", **features):
    """Options of `evaluate` for a table of two classes, with a feature of noise so that no rows repeat."""
    names = np.array(["cat", "dog"])
    noise = np.random.default_rng(99).normal(size=len(truth))
    table = pl.DataFrame({"noise": noise, **features, "target": names[truth]})
    rows = pl.DataFrame({"row": np.arange(len(truth)), "label": names[predicted]})
    return {
        "data": table.with_columns(split=pl.Series(np.broadcast_to(split, len(truth)))),
        "predictions": rows.with_columns(score=pl.Series(np.broadcast_to(score, len(truth)))),
    }
