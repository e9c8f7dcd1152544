"""Reading users' text, and preparing it for an engine.

- Files: `line_files`, `tables` and `headers` (reading CSV), `spreadsheets`, `compression`.
- Preprocessing: `spans` finds placeholders, tags and numbers, `masking` replaces them with `marks`,
  `sentences` finds boundaries, and `segments` does all that to a line. `tokenizer` also truecases.
- Training data: `training_pairs` (text), `token_ids` (word ids), `holdout` (dev and test splits).
- Languages: `languages` (codes and scripts), `casing`, `stems`.
"""
