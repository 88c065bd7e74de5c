"""Whether the data can be trusted, and where the model is weak without anyone having asked."""

from reportgen.analysis.entry import Analysis

ANALYSES: tuple[Analysis, ...] = ()
