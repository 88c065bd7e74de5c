"""From a network's raw outputs to scores, boxes and masks: what the families share."""
