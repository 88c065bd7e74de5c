"""The `[gates]` table of reportgen.toml: a team's release rules."""

from msgspec import Struct

Floors = dict[str, str | tuple[str, ...]]  # rules such as "recall>=0.8", by what they apply to


class GateSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    metric: str | None = None  # decides the verdict in place of the task's headline metric
    margins: dict[str, float] = {}  # by metric id: the smallest change that matters
    min_compared: float = 0.9  # the share of the old samples that a gated diff must compare
    classes: Floors = {}  # by class name, or "*"
    slices: Floors = {}  # by "column=value", or "column=*"
    max_model_mb: float | None = None
    max_latency_ms: float | None = None
