"""A project's tree of files.

`folders` lists them, `paths` finds the language in each one's path, and `project` has them by
format and language. `assignments` says what to translate into where.
"""
