"""The `[gates]` table of reportgen.toml: a team's release rules."""

from msgspec import Struct


class GateSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    metric: str | None = None  # decides the verdict in place of the task's headline metric
