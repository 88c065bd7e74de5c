"""Everything that one evaluation found: what the HTML file embeds."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import polars as pl
from msgspec import Struct
from msgspec.structs import force_setattr

from reportgen.core.analysis_status import AnalysisStatus
from reportgen.core.assumptions import Assumption
from reportgen.core.checks import Check
from reportgen.core.coverage import Coverage
from reportgen.core.embedding import StoredEmbedding
from reportgen.core.estimates import Estimate
from reportgen.core.findings import Finding
from reportgen.core.outcomes import Outcomes
from reportgen.core.page import Album, Page
from reportgen.core.predictions import ModelInfo
from reportgen.core.profile import Profile
from reportgen.core.slices import SliceColumn
from reportgen.core.stored_options import StoredOptions
from reportgen.core.unlabelled import DriftSummary, Predicted

SUMMARY_VERSION = 1  # of the JSON summaries, which only gain fields
RECORD_VERSION = 2  # of the record inside the HTML file

Estimates = dict[str, Estimate]
SampleKind = Literal["image", "row"]
InputRole = Literal["metadata", "training-log", "exclude"]
ThresholdKind = Literal["best_f1", "target", "given", "argmax", "model"]

_ROLES = {"metadata": "Metadata", "training-log": "Training log", "exclude": "Excluded samples"}
_THRESHOLD_RULES = {"best_f1": "best F1", "given": "given", "argmax": "the likelier class", "model": "the model's own"}


class DatasetSummary(Struct, frozen=True, kw_only=True):
    name: str
    layout: str
    hash: str
    samples: int
    annotated: int
    objects: int
    splits: dict[str, int]
    labels: dict[str, int] = {}
    labels_by_split: dict[str, dict[str, int]] = {}


class Threshold(Struct, frozen=True):
    value: float | None  # None when each class has its own
    chosen_on: str | None  # the split that it was tuned on; None when it was given
    kind: ThresholdKind = "best_f1"
    by_class: dict[str, float] = {}
    target: str | None = None  # as `--threshold` takes it, such as "precision>=0.9"
    rule: str = ""  # `kind` in words, for readers; never compared

    def __post_init__(self) -> None:
        force_setattr(self, "rule", self.target or _THRESHOLD_RULES[self.kind])

    def chosen_like(self, other: "Threshold") -> bool:
        return (self.kind, self.target) == (other.kind, other.target)


class ClassSummary(Struct, frozen=True):
    name: str
    support: int
    metrics: Estimates = {}


class SliceSummary(Struct, frozen=True):
    column: str
    value: str
    samples: int
    metrics: Estimates = {}


class SplitSummary(Struct, frozen=True):
    samples: int  # evaluated; 0 means "not evaluated"
    metrics: Estimates = {}
    classes: tuple[ClassSummary, ...] = ()


class Resampling(Struct, frozen=True):
    unit: str  # "image", "row", or the grouping column
    units: int
    resamples: int


class InputFile(Struct, frozen=True):
    role: InputRole
    name: str  # without its folders
    hash: str | None  # SHA-256; None for a folder

    @property
    def in_words(self) -> tuple[str, str]:
        return _ROLES[self.role], f"{self.name} (SHA-256 {self.hash})" if self.hash else self.name


class Summary(Struct, frozen=True, kw_only=True):
    """What `--json` writes."""

    format_version: int = SUMMARY_VERSION
    name: str
    series: str = ""  # the line of versions that it belongs to in a history
    version: str = ""  # its name within that series
    step: float | None = None  # where the version is a number
    created: str  # ISO 8601, UTC
    task: str
    sample_kind: SampleKind = "image"
    split: str
    samples: int
    dataset: DatasetSummary
    model: ModelInfo | None = None
    metrics: Estimates = {}
    threshold: Threshold | None = None
    resampling: Resampling | None = None
    classes: tuple[ClassSummary, ...] = ()
    slices: tuple[SliceSummary, ...] = ()
    splits: dict[str, SplitSummary] = {}
    predicted: Predicted | None = None  # in a report on a pool, which has no metrics
    drift: DriftSummary | None = None  # with --baseline
    picked: tuple[str, ...] = ()  # with --pick: keys, the most useful first
    assumptions: tuple[Assumption, ...] = ()
    coverage: Coverage | None = None  # None in a report of format 1
    findings: tuple[Finding, ...] = ()
    analyses: tuple[AnalysisStatus, ...] = ()
    gates: tuple[Check, ...] = ()
    options: StoredOptions = StoredOptions()
    settings: dict[str, str] = {}  # `options` in words, for readers of the JSON; never compared
    versions: dict[str, str] = {}
    inputs: tuple[InputFile, ...] = ()
    tags: dict[str, str] = {}  # the team's own, such as a commit


@dataclass(frozen=True, kw_only=True)
class Report:
    """`sample` is a row number of `samples`, of each slice column and of the page's sample table."""

    summary: Summary
    page: Page
    samples: pl.DataFrame  # key, hash, split, width, height, group (a number, or null), headline (scored or not)
    slices: tuple[SliceColumn, ...] = ()
    outcomes: Outcomes | None = None  # of the headline split
    embedding: StoredEmbedding | None = None
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)  # what analyses keep for a later diff, by name
    profile: Profile | None = None  # None in a report of format 1
    album: Album = field(default_factory=Album)
