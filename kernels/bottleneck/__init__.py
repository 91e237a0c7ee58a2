"""Loops of the information bottleneck with random quantizers. Information is in nats here."""
