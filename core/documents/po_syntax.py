r"""The syntax of PO files, read as GNU gettext reads it, and the editing of one entry.

Python's PO libraries all misread `\033`, `caf\303\251` and `"a" "b"`. This reader also takes what
gettext refuses but can mean only one thing: `\'`, a message that comes twice, and a comment after
the `#|` lines. Of several lines of flags, all count.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

from mtfarm.core.documents.files import File
from mtfarm.core.errors import InputError

# A backslash joins its line to the next, even in a comment or an escape.
_TOKEN = re.compile(
    r"""
    (?> (?: [ \t\r\f\v]++ | \\\n )* )
    (?: (?P<newline> \n )
    | (?P<string> " (?> (?: [^"\\\n]++ | \\\n | \\ (?>(?:\\\n)*) . )* ) " )
    | (?P<prefix> \#~\|? | \#\| )
    | (?P<comment> \# (?: [^\\\n]++ | \\\n? )* )
    | (?P<index> \[ \s*+ [0-9]{1,9} \s*+ \] )
    | (?P<keyword> [a-zA-Z_]++ )
    | (?P<end> \Z )
    | (?P<other> . ) )
    """,
    re.VERBOSE,
)
_ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|x([0-9a-fA-F]++)|(.))")
_ESCAPES = dict(zip('abfnrtv\\"', '\a\b\f\n\r\t\v\\"', strict=True))
_WRITTEN = {code: f"\\{code:03o}" for code in (*range(32), 127)} | {
    ord(character): f"\\{letter}" for letter, character in _ESCAPES.items()
}
# An escaped byte is a lone surrogate until it is decoded, and some encodings follow it with ASCII.
_BYTES = re.compile("[\udc80-\udcff][\udc80-\udcff\0-\x7f]*+")
_WRITTEN_BYTES = re.compile(r"\\\\|(?:\\[23][0-7]{2}|\\x[89a-fA-F][0-9a-fA-F](?![0-9a-fA-F]))+")
_WORD = re.compile(r"[^ ]++ *+| ++")
_WIDTH = 79


class Comment(NamedTuple):
    """A comment as it is written, and where it starts."""

    text: str
    start: int

    @property
    def is_flags(self) -> bool:
        return self.text.startswith(("#,", "#!"))

    @property
    def is_note(self) -> bool:
        """Whether it is a translator's."""
        return not self.text.startswith(("#,", "#!", "#.", "#:"))


class Source(NamedTuple):
    """A message's `msgctxt`, and its `msgid` with any `msgid_plural`."""

    context: str | None
    texts: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Entry:
    source: Source
    targets: tuple[str, ...]
    comments: tuple[Comment, ...] = ()
    flags: tuple[str, ...] = ()
    #: The source that the translation was made for, from the `#|` lines.
    previous: Source | None = None
    obsolete: bool = False
    domain: str = "messages"
    #: The line of its `msgid`, from 1.
    line: int = 0
    #: Where its comments start, where they end, where its `msgstr` starts, and where that ends.
    places: tuple[int, int, int, int] = (0, 0, 0, 0)

    @property
    def context(self) -> str:
        return self.source.context or ""

    @property
    def is_plural(self) -> bool:
        return len(self.source.texts) > 1

    @property
    def fuzzy(self) -> bool:
        return "fuzzy" in self.flags

    @property
    def notes(self) -> list[str]:
        """The translators' comments, each with its `#`."""
        return [comment.text for comment in self.comments if comment.is_note]

    @property
    def span(self) -> tuple[int, int]:
        return self.places[0], self.places[3]


class Catalogue:
    """A file's `header`, if it has one, and its `entries`, obsolete ones included."""

    def __init__(self, file: File) -> None:
        self.file, self.entries = file, list(_Parser(file).entries())
        self.header = _header(self.entries)
        self._rows = self.header.targets[0].split("\n") if self.header else []
        self.fields = _fields(self.header)

    @property
    def messages(self) -> list[Entry]:
        """The entries that a program uses."""
        return [entry for entry in self.entries if entry.source.texts[0] and not entry.obsolete]

    def edited(
        self, entry: Entry, targets: Sequence[str], *, fuzzy: bool, notes: Sequence[str]
    ) -> str:
        """Return the text for the entry's `span` with these changes. The rest of it is copied."""
        start, body, target, _ = entry.places
        text, comments = self.file.text, self.file.text[start:body]
        if fuzzy != entry.fuzzy or list(notes) != entry.notes:
            flags = ["fuzzy"] * fuzzy + [flag for flag in entry.flags if flag != "fuzzy"]
            rows = [own.text for own in entry.comments if not (own.is_note or own.is_flags)]
            rows = [*notes, *rows, *(["#, " + ", ".join(flags)] if flags else [])]
            comments = "".join(f"{row}\n" for row in rows)
        names = [f"msgstr[{form}]" if entry.is_plural else "msgstr" for form in range(len(targets))]
        wrap = "no-wrap" not in entry.flags
        written = (_field(*field, wrap=wrap) for field in zip(names, targets, strict=True))
        return comments + text[body:target] + "\n".join(written)

    def header_with(self, changes: dict[str, str]) -> str:
        """Return the text for the header's `span`, or a new header, with these fields set."""
        rows, added = [], dict(changes)
        for row in filter(None, self._rows):
            name = row.partition(":")[0].strip().title()
            rows.append(f"{name}: {changes[name]}" if name in changes else row)
            added.pop(name, None)
        rows += [f"{name}: {value}" for name, value in added.items()]
        fields = "".join(f"{row}\n" for row in rows)
        if header := self.header:
            return self.edited(header, [fields], fuzzy=header.fuzzy, notes=header.notes)
        return 'msgid ""\n' + _field("msgstr", fields, wrap=True)

    def encode(self, text: str) -> bytes:
        """Encode an edit of the file as the file was, or as UTF-8 if that lacks a character."""
        with suppress(UnicodeEncodeError):
            return self.file.encode(text)

        def character(escapes: re.Match[str]) -> str:
            with suppress(UnicodeDecodeError):  # A comment may have anything.
                return _decoded(_unescaped(escapes[0]), self.file).translate(_WRITTEN)
            return escapes[0]

        text = re.sub(r"(?<=charset=)[\w.:-]+", "UTF-8", text, count=1)
        return replace(self.file, codec="utf-8").encode(_WRITTEN_BYTES.sub(character, text))


def header_fields(file: File) -> dict[str, str]:
    """Return the header's fields, and read no further."""
    return _fields(_header(_Parser(file).entries()))


def _header(entries: Iterable[Entry]) -> Entry | None:
    return next((e for e in entries if e.source == (None, ("",)) and not e.obsolete), None)


def _fields(header: Entry | None) -> dict[str, str]:
    rows = (row.partition(":") for row in (header.targets[0].split("\n") if header else ()))
    return {name.strip().title(): value.strip() for name, colon, value in rows if colon}


class _Token(NamedTuple):
    kind: str
    text: str
    start: int
    line: int
    #: The `#~`, `#|` or `#~|` before it on its line, and where that starts, or else the token.
    prefix: str
    prefix_start: int


class _Parser:
    def __init__(self, file: File) -> None:
        self._file, self._tokens = file, _tokens(file.text)
        self._token, self._end = next(self._tokens), 0
        self._obsolete = False

    def entries(self) -> Iterator[Entry]:
        domain = "messages"
        while True:
            comments = self._comments()
            if self._token.kind == "end":
                return
            self._obsolete = "~" in self._token.prefix
            if self._at("domain"):
                domain = self._value("domain")
            else:
                yield self._entry(comments, domain)

    def _entry(self, comments: list[Comment], domain: str) -> Entry:
        body = self._token.prefix_start
        previous = self._source(previous=True)[0] if "|" in self._token.prefix else None
        late = self._comments()
        source, line = self._source()
        target, targets = self._token.start, list[str]()
        while not targets or (len(source.texts) > 1 and self._at("msgstr")):
            targets.append(self._value("msgstr", len(targets) if len(source.texts) > 1 else None))
        words = " ".join(own.text[2:] for own in comments + late if own.is_flags)
        flags = tuple(dict.fromkeys(re.findall(r"range:\s*[^\s,]+|[^\s,]+", words)))
        start = comments[0].start if comments else body
        if late:  # These move above the `#|` lines, which go, if the entry is edited.
            body = self._file.text.index("msg", late[-1].start + len(late[-1].text))
        places = start, body, target, self._end
        own = tuple(comments + late)
        return Entry(
            source, tuple(targets), own, flags, previous, self._obsolete, domain, line, places
        )

    def _comments(self) -> list[Comment]:
        found = []
        while self._token.kind == "comment":
            token = self._next()
            found.append(Comment(token.text.rstrip("\r"), token.prefix_start))
        return found

    def _source(self, *, previous: bool = False) -> tuple[Source, int]:
        """Return the source and the line of its `msgid`."""
        context = None
        if self._at("msgctxt", previous):
            context = self._value("msgctxt", previous=previous)
        line, texts = self._token.line, [self._value("msgid", previous=previous)]
        if self._at("msgid_plural", previous):
            texts.append(self._value("msgid_plural", previous=previous))
        return Source(context, tuple(texts)), line

    def _value(self, keyword: str, index: int | None = None, *, previous: bool = False) -> str:
        """Pass the keyword, its index and its strings, and return those as one."""
        name = keyword if index is None else f"{keyword}[{index}]"
        if not self._at(keyword, previous):
            raise self._unexpected(name)
        line = self._next(own=True).line
        written = int(self._next(own=True).text[1:-1]) if self._token.kind == "index" else None
        if written != index:
            found = keyword if written is None else f"{keyword}[{written}]"
            raise self._error(line, f"has {found} where {name} must come")
        pieces: list[str] = []
        while self._token.kind == "string" and ("|" in self._token.prefix) == previous:
            token = self._next(own=True)
            try:
                pieces.append(_unescaped(token.text[1:-1]).partition("\0")[0])
            except KeyError as error:
                problem = f"has the unknown escape \\{error.args[0]}. Write a backslash as \\\\"
                raise self._error(token.line, problem) from None
        if not pieces:
            raise self._unexpected("a string")
        try:
            value = _decoded("".join(pieces), self._file)
        except UnicodeDecodeError as error:
            raise self._error(line, f"has escaped bytes that are not {error.encoding}") from None
        if "\x04" in value:
            raise self._error(line, "has U+0004 in a string, which gettext keeps for itself")
        return value

    def _at(self, keyword: str, previous: bool = False) -> bool:
        return self._token.text == keyword and ("|" in self._token.prefix) == previous

    def _next(self, *, own: bool = False) -> _Token:
        """Pass a token. One of an entry's `own` must be obsolete if the entry is."""
        token, self._token = self._token, next(self._tokens)
        if own and ("~" in token.prefix) != self._obsolete:
            raise self._error(token.line, "is in an entry of which only a part has #~")
        self._end = token.start + len(token.text)
        return token

    def _unexpected(self, wanted: str) -> InputError:
        kind, text, _, line, *_ = self._token
        if text == '"':
            return self._error(line, "has a string without its closing quote")
        found = {"end": "ends the file", "comment": "has a comment"}.get(kind, f"has {text!r:.40}")
        return self._error(line, f"{found} where {wanted} must come")

    def _error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self._file.name} is not a valid PO file: line {line:,} {problem}.")


