"""Scenario files: TOML whose keys are the arguments of the models and drivers."""
