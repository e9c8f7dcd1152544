"""What the formats in XML share.

`tree` parses and `edits` adds elements. TMX, TBX and XLIFF also share their inline `codes`, the
choice of a unit's `locales`, and the warning of `omissions`.
"""
