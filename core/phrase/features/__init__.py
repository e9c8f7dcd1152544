"""The features of the phrase-based model. `base.py` says how to write one."""
