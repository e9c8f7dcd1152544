"""Carrying an engine's word links from its sentences to the lines that they are part of.

An engine's link joins the words that hold the text of its two ends. What is copied, layout or a
protected span, is linked to its copy word for word, wherever the engine put it.

Between a line and its sentences whitespace comes and goes, so a place is counted in the other
characters, and the line says which word it is in.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import SequenceMatcher

from rapidfuzz.distance import Indel

from mtfarm.core.text.masking import MARK, Masked
from mtfarm.core.text.whitespace import space_separated

Links = Sequence[tuple[int, int]]


@dataclass(frozen=True, slots=True)
class Places:
    """Which of a line's words hold one of its parts."""

    #: For each word of a sentence that is more than marks, the words that hold its text.
    words: dict[int, list[int]] = field(default_factory=dict)
    #: For each mark of a sentence, or "" for layout, the word that holds each of its words.
    copies: dict[str, list[int]] = field(default_factory=dict)


def locate(line: str, parts: Sequence[Masked], translated: Iterable[bool]) -> list[Places]:
    """The places of the parts that make up a line: sentences with numbered marks, and layout."""
    word_of = words_of("".join("".join(part.fill(part.spans).split()) for part in parts), line)
    passed = 0

    def advance(text: str) -> Iterator[range]:
        nonlocal passed
        for piece in text.split():
            first, passed = passed, passed + len(piece)
            yield range(word_of[first], word_of[passed - 1] + 1)

    def copy(text: str) -> list[int]:
        return [words[0] for words in advance(text)]

    def sentence(part: Masked) -> Places:
        nonlocal passed
        places, spans = Places(), iter(part.spans)
        for index, word in enumerate(space_separated(part.text)):
            if word.isprintable():  # It has no mark, and no space of any kind.
                first, passed = word_of[passed], passed + len(word)
                places.words[index] = list(range(first, word_of[passed - 1] + 1))
                continue
            texts, marks = (MARK.split(word), MARK.findall(word)) if part.spans else ([word], [])
            for text, mark in zip(texts, [*marks, ""], strict=True):
                for words in advance(text):
                    places.words.setdefault(index, []).extend(words)
                if mark:
                    places.copies[mark] = copy(next(spans))
        return places

    return [
        sentence(part) if is_sentence else Places(copies={"": copy(part.fill(part.spans))})
        for part, is_sentence in zip(parts, translated, strict=True)
    ]


def words_of(characters: str, line: str) -> list[int]:
    """Return the line's word for each of its parts' characters, which has no whitespace among them.

    The line may have characters that were normalized away, and numbers that are written otherwise.
    """
    words = ["".join(word.split()) for word in space_separated(line)]
    own, numbers = "".join(words), [n for n, word in enumerate(words) for _ in word]
    if len(own) == len(characters):
        return numbers
    found, last = [], len(own) - 1
    for edit in Indel.opcodes(characters, own):
        first, most = edit.dest_start, min(max(edit.dest_end - 1, edit.dest_start), last)
        found += [numbers[min(first + n, most)] for n in range(edit.src_end - edit.src_start)]
    return found


def line_links(sources: list[Places], targets: list[Places], links: Iterable[Links]) -> Links:
    """The links between two lines, from the places and the links of each of their parts."""
    found: set[tuple[int, int]] = set()
    for source, target, pairs in zip(sources, targets, links, strict=True):
        ours, theirs = source.words, target.words
        found.update((s, t) for i, j in pairs for s in ours.get(i, ()) for t in theirs.get(j, ()))
        for mark, words in source.copies.items():
            found.update(zip(words, target.copies[mark], strict=True))
    return sorted(found)


def relink(links: Links, old: str, new: str) -> Links:
    """The links of a translation after an edit, for the words of which something is left."""
    (before, old_words), (after, new_words) = _characters(old), _characters(new)
    moved: dict[int, set[int]] = {}
    for start, to, size in SequenceMatcher(None, before, after, False).get_matching_blocks():
        for offset in range(size):
            moved.setdefault(old_words[start + offset], set()).add(new_words[to + offset])
    return sorted({(source, word) for source, target in links for word in moved.get(target, ())})


def _characters(text: str) -> tuple[str, list[int]]:
    """The text without its spaces, and the word of each character."""
    words = space_separated(text)
    return "".join(words), [index for index, word in enumerate(words) for _ in word]
