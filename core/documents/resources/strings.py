"""Apple's `.strings` files: `"key" = "value";`, in the syntax of an old-style property list."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property, partial

from mtfarm.core.documents.resources import resources
from mtfarm.core.documents.resources.tree import (
    Draft,
    Edit,
    Entry,
    Piece,
    Resource,
    joined_surrogates,
    unicode_escape,
)

_GAP = r"(?>(?:\s++|//[^\r\n]*+|/\*.*?\*/)*)"
_STRING = r"""(?>"(?>(?:[^"\\]++|\\.)*)"|'(?>(?:[^'\\]++|\\.)*)'|[\w$/:.-]++)"""
_ENTRY = re.compile(
    rf"{_GAP}(?P<key>{_STRING})(?:{_GAP}={_GAP}(?P<value>{_STRING}))?{_GAP};", re.DOTALL
)
_BETWEEN = re.compile(_GAP, re.DOTALL)
#: What follows a value on its line: the semicolon, and any comment.
_REST = re.compile(rf"{_GAP};(?:[ \t]*+(?://[^\r\n]*+|/\*[^\n]{{0,500}}?\*/))?", re.DOTALL)
_ESCAPE = re.compile(r"\\(?:[Uu]([\da-fA-F]{1,4})|([0-7]{1,3})|(.))", re.DOTALL)
_LETTERS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_ESCAPES = str.maketrans(
    {own: f"\\{letter}" for letter, own in _LETTERS.items()} | {"\\": "\\\\", '"': '\\"'}
)


class StringsFile(Resource):
    format = "strings"

    def parse(self) -> None:
        root, lead = Entry("", 0, 0, 0, len(self.text), children=[]), 0
        self.attach([], root)
        while found := _ENTRY.match(self.text, lead):
            # A key alone is its own value.
            place = found.span("value") if found["value"] else (found.end("key"),) * 2
            key, text = map(_unquoted, (found["key"], found["value"] or found["key"]))
            self.attach([root], Entry(key, *found.span("key"), *place, text, lead=lead))
            lead = self._line_end(place[1])
        if (gap := _BETWEEN.match(self.text, lead)) and gap.end() < len(self.text):
            raise self.error(gap.end(), 'an entry must be "key" = "value"; with its semicolon')

    def written(self, entry: Entry, text: str) -> str:
        return " = " * (entry.value == entry.key_end) + self._string(text)

    def written_key(self, entry: Entry, key: str) -> str:
        return self._string(key)

    def added(self, parent: Entry, after: Entry | None, drafts: Sequence[Draft]) -> Iterator[Edit]:
        pieces: list[Piece] = []
        for draft in drafts:
            comment = _own_comment(draft.source.text, draft.like) if self._has_comments else ""
            key = comment + self._string(draft.like.key)
            pieces += [self._gap, f"{key} = ", draft.value(self._string), ";"]
        if after:
            at = self._line_end(after.end)
        elif parent.children:
            first = parent.children[0]
            at = first.start - len(_own_comment(self.text, first))
            pieces = [*pieces[1:], self._gap]
        else:
            at, pieces = len(self.text), [*pieces, "\n"]
        return ((at, at, piece) for piece in pieces)

    def _line_end(self, value_end: int) -> int:
        return rest.end() if (rest := _REST.match(self.text, value_end)) else value_end

    def _string(self, text: str) -> str:
        escape = partial(unicode_escape, prefix="\\U")
        return f'"{self.with_escapes(text.translate(_ESCAPES), escape)}"'

    @cached_property
    def _gap(self) -> str:
        """A blank line if most entries have one before them, or else a line break."""
        entries = list(self.leaves())[1:]
        spaced = sum(self.text.startswith("\n\n", entry.lead) for entry in entries)
        return "\n\n" if spaced * 2 > len(entries) else "\n"

    @cached_property
    def _has_comments(self) -> bool:
        commented = [bool(_own_comment(self.text, entry)) for entry in self.leaves()]
        return sum(commented) * 2 >= len(commented)


def _own_comment(text: str, entry: Entry) -> str:
    """Return the comments between an entry and the blank line above it, with their line break."""
    comment = text[entry.lead : entry.start].rpartition("\n\n")[2].lstrip()
    return comment if _BETWEEN.fullmatch(comment) else ""


def _unquoted(string: str) -> str:
    def character(escape: re.Match[str]) -> str:
        if escape[3]:
            return _LETTERS.get(escape[3], escape[3])
        return chr(int(escape[1], 16) if escape[1] else int(escape[2], 8))

    return joined_surrogates(_ESCAPE.sub(character, string[1:-1])) if string[0] in "\"'" else string


mark_up = partial(resources.mark_up, StringsFile)
merge = partial(resources.merge, StringsFile)
read_side = partial(resources.read_side, StringsFile)
