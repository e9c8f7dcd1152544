"""From derivations to text: words, protected spans and word links."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

from mtfarm.core.phrase.nbest import Derivation
from mtfarm.core.phrase.options import Options
from mtfarm.core.text.tokenizer import MARK, MARK_TOKENS, Split, Tokenizer
from mtfarm.core.translate.engine import Hypothesis

_Links = list[tuple[int, int]]

#: Target tokens, their links to the sentence's tokens, and the numbered marks among them.
Piece = tuple[list[str], _Links, list[str]]


def spell(
    derivations: Sequence[Derivation],
    piece: Callable[[int], Piece],
    split: Split,
    sides: tuple[Tokenizer, Tokenizer],
    names: Sequence[str],
) -> list[Hypothesis]:
    """Detokenize derivations into hypotheses, and keep the best of any that give the same text."""
    source, target = sides
    source_indexes, piece = source.word_indexes(split.tokens), cache(piece)

    @cache  # The derivations of a list differ in a few phrases, and share the rest.
    def phrase(option: int, offset: int) -> Piece:
        tokens, links, marks = piece(option)
        return tokens, [(source_indexes[i], offset + j) for i, j in links], marks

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


def option_piece(options: Options, marks: Mapping[int, str], option: int) -> Piece:
    target, links = options.target(option), options.links(option)
    if not marks:
        return target, links, []
    places = range(options.starts[option], options.ends[option])
    return target, links, ordered_marks(places, target, links, marks)


def ordered_marks(
    places: Iterable[int], target: Sequence[str], links: _Links, marks: Mapping[int, str]
) -> list[str]:
    """Return the numbered marks at these source positions, in target order if links show that."""
    own = [i for i in places if i in marks]
    linked = sorted((j, i) for i, j in links if i in marks and target[j] in MARK_TOKENS)
    return [
        marks[i] for i in ([i for _, i in linked] if sorted(i for _, i in linked) == own else own)
    ]


def numbered_target(options: Options, marks: Mapping[int, str], option: int) -> list[str]:
    """An option's words, with each mark as the one that it stands for."""
    target, _, own = option_piece(options, marks, option)
    numbered = iter(own)
    return [
        word.replace(MARK, next(numbered, MARK)) if word in MARK_TOKENS else word for word in target
    ]
