r"""The syntax of PO files, read as GNU gettext reads it, and the editing of one entry.

Python's PO libraries all misread `\033`, `caf\303\251` and `"a" "b"`. This reader also takes what
gettext refuses but can mean only one thing: `\'`, a message that comes twice, and a comment after
the `#|` lines. Of several lines of flags, all count.
"""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from mtfarm.core.documents.files import File
from mtfarm.core.errors import InputError

MAX_ENTRIES = 400_000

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
_LINE_END = re.compile(r"[ \t\r]*+(?=\n)")
_WIDTH = 79
#: How the comments start that list flags, and those that a program's source gives.
_FLAGS, _EXTRACTED = ("#,", "#!"), ("#.", "#:")
_NUMERIC_ESCAPE = re.compile(r"\\[0-7x\n]")
_CHARSET = re.compile(r'(?i)((?:"|\\n)Content-Type:[^\n]{0,200}?charset=\s*)[\w.:-]+')


class Source(NamedTuple):
    """A message's `msgctxt`, and its `msgid` with any `msgid_plural`."""

    context: str | None
    texts: tuple[str, ...]


#: A `msgctxt` and a `msgid`, which no two entries may share, even if one is obsolete.
Key = tuple[str | None, str]


@dataclass(frozen=True, slots=True)
class Entry:
    source: Source
    targets: tuple[str, ...]
    #: The translators' comments, each with its `#`.
    notes: tuple[str, ...] = ()
    #: The `#.` and `#:` comments, which come from the program's source.
    extracted: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()
    #: The source that the translation was made for, from the `#|` lines.
    previous: Source | None = None
    obsolete: bool = False
    domain: str = "messages"
    #: The line of its `msgid`, from 1.
    line: int = 0
    #: Where its comments, its source and its `msgstr` start, and where that ends.
    places: tuple[int, int, int, int] = (0, 0, 0, 0)

    @property
    def key(self) -> Key:
        return self.source.context, self.source.texts[0]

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
    def span(self) -> tuple[int, int]:
        return self.places[0], self.places[3]


