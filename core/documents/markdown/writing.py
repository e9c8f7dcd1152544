"""Writing a translated block so that it is parsed into the same codes, and into no others.

It is first spelled as its source is. Only if the parser then reads something else is more escaped.
"""

import re
import string
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from enum import IntEnum
from itertools import accumulate

import regex
from markdown_it.common.utils import normalizeReference, unescapeAll

from mtfarm.core.documents.markdown.codes import EMPHASIS
from mtfarm.core.documents.segments.inline import Code, Part, pair_codes

#: A zero-width space is a letter to the parser, and its reference starts and ends in punctuation.
_LETTER, _GUARD = "\u200b", "&#8203;"

#: Some parsers take no backslash before these, and a `|` after one may still make a table.
_REFERENCES = {"<": "&lt;", "&": "&amp;", "|": "&#124;"}

_SPELLING = re.compile(r"\\[!-/:-@\[-`{-~]|&#?\w{1,32};")
_SPECIAL = regex.compile(
    r"[*`\[\]{~]|<(?!\s)|(?<![\p{L}\p{N}])_|_(?![\p{L}\p{N}])|\\(?![\p{L}\p{N}]| \w)|&(?=#?\w++;)"
)
_RISKY = re.compile(r"[|$]|(?<=\+)\+|:(?=[a-z+-][\w+-]*:|100:|//\S*+\Z)|#(?= *\Z)")
_ROW_START = re.compile(
    r"""(?<=\n)(?:\d{1,9}(?=[.)](?!\S))|(?=[-+>#=:/!?"'(]))(.)|(?<=\n)([ie])(?=[mx]port\b)"""
)
_PUNCTUATION = regex.compile(r"[\p{P}\p{S}]")
_SHORTCUT = re.compile(r"\](?:\[\])?(?=\{|\Z)")
_URL_END = re.compile(r"""[.,;:!?'"_~*)\]]*+(?:[\s<(|]|\Z)|\]""")


class Care(IntEnum):
    #: Special characters stay bare if the source has them so.
    LIKE_SOURCE = 0
    #: All are escaped, and delimiters are made to flank their words.
    ESCAPED = 1
    #: Invisible characters keep each code apart from all else.
    GUARDED = 2


class Speller:
    """Escapes texts in the manner of `source`, which is a block without its codes."""

    def __init__(self, source: str, always: str) -> None:
        plain = _SPELLING.sub("", source)
        #: The special characters that the source leaves unescaped.
        self._bare = set(_SPECIAL.findall(plain)) - {"\\", "&", *always}
        usual = set(plain + string.ascii_letters + string.digits + string.whitespace) - {"\\", "&"}
        spelled = {unescapeAll(own): own for own in _SPELLING.findall(source)}
        self._table = {
            own: written for own, written in spelled.items() if len(own) == 1 and own not in usual
        }
        self._table |= {own: f"\\{own}" for own in always if own not in self._table}
        self._in_cell = "|" in always

    def __call__(self, text: str, care: Care) -> str:
        special = {found.start() for found in _SPECIAL.finditer(text)}
        if care:
            special |= {found.start() for found in _RISKY.finditer(text)}
        elif not special and self._table.keys().isdisjoint(text):
            return text
        # A table's parser would take a last backslash for the escape of the cell's border.
        if self._in_cell and text.endswith("\\"):
            return self(text.rstrip("\\"), care) + "&#92;" * (len(text) - len(text.rstrip("\\")))
        return "".join(
            self._table.get(own)
            or (_escaped(own) if at in special and (care or own not in self._bare) else own)
            for at, own in enumerate(text)
        )


def _escaped(character: str) -> str:
    return _REFERENCES.get(character) or f"\\{character}"


def _reference(character: str) -> str:
    return f"&#{ord(character)};"


