"""All quantizers of a network together, under every constraint of the CEO rate region."""
