"""Jobs that align `words`, and jobs that align `sentences`."""
