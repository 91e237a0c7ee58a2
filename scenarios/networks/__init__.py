"""Sensor networks: the model, the scoring of designs, and the drivers."""
