"""Quantizers whose index a second agent must guess, after Miretti, de Kerret and Gesbert."""
