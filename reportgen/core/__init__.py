"""Frozen values, errors and resampling: what every other layer shares."""
