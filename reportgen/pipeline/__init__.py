"""Merges options into `Settings`, and runs the steps of each command."""
