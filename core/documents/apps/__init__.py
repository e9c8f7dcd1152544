"""The interface strings of apps: `android`, `qt`, and Xcode's `xcstrings`.

The first two share `rich_text`, for strings that are HTML.
"""
