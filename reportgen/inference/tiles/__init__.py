"""Runs a model on overlapping tiles of a large scene, and puts its answers back together."""
