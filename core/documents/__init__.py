"""The files of language teams: their pairs as a corpus, and their translation in place."""
