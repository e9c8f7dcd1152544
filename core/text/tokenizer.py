"""The tokenizer, truecaser and detokenizer of the statistical models, versioned and reversible.

In tokenized text, tokens are what spaces separate, and none of what follows applies.

**Tokens.** The boundaries are those of OpenNMT's conservative mode, which leaves `os.path` and
`utf_8` whole; hyphens are split as well. A joiner on a token says that no space stands on that
side. It goes on punctuation, else on a mark, so that a word is the same token everywhere:
`("no")` is `(￭ "￭ no ￭" ￭)`. Scripts without spaces are cut into characters and need no joiners.
There it is a space that is written, as the token `SPACE`. No token is empty or holds U+0020.

**Marks.** Every protected span is the token `MARK`, whatever its number. It carries a joiner only
where it touches a word or a mark, as tags do, so the class has four spellings, `MARK_TOKENS`.
`Split.marks` has the numbered marks, and `join` takes them back in the output's order. A pair of
sentences need not have equally many marks: a model must not learn to make or lose one.

**Capitals.** The first word of a sentence takes its usual form, the one with or without a capital
that is more frequent elsewhere (Lita et al. 2003). No other word changes. In training, each text
is its own evidence (see `token_ids.py`). That moves no boundary, so links fit whatever the forms,
and models of different texts differ only where the texts do. In translation the evidence is the
`count` given to `split`, and `join` writes a capital unless the source began in lower case.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import regex

from mtfarm.core.errors import InputError
from mtfarm.core.text import casing
from mtfarm.core.text.convention import BOUNDARIES, Convention
from mtfarm.core.text.languages import base_language, same_language, spaces_words
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.spans import UNSPACED
from mtfarm.core.text.whitespace import space_separated as space_separated

JOINER, SPACE, MARK = "￭", "▁", MARKS[0]
MARK_TOKENS = frozenset({MARK, JOINER + MARK, MARK + JOINER, JOINER + MARK + JOINER})

#: Gives a token's count in a model's training text, for truecasing. 1 for seen and 0 also works.
Count = Callable[[str], float]

# The pipeline masks a user's joiners and `SPACE`s. Any that still arrive travel as marks.
_PROTECTED = re.compile(f"[{MARKS}{JOINER}{SPACE}]")
_MARK = re.compile(MARK)
_WRITTEN_SPACE = re.compile(f" ?{SPACE}[ {SPACE}]*")

# Always a piece of its own: a run of katakana, a Thai or Lao consonant with its vowels, any other
# character of a script without spaces, a hyphen, and spaces, controls and some wide signs.
_OWN_PIECE = regex.compile(
    r"(\p{Katakana}[\p{Katakana}ー]*+|[เ-ไເ-ໄ]?[\p{Thai}\p{Lao}][\p{M}ะาำະາຳ]*+"
    rf"|[{UNSPACED}]\p{{M}}*+|[-\s\p{{C}}｟｠￨％＃：])"
)
# Elsewhere: letters, digits and `_`, with any `.` or `,` inside them, or else one character.
_PIECE = regex.compile(r"(?:[\p{L}\p{N}_]\p{M}*+(?:[.,]\p{M}*+(?=[\p{L}\p{N}]))?)++|.\p{M}*+")
_WIDE = rf"[{UNSPACED}\u3001-\u303f\u30fb\uff01-\uff65]"
_MAYBE_WIDE = re.compile(f"[^\0-\u0dff\u1e00-\u2dff{MARKS}{JOINER}]")
# Matches a space that detokenizing removes. The key is whether the language spaces its words.
_DROPPED_SPACE = {
    True: regex.compile(f"(?<={_WIDE}) (?={_WIDE})"),
    False: regex.compile(f"(?<={_WIDE}) | (?={_WIDE})"),
}


@dataclass(frozen=True, slots=True)
class Split:
    """A tokenized sentence, with what is needed to detokenize its translation."""

    tokens: list[str]
    #: For the position of each mark token, in order, the numbered mark that it stands for.
    marks: dict[int, str]
    #: Whether the translation should start with a capital.
    capital: bool


@dataclass(frozen=True)
class Tokenizer:
    """How one side's text becomes tokens. A model stores `asdict` of it."""

    lang: str
    tokenized: bool = False
    lowercase: bool = False
    version: int = BOUNDARIES

    def __post_init__(self) -> None:
        if self.version != BOUNDARIES and not self.tokenized:
            raise InputError(
                f"This model has version {self.version} of the word boundaries, and this mtfarm "
                f"has version {BOUNDARIES}. Train it again, or use the mtfarm that trained it."
            )

    @classmethod
    def source(cls, convention: Convention) -> Self:
        return cls(convention.source_lang, convention.tokenized, convention.lowercase)

    @classmethod
    def target(cls, convention: Convention) -> Self:
        return cls(convention.target_lang, convention.tokenized, convention.lowercase)

    def __str__(self) -> str:
        form = "tokenized" if self.tokenized else "raw"
        return f"{form}, {'lower-case' if self.lowercase else 'cased'} {self.lang}"

    @property
    def truecased(self) -> bool:
        return not self.tokenized and not self.lowercase

    def check_fits(self, other: "Tokenizer", name: str) -> None:
        """Refuse the model called `name`, whose tokens are `other`, if they are not these."""
        same_form = (self.tokenized, self.lowercase) == (other.tokenized, other.lowercase)
        if not same_form or not same_language(self.lang, other.lang):
            raise InputError(
                f"{name} was made from {other} text, but is used with {self} text. "
                "Give both the same language, tokenized= and lowercase=."
            )

    def tokens(self, sentence: str) -> list[str]:
        """The tokens of a masked sentence, in the case that they have there."""
        if self.tokenized:
            return space_separated(sentence)
        return [token for word in self.spaced(sentence).split(" ") for token in self.divide(word)]

    def spaced(self, sentence: str) -> str:
        """Prepare a raw sentence so that `divide` can tokenize each space-separated word alone."""
        sentence = _PROTECTED.sub(MARK, sentence)
        if not _MAYBE_WIDE.search(sentence):
            return sentence
        sentence = re.sub(" +", " ", sentence).strip(" ")
        return _DROPPED_SPACE[spaces_words(self.lang)].sub(f" {SPACE} ", sentence)

    def divide(self, word: str) -> Sequence[str]:
        """The tokens of one word of a `spaced` sentence."""
        return _word_tokens(word, self.lang)

    def split(self, sentence: str, count: Count = lambda _: 0) -> Split:
        """Tokenize and truecase a sentence for an engine, by the word counts in `count`.

        A lower-case word that is known only with a capital also takes that form. That finds the
        names and nouns in a sentence that was all capitals, which an engine sees in lower case.
        """
        tokens = self.tokens(sentence)
        if self.tokenized:
            return Split(tokens, {}, False)
        places = (place for place, token in enumerate(tokens) if token in MARK_TOKENS)
        marks = dict(zip(places, _PROTECTED.findall(sentence), strict=True))
        if self.lowercase:
            return Split(tokens, marks, False)
        first = _first_word(tokens)
        capital = first is None or not tokens[first].islower()
        for place, token in enumerate(tokens):
            if place == first or (token.islower() and not count(token)):
                tokens[place] = self.usual_form(token, count)
        return Split(tokens, marks, capital)

    def usual_form(self, token: str, count: Count) -> str:
        """The token with or without its capital, whichever is more frequent; without, in a tie."""
        small = casing.lower(token, self.lang)
        large = casing.capitalize(small, self.lang)
        if small == large or token not in (small, large) or not (count(small) or count(large)):
            return token
        return small if count(small) >= count(large) else large

    def join(self, tokens: Sequence[str], marks: Iterable[str] = (), capital: bool = False) -> str:
        """Detokenize. `marks` replace the mark tokens, from left to right."""
        if self.tokenized:
            return " ".join(tokens)
        if capital and (first := _first_word(tokens)) is not None:
            # In Dutch and Afrikaans, the word after a clipped one has the capital: `'s Avonds`.
            clipped = first and tokens[first - 1][0] in "'’" and tokens[first] in ("s", "t", "n")
            first += bool(clipped and base_language(self.lang) in ("nl", "af"))
            if first < len(tokens) and _takes_capital(tokens[first]):
                tokens = list(tokens)
                tokens[first] = casing.capitalize(tokens[first], self.lang)
        text = " ".join(tokens)
        if _MAYBE_WIDE.search(text):
            text = _DROPPED_SPACE[spaces_words(self.lang)].sub("", text)
        text = text.replace(" " + JOINER, JOINER).replace(JOINER + " ", "").replace(JOINER, "")
        if SPACE in text:
            text = _WRITTEN_SPACE.sub(" ", text).strip(" ")
        if MARK in text:
            numbered = iter(marks)
            text = _MARK.sub(lambda _: next(numbered, MARK), text)
        return text

    def word_indexes(self, tokens: Sequence[str]) -> Sequence[int]:
        """For each token, which of the space-separated words of `join(tokens)` it is in."""
        if self.tokenized:
            return range(len(tokens))
        closed = _DROPPED_SPACE[spaces_words(self.lang)]
        indexes, word, last = [], -1, SPACE
        for token in tokens:
            if token != SPACE:
                gap = f"{last[-1]} {token[0]}"
                touches = JOINER in gap or (not gap.isascii() and closed.match(gap, 1))
                word += last == SPACE or not touches
            indexes.append(max(word, 0))
            last = token
        return indexes


