"""Diff, variants and history, from `Report` values and the `Task` interface alone."""
