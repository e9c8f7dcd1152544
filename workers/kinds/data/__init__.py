"""Jobs that add, split, clean, select and encode texts and corpora."""
