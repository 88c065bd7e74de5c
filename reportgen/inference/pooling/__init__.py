"""A vector for each box in an image, for the map of objects: the model's own features, or else the crop's pixels."""
