"""Choosing the texts of a file whose segments have several: JSON Lines, Parquet, or WMT's.

Each format gives segments, in which every text is known by its role and, if the file says so, its
language. A first pass finds which of them serve the caller, and a second yields those.
"""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from enum import Enum, auto
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypedDict

from mtfarm.core.documents.files import check_segment, one_line
from mtfarm.core.errors import InputError, NoPairs
from mtfarm.core.text.languages import same_language

#: A segment's other values, such as its document's id.
Columns = dict[str, Any]

#: What one language of a file is read as. A "text" may have had any role.
Purpose = Literal["source", "target", "output", "text"]

_LISTED = 20


class Role(Enum):
    #: Known only by its language, as under the key `de`.
    LANGUAGE = auto()
    SOURCE = auto()
    TARGET = auto()
    REFERENCE = auto()
    #: A system's translation.
    OUTPUT = auto()
    TEXT = auto()
    #: Under a key that says nothing, so it is read only by name.
    OTHER = auto()

    __hash__ = object.__hash__  # Enum's own is slow, and each segment needs it.


class Version(NamedTuple):
    """One of a segment's texts."""

    role: Role
    lang: str | None
    #: Its key, translator or system.
    name: str
    #: The keys that lead to it, if it is among the segment's columns.
    path: tuple[str, ...] = ()
    #: The language that a source is meant to be translated into.
    into: str | None = None


class Segment(NamedTuple):
    texts: dict[Version, str | None]
    columns: Columns


class Row(NamedTuple):
    texts: list[str]
    columns: Columns


#: A format's `read_segments(path, langs, encoding)`.
Reader = Callable[[Path, tuple[str, ...], str | None], Iterator[Segment]]


class Choice(TypedDict, total=False):
    """The keywords of `read_one`."""

    purpose: Purpose
    other: str | None
    column: str | None
    suites: bool


class _Want(NamedTuple):
    """A text in `lang`, in the first of `roles` that a segment has."""

    lang: str
    roles: tuple[Role, ...]
    #: The file must have "declared" its language, or it must be "alone", without another role.
    only_if: Literal["declared", "alone", None] = None
    into: str | None = None
    name: str | None = None


class _Match(NamedTuple):
    """The versions for each side, by the caller's attempt of that number."""

    attempt: int
    sides: tuple[tuple[Version, ...], ...]


_SOURCES = Role.LANGUAGE, Role.SOURCE, Role.TEXT
_TARGETS = Role.LANGUAGE, Role.REFERENCE, Role.TARGET
_BY_PEOPLE = Role.SOURCE, Role.REFERENCE, Role.TARGET
_ROLES: dict[Purpose, tuple[Role, ...]] = {
    "source": (Role.LANGUAGE, Role.TEXT, Role.SOURCE),
    "target": (*_TARGETS, Role.TEXT),
    "output": (Role.OUTPUT, Role.LANGUAGE, Role.TARGET, Role.TEXT),
    "text": (Role.LANGUAGE, Role.TEXT),
}


def read_both(read: Reader, path: Path, langs: tuple[str, str], encoding: str | None) -> "Rows":
    """Return the sources with their references, in the file's own direction or else the other."""
    source, target = langs
    attempts = [
        (_Want(source, _SOURCES), _Want(target, _TARGETS)),
        (_Want(source, _TARGETS, "declared"), _Want(target, _SOURCES, "declared")),
    ]
    return Rows(path, lambda: read(path, langs, encoding), attempts, several=True, suites=False)


def read_one(
    read: Reader,
    path: Path,
    lang: str,
    encoding: str | None,
    *,
    purpose: Purpose = "source",
    other: str | None = None,
    column: str | None = None,
    suites: bool = True,
) -> "Rows":
    """Return the texts in one language. Only a "target" may have several for each segment.

    `other` is the other language of the pair, and `column` names a key, translator or system.
    """
    wants = [_Want(lang, _ROLES[purpose], into=other if purpose == "source" else None)]
    if purpose != "output":
        wants.append(_Want(lang, _BY_PEOPLE, "declared"))
    if purpose == "text":
        wants.append(_Want(lang, (Role.OUTPUT,), "declared"))
    wants.append(_Want(lang, (*_BY_PEOPLE, Role.OUTPUT), "alone"))
    if column is not None:
        wants = [_Want(lang, tuple(Role), name=column)]
    langs, attempts = (lang, other or lang), [(want,) for want in wants]
    return Rows(
        path,
        lambda: read(path, langs, encoding),
        attempts,
        several=purpose == "target",
        suites=suites,
    )


