"""Models, one driver class per scenario, and their results."""
