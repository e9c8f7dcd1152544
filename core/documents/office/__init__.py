"""DOCX and PPTX. Start at `office`.

`package` opens and packs the archive, and `parts` edits its XML. `paragraphs` makes segments of a
paragraph's runs, which `word` and `drawing` read and write. Word also has `fields` and
`properties`.
"""
