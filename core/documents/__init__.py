"""Localization file formats: reading their pairs as a corpus, and translating them in place.

- One file for each format, listed in `formats`: `po`, `xliff`, `html`, `srt`, `tmx`, `tbx`.
- PO: `po_syntax` reads and edits entries, `po_plurals` and `counts` fill in their forms.
- XLIFF: `xliff_units` reads its structure, `xliff_states` its states and `xliff_sizes` its limits.
  `xliff_targets` writes targets, and `xliff_update` joins a file with an earlier translation.
- HTML: `html_tokens` parses, `html_blocks` finds segments, `html_text` and `html_languages` write
  them and the page's declarations, and `templates` finds the code to copy.
- DOCX and PPTX: `office`, which lists its parts.
- Markdown: `markdown_blocks` and `markdown_codes` parse, `markdown_text` finds segments,
  `markdown_writing` escapes them, `markdown_anchors` follows headings; and `front_matter`.
- Subtitles: `srt` and `vtt` find the cues, and `subtitles` their sentences.
- Pairing a document with its translation, by structure or by time: `outlines`.
- Translating in place: `document`, `inline` (codes as tags), `wrapping`, `accelerators` (`&Open`).
- Reading: `files` (encodings), `tree` (XML), `units` (the keys of a translation memory).
"""
