"""From derivations to text: words, protected spans and word links."""

from collections.abc import Mapping, Sequence
from functools import cache

from mtfarm.core.engine import Hypothesis
from mtfarm.core.phrase.nbest import Derivation
from mtfarm.core.phrase.options import Options
from mtfarm.core.text.words import MARK, MARK_TOKENS, Split, Words

_Links = list[tuple[int, int]]


def spell(
    derivations: Sequence[Derivation],
    options: Options,
    split: Split,
    sides: tuple[Words, Words],
    names: Sequence[str],
) -> list[Hypothesis]:
    """The best hypothesis for each text. In raw text, different tokens can spell the same one."""
    source, target = sides
    source_indexes = source.word_indexes(split.tokens)

    @cache  # The derivations of a list differ in a few phrases, and share the rest.
    def phrase(option: int, offset: int) -> tuple[list[str], _Links, list[str]]:
        links = [(source_indexes[i], offset + j) for i, j in options.links(option)]
        return options.target(option), links, marks_of(options, option, split.marks)

    hypotheses: dict[str, Hypothesis] = {}
    for derivation in derivations:
        tokens: list[str] = []
        links: _Links = []
        marks: list[str] = []
        for option in derivation.options:
            its_tokens, its_links, its_marks = phrase(option, len(tokens))
            tokens += its_tokens
            links += its_links
            marks += its_marks
        text = target.join(tokens, marks, split.capital)
        if not target.tokenized:
            indexes = target.word_indexes(tokens)
            links = list(dict.fromkeys((i, indexes[j]) for i, j in links))
        links.sort()
        features = dict(zip(names, derivation.values, strict=True))
        hypotheses.setdefault(text, Hypothesis(text, derivation.score, features, links))
    return list(hypotheses.values())


def marks_of(options: Options, option: int, marks: Mapping[int, str]) -> list[str]:
    """The numbered marks in an option's target. They keep their order unless links swap them."""
    if not marks:
        return []
    places = [i for i in range(options.starts[option], options.ends[option]) if i in marks]
    if len(places) > 1:
        target = options.target(option)
        links = [
            (j, i) for i, j in options.links(option) if i in marks and target[j] in MARK_TOKENS
        ]
        if sorted(i for _, i in links) == places:
            places = [i for _, i in sorted(links)]
    return [marks[place] for place in places]


def numbered_target(options: Options, marks: Mapping[int, str], option: int) -> list[str]:
    """An option's words, with each mark as the one that it stands for."""
    numbered = iter(marks_of(options, option, marks))
    return [
        word.replace(MARK, next(numbered, MARK)) if word in MARK_TOKENS else word
        for word in options.target(option)
    ]
