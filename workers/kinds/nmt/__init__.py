"""Jobs that train neural translation models.

`preparation` learns subwords and encodes the corpus, `training` plans and fits a model, and
`networks` has the base classes that neural language models use too.
"""
