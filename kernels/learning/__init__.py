"""Thresholds and a receiver trained together on batches of rows."""
