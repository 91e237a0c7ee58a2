"""From measured rows to a model or a design."""
