"""Sentence alignment: from documents that translate each other to pairs of sentences.

`folders` pairs the files, and `paragraphs` reads their sentences. `aligner` runs the passes, with
its `settings`. `lengths` (Gale-Church) and `words` (Moore) score the beads, `lattice` finds the
best path within a band, and `search` widens the band.
"""
