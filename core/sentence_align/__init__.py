"""Sentence alignment: from documents that translate each other to pairs of sentences."""