class Draft:
    """A block's parts, as `codes` with one of `texts` on either side of each."""

    def __init__(self, parts: Sequence[Part], source: str) -> None:
        self._source = source
        self.codes: list[Code] = []
        runs: list[list[str]] = [[]]
        for part in parts:
            if isinstance(part, str):
                runs[-1].append(part)
            elif part.start < part.end:
                self.codes.append(part)
                runs.append([])
        self._texts = list(map("".join, runs))
        self._partners = pair_codes([c if c.key != "img" else Code(0, 0) for c in self.codes])
        self._emphases = [n for n, code in enumerate(self.codes) if code.key in EMPHASIS]

    def with_codes(self, spell: Callable[[Code], str]) -> str:
        """Return the block with its texts as they are, which must be as the source spells them."""
        return self._joined(self._texts, list(map(spell, self.codes)))

    def attempts(self, spell: Callable[[Code], str], escape: Speller) -> Iterator[str]:
        """Yield ever more careful spellings of the block."""
        marks = list(map(spell, self.codes))
        for care in Care:
            texts, own = self._tidied(), self._with_asterisks(marks)
            if care is Care.ESCAPED:
                self._move_punctuation(texts)
            texts = [escape(text, care) for text in texts]
            if care is Care.ESCAPED:
                self._flank(texts, own)
            elif care is Care.GUARDED:
                self._guard(texts)
            self._keep_apart(texts, own)
            if care:
                texts[0] = f"\n{texts[0]}"
                texts = [_ROW_START.sub(_defused, text) for text in texts]
                texts[0] = texts[0][1:]
            yield self._joined(texts, own)

    def _tidied(self) -> list[str]:
        """Return the texts with the spaces outside the emphasis, of which none is left empty."""
        texts = list(self._texts)
        for _ in range(2):  # The first round takes the spaces out of an empty pair.
            self._move_out(texts, lambda n, inner: len(inner) - len(inner.lstrip()))
        for number in self._emphases:
            if self._partners.get(number) == number + 1 and not texts[number + 1]:
                texts[number + 1] = _LETTER
        texts = [re.sub(r"[ \t\n]+", lambda gap: "\n" if "\n" in gap[0] else " ", t) for t in texts]
        texts[0] = texts[0].lstrip(" \n")
        texts[-1] = texts[-1].rstrip(" \n")
        return texts

    def _move_out(self, texts: list[str], count: Callable[[int, str], int]) -> None:
        """Move as many characters past each delimiter as `count` finds, reading from it inward."""
        for n in reversed(self._emphases):
            if self.codes[n].role == "open" and (size := count(n, texts[n + 1])):
                texts[n : n + 2] = texts[n] + texts[n + 1][:size], texts[n + 1][size:]
        for n in self._emphases:
            if self.codes[n].role == "close" and (size := count(n, texts[n][::-1])):
                texts[n : n + 2] = texts[n][:-size], texts[n][-size:] + texts[n + 1]

    def _move_punctuation(self, texts: list[str]) -> None:
        """Write `**重要**：これ` for `**重要：**これ`, where the delimiter would close nothing."""

        def count(number: int, inner: str) -> int:
            found = regex.match(r"[\p{Po}--[\"']]++(?=\w)", inner, regex.V1)
            return len(found[0]) if found and _is_letter(self._outer(texts, number)) else 0

        self._move_out(texts, count)

    def _outer(self, texts: list[str], number: int) -> str:
        """Return the character on the outer side of a delimiter, if a text is there."""
        return texts[number][-1:] if self.codes[number].role == "open" else texts[number + 1][:1]

    def _with_asterisks(self, marks: list[str]) -> list[str]:
        """Replace the underscores that now touch a word, where they are no delimiters."""
        marks, texts = list(marks), self._tidied()
        for number in self._emphases:
            if _is_letter(self._outer(texts, number)):
                for own in (number, self._partners.get(number, number)):
                    marks[own] = marks[own].replace("_", "*")
        return marks

    def _flank(self, texts: list[str], marks: list[str]) -> None:
        """Write as a reference each letter that has punctuation on a delimiter's other side."""
        for n in self._emphases:
            opens, outer = self.codes[n].role == "open", self._outer(texts, n)
            inner = texts[n + 1][:1] if opens else texts[n][-1:]
            if _is_letter(outer) and not _is_letter(inner):
                if opens:
                    texts[n] = texts[n][:-1] + _reference(outer)
                else:
                    texts[n + 1] = _reference(outer) + texts[n + 1][1:]
        for n in range(1, len(marks)):
            ends, starts = self.codes[n - 1].role != "open", self.codes[n].role != "close"
            if not texts[n] and ends and starts and marks[n - 1][-1] == marks[n][0]:
                texts[n] = _GUARD

    def _guard(self, texts: list[str]) -> None:
        for n, code in enumerate(self.codes):
            inward = code.role if code.key in EMPHASIS else None
            texts[n] += _LETTER if inward == "close" else _GUARD
            after = _LETTER if inward == "open" else _GUARD * (code.key != "url")
            texts[n + 1] = after + texts[n + 1]

    def _keep_apart(self, texts: list[str], marks: list[str]) -> None:
        """Keep a link from becoming an image, and an address from taking in the words beside it."""
        for n, code in enumerate(self.codes):
            if (
                code.key == "a"
                and marks[n][0] == "["
                and texts[n].endswith("!")
                and not texts[n].endswith("\\!")
            ):
                texts[n] = texts[n][:-1] + "\\!"
            elif code.key == "url":
                after = texts[n + 1] + "".join(marks[n + 1 : n + 2])[:2] * (not texts[n + 1])
                texts[n] += " " * bool(re.match(r"[a-zA-Z\d]", texts[n][-1:]))
                texts[n + 1] = " " * (not _URL_END.match(after)) + texts[n + 1]

    def _joined(self, texts: list[str], marks: list[str]) -> str:
        """Join the texts and codes. A link whose text was its label gets that label."""
        pieces = [texts[0]]
        for number, (code, mark) in enumerate(zip(self.codes, marks, strict=True)):
            opener = self._partners.get(number, number)
            if code.key == "a" and opener < number:
                label = self._source[self.codes[opener].end : code.start]
                text = "".join(pieces[2 * opener + 2 :])
                follows = texts[number + 1][:1] or "".join(marks[number + 1 : number + 2])[:1]
                is_definition = follows == ":" and not opener and not texts[0]
                mark = with_label(mark, label, text, follows in ("(", "[") or is_definition)
            pieces += [mark, texts[number + 1]]
        return "".join(pieces)


