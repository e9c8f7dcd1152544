"""Tokenizing the members' translations of one line, and detokenizing a path.

Tokens that differ only in capitals, spacing or the style of a quote are one word in the vote.
A path writes each word as most of its voters did, preferring those who had the same word before
it, so capitals and spacing fit their place.
"""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from mtfarm.core.combine.hypothesis_alignment import Int32s, Int64s
from mtfarm.core.combine.protection import Protection, Spans, span_key
from mtfarm.core.combine.search import Paths
from mtfarm.core.combine.settings import MAX_TOKENS
from mtfarm.core.jit.kernels import kernel
from mtfarm.core.text import casing
from mtfarm.core.text.masking import MARK, NUMBER, Masked, mask, unmask
from mtfarm.core.text.tokenizer import JOINER, MARK_TOKENS, Tokenizer

_PLAIN = str.maketrans("“”„«»‘’‚–—", '"""""\'\'\'--')


class Wording:
    """The members' translations of one line, tokenized.

    `spellings` are the distinct tokens, each with its span if it is protected. For each token,
    `spelled` has its spelling and `words` its word in `vocabulary`, which is what members vote on.
    """

    def __init__(self, texts: Sequence[str], form: Tokenizer) -> None:
        self.texts, self.form = texts, form
        numbers: dict[tuple[str, str], int] = {}
        rows, self._keys = [], dict[str, str]()
        for text in texts:
            masked = Masked(text) if form.tokenized else mask(text)
            tokens, spans = form.tokens(masked.text.strip()), iter(masked.spans)
            pairs = [(t, next(spans) if masked.spans and t in MARK_TOKENS else "") for t in tokens]
            rows.append(tuple([numbers.setdefault(pair, len(numbers)) for pair in pairs]))
            slots = zip(MARK.findall(masked.text), masked.spans, strict=False)
            self._keys |= {span: span_key(span, slot == NUMBER) for slot, span in slots}
        self.spellings = list(numbers)
        self._own = dict(zip(rows[::-1], texts[::-1], strict=True))
        self._spans = [self._keys_of(row) for row in rows if row]
        self.spelled = np.array([number for row in rows for number in row], np.int32)
        self.starts = np.cumsum([0, *map(len, rows)])
        words: dict[str, int] = {}
        keys = (self._keys.get(span) or word_of(token, form) for token, span in self.spellings)
        word_numbers = np.array([words.setdefault(key, len(words)) for key in keys], np.int32)
        self.words, self.vocabulary = word_numbers[self.spelled], list(words)

    @property
    def fits(self) -> bool:
        """Whether there is anything to combine, and not too much."""
        return bool(0 < np.diff(self.starts).max() <= MAX_TOKENS)

    def write(self, paths: Paths, slots: Int32s, source: str) -> list[str | None]:
        """Each path's text, or None if it has lost, doubled or misplaced a protected span."""
        spelled = _spell(paths, slots, self.words, self.spelled, self.starts).tolist()
        rows = (tuple(spelled[start:end]) for start, end in pairwise(paths.starts.tolist()))
        allows = Protection(self._spans, source).allows
        return [
            self._text(row, self.texts[primary]) if row and allows(self._keys_of(row)) else None
            for row, primary in zip(rows, paths.primaries.tolist(), strict=True)
        ]

    def _spans_of(self, row: Sequence[int]) -> Spans:
        return tuple(filter(None, [self.spellings[n][1] for n in row])) if self._keys else ()

    def _keys_of(self, row: Sequence[int]) -> Spans:
        return tuple(map(self._keys.__getitem__, self._spans_of(row)))

    def _text(self, row: tuple[int, ...], primary: str) -> str:
        """Detokenize a path with the primary's capital and margins. A member's text is kept."""
        if row in self._own:
            return self._own[row]
        capital = self.form.truecased and next(filter(str.isalpha, primary), "").isupper()
        text = self.form.join([self.spellings[number][0] for number in row], capital=capital)
        before, _, after = primary.partition(primary.strip() or "\n")
        return before + unmask(Masked(text, self._spans_of(row))) + after


@lru_cache(maxsize=1 << 16)
def word_of(token: str, form: Tokenizer) -> str:
    word = token if form.tokenized else token.strip(JOINER).translate(_PLAIN)
    return casing.lower(word, form.lang)


@kernel
def _spell(paths: Paths, slots: Int32s, words: Int32s, spelled: Int32s, starts: Int64s) -> Int32s:
    """Vote on each path word's spelling, favouring members with the same previous word."""
    chosen, members = np.empty(len(paths.tokens), np.int32), slots.shape[1]
    votes = np.zeros(len(spelled) + 1)
    for n, primary in enumerate(paths.primaries):
        before = -1
        for place in range(paths.starts[n], paths.starts[n + 1]):
            word, slot, best = words[paths.tokens[place]], slots[paths.slots[place]], len(spelled)
            for member, token in enumerate(slot):
                if token >= 0 and words[token] == word:
                    fits = before == (words[token - 1] if token > starts[member] else -1)
                    weight = 2 * members if fits else 1
                    votes[spelled[token]] += weight + 0.5 * (member == primary)
                    best = spelled[token] if votes[spelled[token]] > votes[best] else best
            for token in slot:
                votes[spelled[token]] = 0
            chosen[place], before = best, word
    return chosen
