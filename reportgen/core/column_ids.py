"""The ids of the sample columns that other modules refer to. Ids are stored, so they never change."""

SPLIT = "split"
LABEL = "label"
