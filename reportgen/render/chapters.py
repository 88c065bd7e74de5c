"""How each chapter is shown. A `Chapter` is a key, which plug-ins give and reports store; its words are here."""

from collections.abc import Mapping
from typing import NamedTuple

from reportgen.core.page import Page
from reportgen.core.sections import Chapter


class ChapterNames(NamedTuple):
    anchor: str
    link: str  # in the navigation bar
    heading: str


CHAPTER_NAMES: Mapping[Chapter, ChapterNames] = {
    "Changes": ChapterNames("changes", "Changes", "Changes"),
    "Performance": ChapterNames("performance", "Performance", "Performance"),
    "Failures": ChapterNames("failures", "Failures", "Failures"),
    "Slices": ChapterNames("slices", "Slices", "Slices"),
    "Drift": ChapterNames("drift", "Drift", "Drift from the baseline"),
    "Picks": ChapterNames("picks", "Label next", "What to label next"),
    "Predictions": ChapterNames("predictions", "Predictions", "What the model predicts"),
    "Map": ChapterNames("map", "Map", "Map"),
    "Data": ChapterNames("data", "Data", "Data"),
    "Training": ChapterNames("training", "Training", "Training"),
    "Model and provenance": ChapterNames("model", "Provenance", "Model and provenance"),
}
THRESHOLD_CHAPTERS: tuple[Chapter, ...] = ("Performance", "Failures", "Slices")  # their figures may depend on it
_EXPLORER_CHOICES: tuple[Chapter, ...] = ("Failures", "Predictions")
_EXPLORER_OTHERWISE: Chapter = "Data"


def chapter_of_explorer(page: Page) -> Chapter | None:
    if not page.samples.keys:
        return None
    chapters = {section.chapter for section in page.sections}
    return next((chapter for chapter in _EXPLORER_CHOICES if chapter in chapters), _EXPLORER_OTHERWISE)
