"""What `diff --json` writes."""

from typing import Literal

from msgspec import Struct

from reportgen.core.checks import Check
from reportgen.core.estimates import Estimate, Verdict
from reportgen.core.findings import Finding
from reportgen.core.predictions import ModelInfo
from reportgen.core.report import SUMMARY_VERSION, Resampling, Threshold


class Change(Struct, frozen=True):
    """One metric in both versions. `low` and `high` bound `delta`, and are not adjusted for multiple comparisons."""

    old: float | None
    new: float | None
    delta: float | None = None
    low: float | None = None
    high: float | None = None
    verdict: Verdict | None = None  # None for a metric that a class or slice is not judged on
    p_adjusted: float | None = None

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.delta, self.low, self.high)


class PartChange(Struct, frozen=True, kw_only=True):
    """A class or a slice."""

    verdict: Verdict
    samples: int
    decided_by: str | None  # a metric's id
    p_adjusted: float | None = None  # None where it was not tested
    these_groups_only: bool = False  # tested by sample, because it spans too few groups
    metrics: dict[str, Change] = {}

    @property
    def id(self) -> str:
        raise NotImplementedError

    @property
    def label(self) -> str:
        raise NotImplementedError

    @property
    def deciding(self) -> Change:
        return self.metrics.get(self.decided_by or "", Change(None, None))


class ClassChange(PartChange, frozen=True, kw_only=True):
    name: str
    support: int

    @property
    def id(self) -> str:
        return self.name

    @property
    def label(self) -> str:
        return self.name


class SliceChange(PartChange, frozen=True, kw_only=True):
    column: str
    value: str

    @property
    def id(self) -> str:
        return f"{self.column}={self.value}"

    @property
    def label(self) -> str:
        return f"{self.column} = {self.value}"


class SampleCounts(Struct, frozen=True, kw_only=True):
    """`old`, `new` and `compared` count the headline split where there are scores; the others count every split."""

    old: int
    new: int
    compared: int
    added: int
    removed: int
    renamed: int
    changed: int  # the same name with other content
    moved: int  # to another split
    relabelled: int  # known only for samples that both reports scored


class Resolution(Struct, frozen=True):
    """What a test set of this size can tell, given four chances in five."""

    detectable_change: float
    samples_needed: int


class Similarity(Struct, frozen=True, kw_only=True):
    """Of the two embeddings."""

    points: int
    neighbours: int
    neighbour_overlap: float
    cka: float | None


class Version(Struct, frozen=True, kw_only=True):
    name: str
    created: str
    split: str
    model: ModelInfo | None
    threshold: Threshold | None  # as used in the comparison


class TrackedFinding(Finding, frozen=True):
    status: Literal["new", "persisting", "resolved"] = "new"


class DiffSummary(Struct, frozen=True, kw_only=True):
    format_version: int = SUMMARY_VERSION
    verdict: Verdict | None  # None when a report has no scores
    message: str
    task: str
    metric: str | None = None  # the one that decides
    old: Version
    new: Version
    samples: SampleCounts
    changes: tuple[str, ...]  # what differs besides the model
    metrics: dict[str, Change] = {}
    largest_loss: float | None = None  # that the deciding metric's interval does not rule out
    resolution: Resolution | None = None
    resampling: Resampling | None = None
    classes: tuple[ClassChange, ...] = ()
    slices: tuple[SliceChange, ...] = ()
    flips: dict[str, int] = {}
    embedding: Similarity | None = None
    findings: tuple[TrackedFinding, ...] = ()
    gates: tuple[Check, ...] = ()
