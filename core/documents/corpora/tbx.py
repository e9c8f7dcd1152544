"""Term bases in TBX, of version 2 (`termEntry`) or 3 (`conceptEntry`), in any dialect."""

import unicodedata
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from mtfarm.core.documents.files import File, check_segment, one_line
from mtfarm.core.documents.xml.locales import LocaleChoice, choose_locales, language_of
from mtfarm.core.documents.xml.tree import Node, stream, without_controls
from mtfarm.core.errors import InputError
from mtfarm.core.text.term_status import FORBIDDEN, forbids, prefers

#: Each of an entry's terms is paired with each in the other language.
MAX_SYNONYMS = 100

_PIECE = 1 << 20
_ENTRIES = ("termEntry", "conceptEntry", "entry")
_SECTIONS = ("langSet", "langSec", "langGroup")
_GROUPS = ("tig", "ntig", "termSec", "termGroup")


class _Term(NamedTuple):
    text: str
    forbidden: bool
    preferred: bool


def read_units(
    file: File, langs: tuple[str, str], *, memory: bool = False
) -> Iterator[tuple[str, str, str]]:
    """Pair each source term with each target term that is allowed, preferred ones first."""
    return (unit for unit in _units(file, langs) if not unit[0])


def read_terms(file: File, langs: tuple[str, str]) -> Iterator[tuple[str, str]]:
    """Yield a glossary's pairs: the same, and those whose target is marked as `FORBIDDEN`."""
    return ((source, mark + target) for mark, source, target in _units(file, langs))


def _units(file: File, langs: tuple[str, str]) -> Iterator[tuple[str, str, str]]:
    """Yield each pair, after the mark of its target. A forbidden one needs no source."""

    def units() -> Iterator[tuple[str, str, str]]:
        texts = (file.text[at : at + _PIECE] for at in range(0, len(file.text), _PIECE))
        choice, others = LocaleChoice(file.name, langs), list[Iterator[tuple[str, str, str]]]()
        for entry in stream(file.name, texts, *_ENTRIES, controls=True):
            terms = _terms_by_language(file.name, entry)
            if chosen := choice.choose(tuple(terms)):
                pairs = _pairs(file.name, terms[chosen[0]], terms[chosen[1]])
                if chosen[1] == langs[1]:
                    yield from pairs
                else:  # A term's first translation is enforced, so the exact locale's come first.
                    others.append(pairs)
            elif len(found := choose_locales(tuple(terms), langs[1])) == 1:
                yield from ((FORBIDDEN, "", own.text) for own in terms[found[0]] if own.forbidden)
        choice.finish()
        yield from chain.from_iterable(others)

    return without_controls(file.name, units())


def _pairs(name: str, ours: list[_Term], theirs: list[_Term]) -> Iterator[tuple[str, str, str]]:
    if max(len(ours), len(theirs)) > MAX_SYNONYMS:
        raise InputError(
            f"{name}: the entry for {ours[0].text[:40]!r} has over the limit of {MAX_SYNONYMS} "
            "terms in one language. Split it."
        )
    theirs = sorted(theirs, key=lambda term: not term.preferred)
    return ((FORBIDDEN * own.forbidden, term.text, own.text) for term in ours for own in theirs)


def _terms_by_language(name: str, entry: Node) -> dict[str, list[_Term]]:
    """A term is forbidden if its own status says so, or its language's, or its entry's."""
    terms: dict[str, list[_Term]] = {}
    retired = _is_forbidden(entry)
    for section in entry.all(*_SECTIONS):
        barred = retired or _is_forbidden(section)
        for group in section.all(*_GROUPS, "term"):
            notes = list(_statements(group))
            forbidden = barred or any(forbids(*note) for note in notes)
            preferred = any(prefers(*note) for note in notes)
            for term in [group] if group.name == "term" else group.descendants("term"):
                if text := unicodedata.normalize("NFC", one_line("".join(term.itertext()))):
                    check_segment(name, text)
                    found = terms.setdefault(language_of(section), [])
                    found.append(_Term(text, forbidden, preferred))
    return terms


def _is_forbidden(node: Node) -> bool:
    return any(forbids(*note) for note in _statements(node))


def _statements(node: Node) -> Iterator[tuple[str, str]]:
    """Yield the name and the value of all that is said of this entry, language or term itself."""
    yield from node.attributes.items()
    for child in node.all():
        if child.name == "term":
            yield from child.attributes.items() if node.name not in _SECTIONS else ()
        elif child.name not in (*_SECTIONS, *_GROUPS):
            yield from _statements(child)
            if not child.all():
                name, text = child.get("type"), "".join(child.itertext())
                yield name or child.name, text or child.get("value", "" if name else "yes")
