"""Whether the data can be trusted, and where the model is weak without anyone having asked."""

from reportgen.analysis.entry import Analysis

ANALYSES = (
    Analysis("Weak slices", f"{__name__}.weak_slices", ("evaluation",)),
    Analysis("Duplicates and leakage", f"{__name__}.duplicates"),
    Analysis("Likely label errors", f"{__name__}.label_errors", ("evaluation",)),
    Analysis("Shortcuts", f"{__name__}.shortcuts"),
    Analysis("Train against held-out data", f"{__name__}.train_gap", ("evaluation",)),
    Analysis("Seen and unseen domains", f"{__name__}.domains", ("evaluation",), option="domain"),
)
