"""Loops for quantizers whose index a second agent must guess."""
