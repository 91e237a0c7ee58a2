"""Compiled loops over plain arrays. Kernels check nothing and never raise; their callers validate."""
