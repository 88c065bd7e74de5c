"""Frozen values and errors, with no input or output."""
