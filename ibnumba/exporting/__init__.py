"""A design as files for devices and spreadsheets."""
