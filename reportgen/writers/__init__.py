"""Writes samples and their labels for other programs: a dataset in new splits, or a batch for a labelling tool."""
