"""Runs a model over a dataset: `model.load_model`, then `run.scan`."""
