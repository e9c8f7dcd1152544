"""A file of messages by key, as a tree of entries with their places, whatever its syntax."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

from mtfarm.core.documents.document import Later
from mtfarm.core.documents.files import File
from mtfarm.core.errors import InputError

MAX_DEPTH = 50
MAX_ENTRIES = 200_000
#: The most characters in the keys above an entry, which are repeated for each entry under them.
MAX_PATH = 1_000

Piece = str | Later
#: A place in a file, and what replaces it.
Edit = tuple[int, int, Piece]

_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(slots=True)
class Entry:
    """A key at `start:key_end` and its value at `value:end`. A list's items have no key."""

    key: str
    start: int
    key_end: int
    value: int
    end: int
    #: Its value, if that is a string.
    text: str | None = None
    #: The members of a map or a list.
    children: "list[Entry] | None" = None
    is_list: bool = False
    #: Whether its value is an empty string, or null.
    is_empty: bool = False
    #: Whether its form rules out adding members to it, or removing it.
    is_fixed: bool = False
    #: Where the spaces and comments before it start.
    lead: int = 0


class Draft(NamedTuple):
    """An entry to add to a file. It has a `text`, or `children`, or else the `raw` value."""

    #: A list's item has none.
    key: str | None
    #: The entry of the `source` whose style it takes.
    like: Entry
    source: "Resource"
    text: Later | None = None
    children: "Sequence[Draft] | None" = None

    @property
    def raw(self) -> str:
        return self.source.text[self.like.value : self.like.end]

    def value(self, write: Callable[[str], str]) -> Piece:
        """Return its text as `write` writes it, or else its raw value."""
        text = self.text
        return (lambda: write(text())) if text else self.raw


class Resource(ABC):
    """A syntax's reader and writer. `parse` builds `roots`, and keeps what precedes an error."""

    #: The format's name in `FORMATS`.
    format: ClassVar[str]

    def __init__(self, file: File) -> None:
        self.file, self.text = file, file.text
        #: The top entry of each of its documents.
        self.roots: list[Entry] = []
        self._entries = 0

    @abstractmethod
    def parse(self) -> None: ...

    @abstractmethod
    def written(self, entry: Entry, text: str) -> str:
        """Return what replaces one of its entries' values, in the style of that value."""

    @abstractmethod
    def written_key(self, entry: Entry, key: str) -> str:
        """Return what replaces one of its entries' keys."""

    @abstractmethod
    def added(self, parent: Entry, after: Entry | None, drafts: Sequence[Draft]) -> Iterator[Edit]:
        """Yield the edits that add entries after one of the parent's, or else before them all."""

    def root(self, number: int) -> Entry:
        return self.roots[number]

    def leaves(self) -> Iterator[Entry]:
        stack = self.roots[::-1]
        while stack:
            if (entry := stack.pop()).children is None:
                yield entry
            else:
                stack += entry.children[::-1]

    def attach(self, parents: Sequence[Entry], entry: Entry) -> None:
        """Add an entry that was read to the last of its `parents`, if it is within the limits."""
        self._entries += 1
        if self._entries > MAX_ENTRIES:
            raise InputError(f"{self.file.name} has over {MAX_ENTRIES:,} values. Split it.")
        if entry.children is not None and (
            len(parents) >= MAX_DEPTH or sum(len(own.key) for own in (*parents, entry)) > MAX_PATH
        ):
            limit = f"over {MAX_DEPTH} levels, or {MAX_PATH:,} characters of keys"
            raise self.error(entry.value, f"the nesting goes {limit}")
        if entry.text is not None:
            entry.is_empty = not entry.text
            if _SURROGATE.search(entry.text):  # Half of a pair cannot be stored, so it is copied.
                entry.text = None
        siblings = parents[-1].children if parents else self.roots
        assert siblings is not None
        siblings.append(entry)

    def error(self, place: int, cause: str) -> InputError:
        line = self.text.count("\n", 0, place) + 1
        return InputError(f"{self.file.name}, line {line:,}: {cause}. Correct the file.")

    def with_escapes(self, text: str, escape: Callable[[str], str]) -> str:
        """Escape the characters that the file's encoding lacks, or its style avoids."""
        if text.isascii() or self.codec.startswith("utf"):
            return text
        return "".join(own if own.encode(self.codec, "ignore") else escape(own) for own in text)

    @cached_property
    def codec(self) -> str:
        """The encoding within which new text stays."""
        return self.file.codec


def unicode_escape(character: str, prefix: str = "\\u") -> str:
    """Write a character as one `\\uXXXX`, or as two for a surrogate pair."""
    units = character.encode("utf-16be").hex(" ", 2).split()
    return "".join(prefix + unit for unit in units)


def joined_surrogates(text: str) -> str:
    """Make one character of each surrogate pair that escapes have given."""
    if not _SURROGATE.search(text):
        return text
    return text.encode("utf-16le", "surrogatepass").decode("utf-16le", "surrogatepass")


def wrapped(text: str, width: int, line_break: str) -> str:
    """Replace the first single space after every `width` characters with `line_break`."""
    pattern = rf"(.{{{width}}}\S*+)((?<=\S) (?=\S))?"
    return re.sub(pattern, lambda found: found[1] + line_break * bool(found[2]), text)
