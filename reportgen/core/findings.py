"""Something that a reviewer should know, with its evidence and what to do."""

from collections import Counter
from collections.abc import Iterable, Iterator
from math import inf
from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr, replace

Severity = Literal["high", "medium", "low"]
SEVERITIES: tuple[Severity, ...] = ("high", "medium", "low")
ABOUT_THE_MODEL = ("weak-class", "weak-objects", "weak-slice", "domain-gap", "training", "regression")  # codes


class Finding(Struct, frozen=True):
    code: str  # setup, leakage, duplicate, invalid-annotation, unreadable-image, ...
    severity: Severity
    message: str  # the evidence, in one or two plain sentences
    action: str = ""  # what to do next
    samples: tuple[str, ...] = ()  # keys of all the samples concerned, worst first
    cost: float | None = None  # headline score at stake, where it can be priced
    subject: str = ""  # tells findings of one code apart from release to release: a class, a slice, a setting
    section: str = ""  # id of the section that shows the evidence
    headline: str = ""  # the problem in a few words, for the first screen
    id: str = ""  # the same from release to release, however the words change; give it where `subject` is prose
    accepted: bool = False  # waived by the team's `[[accept]]`, so that it fails no gate
    classes: tuple[str, ...] = ()  # those that it is about, which its pictures mark

    def __post_init__(self) -> None:
        if not self.id:
            force_setattr(self, "id", f"{self.code}:{self.subject}" if self.subject else self.code)

    @property
    def is_pressing(self) -> bool:
        return self.severity != "low" and not self.accepted


def ranked(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Most severe first, then by the score at stake, each with an id of its own. Accepted ones come last."""
    ordered = sorted(findings, key=lambda one: (one.accepted, SEVERITIES.index(one.severity), -_at_stake(one)))
    return tuple(_with_unique_ids(ordered))


def _at_stake(finding: Finding) -> float:
    """A grave fault of the set-up, or one that cannot be priced, puts the whole score in doubt."""
    if finding.severity == "high" and (finding.cost is None or finding.code == "setup"):
        return inf
    return finding.cost or 0


def _with_unique_ids(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Where one cause is reported twice, as by two files of predictions, the second id ends in "#2"."""
    seen: Counter[str] = Counter()
    for finding in findings:
        seen[finding.id] += 1
        yield finding if seen[finding.id] == 1 else replace(finding, id=f"{finding.id}#{seen[finding.id]}")
