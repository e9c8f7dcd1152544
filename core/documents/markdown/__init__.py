"""Markdown. Start at `markdown`.

`front_matter`, `blocks` and `codes` parse. `text` finds the segments, `writing` escapes them, and
`anchors` keeps links at their headings.
"""
