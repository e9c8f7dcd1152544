"""The plurals of message files.

`groups` has those with a text for each CLDR category, and `counts` translates any one form with a
sample number. `gettext/po_plurals.py` has those whose forms are numbered.
"""
