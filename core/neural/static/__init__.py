"""Beam search for Transformers in tensors of fixed shapes, so that a step can be a CUDA graph.

`weights` and `families` describe a network, `layers` runs it, `beams` takes a step of the search,
`graphs` replays steps, `search` drives batches, and `check` compares it with the plain search.
"""
