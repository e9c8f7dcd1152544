"""Links between the tokens of a line and of its translation, which are finer than an engine's.

An engine links space-separated words, misses some, and may give no links at all. So copies are
linked first: protected spans, numbers, names and punctuation. The engine's links serve the other
words, and those that are still left are linked by their positions.

Whitespace comes and goes, so a place in a text is a count of its other characters.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, groupby, pairwise

import regex
from rapidfuzz.distance import Indel

from mtfarm.core.text.masking import Masked
from mtfarm.core.text.spans import UNSPACED, UNSPACED_CHARACTER
from mtfarm.core.text.whitespace import space_separated
from mtfarm.core.translate.line_links import Links, words_of

_LETTER = rf"(?:(?![{UNSPACED}])[\w\p{{M}}\p{{Cf}}])"
#: What may stand inside a word or a number.
_INNER = r"['’]|(?<=\d)[.,:\xa0\u202f](?=\d)|(?<=(?<!\w)\d{1,3}) (?=\d{3}(?!\w))"
_TOKEN = regex.compile(
    rf"(?P<word>[{UNSPACED}]\p{{M}}*+"
    rf"|{_LETTER}++(?:(?:{_INNER}){_LETTER}++)*+)|\.\.\.|(?=\S)\X"
)
_GRAPHEME = regex.compile(r"\X")
_NUMBER = re.compile(r"\d[\d.,:\s]*")
_UNSEEN = regex.compile(r"[\p{Cf}\s]")
#: Punctuation that is the same sign in another language.
_SAME_SIGNS = {
    sign: signs[0]
    for signs in (
        "\"'“”„«»‹›‘’‚「」『』",
        ".。।۔",
        ",，、،",
        "-–—‑",
        "?？؟",
        "!！",
        ":：",
        "(（",
        ")）",
    )
    for sign in signs
}

#: The weights of links: between protected spans, other copies, an engine's words, and the rest.
_SPAN, _COPY, _ENGINE, _WEAK = 100.0, 2.0, 1.0, 0.3
#: The least similarity of two words that are taken to be cognates.
_COGNATE = 0.7


class Tokens:
    """A text as words, single signs and whole protected spans."""

    def __init__(self, text: str, parts: Sequence[Masked]) -> None:
        self.text, self.characters = text, "".join(text.split())
        #: The offset in `text` of each place.
        self.offsets = [n for n, character in enumerate(text) if not character.isspace()]
        self.offsets.append(len(text))
        self.keys: list[str] = []
        self.words: list[bool] = []
        #: The numbers of the tokens that are protected spans.
        self.spans: set[int] = set()
        #: The place at which each token starts, and then the text's end.
        self.bounds: list[int] = []
        done = 0
        for span in (span for part in parts for span in part.spans if not span[0].isdigit()):
            if (start := text.find(span, done)) >= 0 and span.strip():
                self._scan(done, start)
                self.spans.add(len(self.keys))
                self._add(start, span, True)
                done = start + len(span)
        self._scan(done, len(text))
        self.bounds.append(len(self.characters))

    def place_of(self, offset: int) -> int:
        return bisect_left(self.offsets, offset)

    def at(self, place: int) -> int:
        """Return the token that holds the character after this place."""
        return bisect_right(self.bounds, place) - 1

    def within(self, start: int, end: int) -> range:
        """Return the tokens that have a character between these places."""
        return range(self.at(start), bisect_left(self.bounds, end)) if start < end else range(0)

    def written(self, token: int) -> str:
        return self.characters[self.bounds[token] : self.bounds[token + 1]]

    def letter_end(self, place: int) -> int:
        """Return the place after the letter that follows this one, and after its accents."""
        return letter.end() if (letter := _GRAPHEME.match(self.characters, place)) else place

    def gap(self, place: int) -> str:
        """Return the whitespace at this place."""
        return self.text[self.offsets[place - 1] + 1 if place else 0 : self.offsets[place]]

    def firsts(self, parts: Sequence[Masked]) -> list[int]:
        """Return the first token of each part that the text was made of, and then their number."""
        texts = ["".join(part.fill(part.spans).split()).casefold() for part in parts]
        tokens = " ".join(map(self.written, range(len(self.keys)))).casefold()
        found = [*words_of("".join(texts), tokens), len(self.keys)]
        return [0, *(found[end] for end in accumulate(map(len, texts)))]

    def by_word(self) -> list[list[int]]:
        """Return the tokens of each space-separated word, without its punctuation."""
        sizes = (len("".join(word.split())) for word in space_separated(self.text))
        places = pairwise(accumulate(sizes, initial=0))
        return [[n for n in self.within(*own) if self.words[n]] for own in places]

    def _scan(self, start: int, end: int) -> None:
        for token in _TOKEN.finditer(self.text, start, end):
            key = token[0] if token[0].isascii() else _UNSEEN.sub("", token[0])
            key = re.sub(r"\D", "", key) if _NUMBER.fullmatch(key) else key.casefold()
            self._add(token.start(), _SAME_SIGNS.get(key, key), bool(token["word"]))

    def _add(self, offset: int, key: str, is_word: bool) -> None:
        self.bounds.append(self.place_of(offset))
        self.keys.append(key)
        self.words.append(is_word)


class TokenLinks:
    """The weighted links between two lines, which never leave a sentence or a piece of layout."""

    def __init__(self, source: Tokens, target: Tokens, firsts: Iterable[tuple[int, int]]) -> None:
        self.source, self.target = source, target
        last = len(source.keys), len(target.keys)
        #: The first token of each part on both sides, and then the number of tokens.
        self.edges = [(0, 0)]
        for ours, theirs in firsts:
            if self.edges[-1][0] < ours < last[0] and self.edges[-1][1] < theirs < last[1]:
                self.edges.append((ours, theirs))
        self.edges.append(last)
        #: For each token of one side, the weight of its link to each token of the other.
        self.targets: list[dict[int, float]] = [{} for _ in source.keys]
        self.sources: list[dict[int, float]] = [{} for _ in target.keys]

    def link(self, links: Links) -> None:
        """Link the tokens, with the help of an engine's links, of which there may be none."""
        given, words = defaultdict[int, list[int]](list), self.source.by_word()
        theirs = self.target.by_word()
        for i, j in links:
            for token in words[i]:
                given[token] += theirs[j]
        for ours, others in self._parts():
            keys = self.target.keys[others.start : others.stop]
            own = self.source.keys[ours.start : ours.stop]
            if own != keys:
                # Where there are no spaces, one of the engine's words is a whole clause.
                usable = not UNSPACED_CHARACTER.search("".join(own + keys))
                found = [(i, j) for i in ours for j in given[i] if j in others] if usable else []
                self._link_copies(ours, others, set(found))
                self._link_words(ours, others, found)
            self._link_by_position(ours, others)

    def link_in_order(self, spans: set[str]) -> None:
        """Link the copies of these spans, and all else by position, so that no links cross."""
        for ours, others in self._parts():
            found = [i for i in ours if self.source.keys[i] in spans]
            copies = [j for j in others if self.target.keys[j] in spans]
            for i, j in zip(found, copies, strict=False):
                self._add(i, j, _SPAN)
            self._link_by_position(ours, others)

    def part_of(self, place: int) -> int:
        return bisect_right(self.edges, self.source.at(place), key=lambda edge: edge[0]) - 1

    def counterpart(self, token: int) -> int | None:
        """Return the target token that is most surely, and then most nearly, this one's."""
        key, found = self.source.keys[token], self.targets[token]

        def rank(other: int) -> tuple[float, float, int]:
            theirs = self.target.keys[other]
            return found[other], Indel.normalized_similarity(key, theirs), len(theirs)

        return max(found, key=rank) if len(found) > 1 else next(iter(found), None)

    def like(self, place: int) -> int | None:
        """Return the like place in the translated word, for a place inside a source word."""
        source, target, token = self.source, self.target, self.source.at(place)
        if source.bounds[token] == place or (other := self.counterpart(token)) is None:
            return None
        ours, theirs = source.written(token), target.written(other)
        if other in target.spans and ours != theirs:
            return None
        offset = _like_offset(ours.lower(), place - source.bounds[token], theirs.lower())
        start, end = target.bounds[other : other + 2]
        cut = target.letter_end(start + max(min(offset, end - start - 1) - 1, 0))
        return cut if cut < end else None

    def _parts(self) -> Iterator[tuple[range, range]]:
        for (i, j), (end, stop) in pairwise(self.edges):
            yield range(i, end), range(j, stop)

    def _add(self, source: int, target: int, weight: float) -> None:
        self.targets[source][target] = self.sources[target][source] = weight

    def _link_copies(self, ours: range, others: range, given: set[tuple[int, int]]) -> None:
        """Link tokens that are the same: as the engine does, or else in order if all have one."""
        source, target = self.source, self.target
        places = defaultdict[str, tuple[list[int], list[int]]](lambda: ([], []))
        for side, (tokens, numbers) in enumerate([(source, ours), (target, others)]):
            for number in numbers:
                places[tokens.keys[number]][side].append(number)
        confirmed = defaultdict[str, list[tuple[int, int]]](list)
        for i, j in sorted(given):
            if source.keys[i] == target.keys[j]:
                confirmed[source.keys[i]].append((i, j))
        for key, (own, copies) in places.items():
            if not own or not copies:
                continue
            is_span, is_word = own[0] in source.spans, source.words[own[0]]
            weight = _SPAN if is_span else _COPY if is_word else _WEAK
            for i, j in confirmed[key]:
                if not self.targets[i] and not self.sources[j]:
                    self._add(i, j, weight)
            # A short word, such as `an` or `die`, may be another in the other language.
            if not (
                is_word and key.isalpha() and len(key) < 4 and source.written(own[0]).islower()
            ):
                own = [i for i in own if not self.targets[i]]
                copies = [j for j in copies if not self.sources[j]]
                for i, j in zip(own, copies, strict=True) if len(own) == len(copies) else ():
                    self._add(i, j, weight)

    def _link_words(self, ours: range, others: range, given: list[tuple[int, int]]) -> None:
        """Link what is no copy as the engine does, and then cognates. Signs go with their words."""
        source, target = self.source, self.target
        copied, copies = (
            {i for i in ours if self.targets[i]},
            {j for j in others if self.sources[j]},
        )
        for i, j in given:
            if (
                i not in source.spans
                and j not in copies
                and (i not in copied or not self.sources[j])
            ):
                self._add(i, j, _WEAK if i in copied else _ENGINE)
        free = [j for j in others if not self.sources[j] and len(target.keys[j]) > 3]
        for i in (i for i in ours if not self.targets[i] and len(source.keys[i]) > 3):
            scores = {j: Indel.normalized_similarity(source.keys[i], target.keys[j]) for j in free}
            if scores and scores[j := max(scores, key=scores.__getitem__)] >= _COGNATE:
                self._add(i, j, _ENGINE)
                free.remove(j)
        for i in (i for i in ours if not self.targets[i] and not source.words[i]):
            beside = [j + 1 for j in self.targets[i - 1]] if i - 1 in ours else []
            beside += [j - 1 for j in self.targets[i + 1]] if i + 1 in ours else [others[-1]]
            for j in beside if i + 1 in ours else beside[::-1]:
                if j in others and not self.sources[j] and target.keys[j] == source.keys[i]:
                    self._add(i, j, _WEAK)
                    break

    def _link_by_position(self, ours: range, others: range) -> None:
        """Link each run of words without links to the like run beside its neighbours' words."""
        source, target = self.source, self.target
        same = source.keys[ours.start : ours.stop] == target.keys[others.start : others.stop]
        runs = [list(run) for free, run in groupby(ours, lambda i: not self.targets[i]) if free]
        for run in runs:
            before, after = run[0] - 1, run[-1] + 1
            start = max(self.targets[before]) + 1 if before in ours else others.start
            end = min(self.targets[after]) - 1 if after in ours else others[-1]
            found = self._free(end, -1, others)[::-1] or self._free(start, 1, others)
            if not same:
                run = [i for i in run if source.words[i]]
                found = [j for j in found if target.words[j]]
            for n, i in enumerate(run if found else ()):
                self._add(i, found[(2 * n + 1) * len(found) // (2 * len(run))], _WEAK)
            for n, j in enumerate(found if run else ()):
                self._add(run[(2 * n + 1) * len(run) // (2 * len(found))], j, _WEAK)

    def _free(self, token: int, step: int, others: range) -> list[int]:
        """Return the target tokens from this one on, as far as they have no links."""
        found = []
        while token in others and not self.sources[token]:
            found.append(token)
            token += step
        return found


def _like_offset(word: str, offset: int, translation: str) -> int:
    """Keep a cut within what the two words share, or as near to an end, or else as far along."""
    rest = len(word) - offset
    if word in translation:
        return translation.index(word) + offset
    if translation.startswith(word[:offset]):
        return offset
    if translation.endswith(word[offset:]) or word[:offset].isdigit():
        return len(translation) - rest
    if 1 in (offset, rest):
        return 1 if offset == 1 else len(translation) - 1
    return round(len(translation) * offset / len(word))
