"""Analyses that run the model again on altered pictures."""

from reportgen.analysis import Analysis

ANALYSES: tuple[Analysis, ...] = ()
