"""Tables of measurements, as users save them."""
