"""Jobs that train and use language models.

`ngrams`, `neural` and `joint` train each kind. `any_model` has interpolation and perplexity.
"""
