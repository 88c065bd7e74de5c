"""`[[accept]]`: findings and regressions that a team knows of, and lets pass for a time."""

from collections.abc import Mapping, Sequence
from datetime import UTC, date, datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from reportgen.core.errors import InputError
from reportgen.core.findings import Finding
from reportgen.core.gate_settings import Acceptance
from reportgen.core.names import folded

Status = Literal["accepted", "expired", "grown", "unused"]

_GROWTH = 1.5  # times the samples or the cost that the old report gave it
_MORE_SAMPLES, _MORE_COST = 3, 0.01


class Waiver(Struct, frozen=True):
    """What became of one entry."""

    entry: Acceptance
    status: Status

    @property
    def sentence(self) -> str:
        entry = self.entry
        subject = f"the finding “{entry.finding}”" if entry.finding else f"the regression “{entry.regression}”"
        reason = entry.reason.strip().removesuffix(".")
        if self.status == "grown" and entry.regression and entry.up_to is None:
            return f"The old report was already weak there, so {subject} may have grown. Give up_to to accept it."
        return {
            "accepted": f"Accepted until {entry.until}: {subject}. {reason}.",
            "expired": f"The acceptance of {subject} expired on {entry.until}, so it counts again.",
            "grown": f"Since it was accepted, {subject} has grown, so it counts again.",
            "unused": f"[[accept]] lists {subject}, which is not there.",
        }[self.status]


def validate_acceptances(entries: Sequence[Acceptance]) -> None:
    for number, entry in enumerate(entries, 1):
        place = f"[[accept]] number {number}"
        if bool(entry.finding) == bool(entry.regression):
            fix = 'Give either finding = "leakage" or regression = "site=tundra".'
            raise InputError("It must name one thing to accept.", fix, place=place)
        if not entry.reason.strip():
            raise InputError("The reason is blank.", "Say why it may pass, for the reviewer.", place=place)
        if entry.up_to is not None and not entry.up_to >= 0:
            raise InputError(f"{entry.up_to:g} cannot be a limit.", "Give a number of 0 or more.", place=place)


def accept_findings(
    findings: Sequence[Finding], entries: Sequence[Acceptance], earlier: Mapping[str, Finding] | None = None
) -> tuple[tuple[Finding, ...], tuple[Waiver, ...]]:
    """Each finding with `accepted` set. `earlier` holds the old report's version of each, by id."""
    accepted, waivers = set(), []
    for entry in (entry for entry in entries if entry.finding):
        named = [one for one in findings if _key(entry.finding or "") in (_key(one.id), _key(one.code))]
        statuses = {one.id: _status(entry, grown=_has_grown(one, entry, (earlier or {}).get(one.id))) for one in named}
        accepted |= {finding_id for finding_id, status in statuses.items() if status == "accepted"}
        waivers += [Waiver(entry, status) for status in dict.fromkeys(statuses.values())] or [Waiver(entry, "unused")]
    return tuple(replace(one, accepted=one.id in accepted) for one in findings), tuple(waivers)


def accept_regressions(
    losses: Mapping[tuple[str, str], float], entries: Sequence[Acceptance], earlier: Sequence[Finding]
) -> tuple[frozenset[str], tuple[Waiver, ...]]:
    """The ids of those accepted. `losses` holds what each part lost, by its id and its name.

    `earlier` holds the old report's findings. Once a version with an accepted loss is the baseline, it shows there as
    a weakness, and any loss on top of that is growth.
    """
    weak = _weak_parts(earlier)
    accepted, waivers = set(), []
    for entry in (entry for entry in entries if entry.regression):
        named = {names[0]: loss for names, loss in losses.items() if _key(entry.regression or "") in map(_key, names)}
        statuses = {
            part_id: _status(entry, grown=(part_id in weak and loss > 0) if entry.up_to is None else loss > entry.up_to)
            for part_id, loss in named.items()
        }
        accepted |= {part_id for part_id, status in statuses.items() if status == "accepted"}
        waivers += [Waiver(entry, status) for status in dict.fromkeys(statuses.values())] or [Waiver(entry, "unused")]
    return frozenset(accepted), tuple(waivers)


def _weak_parts(findings: Sequence[Finding]) -> set[str]:
    """The ids of classes and slices, as a diff has them."""
    serious = [one for one in findings if one.severity != "low"]
    classes = {name for one in serious if one.code == "weak-class" for name in one.classes}
    return classes | {one.id.partition(":")[2] for one in serious if one.code == "weak-slice"}


def today() -> date:
    return datetime.now(UTC).date()


def _key(name: str) -> str:
    """
    >>> _key("Site = Tundra")
    'site=tundra'
    """
    return "=".join(map(folded, name.split("=")))


def _status(entry: Acceptance, *, grown: bool) -> Status:
    return "expired" if today() > entry.until else "grown" if grown else "accepted"


def _has_grown(finding: Finding, entry: Acceptance, earlier: Finding | None) -> bool:
    if entry.up_to is not None:
        return len(finding.samples) > entry.up_to
    if earlier is None:
        return False
    samples, cost = len(earlier.samples), earlier.cost
    if len(finding.samples) >= max(_GROWTH * samples, samples + _MORE_SAMPLES):
        return True
    return cost is not None and (finding.cost or 0) >= max(_GROWTH * cost, cost + _MORE_COST)
