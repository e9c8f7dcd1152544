"""Java's `.properties` files, read as `java.util.Properties.load` reads them."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property, partial

from mtfarm.core.documents.resources import detection, resources
from mtfarm.core.documents.resources.tree import (
    Draft,
    Edit,
    Entry,
    Piece,
    Resource,
    joined_surrogates,
    unicode_escape,
    wrapped,
)

_CONTINUATION = r"\\(?:\r\n?|\n)[ \t\f]*+"
_SPACES = rf"(?>(?:[ \t\f]|{_CONTINUATION})*)"
_ENTRY = re.compile(
    rf"""
    (?>(?: \s++ | [\#!] [^\r\n]*+ | {_CONTINUATION} )*) (?!\Z)
    (?P<key> (?>(?: [^\\=: \t\f\r\n]++ | {_CONTINUATION} | \\. )*) )
    {_SPACES} [=:]? {_SPACES}
    (?P<value> (?>(?: [^\\\r\n]++ | {_CONTINUATION} | \\.? )*) )
    """,
    re.VERBOSE | re.ASCII,
)
_ESCAPE = re.compile(r"\\(u[\da-fA-F]{4}|.?)")
_JOINED = re.compile(rf"{_CONTINUATION}|(\\.)")
_LETTERS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}
_ESCAPES = {own: f"\\{letter}" for letter, own in _LETTERS.items()} | {"\\": "\\\\"}
_IN_VALUE = re.compile(r"[\\\t\n\r\f]|\A[ =:]")
_IN_KEY = re.compile(r"[\\\t\n\r\f =:#!]")


class PropertiesFile(Resource):
    format = "properties"

    def parse(self) -> None:
        root, lead = Entry("", 0, 0, 0, len(self.text), children=[]), 0
        self.attach([], root)
        while found := _ENTRY.match(self.text, lead):
            key, text = (self._unescaped(found, name) for name in ("key", "value"))
            entry = Entry(key, *found.span("key"), *found.span("value"), text, lead=lead)
            self.attach([root], entry)
            lead = found.end()

    def written(self, entry: Entry, text: str) -> str:
        """A value that went on over several lines does so again."""
        value, raw = self._escaped(text), self.text[entry.value : entry.end]
        if continuation := next((own[0] for own in _JOINED.finditer(raw) if not own[1]), None):
            width = max(*map(len, raw.split("\n")), 40) - 10
            value = wrapped(value, width, f" {continuation}")
        return "=" * (entry.value == entry.key_end) + value

    def written_key(self, entry: Entry, key: str) -> str:
        return self._escaped(key, _IN_KEY)

    def added(self, parent: Entry, after: Entry | None, drafts: Sequence[Draft]) -> Iterator[Edit]:
        near = after or next(iter(parent.children or ()), None)
        sign = self.text[near.key_end : near.value] if near and not near.is_empty else ""
        sign = sign if sign in (" = ", "= ", ": ", " : ", ":") else "="
        pieces: list[Piece] = []
        for draft in drafts:
            key = self.written_key(draft.like, draft.like.key)
            pieces += ["\n", key + sign, draft.value(self._escaped)]
        if after:
            at = after.end
            if re.search(r"\\\s*\Z", self.text[after.value : at].replace("\\\\", "")):
                pieces.insert(0, "\n")  # A blank line ends the continuation that it left open.
        elif near:
            # The comment that touches the first entry is its own, unless it starts the file.
            blank = self.text.rfind("\n\n", 0, near.start)
            at, pieces = blank + 2 if blank >= 0 else near.start, [*pieces[1:], "\n"]
        else:
            at, pieces = len(self.text), [*pieces[self.text.endswith("\n") :], "\n"]
        return ((at, at, piece) for piece in pieces)

    @cached_property
    def codec(self) -> str:
        """Every reader takes `\\uXXXX`, so only a file that is plainly Unicode does without."""
        if self.file.mark or (self.file.codec.startswith("utf") and not self.text.isascii()):
            return self.file.codec
        if self.text.isascii():
            return "ascii"
        return "latin-1" if self.file.codec == "cp1252" else self.file.codec

    def _escaped(self, text: str, special: re.Pattern[str] = _IN_VALUE) -> str:
        escaped = special.sub(lambda found: _ESCAPES.get(found[0], f"\\{found[0]}"), text)
        return self.with_escapes(escaped, unicode_escape)

    def _unescaped(self, found: re.Match[str], group: str) -> str:
        def character(escape: re.Match[str]) -> str:
            if escape[1] == "u":
                raise self.error(found.start(group), "\\u needs four hexadecimal digits")
            return (
                chr(int(escape[1][1:], 16)) if escape[1][1:] else _LETTERS.get(escape[1], escape[1])
            )

        if "\\" not in found[group]:
            return found[group]
        return joined_surrogates(_ESCAPE.sub(character, _JOINED.sub(r"\1", found[group])))


mark_up = partial(resources.mark_up, PropertiesFile)
merge = partial(resources.merge, PropertiesFile)
read_side = partial(resources.read_side, PropertiesFile)
recognizes = partial(detection.recognizes, PropertiesFile)
