"""Phrase-based translation: training a phrase table, and decoding with it.

- Training: `training` first, then `extraction`, `counting`, `lexicon`, `probabilities` (smoothing).
- The table: `table` (its format), `trie`, `building`. `moses_*` import and export Moses's models.
- Decoding: `engine` first, then `lookup`, `search`, `cube` (cube pruning), `stacks`, `future_cost`,
  `zones` (reordering constraints), `features/`, `nbest`, `lattice`, `detokenize`.
"""
