"""From the indices received to posteriors, and how good those are."""
