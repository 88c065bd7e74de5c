"""What a report's map shows first, where there are picks or a pool's predictions to show."""

from msgspec.structs import replace

from reportgen.analysis.embedding import clusters
from reportgen.core import column_ids
from reportgen.core.page import Page
from reportgen.core.report import Summary
from reportgen.core.sections import Map, Section
from reportgen.core.wording import counted


def with_its_map(page: Page, summary: Summary) -> Page:
    """A map whose title names another colouring keeps that, unless there are picks."""
    has_prediction = any(column.id == column_ids.MAIN_PREDICTION for column in page.samples.columns)
    if not (summary.picked or has_prediction):
        return page

    def recoloured(section: Section) -> Section:
        block, *others = section.blocks
        assert isinstance(block, Map)
        if summary.picked:
            title = f"The map marks the {counted(len(summary.picked), f'picked {page.samples.noun}')}"
            return replace(section, title=title, blocks=(replace(block, overlay=column_ids.PICKED), *others))
        is_open = block.overlay in ("", clusters.COLUMN_ID)
        return (
            replace(section, blocks=(replace(block, overlay=column_ids.MAIN_PREDICTION), *others))
            if is_open
            else section
        )

    return replace(page, sections=tuple(recoloured(one) if one.id == "map" else one for one in page.sections))
