"""A file of any format as a corpus, a glossary or a memory.

`reading` yields its pairs, and `keyed` joins two files by their keys. `units` makes a memory's
entries of them, `unused` finds those that are rejected, and `sheets` tells a review sheet.
"""
