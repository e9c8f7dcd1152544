"""JSON message files, with the comments and trailing commas that editors allow."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cached_property, partial

from mtfarm.core.documents.resources import detection, resources
from mtfarm.core.documents.resources.tree import Draft, Edit, Entry, Piece, Resource, unicode_escape

_GAP = re.compile(r"(?>(?:\s++|//[^\n]*+|/\*.*?\*/)*)", re.DOTALL)
_LITERAL = re.compile(r"true|false|null|-?\d++(?:\.\d++)?(?:[eE][-+]?\d++)?")
_COMMENT = re.compile(r"[ \t]*+(,?)[ \t]*+//[^\r\n]*+")
_DECODER = json.JSONDecoder(strict=False)


class JsonFile(Resource):
    format = "json"

    def parse(self) -> None:
        if self.text.strip():
            at = self._skip(0)
            end = self._skip(self._value([], Entry("", at, at, at, at)))
            if end < len(self.text):
                raise self.error(end, "text follows the end of the JSON value")

    def written(self, entry: Entry, text: str) -> str:
        return self._string(text, self.text[entry.value : entry.end])

    def written_key(self, entry: Entry, key: str) -> str:
        return self._string(key)

    def added(self, parent: Entry, after: Entry | None, drafts: Sequence[Draft]) -> Iterator[Edit]:
        if not parent.children:
            outer = "\n" if parent is self.roots[0] else self._line_start(parent)
            pieces, at = list(self._inside(drafts, outer)), parent.value + 1
            if parent.children is None:
                brackets, at = "[]" if drafts[0].key is None else "{}", parent.end
                yield parent.value, at, brackets[0]
                pieces.append(brackets[1])
            elif "\n" in self.text[at : parent.end]:
                pieces.pop()
            yield from ((at, at, piece) for piece in pieces)
            return
        gap = self._line_start(after or parent.children[0])
        members, comma = list(self._members(drafts, gap)), self._comma(gap)
        if not after:
            at, pieces = parent.children[0].start, [*members, comma]
        elif gap and (comment := _COMMENT.match(self.text, after.end)):
            yield after.end, after.end, "" if comment[1] else ","
            at, pieces = comment.end(), [gap, *members, comment[1]]
        else:
            at, pieces = after.end, [comma, *members]
        yield from ((at, at, piece) for piece in pieces)

    @cached_property
    def codec(self) -> str:
        """A file that escapes all beyond ASCII, as PHP writes one, stays so."""
        escaped = self.text.isascii() and re.search(r"\\u(?!00[0-7])[\da-fA-F]{4}", self.text)
        return "ascii" if escaped else self.file.codec

    def _value(self, parents: list[Entry], entry: Entry) -> int:
        """Read the value at `entry.value`, and return its end."""
        first = self.text[entry.value : entry.value + 1]
        if first == '"':
            entry.text, entry.end = self._read_string(entry.value)
        elif first in ("{", "["):
            entry.children, entry.is_list = [], first == "["
        elif literal := _LITERAL.match(self.text, entry.value):
            entry.end, entry.is_empty = literal.end(), literal[0] == "null"
        else:
            raise self.error(entry.value, "JSON needs a value here")
        self.attach(parents, entry)
        if entry.children is not None:
            entry.end = self._children([*parents, entry])
        return entry.end

    def _children(self, parents: list[Entry]) -> int:
        parent = parents[-1]
        closer, lead = "]" if parent.is_list else "}", parent.value + 1
        while not self.text.startswith(closer, at := self._skip(lead)):
            entry = Entry("", at, at, at, at, lead=lead)
            if not parent.is_list:
                if not self.text.startswith('"', at):
                    raise self.error(at, "JSON needs a key in double quotes here")
                entry.key, entry.key_end = self._read_string(at)
                entry.value = self._skip(self._pass(":", entry.key_end))
            end = self._value(parents, entry)
            lead = end if self.text.startswith(closer, self._skip(end)) else self._pass(",", end)
        return at + 1

    def _read_string(self, start: int) -> tuple[str, int]:
        try:
            return _DECODER.raw_decode(self.text, start)
        except json.JSONDecodeError as error:
            cause = "a bad escape" if "escape" in error.msg else "no closing quote"
            raise self.error(error.pos, f"a string has {cause}") from None

    def _skip(self, start: int) -> int:
        return gap.end() if (gap := _GAP.match(self.text, start)) else start

    def _pass(self, sign: str, start: int) -> int:
        if not self.text.startswith(sign, at := self._skip(start)):
            raise self.error(start, f"JSON needs a {sign!r} here")
        return at + 1

    def _string(self, text: str, like: str = "") -> str:
        string = self.with_escapes(json.dumps(text, ensure_ascii=False), unicode_escape)
        return string.replace("/", "\\/") if "\\/" in like.replace("\\\\", "") else string

    def _members(self, drafts: Sequence[Draft], gap: str) -> Iterator[Piece]:
        """Yield the pieces of these entries. `gap` starts a line for each, unless it is empty."""
        for number, draft in enumerate(drafts):
            key = "" if draft.key is None else self._string(draft.key) + self._colon
            yield self._comma(gap) * bool(number) + key
            if draft.children is not None:
                brackets = "[]" if draft.like.is_list else "{}"
                yield brackets[0]
                yield from self._inside(draft.children, gap)
                yield brackets[1]
            else:
                yield draft.value(self._string)

    def _inside(self, drafts: Sequence[Draft], outer: str) -> Iterator[Piece]:
        """Yield what goes between brackets that stand on a line which starts with `outer`."""
        if drafts:
            gap = outer and outer + self._step
            yield from (gap, *self._members(drafts, gap), outer)

    def _comma(self, gap: str) -> str:
        return "," + (gap or " " * self._colon.endswith(" "))

    def _line_start(self, entry: Entry) -> str:
        """Return the line break and the indentation before an entry, if it starts a line."""
        _, line_break, indent = self.text[entry.lead : entry.start].rpartition("\n")
        return line_break + indent[: len(indent) - len(indent.lstrip())] if line_break else ""

    @cached_property
    def _step(self) -> str:
        members = self.roots[0].children
        return self._line_start(members[0])[1:] if members else "  "

    @cached_property
    def _colon(self) -> str:
        first = next((entry for entry in self.leaves() if entry.key), None)
        colon = self.text[first.key_end : first.value] if first else ""
        return colon if colon in (":", " : ") else ": "


mark_up = partial(resources.mark_up, JsonFile)
merge = partial(resources.merge, JsonFile)
read_side = partial(resources.read_side, JsonFile)
declared_language = partial(resources.declared_language, JsonFile)
recognizes = partial(detection.recognizes, JsonFile)
