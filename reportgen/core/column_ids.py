"""The ids of the sample columns that other modules refer to. Ids are stored, so they never change."""

SPLIT = "split"
LABEL = "label"
PREDICTED = "predicted-classes"
MAIN_PREDICTION = "main-prediction"
PREDICTED_CLASS = "predicted"  # of a classifier that was scored
CONFIDENCE = "confidence"
PICKED = "picked"