def _tokens(text: str) -> Iterator[_Token]:
    line, prefix, prefix_start, last = 1, "", 0, 0
    for found in _TOKEN.finditer(text):
        kind = found.lastgroup or ""
        start = found.start(kind)
        if kind == "newline":
            prefix = ""
        elif kind == "prefix":
            prefix, prefix_start = prefix + found[kind], prefix_start if prefix else start
        else:
            start = len(text.rstrip()) if kind == "end" else start
            line, last = line + text.count("\n", last, start), start
            yield _Token(kind, found[kind], start, line, prefix, prefix_start if prefix else start)
            prefix = "" if kind == "comment" else prefix


def _unescaped(text: str) -> str:
    """Raises `KeyError` for an unknown escape. A number keeps only its lowest byte."""

    def character(escape: re.Match[str]) -> str:
        if letter := escape[3]:
            return letter if letter in "'?" else _ESCAPES[letter]
        byte = (int(escape[1], 8) if escape[1] else int(escape[2][-2:], 16)) & 0xFF
        return chr(byte if byte < 0x80 else 0xDC00 + byte)

    return _ESCAPE.sub(character, text.replace("\\\n", "")) if "\\" in text else text


def _decoded(text: str, file: File) -> str:
    codec = "utf-8" if file.codec.startswith(("utf-16", "ascii")) else file.codec
    return _BYTES.sub(lambda run: run[0].encode("ascii", "surrogateescape").decode(codec), text)


def _field(name: str, value: str, *, wrap: bool) -> str:
    """Write a keyword and its string, broken after each line break and before column 80."""
    rows: list[str] = []
    for line in re.findall(r"[^\n]*+\n|[^\n]++", value):
        rows.append("")
        for word in _WORD.findall(line.translate(_WRITTEN)):
            if wrap and rows[-1] and len(rows[-1]) + len(word) + 2 > _WIDTH:
                rows.append("")
            rows[-1] += word
    if len(rows) != 1 or (wrap and len(f'{name} "{rows[0]}"') > _WIDTH):
        rows.insert(0, "")
    return name + " " + "\n".join(f'"{row}"' for row in rows)
