"""What every scenario stands on: checks, records and their storage, curves, progress, and races of starts."""
