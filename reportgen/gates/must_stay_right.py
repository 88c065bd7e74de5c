"""The samples that a team never wants to see wrong again."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath

import numpy as np
import polars as pl

from reportgen.core.checks import Check
from reportgen.core.errors import InputError
from reportgen.core.gate_settings import GateSettings
from reportgen.core.limits import MAX_SMALL_FILE_BYTES
from reportgen.core.names import folded
from reportgen.core.outcomes import Outcomes
from reportgen.core.wording import listed
from reportgen.gates.gate import Gate
from reportgen.system.text import read_text
from reportgen.tasks.base import Task


def keys_that_must_stay_right(gates: GateSettings) -> list[str]:
    given = gates.must_stay_right
    if not isinstance(given, str):
        return list(dict.fromkeys(map(str, given)))
    lines = (line.strip() for line in read_text(Path(given), limit=MAX_SMALL_FILE_BYTES).splitlines())
    if not (keys := list(dict.fromkeys(filter(None, lines)))):
        raise InputError("The list of samples that must stay right is empty.", "Write one name a line.", file=given)
    return keys


def must_stay_right_check(
    samples: pl.DataFrame | None, outcomes: Outcomes | None, task: Task, gates: GateSettings
) -> Iterator[Check]:
    """Right means wholly right, at the report's own threshold. One that was not scored is not right."""
    if not (keys := keys_that_must_stay_right(gates)):
        return
    gate = Gate("must-stay-right", "Must stay right", f"all {len(keys):,} right" if len(keys) > 1 else "right")
    if samples is None or outcomes is None:
        yield gate.unevaluated("the report has no predictions")
        return
    scored = np.flatnonzero(samples["headline"].to_numpy())
    right = task.sample_scores(outcomes.take(scored)).right
    places = _places(samples["key"].gather(scored).to_list())
    found = {key: places.get(folded(key.replace("\\", "/")), []) for key in keys}
    faults = {
        "wrong": [key for key, rows in found.items() if not right[rows].all()],
        "not scored": [key for key, rows in found.items() if not rows],
    }
    told = "; ".join(f"{len(names):,} {fault}: {listed(names)}" for fault, names in faults.items() if names)
    yield gate.result(told or "all right", passed=not told)


def _places(keys: Sequence[str]) -> dict[str, list[int]]:
    """By a key, or else by a bare file name, the samples that it stands for."""
    by_name = defaultdict(list)
    for place, key in enumerate(keys):
        by_name[folded(PurePosixPath(key).name)].append(place)
    return by_name | {folded(key): [place] for place, key in enumerate(keys)}
