"""Sensors that pass messages to each other before they report to the receiver."""
