"""Gettext's catalogues: `po`, and the compiled `mo`.

`po_syntax` reads and edits entries, and `po_header` the header. `po_update` finds the entries to
fill in, `po_plurals` their forms, and `po_drafts` tells mtfarm's drafts from people's work.
"""