def first_references(
    read: Reader, path: Path, langs: tuple[str, str], encoding: str | None, memory: bool
) -> Iterator[tuple[str, str, str]]:
    """Yield the units of a glossary or a memory, with their line breaks."""
    rows = read_both(read, path, langs, encoding).with_breaks()
    return (("", texts[0], texts[1]) for texts, _ in rows)


class Rows:
    """The chosen texts of each segment, `width` of them, and its other columns.

    The first of `attempts` that any segment meets holds for the whole file. With `several`, the
    last side has every reference. Without `suites`, WMT's test suites are left out.
    """

    def __init__(
        self,
        path: Path,
        segments: Callable[[], Iterator[Segment]],
        attempts: Sequence[tuple[_Want, ...]],
        *,
        several: bool,
        suites: bool,
    ) -> None:
        self._name, self._segments, self._attempts = str(path), segments, attempts
        self._several = several
        #: How many segments lacked a side of a pair, once the rows have been read.
        self.left_out = 0
        self._seen: dict[Version, None] = {}
        self._matches: dict[_Match, None] = {}
        self._match = lru_cache(4096)(self._first_match)
        has_others = False
        for texts, columns in segments():
            has_others |= bool(self._match(tuple(texts))) and not columns.get("testsuite")
        self._skips_suites = has_others and not suites
        self._taken: dict[_Match | None, tuple[Version, ...]] = {
            match: self._versions(match) for match in self._best_matches()
        }
        self.width = max(map(len, self._taken.values()), default=len(attempts[0]))

    def __iter__(self) -> Iterator[Row]:
        """Yield each row with its texts as lines."""
        for texts, columns in self.with_breaks():
            lines = [one_line(text) if "\n" in text else text.rstrip("\r") for text in texts]
            yield Row(lines, columns)

    def with_breaks(self) -> Iterator[Row]:
        """Yield each row. One with fewer references repeats its first, which changes no BLEU."""
        is_pair, self.left_out = len(self._attempts[0]) == 2, 0
        for texts, columns in self._segments():
            if self._skips_suites and columns.get("testsuite"):
                continue
            versions = self._taken.get(self._match(tuple(texts)), ())
            found = [text for version in versions if (text := texts[version]) is not None]
            if is_pair and (len(found) < 2 or texts[versions[0]] is None):
                self.left_out += 1
            elif versions or not any(version.lang for version in texts):
                found = list(map(self._checked, found)) or [""]
                found += [found[is_pair]] * (self.width - len(found))
                yield Row(found, _without(columns, versions))

    def _checked(self, text: str) -> str:
        check_segment(self._name, text)
        if text.isascii():
            return text
        try:
            text.encode()
        except UnicodeEncodeError as error:
            raise InputError(
                f"{self._name} has the lone surrogate {text[error.start]!a}, which is half of a "
                f"character. Remove it from the text that starts {text[:40]!a}."
            ) from None
        return unicodedata.normalize("NFC", text.lstrip("\ufeff"))

    def _first_match(self, shape: tuple[Version, ...]) -> _Match | None:
        """Return the first attempt that a segment with these versions meets."""
        if len(self._seen) <= _LISTED:
            self._seen |= dict.fromkeys(shape)
        for number, wants in enumerate(self._attempts):
            langs, sides = [want.lang for want in wants], list[tuple[Version, ...]]()
            for want in wants:
                taken = sides[0][:1] if sides else ()
                sides.append(_best([own for own in shape if own not in taken], want, langs))
            if all(sides):
                self._matches[match := _Match(number, tuple(sides))] = None
                return match
        return None

    def _best_matches(self) -> list[_Match]:
        """Return those of the first attempt, in the exact locales or else the only ones."""
        if not self._matches:
            if self._seen:
                raise self._missing()
            return []
        first = min(match.attempt for match in self._matches)
        matches = [match for match in self._matches if match.attempt == first]
        for side, want in enumerate(self._attempts[first]):
            locales = {lang for own in matches if (lang := own.sides[side][0].lang)}
            if len(locales) > 1 and want.lang not in locales:
                raise self._several_locales(locales)
            if len(locales) > 1:
                matches = [own for own in matches if own.sides[side][0].lang in (want.lang, None)]
        return matches

    def _versions(self, match: _Match) -> tuple[Version, ...]:
        """Return the versions that make a row, and refuse a side that could be one of several."""
        for side in match.sides:
            rivals = [version for version in side if version.role != Role.REFERENCE]
            if len(locales := {own.lang for own in rivals if own.lang}) > 1:
                raise self._several_locales(locales)
            if len(rivals) > 1:
                raise InputError(
                    f"{self._name} has several texts that could be meant: {_listed(rivals)}. "
                    f"Name one to add_text or add_outputs, as in column={rivals[0].name!r}."
                )
        *firsts, last = match.sides
        return *(side[0] for side in firsts), *(last if self._several else last[:1])

    def _several_locales(self, locales: set[str]) -> InputError:
        return InputError(f"{self._name} has {' and '.join(sorted(locales))}. Ask for one of them.")

    def _missing(self) -> NoPairs:
        source, *target = self._attempts[0]
        if target:
            what = f"pairs of {source.lang} and {target[0].lang}"
            remedy = (
                "If it has one language, give the other's file too. Otherwise name its keys by "
                "language, or source and target."
            )
        else:
            what = "system's output" if source.roles[0] == Role.OUTPUT else "text"
            what = (
                f"{source.name!r} in {source.lang}" if source.name else f"{what} in {source.lang}"
            )
            remedy = "Correct the language, or name one to add_text or add_outputs with column=."
        return NoPairs(f"{self._name} has no {what}. It has {_listed([*self._seen])}. {remedy}")


