"""Giving a masked translation the typography and the capitals that were taken from its source."""

import regex

from mtfarm.core.text import casing, typography
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.masking import MARK
from mtfarm.core.text.rules import TextRules
from mtfarm.core.text.segments import Sentence
from mtfarm.core.translate.line_links import Links

#: A name with a sign in it that normalizing replaces: `O’Brien`, `Wi‑Fi`.
_TYPESET_NAME = regex.compile(r"\b\p{Lu}\w*+(?:[’ʼʻ\u2010\u2011]\w++)++")
_SIGNED_WORD = regex.compile(r"\b\w++(?:['’-]\w++)++")
#: What may enclose a placeholder, and what the engine gets for either end. An isolate keeps its
#: value from turning the text round, and in MessageFormat straight quotes would disable it.
_ENCLOSURES = [("‘", "’", "'"), ("‚", "‘", "'"), *((c, "\u2069", "") for c in "\u2066\u2067\u2068")]


def restyled(translation: str, source: Sentence, rules: TextRules, links: Links = ()) -> str:
    """Return a copy in the source's own characters, and other text by the target's custom."""
    lang = rules.target_lang
    if source.written:
        if translation == source.text and not rules.lowercase and (copy := _as_written(source)):
            return copy
        if source.lowered:
            translation = source.lowered.restore(translation, source.text, links, lang)
        if source.quotes == "straight":
            translation = typography.straight_quotes(translation)
        elif source.quotes == "curly":
            translation = typography.curly_quotes(translation, typography.quotes_of(lang))
        if not source.written.isascii():
            translation = _with_enclosures(_with_names(translation, source.written), source)
    return casing.upper(translation, lang) if source.capitals else translation


def _as_written(source: Sentence) -> str | None:
    """Return the source as it was written, but with marks, unless one of its spans is not there."""
    texts = MARK.split(source.text) if source.spans else []
    parts, done = [], 0
    for text, span, mark in zip(texts, source.spans, MARKS, strict=False):
        end = done
        for _ in range(text.count(span) + 1):
            if (start := source.written.find(span, end)) < 0:
                return None
            end = start + len(span)
        parts += [source.written[done:start], mark]
        done = end
    return "".join(parts) + source.written[done:]


def _with_names(translation: str, written: str) -> str:
    """Give each name that was copied its own apostrophes and hyphens."""
    names = {typography.typographic_key(name): name for name in _TYPESET_NAME.findall(written)}
    if not names:
        return translation
    return _SIGNED_WORD.sub(lambda word: names.get(word[0], word[0]), translation)


def _with_enclosures(translation: str, source: Sentence) -> str:
    for mark, span in zip(MARKS, source.spans, strict=False):
        for start, end, plain in _ENCLOSURES:
            if start + span + end in source.written:
                translation = translation.replace(plain + mark + plain, start + mark + end)
    return translation
