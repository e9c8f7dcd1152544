"""Joining the translations of a line's sentences into the line's n-best list."""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import regex

from mtfarm.core.text.convention import Convention
from mtfarm.core.text.languages import spaces_sentences
from mtfarm.core.text.masking import BLOCK, CLOSE, Masked, unmask
from mtfarm.core.text.rules import TextRules
from mtfarm.core.text.segments import Sentence
from mtfarm.core.text.spans import UNSPACED
from mtfarm.core.text.whitespace import space_separated
from mtfarm.core.translate.engine import Hypothesis
from mtfarm.core.translate.line_links import Places, line_links, locate
from mtfarm.core.translate.numbers import DIGIT, localized
from mtfarm.core.translate.tag_projection import project_tags
from mtfarm.core.translate.tag_removal import TaggedLine

_WIDE = regex.compile(rf"[{UNSPACED}\u3000-\u303f\uff00-\uffef]")
_TRIES = 10  # Combinations to try for each distinct text that is wanted.


@dataclass(frozen=True, slots=True)
class Option:
    """A translation of one `form` of a sentence, with the span of each of its marks in turn."""

    hypothesis: Hypothesis
    form: Sentence
    spans: tuple[str, ...] = ()


def join(
    line: str,
    parts: Sequence[Sentence | Masked],
    lists: list[list[Option]],
    rules: TextRules,
    nbest: int,
    tagged: TaggedLine | None = None,
) -> list[Hypothesis]:
    """The best lines that this layout and one option from each sentence's list can make.

    If the line was `tagged`, its parts are those of the untagged text.
    """
    if not lists:
        text = "".join(part.text for part in parts) if rules.tokenized else line
        return [Hypothesis(text if rules.verbatim else localized(line, text, rules), 0.0, {})]
    line = tagged.text if tagged else line
    plain = len(parts) == 1 and not (parts[0].spans or lists[0][0].spans or DIGIT.search(line))
    if plain and not tagged and _same_words(line, parts):
        return [option.hypothesis for option in lists[0][:nbest]]
    translated = [isinstance(part, Sentence) for part in parts]
    # All the options of a sentence translate the same form of it.
    forms = (options[0].form for options in lists)
    sources = [_masked(next(forms) if isinstance(part, Sentence) else part) for part in parts]
    source_places: list[Places] = []
    lines: dict[str, Hypothesis] = {}
    for ranks in islice(_best_first(lists), _TRIES * nbest):
        chosen = [options[ranks.get(i, 0)] for i, options in enumerate(lists)]
        unused = iter(chosen)
        targets = [next(unused) if isinstance(part, Sentence) else part for part in parts]
        text = _write(targets, rules)
        if (text := text if rules.verbatim else localized(line, text, rules)) in lines:
            continue
        links = None
        if all(option.hypothesis.links is not None for option in chosen):
            source_places = source_places or locate(line, sources, translated)
            links = line_links(
                source_places,
                locate(text, list(map(_masked, targets)), translated),
                ((t.hypothesis.links or ()) if isinstance(t, Option) else () for t in targets),
            )
        score = sum((option.hypothesis.score for option in chosen), 0.0)
        cut = any(option.hypothesis.cut for option in chosen)
        written = text
        if tagged:
            written, links = project_tags(tagged, sources, text, list(map(_masked, targets)), links)
        lines[text] = Hypothesis(written, score, _summed_features(chosen), links, cut)
        if len(lines) == nbest:
            break
    return list(lines.values())


def _same_words(line: str, parts: Sequence[Sentence | Masked]) -> bool:
    """Whether the links of a line's only sentence are those of the line."""
    text = parts[0].text
    return line == text or len(space_separated(line)) == len(space_separated(text))


def _masked(part: Sentence | Option | Masked) -> Masked:
    return Masked(part.hypothesis.text if isinstance(part, Option) else part.text, part.spans)


def _summed_features(chosen: list[Option]) -> dict[str, float]:
    features = dict(chosen[0].hypothesis.features)
    for option in chosen[1:]:
        for name, value in option.hypothesis.features.items():
            features[name] = features.get(name, 0.0) + value
    return features


def _best_first(lists: list[list[Option]]) -> Iterator[dict[int, int]]:
    """Every combination, best first, as the ranks of the sentences that do not take their best.

    A combination is a rising sequence of steps, each of which moves one sentence down its list.
    So it has one parent, and enters the heap once.
    """
    heap: list[tuple[float, tuple[int, ...]]] = [(0.0, ())]
    while heap:
        loss, steps = heapq.heappop(heap)
        ranks = {i: steps.count(i) for i in set(steps)}
        yield ranks
        for i in range(steps[-1] if steps else 0, len(lists)):
            if (rank := ranks.get(i, 0)) + 1 < len(lists[i]):
                drop = lists[i][rank].hypothesis.score - lists[i][rank + 1].hypothesis.score
                heapq.heappush(heap, (loss + drop, (*steps, i)))


def _write(parts: Sequence[Option | Masked], convention: Convention) -> str:
    texts: list[str] = []
    spans: list[str] = []
    last = None  # Where the previous sentence is in `texts`.
    for part in parts:
        masked = _masked(part)
        if isinstance(part, Option):
            if last is not None:
                gap = "".join(texts[last + 1 :])
                texts[last + 1 :] = [_respace(texts[last], gap, masked.text, convention)]
            last = len(texts)
        texts.append(masked.text)
        spans += masked.spans
    return unmask(Masked("".join(texts), tuple(spans)))


def _respace(left: str, gap: str, right: str, convention: Convention) -> str:
    """The source's gap between two sentences, as the target language writes it."""
    if convention.tokenized:
        return gap
    if not spaces_sentences(convention.target_lang):
        wide = _WIDE.match(left[-1]) or _WIDE.match(right[0])
        return gap.strip(" ") if wide and spaces_sentences(convention.source_lang) else gap
    if not spaces_sentences(convention.source_lang) and not any(map(str.isspace, gap)):
        closing = len(gap) - len(gap.lstrip(CLOSE))
        return gap if BLOCK in gap else f"{gap[:closing]} {gap[closing:]}"
    return gap
