"""From measured rows to a network, and from a design to the rules that its devices run."""
