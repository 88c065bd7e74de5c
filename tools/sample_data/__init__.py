"""Seeded scripts that draw the sample dataset and train its two detectors."""
