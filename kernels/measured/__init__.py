"""Batch loops over rows of readings: binning, sending, fusing."""
