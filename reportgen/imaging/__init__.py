"""Pixels and geometry: decoding, TIFF windows, masks, run lengths and box formats."""
