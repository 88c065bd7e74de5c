"""How two reports were run differently: their options, their models' set-up and the hardware."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from msgspec.structs import asdict

from reportgen.core.report import Summary
from reportgen.core.stored_options import OPTION_LABELS, value_in_words

_HARMLESS = ("Class names", "Embedding layer")  # rows of a model's set-up that cannot move a score
_RUN_LABELS = {"split": "The split scored", "hardware": "Hardware"}


@dataclass(frozen=True)
class SettingChange:
    """A value is None where the setting was not set."""

    origin: Literal["option", "setup", "run"]
    id: str
    old: Any
    new: Any

    @property
    def sentence(self) -> str:
        label = {"option": OPTION_LABELS, "run": _RUN_LABELS}.get(self.origin, {}).get(self.id, self.id)
        was, now = (value_in_words(value) or "not set" for value in (self.old, self.new))
        was, now = (f"“{text}”" if ", " in was + now else text for text in (was, now))
        return f"{label} changed from {was} to {now}."


@dataclass(frozen=True)
class SetupUnknown:
    """Only one of the reports ran its model."""

    @property
    def sentence(self) -> str:
        return "One report was made from saved predictions, so pre-processing and NMS cannot be compared."


def setup_changes(old: Summary, new: Summary) -> Iterator[SettingChange | SetupUnknown]:
    yield from _differences("option", asdict(old.options), asdict(new.options))
    if not old.model or not new.model:
        return
    if old.model.setup and new.model.setup:
        changes = _differences("setup", old.model.setup, new.model.setup)
        yield from (change for change in changes if change.id not in _HARMLESS)
    elif old.model.setup or new.model.setup:
        yield SetupUnknown()
    if old.model.hardware and new.model.hardware and old.model.hardware != new.model.hardware:
        yield SettingChange("run", "hardware", old.model.hardware, new.model.hardware)


def _differences(
    origin: Literal["option", "setup"], old: Mapping[str, Any], new: Mapping[str, Any]
) -> Iterator[SettingChange]:
    for name in {**old, **new}:
        if old.get(name) != new.get(name):
            yield SettingChange(origin, name, old.get(name), new.get(name))
