"""Hierarchical translation (Chiang 2007): a synchronous grammar, and a chart decoder.

- The grammar: `grammar` (its format), `training`, `extraction`, `grammar_file` (importing one).
- Decoding: `engine` first, then `parsing` (CKY+), `cube` (cube pruning), `lm_context`, `kbest`.
"""
