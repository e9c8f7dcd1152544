"""Language pairs: finding the one that somebody means among several, and naming them."""

from collections.abc import Sequence

from mtfarm.core.errors import InputError
from mtfarm.core.text.languages import normal_code, parse_language, same_language

#: A source language and a target language.
Pair = tuple[str, str]

#: ISO 639's code for several languages.
MULTIPLE = "mul"


def language_pair(langs: Sequence[str]) -> Pair:
    if isinstance(langs, str) or not isinstance(langs, Sequence) or len(langs) != 2:
        raise InputError(f"langs must be two codes, such as ('de', 'en'), not {langs!r}.")
    return parse_language(langs[0]), parse_language(langs[1])


def closest_pairs(pairs: Sequence[Pair], source: str | None, target: str | None) -> list[Pair]:
    """Return the pairs that fit these languages best. `None` fits any.

    A code fits itself best, then its language without a region, and then any other region.
    """
    for side, code in (1, target), (0, source):
        if code is not None:
            tag = parse_language(normal_code(code) if isinstance(code, str) else code)
            pairs = [pair for pair in pairs if same_language(pair[side], tag)]
            exact = [pair for pair in pairs if pair[side] == tag]
            pairs = exact or [pair for pair in pairs if not _has_region(pair[side])] or pairs
    return list(pairs)


def choose_pair(pairs: Sequence[Pair], source: str | None, target: str | None, owner: str) -> Pair:
    """Return the one pair that fits these languages. An error says that `owner` has the pairs."""
    if len(found := closest_pairs(pairs, source, target)) == 1:
        return found[0]
    wanted = f"{source or '…'}→{target or '…'}"
    if found:
        raise InputError(f"{owner} has several pairs for {wanted}: {spelled(found)}. Choose one.")
    raise InputError(f"{owner} does not translate {wanted}. It has {spelled(pairs)}.")


def joint_langs(pairs: Sequence[Pair]) -> Pair:
    """Return the language of each side, which is `MULTIPLE` where the pairs differ."""
    source, target = (
        side[0] if len(set(side)) == 1 else MULTIPLE for side in zip(*pairs, strict=True)
    )
    return source, target


def spelled(pairs: Sequence[Sequence[str]]) -> str:
    return ", ".join("→".join(pair) for pair in pairs)


def _has_region(tag: str) -> bool:
    """A region is two letters or three digits, where a script is four letters."""
    return any(len(subtag) in (2, 3) for subtag in tag.split("-")[1:])
