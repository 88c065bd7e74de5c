"""Something that a reviewer should know, with its evidence and what to do."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct
from msgspec.structs import force_setattr

Severity = Literal["high", "medium", "low"]
SEVERITIES: tuple[Severity, ...] = ("high", "medium", "low")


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

    def __post_init__(self) -> None:
        if not self.id:
            force_setattr(self, "id", f"{self.code}:{self.subject}" if self.subject else self.code)


def ranked(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """Most severe first, then by the score at stake."""
    return tuple(sorted(findings, key=lambda finding: (SEVERITIES.index(finding.severity), -(finding.cost or 0))))
