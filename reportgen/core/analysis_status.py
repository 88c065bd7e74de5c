"""Whether each analysis ran, and what came of it. An all-clear is earned only by those that ran."""

from typing import Literal

from msgspec import Struct

Outcome = Literal["found", "nothing-found", "not-run"]
NotRunReason = Literal[
    "not-requested",
    "failed",
    "no-predictions",
    "no-labels",
    "nothing-to-compare",
    "no-confidences",
    "no-model",
    "no-metadata",
    "no-images",
    "no-inputs",
    "no-embedding",
    "coordinates-only",
    "no-hierarchy",
    "no-train-split",
    "no-train-predictions",
    "no-held-out-split",
    "one-split",
    "no-domain-values",
    "no-slices",
    "no-cues",
    "too-few-samples",
    "too-few-classes",
    "no-variation",
    "not-applicable",
]


class AnalysisStatus(Struct, frozen=True):
    id: str
    outcome: Outcome
    reason: NotRunReason | None = None  # beside "found", why it ran only in part
    error: str = ""  # the type of the exception, where it failed
    findings: tuple[str, ...] = ()  # the codes of those that it raised
