"""Loops of joint design: the entropies of subsets of sensors, and a descent under constraints on those."""
