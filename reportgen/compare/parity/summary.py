"""What `parity --json` writes."""

from msgspec import Struct

from reportgen.compare.parity.tracing import Culprit, Trace
from reportgen.core.assumptions import Assumption
from reportgen.core.checks import Check
from reportgen.core.predictions import ModelInfo
from reportgen.core.report import SUMMARY_VERSION, Estimates
from reportgen.inference.timing import Timing


class ParitySummary(Struct, frozen=True, kw_only=True):
    format_version: int = SUMMARY_VERSION
    created: str
    task: str
    builds: tuple[ModelInfo, ModelInfo]
    samples: int  # compared
    unreadable: tuple[str, ...] = ()  # keys of the images that neither build could be given
    threshold: float | None = None
    iou: float | None = None
    value_tolerance: float | None = None
    metrics: Estimates
    differing: tuple[str, ...] = ()  # keys of the samples with an answer that differs, worst first
    setup_changes: tuple[str, ...] = ()  # ids of the settings that the builds' files state differently
    culprit: Culprit | None = None
    trace: Trace
    timings: tuple[Timing, ...] = ()
    assumptions: tuple[Assumption, ...] = ()
    gates: tuple[Check, ...] = ()
