"""Combining several systems' translations: by confusion networks, or by minimum Bayes risk."""
