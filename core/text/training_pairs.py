"""Training pairs in the form that the pipeline gives an engine, and expects back from it."""

from collections import Counter
from collections.abc import Iterable, Iterator

from mtfarm.core.text.casing import in_capitals, lower
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.inflecting_numbers import counts_in, with_counts_as_text
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.masking import MARK, Masked
from mtfarm.core.text.rules import TextRules
from mtfarm.core.text.segments import is_plain, mask_line, peel, single_spaced, split
from mtfarm.core.text.spans import UNSPACED_CHARACTER, span_identity
from mtfarm.core.text.typography import normalized_source, normalized_target

#: A pair with more words than this on a side is left out.
MAX_WORDS = 400

_CHARS_A_WORD = 20  # No text counts as fewer words than its length over this.


def training_pairs(
    pairs: Iterable[tuple[str, str]],
    convention: Convention,
    counts: Counter[str],
    marks: bool = True,
) -> Iterator[tuple[str, str]]:
    """Mask, normalize, split and recase the pairs. Count those left out as `empty` or `too_long`.

    Without `marks`, spans stay as they are.
    """
    rules = TextRules.of(convention)
    for source, target in pairs:
        if not source.strip() or not target.strip():
            counts["empty"] += 1
        elif _too_long(source) or _too_long(target):
            counts["too_long"] += 1
        elif rules.tokenized:
            yield _engine_forms(source, target, rules, False, False)
        elif is_plain(source) and is_plain(target):
            yield _engine_forms(*_normalized(source, target, rules), rules, False, False)
        else:
            masked = mask_line(source)[1], mask_line(target)[1]
            yield from _raw_pairs(*masked, rules, counts, marks)


def count_words(text: str) -> float:
    """Estimate the number of words. In a script without spaces, two characters count as one."""
    spaced, unspaced = (text, 0) if text.isascii() else UNSPACED_CHARACTER.subn(" ", text)
    return max(len(text.split()), len(spaced.split()) + unspaced / 2, len(text) / _CHARS_A_WORD)


def _too_long(text: str) -> bool:
    return len(text) > MAX_WORDS and count_words(text) > MAX_WORDS


def _raw_pairs(
    source: Masked, target: Masked, rules: TextRules, counts: Counter[str], marks: bool
) -> Iterator[tuple[str, str]]:
    if not source.has_words or not target.text.strip():  # No engine is asked for such a line.
        counts["empty"] += 1
        return
    sentences = [(peel(s)[1], peel(t)[1]) for s, t in _sentence_pairs(source, target, rules)]
    if any(_shared([s], [t]) > len(MARKS) for s, t in sentences):
        counts["too_long"] += 1
        return
    forms = []
    for s, t in sentences:
        capitals = in_capitals(s.text)
        both = capitals and in_capitals(t.text)
        s, t = map(Masked, _normalized(s.text, t.text, rules), (s.spans, t.spans))
        counted = counts_in(s.text, s.spans, rules.target_lang) if rules.normalizing else set()
        s, t = with_counts_as_text(s, counted), with_counts_as_text(t, counted)
        texts = _with_marks(s, t) if marks else (s.fill(s.spans), t.fill(t.spans))
        forms.append(_engine_forms(*texts, rules, capitals, both))
    if all(map(all, forms)):
        yield from forms
    else:
        counts["empty"] += 1


def _sentence_pairs(
    source: Masked, target: Masked, convention: Convention
) -> list[tuple[Masked, Masked]]:
    """Split a pair into sentence pairs if counts, lengths and spans agree, or keep it whole."""
    sources = [piece for piece in split(source, convention.source_lang) if piece.has_words]
    targets = [piece for piece in split(target, convention.target_lang) if piece.has_words]
    if len(sources) != len(targets):
        return [(source, target)]
    pairs = list(zip(sources, targets, strict=True))
    if len(pairs) == 1:
        return pairs
    ratio = len(target.text) / len(source.text)
    plausible = all(
        0.6 < (len(t.text) + 10) / (len(s.text) * ratio + 10) < 1 / 0.6 for s, t in pairs
    )
    together = _shared(sources, targets)
    if plausible and sum(_shared([s], [t]) for s, t in pairs) == together:
        return pairs
    return [(source, target)]


def _shared(sources: list[Masked], targets: list[Masked]) -> int:
    """How many spans the two sides have in common."""
    if not any(piece.spans for piece in sources):
        return 0
    ours = Counter(span_identity(span) for piece in sources for span in piece.spans)
    theirs = Counter(span_identity(span) for piece in targets for span in piece.spans)
    return (ours & theirs).total()


def _with_marks(source: Masked, target: Masked) -> tuple[str, str]:
    """Give the spans on both sides matching marks. The others go back in as text."""
    if not source.spans and not target.spans:
        return source.text, target.text
    # A mark in the user's own text, left there, would pass for one of ours.
    sources, targets = ([MARK.sub("", span) for span in side.spans] for side in (source, target))
    unmatched: list[str | None] = list(map(span_identity, target.spans))
    marks = iter(MARKS)
    for i, span in enumerate(map(span_identity, source.spans)):
        if span in unmatched:
            j = unmatched.index(span)
            sources[i] = targets[j] = next(marks)
            unmatched[j] = None
    return source.fill(sources), target.fill(targets)


def _normalized(source: str, target: str, rules: TextRules) -> tuple[str, str]:
    return (
        normalized_source(source, rules.source_lang, rules.normalizing),
        normalized_target(target, rules.target_lang),
    )


def _engine_forms(
    source: str, target: str, rules: TextRules, source_capitals: bool, target_capitals: bool
) -> tuple[str, str]:
    """Collapse spaces, and lowercase a side if it is in all caps or the convention says so."""
    source, target = single_spaced(source, rules.tokenized), single_spaced(target, rules.tokenized)
    return (
        lower(source, rules.source_lang) if source_capitals or rules.lowercase else source,
        lower(target, rules.target_lang) if target_capitals or rules.lowercase else target,
    )
