"""Jobs that score translations."""