class Catalogue:
    """A file's `header`, if it has one, and its `entries`, obsolete ones included."""

    def __init__(self, file: File) -> None:
        self.file, self.entries = file, list(islice(_Parser(file).entries(), MAX_ENTRIES + 1))
        if len(self.entries) > MAX_ENTRIES:
            raise InputError(f"{file.name} is over the limit of {MAX_ENTRIES:,} entries. Split it.")
        self.header = _header(self.entries)
        self._rows = self.header.targets[0].split("\n") if self.header else []
        self.fields = _fields(self.header)
        #: The entries that a program uses.
        self.messages = [own for own in self.entries if own.source.texts[0] and not own.obsolete]

    def edited(
        self, entry: Entry, targets: Sequence[str], *, fuzzy: bool, notes: Sequence[str]
    ) -> str:
        """Return the text for the entry's `span` with these changes, and without its `#|` lines."""
        start, source, target, end = entry.places
        text = self.file.text
        if entry.previous or fuzzy != entry.fuzzy or set(notes) != set(entry.notes):
            head = _comments(entry, fuzzy, notes) + text[source:target]
        else:
            head = text[start:target]
        same = tuple(targets) == entry.targets
        return head + (text[target:end] if same else _targets(entry, targets))

    def copied(
        self, entry: Entry, targets: Sequence[str], *, fuzzy: bool, notes: Sequence[str]
    ) -> str:
        """Return the edited entry for another catalogue, in which escaped bytes may differ."""
        source = self.file.text[entry.places[1] : entry.places[2]].replace("\r\n", "\n")
        if _NUMERIC_ESCAPE.search(source):
            source = _source_text(entry)
        return _comments(entry, fuzzy, notes) + source + _targets(entry, targets)

    def end_of(self, entry: Entry) -> int:
        """Return where the entry ends, with any spaces that follow it on its line."""
        found = _LINE_END.match(self.file.text, entry.span[1])
        return found.end() if found else entry.span[1]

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
        return 'msgid ""\n' + _field("msgstr", fields)

    def encode(self, text: str) -> bytes:
        """Encode an edit of the file as the file was, or as UTF-8 if that lacks a character."""
        with suppress(UnicodeEncodeError):
            return self.file.encode(text)

        def character(escapes: re.Match[str]) -> str:
            with suppress(UnicodeDecodeError):  # A comment may have anything.
                return _decoded(_unescaped(escapes[0]), self.file).translate(_WRITTEN)
            return escapes[0]

        text = _CHARSET.sub(r"\1UTF-8", text, count=1)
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
            start, comments = self._token.prefix_start, self._comments()
            if self._token.kind == "end":
                return
            self._obsolete = "~" in self._token.prefix
            if self._at("domain"):
                domain = self._value("domain")
            else:
                yield self._entry(start, comments, domain)

    def _entry(self, start: int, comments: list[str], domain: str) -> Entry:
        previous = self._source(previous=True)[0] if "|" in self._token.prefix else None
        comments += self._comments()
        body = self._token.start
        source, line = self._source()
        target, targets = self._token.start, list[str]()
        while not targets or (len(source.texts) > 1 and self._at("msgstr")):
            targets.append(self._value("msgstr", len(targets) if len(source.texts) > 1 else None))
        words = " ".join(own[2:] for own in comments if own.startswith(_FLAGS))
        flags = dict.fromkeys(map(sys.intern, re.findall(r"range:\s*[^\s,]+|[^\s,]+", words)))
        return Entry(
            source,
            tuple(targets),
            tuple(own for own in comments if not own.startswith(_FLAGS + _EXTRACTED)),
            tuple(own for own in comments if own.startswith(_EXTRACTED)),
            tuple(flags),
            previous,
            self._obsolete,
            domain,
            line,
            (start, body, target, self._end),
        )

    def _comments(self) -> list[str]:
        found = []
        while self._token.kind == "comment":
            found.append(self._next().text.rstrip("\r"))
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


def _source_text(entry: Entry) -> str:
    """Write the entry's `msgctxt`, `msgid` and `msgid_plural`, each with a line end."""
    context, texts = entry.source
    fields = zip(("msgctxt", "msgid", "msgid_plural"), (context, *texts), strict=False)
    return "".join(f"{_field(name, text)}\n" for name, text in fields if text is not None)


def _comments(entry: Entry, fuzzy: bool, notes: Sequence[str]) -> str:
    flags = ["fuzzy"] * fuzzy + [flag for flag in entry.flags if flag != "fuzzy"]
    rows = [*notes, *entry.extracted, *(["#, " + ", ".join(flags)] if flags else [])]
    return "".join(f"{row}\n" for row in rows)


def _targets(entry: Entry, targets: Sequence[str]) -> str:
    names = [f"msgstr[{form}]" if entry.is_plural else "msgstr" for form in range(len(targets))]
    wrap = "no-wrap" not in entry.flags
    return "\n".join(_field(*own, wrap=wrap) for own in zip(names, targets, strict=True))


def quoted(value: str) -> str:
    return f'"{value.translate(_WRITTEN)}"'


def _field(name: str, value: str, *, wrap: bool = True) -> str:
    """Write a keyword and its string, broken after each line break and before column 80."""
    rows: list[str] = []
    for line in re.findall(r"[^\n]*+\n|[^\n]++", value):
        rows.append("")
        written = line.translate(_WRITTEN)
        for word in _WORD.findall(written) if wrap else [written]:
            if rows[-1] and len(rows[-1]) + len(word) + 2 > _WIDTH:
                rows.append("")
            rows[-1] += word
    if len(rows) != 1 or (wrap and len(f'{name} "{rows[0]}"') > _WIDTH):
        rows.insert(0, "")
    return name + " " + "\n".join(f'"{row}"' for row in rows)
