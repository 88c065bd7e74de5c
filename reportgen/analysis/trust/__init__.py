"""Whether the data can be trusted, and where the model is weak without anyone having asked."""

from reportgen.analysis.entry import Analysis

ANALYSES = (
    Analysis("weak-slices", "Weak slices", f"{__name__}.weak_slices", ("evaluation",), codes=("weak-slice",)),
    Analysis(
        "duplicates",
        "Duplicates and leakage",
        f"{__name__}.duplicates",
        codes=("leakage", "duplicate", "conflicting-labels"),
    ),
    Analysis(
        "label-errors", "Likely label errors", f"{__name__}.label_errors", ("evaluation",), codes=("label-error",)
    ),
    Analysis("shortcuts", "Shortcuts", f"{__name__}.shortcuts", codes=("shortcut",)),
    Analysis(
        "train-gap",
        "Train against held-out data",
        f"{__name__}.train_gap",
        ("evaluation",),
        codes=("train-gap", "conflicting-labels"),
    ),
    Analysis(
        "domains",
        "Seen and unseen domains",
        f"{__name__}.domains",
        ("evaluation",),
        option="domain",
        codes=("domain-gap",),
    ),
)
