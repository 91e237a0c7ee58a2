"""Deterministic information bottleneck clustering of the columns of p(x, y)."""
