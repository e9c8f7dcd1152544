"""HTML. Start at `html`.

`tokens` parses, and `templates` finds the code to copy. `blocks` finds the segments, `text` writes
them, and `languages` the page's declarations.
"""
