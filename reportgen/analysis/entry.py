"""An entry in the list of analyses."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Analysis:
    title: str
    module: str  # has `analyse(context) -> Result`
    needs: tuple[str, ...] = ()  # fields of `Context` that must be present
    option: str = ""  # a setting that must be given; without it the analysis is not mentioned
    essential: bool = False  # its failure stops the run; any other's is reported on the page
