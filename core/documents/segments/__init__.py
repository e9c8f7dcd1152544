"""A document's text on its way to the pipeline and back, whatever its format.

- `inline` writes codes as tags, `format_strings` a message's placeholders, and `accelerators`
  takes out the marker of `&Open`. `wrapping` finds rows and columns, and `sizes` limits a length.
- `outlines` pairs a document's segments with its translation's, and `output_lines` places them.
"""
