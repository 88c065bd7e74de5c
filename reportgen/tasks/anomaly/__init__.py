"""Anomaly detection: a score for each part, high where it is defective, and perhaps a map of where."""
