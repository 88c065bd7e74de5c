"""What an analysis is handed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from reportgen.analysis.matches import Matches
from reportgen.core.coverage import Coverage
from reportgen.core.dataset import Dataset, Floats, Indices
from reportgen.core.embedding import EmbeddingSource, StoredEmbedding
from reportgen.core.image_facts import ImageFacts
from reportgen.core.objects import ObjectTable
from reportgen.core.page import SampleColumn
from reportgen.core.pool import Pool
from reportgen.core.predictions import Predict, Predictions
from reportgen.core.report import Report, SampleKind, Threshold
from reportgen.core.settings import Settings
from reportgen.core.slices import SliceColumn
from reportgen.core.wording import SAMPLE_NOUNS
from reportgen.tasks.base import Task
from reportgen.tasks.evaluation import Evaluation


@dataclass(frozen=True)
class Embedded:
    """The samples that have a finite embedding, in full."""

    samples: Indices
    vectors: Floats
    source: EmbeddingSource

    @property
    def learned(self) -> bool:
        return self.source.learned


@dataclass(frozen=True, kw_only=True)
class Context:
    settings: Settings
    dataset: Dataset
    task: Task
    metadata: tuple[SampleColumn, ...]  # with `levels` and `codes`, which define the slices
    images: ImageFacts | None = None
    evaluation: Evaluation | None = None
    pool: Pool | None = None  # in place of an evaluation, where there are predictions and no labels
    baseline: Report | None = None
    embedded: Embedded | None = None
    map: Callable[[], StoredEmbedding] | None = None  # waits for the worker that lays it out
    # Starts a quick 2-D layout of further vectors, and returns what waits for the reducer's name and the coordinates
    reduce: Callable[[Floats], Callable[[], tuple[str, Floats]]] | None = None
    predict: Predict | None = None  # its `label`s index the dataset's classes
    training_log: pl.DataFrame | None = None
    matches: Callable[[], Matches | None] = lambda: None  # searches for repeated samples, once

    @cached_property
    def objects(self) -> ObjectTable | None:
        """Each label and each false detection, where the task has objects."""
        return None if self.pool else self.task.objects(self.dataset, self.evaluation)

    @property
    def predictions(self) -> Predictions | None:
        run = self.evaluation or self.pool
        return run.predictions if run else None

    @property
    def threshold(self) -> Threshold | None:
        run = self.evaluation or self.pool
        return run.threshold if run else None

    @property
    def group_name(self) -> str:
        """What the samples that are resampled together have in common."""
        return self.settings.group or ("video" if self.dataset.scenes is None else "scene")

    @property
    def sample_kind(self) -> SampleKind:
        return "row" if self.dataset.is_table else "image"

    @property
    def noun(self) -> str:
        """What a sample is called in a sentence."""
        return SAMPLE_NOUNS[self.sample_kind]

    @property
    def coverage(self) -> Coverage:
        dataset, evaluation = self.dataset, self.evaluation
        labelled = dataset.samples["labelled"].to_numpy()
        if evaluation:
            labelled = labelled & dataset.in_split(evaluation.split) & self.task.scorable(dataset)
        return Coverage(
            labelled=int(labelled.sum()),
            scored=len(evaluation.headline.members) if evaluation else 0,
            unlisted_images=dataset.unlisted_images,
            unread_files=dataset.unread_files,
            excluded=sum(dataset.excluded.values()),
            excluded_by_split=dict(dataset.excluded),
        )

    @property
    def slices(self) -> tuple[SliceColumn, ...]:
        return tuple(SliceColumn(one.name, one.levels, np.array(one.codes), one.edges) for one in self.metadata)
