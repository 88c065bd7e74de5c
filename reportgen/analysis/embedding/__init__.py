"""What the embedding shows: the map, and the questions asked of the full vectors."""

from reportgen.analysis.entry import Analysis

ANALYSES = (
    Analysis("clusters", "Regions of the map", f"{__name__}.clusters", ("embedded",)),
    Analysis("probes", "What the embedding holds", f"{__name__}.probes", ("embedded",)),
    Analysis("shift", "Shift between splits", f"{__name__}.shift", ("embedded",), codes=("split-shift",)),
    Analysis("coverage", "Coverage by train", f"{__name__}.coverage", ("embedded",), codes=("uncovered-region",)),
    Analysis("outliers", "Corner cases", f"{__name__}.outliers", ("embedded",), codes=("outlier",)),
    Analysis("condense", "Condensed subset", f"{__name__}.condense", ("embedded",), option="condense"),
    Analysis("map", "Map", f"{__name__}.overview", ("embedded", "map")),  # last, as they wait for the worker
    Analysis("object-map", "Map of objects", f"{__name__}.object_map"),
)
