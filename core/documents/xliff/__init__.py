"""XLIFF 1.2 and 2. Start at `xliff`.

`units` reads a file's structure, `states` its states and `sizes` its limits. `targets` writes new
targets, and `update` joins a file with an earlier translation.
"""
