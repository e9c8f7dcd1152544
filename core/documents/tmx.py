"""Reading and writing TMX translation memories, as streams."""

import re
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path

from mtfarm.core.documents.codes import pair_of
from mtfarm.core.documents.files import decode
from mtfarm.core.documents.tree import Node, escape, stream
from mtfarm.core.errors import InputError, NoPairs
from mtfarm.core.text.languages import is_language, normal_code
from mtfarm.core.text.line_files import read_chunks


def stream_units(
    path: Path, langs: tuple[str, str], encoding: str | None, memory: bool
) -> Iterator[tuple[str, str, str]]:
    """Yield the units that have both languages. A first pass finds the file's languages."""
    name = str(path)

    def texts() -> Iterator[str]:
        return decode(name, read_chunks(path), encoding, "tmx")[1]

    found = {language_of(v): None for unit in stream(name, texts(), "tu") for v in unit.all("tuv")}
    source, target = choose_languages(name, langs, list(found))
    for unit in stream(name, texts(), "tu"):
        segments = {language_of(v): v.first("seg") for v in reversed(unit.all("tuv"))}
        if (ours := segments.get(source)) and (theirs := segments.get(target)):
            yield "", *pair_of(ours, theirs)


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
    text = re.sub(r"&lt;x(\d+)/&gt;", r'<ph x="\1"/>', text)
    pair = re.compile(r"&lt;g(\d+)&gt;(.*?)&lt;/g\1&gt;")
    while pair.search(text):
        text = pair.sub(r'<bpt i="\1" x="\1"/>\2<ept i="\1"/>', text)
    return text


def language_of(variant: Node) -> str:
    return normal_code(variant.get("xml:lang") or variant.get("lang"))


def choose_languages(name: str, langs: tuple[str, str], found: list[str]) -> tuple[str, str]:
    source, target = (_choose(name, lang, found) for lang in langs)
    if source == target:
        raise InputError(f"{name} has only {source} for both {langs[0]} and {langs[1]}.")
    return source, target


def _choose(name: str, lang: str, found: list[str]) -> str:
    """The exact locale, or else the only other one of that language and script."""
    candidates = [lang] if lang in found else [code for code in found if is_language(code, lang)]
    if len(candidates) > 1:
        raise InputError(f"{name} has {' and '.join(candidates)}. Name one of them in langs=.")
    if not candidates:
        raise NoPairs(f"{name} has no {lang}. Its languages are: {', '.join(found) or 'none'}.")
    return candidates[0]
