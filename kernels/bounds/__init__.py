"""Loops that prove bounds. Information is in nats here."""
