"""The ids of the sample columns that other modules refer to. Ids are stored, so they never change."""

SPLIT = "split"
LABEL = "label"
PREDICTED = "predicted-classes"
MAIN_PREDICTION = "main-prediction"
PICKED = "picked"
