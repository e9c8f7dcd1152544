"""What the formats with a file for each language share: texts by key, and what a target lacks."""

from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from mtfarm.core.text.format_arguments import differing_arguments

if TYPE_CHECKING:
    from mtfarm.core.documents.plurals.groups import Plural

#: What a format's `read_side` gives. A key is the context under which its text is asked for.
Side = Mapping[str, "str | Plural"]

_Key = TypeVar("_Key", bound=Hashable)


def missing_keys(
    keys: Iterable[_Key], present: Container[_Key]
) -> Iterator[tuple[_Key, _Key | None]]:
    """Yield each key that is not `present`, with the nearest one before it that is, if any.

    A new entry goes after that one, so that a target in the source's order stays in it.
    """
    before = None
    for key in keys:
        if key in present:
            before = key
        else:
            yield key, before


def keyed_units(
    ours: Side, theirs: Side, langs: tuple[str, str], *, memory: bool
) -> Iterator[tuple[str, str, str]]:
    """Yield the (context, source, target) of each key that is translated.

    A `memory` has each under its key, and also under none if all keys translate that source alike.
    So a match is "for another context" only where the key has made a difference.
    """
    targets = defaultdict[tuple[str, str], set[str]](set)
    units = [unit for unit in _units(ours, theirs, langs, memory) if unit[3].strip()]
    for key, form, source, target in units:
        if not memory:
            yield key, source, target
        elif form or not differing_arguments(source, target):
            targets[form, source].add(target)
            yield key + form, source, target
        else:
            yield key, source, target  # The memory rejects it, and is to count it once.
    for (form, source), own in targets.items():
        if len(own) == 1:
            yield form, source, own.pop()


def _units(
    ours: Side, theirs: Side, langs: tuple[str, str], memory: bool
) -> Iterator[tuple[str, str, str, str]]:
    for key, source in ours.items():
        target = theirs.get(key, "")
        # A plural with one form, as in Japanese, may have passed for a plain text.
        if isinstance(source, str):
            yield key, "", source, target if isinstance(target, str) else target.text(5, langs[1])
        else:
            target = replace(source, texts={"other": target}) if isinstance(target, str) else target
            yield from ((key, *unit) for unit in source.units(target, langs, memory=memory))
