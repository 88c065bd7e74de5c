"""What one file of predictions holds, before it is put together with the others."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from reportgen.core.assumptions import Assumption
from reportgen.core.dataset import Dataset, Floats, Indices
from reportgen.core.findings import Finding
from reportgen.core.settings import Settings, Source


@dataclass(frozen=True, kw_only=True)
class PredictionFile:
    path: Path | str  # a file, a folder, or words for a value in memory
    samples: Indices  # those that the source mentions; in the order of `scores`, where it has them
    rows: pl.DataFrame
    scores: Floats | None = None
    classes: tuple[str, ...] = ()
    unknown_classes: tuple[str, ...] = ()
    lists_objects: bool = False  # so a sample with nothing found goes unmentioned
    digest: str = ""  # of its content, where `rows` only names files
    notes: tuple[str, ...] = ()
    findings: tuple[Finding, ...] = ()
    assumptions: tuple[Assumption, ...] = ()


Reader = Callable[[Source, Dataset, Settings], PredictionFile]
