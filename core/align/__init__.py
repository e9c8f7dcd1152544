"""Word alignment: IBM models 1 to 5 and the HMM, trained by EM in both directions.

- EM: `training` first, then `counts` (the E-step), `posteriors`, `lexicon`, `sharded` (as jobs).
- Models: `ibm` (1 and 2), `hmm`, and for IBM 3 to 5 `fertility`, `hill_climbing` and `classes`.
- Links: `links`, `posterior_links`, `symmetrize`, `forced` (new pairs), `pharaoh` (files), `aer`.
"""
