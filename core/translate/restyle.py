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
_ISOLATES, _END_OF_ISOLATE = "\u2066\u2067\u2068", "\u2069"


def restyled(translation: str, source: Sentence, rules: TextRules, links: Links = ()) -> str:
    """A copy gets the source's own characters, and any other text follows the target's custom."""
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
            translation = _with_isolates(_with_names(translation, source.written), source)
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
    names = {typography.typographic_key(name): name for name in _TYPESET_NAME.findall(written)}
    if not names:
        return translation
    return _SIGNED_WORD.sub(lambda word: names.get(word[0], word[0]), translation)


def _with_isolates(translation: str, source: Sentence) -> str:
    """Isolate again each placeholder whose value must not affect the direction of the rest."""
    if _END_OF_ISOLATE in source.written:
        for mark, span in zip(MARKS, source.spans, strict=False):
            starts = (c for c in _ISOLATES if c + span + _END_OF_ISOLATE in source.written)
            if start := next(starts, None):
                translation = translation.replace(mark, start + mark + _END_OF_ISOLATE)
    return translation
