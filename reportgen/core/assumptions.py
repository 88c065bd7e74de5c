"""Settings that bear on the numbers, and how each was settled."""

import json
import re
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

# stated: by a file, an option or reportgen.toml. measured: the data favoured it. assumed: the usual value, untested.
Basis = Literal["stated", "measured", "assumed"]
SettingValue = bool | int | float | str | tuple[int | float | str, ...] | dict[str, str]


class Assumption(Struct, frozen=True):
    id: str  # the setting's name, such as "resize" or "void"
    value: SettingValue
    basis: Basis
    # The keys of reportgen.toml that state it, with a dot after a table's name: {"inference.resize": "stretch"}.
    # With them given, the next run must record it as stated, or not at all.
    pin: dict[str, SettingValue] = {}
    words: str = ""  # a short phrase for readers, such as "mask value 0 is unlabelled"; never compared


def inferred(assumptions: Iterable[Assumption]) -> list[Assumption]:
    """Those that nothing stated."""
    return [assumption for assumption in assumptions if assumption.basis != "stated"]


def pinning_lines(assumptions: Iterable[Assumption]) -> list[str]:
    """The lines of reportgen.toml that state the assumptions.

    >>> size = Assumption("size", (32, 32), "measured", {"inference.size": (32, 32)})
    >>> pinning_lines([size, Assumption("void", 0, "assumed", {"void": 0})])
    ['void = 0', '[inference]', 'size = [32, 32]']
    """
    tables: dict[str, dict[str, SettingValue]] = {"": {}}
    for assumption in assumptions:
        for path, value in assumption.pin.items():
            table, _, key = path.rpartition(".")
            tables.setdefault(table, {})[key] = value
    lines = []
    for table, values in tables.items():
        lines += [f"[{table}]"] if table else []
        lines += [f"{key} = {toml_value(value)}" for key, value in values.items()]
    return lines


def toml_value(value: SettingValue) -> str:
    """
    >>> print(toml_value({"a b": "c"}), toml_value((255.0, 0.5)), toml_value(True))
    { "a b" = "c" } [255, 0.5] true
    """
    match value:
        case tuple():
            return f"[{', '.join(map(toml_value, value))}]"
        case dict():
            return "{ " + ", ".join(f"{toml_value(old)} = {toml_value(new)}" for old, new in value.items()) + " }"
        case float():
            return re.sub(r"\.0$", "", repr(float(value)))
    return json.dumps(value, ensure_ascii=False)
