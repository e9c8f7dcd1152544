"""Choosing part of a corpus: data selection for a task, and cleaning for quality.

- Selection: `selection`, `greedy` (FDA5 and infrequent n-grams), `cross_entropy` (Moore-Lewis).
- Cleaning: `cleaning`, `language_id`, and `dropped_data`, which warns when much is left out.
"""
