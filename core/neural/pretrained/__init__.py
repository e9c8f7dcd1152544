"""Hugging Face's Marian, T5, M2M100 and NLLB models, behind the interfaces of our own.

Only those families' own classes load a model, so none of its files can name code to run.
"""
