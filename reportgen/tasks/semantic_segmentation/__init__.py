"""Semantic segmentation: a class for every pixel."""

from reportgen.tasks.semantic_segmentation.task import SemanticSegmentation

TASK = SemanticSegmentation()
