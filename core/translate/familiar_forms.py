"""A sentence with the quotes and the capitals that an engine knows best."""

import math
import re
from dataclasses import replace
from functools import cached_property, lru_cache

from mtfarm.core.text import typography
from mtfarm.core.text.capitals import Truecaser
from mtfarm.core.text.languages import spaces_sentences
from mtfarm.core.text.rules import TextRules
from mtfarm.core.text.segments import Sentence
from mtfarm.core.translate.characters import Alphabet
from mtfarm.core.translate.engine import Carries, Engine, Knowing
from mtfarm.core.translate.glossary import Glossary
from mtfarm.core.translate.remasking import filled

#: The familiarity of a word that only the glossary has: seen, but not known.
_SEEN = 0.9

_QUOTE = re.compile("[\"'‘’‚‛“”„‟]")


class FamiliarForms:
    """Respells sentences by what the `engine`'s vocabulary says of its training text."""

    def __init__(
        self, engine: Engine, rules: TextRules, alphabet: Alphabet, glossary: Glossary | None
    ) -> None:
        self._engine, self._rules = engine, rules
        self._alphabet, self._glossary = alphabet, glossary
        #: A pretrained model or a tool has read all kinds of text, and a corpus of ours has not.
        self._widely_read = engine.carries is Carries.NOTHING
        self._truecaser = None
        self._knowing = isinstance(engine, Knowing)
        if isinstance(engine, Knowing):
            self._familiarity = lru_cache(maxsize=1 << 16)(engine.familiarity)
            if not rules.lowercase:
                lang, wide = rules.source_lang, self._widely_read
                self._truecaser = Truecaser(lang, self._of_word, widely_read=wide)

    def __call__(self, sentence: Sentence) -> Sentence:
        text, lowered = sentence.text, None
        if not self._rules.normalizing:
            text = self._with_known_quotes(text)
        if self._truecaser and sentence.capitals:
            text = self._truecaser.respelled(text)
        elif self._truecaser:
            text, lowered = self._truecaser.lowered(text)
        if text != sentence.text:
            written = sentence.written or filled(sentence, sentence.text)
            sentence = replace(sentence, text=text, written=written, lowered=lowered)
        if self._widely_read and "“" in text and not _has_straight_quotes(sentence):
            written = sentence.written or filled(sentence, text)
            return replace(sentence, written=written, quotes="curly")
        if not sentence.written or (straight := _has_straight_quotes(sentence)) == ('"' in text):
            return sentence
        # A system of ours writes its translators' quotes, if its corpus had any.
        if self._widely_read or not (straight or self._knows_quotes):
            return replace(sentence, quotes="straight" if straight else "curly")
        return sentence

    @cached_property
    def _knows_quotes(self) -> bool:
        return self._knowing and bool(self._of_signs(('"',)))

    def _of_word(self, word: str) -> float:
        """Return a word's familiarity. The capitals of a glossary's terms always stay."""
        if self._glossary and self._glossary.spells(word):
            return math.inf if not word.islower() else max(self._familiarity(word), _SEEN)
        return self._familiarity(word)

    def _with_known_quotes(self, text: str) -> str:
        """Respell a sentence for a system whose training text was not normalized."""
        lang = self._rules.source_lang
        if not self._knowing:
            return typography.normalized_source(text, lang)
        text = typography.normalized_source(text, lang) if self._widely_read else text
        if not _QUOTE.search(text) or not spaces_sentences(lang):
            return text
        if self._apostrophes:
            text = typography.straight_apostrophes(text)
            text = text if self._apostrophes == ("'",) else typography.curly_apostrophes(text)
        if self._quotes:
            text = typography.curly_quotes(typography.straight_quotes(text), self._quotes)
        return text

    @cached_property
    def _apostrophes(self) -> tuple[str, ...]:
        return ("'",) if self._widely_read else self._usual(("'",), ("’",))

    @cached_property
    def _quotes(self) -> tuple[str, ...]:
        own = typography.quotes_of(self._rules.source_lang)
        curly = own if typography.straight_quotes("".join(own)) == '""' else ("“", "”")
        return self._usual(('"', '"'), max(curly, ("“", "”"), key=self._of_signs))

    def _usual(self, straight: tuple[str, ...], curly: tuple[str, ...]) -> tuple[str, ...]:
        """Return the signs that the source side of the corpus had, or none if that is unclear.

        Our networks have one vocabulary for both sides, so curly signs may be only the target's.
        """
        # Curly quotes show where a quotation opens, which helps a model that has read enough.
        if self._of_signs(straight) >= self._of_signs(curly) * (2 if self._widely_read else 1):
            return straight
        shared = self._engine.carries is Carries.PLACEHOLDERS
        return () if shared and self._of_signs(straight) else curly

    def _of_signs(self, signs: tuple[str, ...]) -> float:
        each = [0 if self._alphabet.lacking(s) else self._familiarity(s) for s in set(signs)]
        return sum(each) if all(each) else 0


def _has_straight_quotes(sentence: Sentence) -> bool:
    """Whether it was written with any, outside its spans."""
    return sentence.written.count('"') > sum(span.count('"') for span in sentence.spans)
