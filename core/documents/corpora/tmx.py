"""Reading and writing TMX translation memories, as streams."""

import re
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path

from mtfarm.core.documents.files import decode
from mtfarm.core.documents.xml.codes import pair_of
from mtfarm.core.documents.xml.locales import LocaleChoice, language_of
from mtfarm.core.documents.xml.tree import Node, escape, stream, without_controls
from mtfarm.core.text.line_files import read_chunks


def stream_units(
    path: Path, langs: tuple[str, str], encoding: str | None, memory: bool
) -> Iterator[tuple[str, str, str]]:
    """Yield the units that have both languages.

    A `memory` keeps a source's last translation. So from the first unit of another locale than the
    target's, it gets only those, and then the exact ones from a second reading.
    """
    name = str(path)

    def variants(choice: LocaleChoice) -> Iterator[tuple[Node, Node, bool]]:
        """Yield each unit's source and target, and whether that is of the exact locale."""
        texts = decode(name, read_chunks(path), encoding, "tmx")[1]
        for unit in stream(name, texts, "tu", controls=True):
            found = ((language_of(own), own.first("seg")) for own in reversed(unit.all("tuv")))
            segments = {code: segment for code, segment in found if segment}
            if chosen := choice.choose(tuple(reversed(segments))):
                yield segments[chosen[0]], segments[chosen[1]], chosen[1] == langs[1]

    def units() -> Iterator[tuple[str, str, str]]:
        choice, has_exact, has_other = LocaleChoice(name, langs), False, False
        for source, target, exact in variants(choice):
            has_exact, has_other = has_exact or exact, has_other or not exact
            if not (memory and exact and has_other):
                yield "", *pair_of(source, target)
        choice.finish()
        if memory and has_exact and has_other:
            again = variants(LocaleChoice(name, langs))
            yield from (("", *pair_of(source, target)) for source, target, exact in again if exact)

    return without_controls(name, units())


def write_pairs(pairs: Iterable[tuple[str, str]], langs: tuple[str, str]) -> Iterator[str]:
    """The lines of a TMX 1.4 file."""
    yield '<?xml version="1.0" encoding="UTF-8"?>\n<tmx version="1.4">'
    yield (
        f'  <header creationtool="mtfarm" creationtoolversion="{version("mtfarm")}" o-tmf="mtfarm" '
        f'segtype="sentence" adminlang="en" srclang="{langs[0]}" datatype="plaintext"/>\n  <body>'
    )
    for pair in pairs:
        yield "    <tu>"
        for lang, text in zip(langs, pair, strict=True):
            yield f'      <tuv xml:lang="{lang}"><seg>{_with_codes(escape(text))}</seg></tuv>'
        yield "    </tu>"
    yield "  </body>\n</tmx>"


def _with_codes(text: str) -> str:
    """Turn the tags `<x1/>` and `<g1>…</g1>` back into TMX's inline elements."""
    pieces = re.split(r"&lt;(/?)g(\d+)&gt;", re.sub(r"&lt;x(\d+)/&gt;", r'<ph x="\1"/>', text))
    written, opened = [pieces[0]], dict[str, int]()
    for closes, number, after in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        tag = f"&lt;{closes}g{number}&gt;"
        if not closes:
            opened.setdefault(number, len(written))
        elif number in opened:
            written[opened.pop(number)] = f'<bpt i="{number}" x="{number}"/>'
            tag = f'<ept i="{number}"/>'
        written += tag, after
    return "".join(written)