def with_label(end: str, label: str, text: str, is_needed: bool = False) -> str:
    """Return the end of a link, which names its label if the text no longer does."""
    if not (found := _SHORTCUT.match(end)):
        return end
    if normalizeReference(label) == normalizeReference(text) and not (is_needed and end == "]"):
        return end
    return f"][{' '.join(label.split())}]{end[found.end() :]}"


def _is_letter(character: str) -> bool:
    return bool(character.strip()) and not _PUNCTUATION.match(character)


def _defused(start: re.Match[str]) -> str:
    """Escape the character that would make a row the start of a block."""
    return start[0][:-1] + "\\" + start[1] if start[1] else _reference(start[2])


def wrapped(text: str, source: str) -> str:
    """Break a text into as many rows as its source has, in the same proportions.

    It is broken only at spaces, since a break is shown as one. A source that has a row for each
    sentence gives such a text.
    """
    rows = source.strip().split("\n")
    ends = [end + number for number, end in enumerate(accumulate(map(len, rows[:-1])))]
    whole, source, body = source, source.strip(), text.strip()
    if not ends:
        return whole.replace(source, body, 1)
    ours, gaps = ([gap.start() for gap in re.finditer("[ \n]+", own)] for own in (source, body))
    if len(ours) == len(gaps):
        cuts = [theirs for own, theirs in zip(ours, gaps, strict=True) if source[own] == "\n"]
    else:
        stops = [at for at in gaps if body[at - 1] in ".!?"]
        by_sentence = len(stops) >= len(ends) and all(source[at - 1] in ".!?" for at in ends)
        starts = [at for at in gaps if body[at + 1].isalpha()]
        gaps = stops if by_sentence else starts if len(starts) >= len(ends) else gaps
        cuts = list(_nearest(gaps, [at * len(body) / len(source) for at in ends][: len(gaps)]))
    characters = list(body)
    for at in cuts:
        characters[at] = "\n"
    return whole.replace(source, "".join(characters), 1)


def _nearest(places: list[int], ideals: list[float]) -> Iterator[int]:
    """Yield a place for each ideal, in order, and none twice."""
    index = -1
    for left, ideal in zip(range(len(ideals), 0, -1), ideals, strict=True):
        best = bisect_left(places, ideal)
        best -= best == len(places) or (
            best > 0 and ideal - places[best - 1] < places[best] - ideal
        )
        index = min(max(best, index + 1), len(places) - left)
        yield places[index]
