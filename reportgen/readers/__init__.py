"""Files and frames become the values of `core`: one module per format."""
