"""An entry in the list of analyses."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Analysis:
    id: str  # stored in reports, so it never changes
    title: str
    module: str  # has `analyse(context) -> Result`
    needs: tuple[str, ...] = ()  # fields of `Context` that must be present
    codes: tuple[str, ...] = ()  # of the findings that it can raise; none, if it only describes
    option: str = ""  # a setting that must be given; without it the page does not mention the analysis
    essential: bool = False  # its failure stops the run; any other's is reported on the page
    in_background: bool = False  # it runs beside the others; for one that spends its time outside Python
