"""The formats that are read as pairs or lines, and are never translated in place.

- Memories and terms: `tmx`, `tbx` and `table`.
- `jsonl` and `parquet` have `records`, and `wmt` has XML or `sgml`. `segments` chooses among the
  texts of all these, and `line_inputs` tells a file that is given where lines are wanted.
"""
