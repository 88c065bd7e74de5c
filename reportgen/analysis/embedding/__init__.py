"""What the embedding shows: the map, and the questions asked of the full vectors."""

from reportgen.analysis import Analysis

ANALYSES = (Analysis("Map", f"{__name__}.overview", ("embedded", "map")),)
