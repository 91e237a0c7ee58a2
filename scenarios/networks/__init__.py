"""Sensor networks: evaluation, side information, refinement, and the drivers."""
