"""Localization file formats: reading their pairs as a corpus, and translating them in place.

Start at `formats`, which lists them. `files` decodes a file, and `document` collects its lines to
translate and the edits that write them back.

- The formats: `gettext`, `xliff`, `apps` (Android, Qt and Xcode), `resources` (JSON, YAML and their
  like), `html`, `markdown`, `office`, `subtitles`, `plain`, and `corpora`, which are only read.
- What they share: `segments`, `plurals`, `xml` and `collector`.
- Their use: `pairs` reads any as a corpus or a memory, and `project` finds them in a tree.
"""
