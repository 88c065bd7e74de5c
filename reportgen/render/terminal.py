"""A page's summary in a few lines of plain text."""

import re
from collections.abc import Iterator, Sequence

from reportgen.core.page import Page
from reportgen.core.wording import counted
from reportgen.render.cells import MOST_FINDINGS_SHOWN, checks_outcome, figure_text, has_long_preface, opening

MOST_PASSED_CHECKS = 10
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def render_terminal(page: Page) -> str:
    """In the first screen's order on a phone: what it comes to, what to do, and then the figures."""
    before, after = ((), ("What else changed:", *page.preface)) if has_long_preface(page) else (page.preface, ())
    paragraphs = [
        [page.subtitle] if page.kind == "diff" else [],
        [*before, *opening(page)],
        [*_findings(page)],
        [*_aligned([(figure.label, str(figure_text(figure.value, figure.unit))) for figure in page.figures])],
        page.caveats,
        after,
        [*_checks(page)],
    ]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in paragraphs if lines)


def printable(text: str) -> str:
    """Without the control characters that would steer a terminal or break an XML file."""
    return _CONTROL.sub(" ", text)


def _findings(page: Page) -> Iterator[str]:
    serious = [finding for finding in page.findings if finding.is_pressing][:MOST_FINDINGS_SHOWN]
    rows: list[tuple[str, str]] = []
    for finding in serious:
        headline = f"{finding.headline}. " if finding.headline and finding.id not in page.advised else ""
        rows.append((finding.severity, headline + finding.message))
        rows += [("", f"-> {finding.action}")] if finding.action else []
    yield from _aligned(rows)
    if rest := page.findings[len(serious) :]:
        minor = all(finding.severity == "low" for finding in rest) and not serious
        yield f"  The report has {counted(len(rest), 'minor finding' if minor else 'more finding')}."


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
