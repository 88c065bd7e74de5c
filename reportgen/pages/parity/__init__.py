"""The page that compares two builds of one model."""
