"""A page's checks as JUnit XML, which CI servers show as test results."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from reportgen.core.page import Page
from reportgen.render.terminal import printable


def render_junit(page: Page) -> str:
    counts = {"tests": str(len(page.checks) or 1), "failures": str(sum(not check.passed for check in page.checks))}
    suites = Element("testsuites", counts)
    suite = SubElement(suites, "testsuite", counts, name=printable(page.title), errors="0")
    for check in page.checks:
        case = SubElement(suite, "testcase", name=printable(check.rule), classname=f"reportgen.{page.kind}")
        outcome = printable(f"expected {check.expected}, found {check.found}")
        detail = SubElement(case, "system-out") if check.passed else SubElement(case, "failure", message=outcome)
        detail.text = outcome
    if not page.checks:  # Jenkins fails a build whose results hold no case
        SubElement(suite, "testcase", name="the page was written; no gate was set", classname=f"reportgen.{page.kind}")
    indent(suites)
    return tostring(suites, encoding="utf-8", xml_declaration=True).decode() + "\n"
