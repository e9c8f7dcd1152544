"""Jobs that train `phrase`-based and hierarchical (`hiero`) systems.

`phrase_scores` adds a neural model's score to a phrase table.
"""
