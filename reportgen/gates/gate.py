"""What every release rule has, whether it looks at one report or two."""

from dataclasses import dataclass

from reportgen.core.checks import Check


@dataclass(frozen=True)
class Gate:
    """A rule before it is evaluated."""

    id: str
    rule: str
    expected: str

    def result(self, found: str, *, passed: bool) -> Check:
        return Check(self.rule, self.expected, found, passed, self.id)

    def unevaluated(self, reason: str) -> Check:
        return self.result(f"n/a: {reason}", passed=False)
