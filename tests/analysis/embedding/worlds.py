"""Small seeded datasets with known structure in their embeddings."""

import numpy as np
import polars as pl

from reportgen.analysis.context import Context, Embedded
from reportgen.core.columns import category_column
from reportgen.core.dataset import CLASS_SCHEMA, SAMPLE_SCHEMA, Dataset
from reportgen.core.embedding import EmbeddingSource
from reportgen.core.kinds import Kind
from reportgen.core.settings import Settings
from reportgen.tasks import TASKS


def blobs(count, *, sites=6, dimensions=128, seed=0, model=0, shares=None):
    """Vectors around one centre per site, and each one's site. `model` fixes the centres and the directions."""
    fixed, random = np.random.default_rng(1000 + model), np.random.default_rng(seed)
    centres, directions = 3 * fixed.normal(size=(sites, 12)), fixed.normal(size=(12, dimensions))
    site = random.choice(sites, count, p=shares)
    vectors = (centres[site] + random.normal(size=(count, 12))) @ directions + random.normal(size=(count, dimensions))
    return vectors.astype(np.float32), site


def embedded_of(vectors, kind="given", layer=""):
    return Embedded(np.arange(len(vectors)), np.asarray(vectors, np.float32), EmbeddingSource(kind, layer))


def dataset_of(count, *, splits="test", groups=None, labels=((), ()), paths=None, **fields):
    """`labels` is a table, or a pair of samples and their classes."""
    given = {
        "key": [f"{number:05d}.png" for number in range(count)],
        "split": np.broadcast_to(splits, count).tolist(),
        "labelled": [True] * count,
        "path": paths or [None] * count,
        "position": list(range(count)),
        "group": [None] * count if groups is None else [str(group) for group in groups],
    }
    samples = pl.DataFrame({name: given.get(name, [None] * count) for name in SAMPLE_SCHEMA}, schema=SAMPLE_SCHEMA)
    if not isinstance(labels, pl.DataFrame):
        labels = pl.DataFrame(dict(zip(CLASS_SCHEMA, labels, strict=True)), schema=CLASS_SCHEMA).sort("sample")
    classes = tuple(f"class {number}" for number in range((labels["label"].max() or 0) + 1))
    kind = Kind.BOXES if "x" in labels.columns else Kind.SEVERAL_CLASSES
    return Dataset(name="toy", layout="toy", kind=kind, samples=samples, labels=labels, classes=classes, **fields)


def context_of(vectors, *, metadata=None, settings=None, **options):
    columns = tuple(
        category_column(
            name, [f"{name} {level}" for level in range(max(codes) + 1)], np.array(codes), origin="metadata"
        )
        for name, codes in (metadata or {}).items()
    )
    return Context(
        settings=settings or Settings(),
        dataset=dataset_of(len(vectors), **options),
        task=TASKS["detection"],
        metadata=columns,
        embedded=embedded_of(vectors),
    )


def column_of(result, name):
    return next(column for column in result.columns if column.name.startswith(name))


def samples_of(finding):
    return {int(key[:5]) for key in finding.samples}
