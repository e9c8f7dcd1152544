"""The features of the phrase-based model. `base` says how to write one.

`catalog` lists and weights them: `translation` (the table's scores), `language` (n-gram models),
`joint`, `reordering` (lexicalized), `distortion` and `penalties`.
"""
