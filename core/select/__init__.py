"""Choosing part of a corpus: `selection` for a task, and `cleaning` for quality."""
