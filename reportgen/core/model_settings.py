"""The `[inference]` table of reportgen.toml: how to feed and decode a model that does not say."""

from msgspec import Struct


class ModelSettings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """None leaves a setting to the model's file, the set-up check or the family's default."""

    family: str | None = None
    classes: tuple[str, ...] | None = None
