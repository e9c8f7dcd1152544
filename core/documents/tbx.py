"""Term bases in TBX, of version 2 (`termEntry`) or 3 (`conceptEntry`)."""

from collections.abc import Iterator

from mtfarm.core.documents.files import File
from mtfarm.core.documents.tmx import choose_languages, language_of
from mtfarm.core.documents.tree import Node, parse

_BARRED = ("deprecated", "superseded", "notrecommended", "obsolete", "forbidden")


def read_units(
    file: File, langs: tuple[str, str], *, memory: bool = False
) -> Iterator[tuple[str, str, str]]:
    """Pair each source term with each target term that is not deprecated, preferred ones first."""
    entries = list(_descendants(parse(file.name, file.text), "termEntry", "conceptEntry"))
    sections = [entry.all("langSet", "langSec") for entry in entries]
    found = {language_of(section): None for own in sections for section in own}
    source, target = choose_languages(file.name, langs, list(found))
    for own in sections:
        ours, theirs = (
            [term for section in own if language_of(section) == lang for term in _terms(section)]
            for lang in (source, target)
        )
        theirs.sort(key=lambda term: "preferred" not in term[1])
        allowed = [text for text, status in theirs if not any(word in status for word in _BARRED)]
        yield from (("", text, translation) for text, _ in ours for translation in allowed)


def _terms(section: Node) -> Iterator[tuple[str, str]]:
    """Each term and its status."""
    for group in section.all("tig", "ntig", "termSec"):
        notes = _descendants(group, "termNote", "administrativeStatus", "usageStatus")
        status = " ".join(_text(note) for note in notes if _is_status(note)).lower()
        for term in _descendants(group, "term"):
            yield _text(term), status


def _is_status(note: Node) -> bool:
    return note.get("type", "status").lower().endswith(("status", "authorization"))


def _descendants(node: Node, *names: str) -> Iterator[Node]:
    for child in node.all():
        yield from [child] if child.name in names else _descendants(child, *names)


def _text(node: Node) -> str:
    return "".join(part if isinstance(part, str) else _text(part) for part in node.children)
