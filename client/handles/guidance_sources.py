"""Reading what is given as a glossary or a memory, for each of a system's language pairs."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mtfarm.calls.arguments import check_handle, check_match, check_path, listed, title_of
from mtfarm.core.errors import InputError, NoPairs
from mtfarm.core.text.language_pairs import Pair, spelled
from mtfarm.files.inputs import pairs_as_texts
from mtfarm.files.languages_of_files import files_by_pair
from mtfarm.handles.corpora import Corpus
from mtfarm.handles.handle import Handle
from mtfarm.workers.job import Input
from mtfarm.workers.kinds.data.corpora import AddCorpus

if TYPE_CHECKING:
    from mtfarm.handles.system import System


def read_guidance(
    system: "System", guidance: Mapping[str, Any], encoding: str | None
) -> dict[Pair, dict[str, Input]]:
    """Return each pair's corpora for "glossary" and "memory", of those that have any for it."""
    directions, both = system._directions, len(guidance) > 1
    found: dict[Pair, dict[str, Input]] = {pair: {} for pair in directions}
    for argument, value in guidance.items():
        if not (given := listed(value)):
            continue
        for pair, own in _shares(system, argument, given, encoding).items():
            try:
                shared = both or len(given) > 1
                found[pair][argument] = _corpus(directions[pair], argument, own, encoding, shared)
            except NoPairs:
                if len(directions) == 1:
                    raise
        if not any(argument in own for own in found.values()):
            title = title_of(given[0])
            raise InputError(f"The {argument} {title} has nothing for {spelled(system.pairs)}.")
    return found


def _shares(
    system: "System", argument: str, given: list[Any], encoding: str | None
) -> Mapping[Pair, list[Any]]:
    """Return each pair's files, or its one corpus."""
    if not isinstance(given[0], Handle):
        if system._traits.pairs:
            return files_by_pair(list(map(check_path, given)), system.pairs, encoding)
        return {system.langs: given}
    shares: dict[Pair, list[Any]] = {}
    for corpus in given:
        check_handle(system._session, argument, corpus, Corpus)
        if (pair := system._fitting(corpus).langs) in shares:
            raise InputError(f"{argument} takes one corpus for {spelled([pair])}: a + b joins two.")
        shares[pair] = [corpus]
    return shares


def _corpus(
    system: "System", argument: str, given: list[Any], encoding: str | None, shared: bool
) -> Input:
    if isinstance(corpus := given[0], Corpus):
        check_match(system, corpus)
        return corpus._ref
    form, memory = system._traits, argument == "memory"
    texts = pairs_as_texts(
        system._session, given, system.langs, form.tokenized, encoding, memory=memory, shared=shared
    )
    if not texts[0].chunks:
        raise NoPairs(
            f"The {argument} {title_of(given[0])} is empty, or has no finished translation."
        )
    return AddCorpus(tuple(texts), form.lowercase)
