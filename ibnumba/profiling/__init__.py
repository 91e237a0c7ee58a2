"""Where the time goes: within a run, and within each kernel alone."""
