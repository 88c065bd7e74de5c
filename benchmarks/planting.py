"""Faults planted in some rows of real labels."""

import numpy as np
import polars as pl


def swap_classes(labels, rows, random, *, families):
    """Each to another class of its family, or to any other where it has no relative."""
    classes = labels["label"].to_numpy().copy()
    for row in rows:
        others = np.arange(len(families)) != classes[row]
        relatives = others & (families == families[classes[row]])
        classes[row] = random.choice(np.flatnonzero(relatives if relatives.any() else others))
    return labels.with_columns(label=classes)


def remove(labels, rows, random):
    return labels.filter(~np.isin(np.arange(len(labels)), rows))


def misdraw(labels, rows, random):
    """Each box is shifted by a quarter to a half of its size along one axis, which leaves an IoU of 0.33 to 0.6."""
    shifts = np.zeros((len(labels), 2))
    shifts[rows, random.integers(2, size=len(rows))] = random.uniform(0.25, 0.5, len(rows))
    shifts *= random.choice([-1, 1], shifts.shape)
    across, down = (pl.Series(column) for column in shifts.T)
    return labels.with_columns(x=pl.col("x") + across * pl.col("width"), y=pl.col("y") + down * pl.col("height"))
