"""A page's summary in a few lines of plain text."""

import re
from collections.abc import Iterator, Sequence

from reportgen.core.page import Page
from reportgen.core.wording import counted
from reportgen.render.cells import checks_outcome, figure_text

MOST_FINDINGS = 5
MOST_PASSED_CHECKS = 10
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def render_terminal(page: Page) -> str:
    paragraphs = [
        [*page.preface, *filter(None, (page.lead, page.advice))],
        [*_aligned([(figure.label, str(figure_text(figure.value, figure.unit))) for figure in page.figures])],
        page.caveats,
        [*_findings(page)],
        [*_checks(page)],
    ]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in paragraphs if lines)


def printable(text: str) -> str:
    """Without the control characters that would steer a terminal or break an XML file."""
    return _CONTROL.sub(" ", text)


def _findings(page: Page) -> Iterator[str]:
    serious = [finding for finding in page.findings if finding.severity != "low"][:MOST_FINDINGS]
    yield from _aligned([(finding.severity, finding.message) for finding in serious])
    if rest := len(page.findings) - len(serious):
        yield f"  The report has {counted(rest, 'more finding' if serious else 'minor finding')}."


def _checks(page: Page) -> Iterator[str]:
    if page.checks:
        yield f"{checks_outcome(page)}:"
        failed = [check for check in page.checks if not check.passed]
        passed = [check for check in page.checks if check.passed][:MOST_PASSED_CHECKS]
        yield from _aligned(
            [
                (
                    "passed" if check.passed else "FAILED",
                    check.rule,
                    f"expected {check.expected}",
                    f"found {check.found}",
                )
                for check in failed + passed
            ]
        )


def _aligned(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
