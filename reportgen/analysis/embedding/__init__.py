"""What the embedding shows: the map, and the questions asked of the full vectors."""

from reportgen.analysis.entry import Analysis

ANALYSES = (
    Analysis("Clusters", f"{__name__}.clusters", ("embedded",)),
    Analysis("Probes", f"{__name__}.probes", ("embedded",)),
    Analysis("Shift between splits", f"{__name__}.shift", ("embedded",)),
    Analysis("Coverage by train", f"{__name__}.coverage", ("embedded",)),
    Analysis("Corner cases", f"{__name__}.outliers", ("embedded",)),
    Analysis("Condensed subset", f"{__name__}.condense", ("embedded",), option="condense"),
    Analysis("Map", f"{__name__}.overview", ("embedded", "map")),  # last, as it waits for the worker
)
