"""Jobs that align words and sentences."""
