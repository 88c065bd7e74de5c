"""The page that compares two reports."""