def _best(shape: list[Version], want: _Want, langs: list[str]) -> tuple[Version, ...]:
    """Return the versions that fit equally well, and then any further references for them."""
    if want.only_if == "alone" and len({own.role for own in shape} - {Role.OTHER}) > 1:
        return ()
    # Beside the key of a third language, a key such as `source` says where the texts are from.
    known = [*langs, want.into or want.lang]
    is_foreign = any(
        own.role == Role.LANGUAGE and not any(same_language(own.lang or "", tag) for tag in known)
        for own in shape
    )

    def fits(version: Version) -> bool:
        if want.name is not None and want.name not in (version.name, *version.path[-1:]):
            return False
        if want.into and version.into and not same_language(version.into, want.into):
            return False
        if version.lang:
            return same_language(version.lang, want.lang)
        is_sure = want.name is not None or version.role == Role.OUTPUT
        return want.only_if != "declared" and (is_sure or not is_foreign)

    def rank(version: Version) -> tuple[int, ...]:
        role = want.roles.index(version.role)
        return role, version.lang != want.lang, not version.lang, -len(version.path)

    if not (fitting := [own for own in shape if own.role in want.roles and fits(own)]):
        return ()
    least = min(map(rank, fitting))
    best = sorted((own for own in fitting if rank(own) == least), key=lambda own: own.name)
    if best[0].role == Role.LANGUAGE:
        best += [own for own in fitting if (own.role, own.lang) == (Role.REFERENCE, best[0].lang)]
    return tuple(best)


def _without(columns: Columns, versions: Sequence[Version]) -> Columns:
    """Return the columns that have a value, less those that hold these versions."""
    rest = {key: value for key, value in columns.items() if value is not None}
    for key, *inner in (version.path for version in versions if version.path):
        if inner and key in rest:
            rest[key] = {name: own for name, own in rest[key].items() if name != inner[0]}
        if not (inner and rest.get(key)):
            rest.pop(key, None)
    return rest


def _listed(versions: list[Version]) -> str:
    names = dict.fromkeys(
        own.name[:40] + f" in {own.lang}" * bool(own.lang and own.role != Role.LANGUAGE)
        for own in versions
    )
    return ", ".join([*names][:_LISTED]) + " and more" * (len(names) > _LISTED)