def precedes_first_word(token: str) -> bool:
    """Whether this token may come before the first word: punctuation, or an opening mark."""
    return token.endswith(JOINER) if token in MARK_TOKENS else not any(map(str.isalnum, token))


def _first_word(tokens: Sequence[str]) -> int | None:
    for place, token in enumerate(tokens):
        if token.isalpha() or not precedes_first_word(token):
            return place
    return None


def _takes_capital(token: str) -> bool:
    """Whether a word may be given a capital, which `iPhone` and `os.path` may not."""
    return token.islower() and token.isalpha()


@lru_cache(maxsize=1 << 17)
def _word_tokens(word: str, lang: str) -> tuple[str, ...]:
    """Tokenize one space-separated word, and add the joiners.

    A joiner goes on punctuation before a mark, and on a mark before a word. Between equals, it goes
    on the piece that is further from the first word or mark.
    """
    if word.isascii() and word.isalpha():
        return (word,)
    pieces, closed = _pieces(word), _DROPPED_SPACE[spaces_words(lang)]
    ranks = [1 if piece == MARK else 2 * any(map(str.isalnum, piece)) for piece in pieces]
    core = next((place for place, rank in enumerate(ranks) if rank), 0)
    tokens = pieces.copy()
    for right in range(1, len(pieces)):
        left = right - 1
        if closed.match(f"{pieces[left][-1]} {pieces[right][0]}", 1):
            continue
        if right <= core or ranks[left] < ranks[right]:
            tokens[left] += JOINER
        else:
            tokens[right] = JOINER + tokens[right]
    return tuple(tokens)


def _pieces(word: str) -> list[str]:
    pieces: list[str] = []
    for place, part in enumerate(_OWN_PIECE.split(word)):
        pieces += [part] if place % 2 else _PIECE.findall(part)
    return pieces
