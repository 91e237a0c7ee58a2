"""Sweeps: one scenario or function over a grid of settings, on many cores, resumable."""
