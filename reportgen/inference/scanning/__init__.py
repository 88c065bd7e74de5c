"""The work on each image file, on this machine or on a cluster."""
