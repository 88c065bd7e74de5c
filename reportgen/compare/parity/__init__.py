"""Whether two builds of one model give the same answers, and where along the graph they part."""
