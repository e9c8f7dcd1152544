"""XLIFF 1.2 and 2: a file's finished pairs, and translating the segments that have none."""

import re
from collections.abc import Iterator
from functools import partial

from mtfarm.core.documents.document import Document, Later, Message, has_words
from mtfarm.core.documents.files import File
from mtfarm.core.documents.formats import Merged
from mtfarm.core.documents.segments.inline import Part
from mtfarm.core.documents.xliff.matches import shown_matches
from mtfarm.core.documents.xliff.sizes import limits_in
from mtfarm.core.documents.xliff.states import Origin, States, Status
from mtfarm.core.documents.xliff.targets import Draft, Writer
from mtfarm.core.documents.xliff.units import Segment, Unit, Xliff, words_of
from mtfarm.core.documents.xliff.update import as_template, content_of, joined
from mtfarm.core.documents.xml.edits import write_into
from mtfarm.core.documents.xml.locales import choose_locales
from mtfarm.core.documents.xml.tree import CONTROL, Node, escape, without_controls
from mtfarm.core.errors import NoPairs
from mtfarm.core.text.languages import is_language, normal_code
from mtfarm.core.text.placeholders import Grammar, grammar_of_file

_LANGUAGE = r"""<(?:\w++:)?(?:%s)(?=\s)[^<]*?\s(?:%s)\s*=\s*["']([^"'<]++)"""
_TARGET_LANGUAGES = [
    re.compile(_LANGUAGE % ("xliff|file", "trgLang|target-language")),
    re.compile(_LANGUAGE % ("target", "xml:lang")),
]

#: Word's non-breaking and optional hyphens, which Trados leaves in its files.
_HYPHENS = {"\x1e": "\u2011", "\x1f": "\xad"}

#: The id of a plural's form, as Xcode and the converters from PO write it.
_PLURAL_FORM = re.compile(r"\|==\|.*plural\.|/(?:zero|one|two|few|many|other):dict/|\[\d\]$")


def declared_language(file: File) -> str | None:
    found = (pattern.search(file.text) for pattern in _TARGET_LANGUAGES)
    return next((code[1] for code in found if code), None)


def read_units(
    file: File, langs: tuple[str, str], *, memory: bool = False
) -> Iterator[tuple[str, str, str]]:
    """Yield the approved pairs, in the direction of `langs`."""
    xliff = Xliff(file)
    states = States(xliff)

    def units() -> Iterator[tuple[str, str, str]]:
        for part, swapped in _parts_in(xliff, langs):
            for segment in (segment for unit in xliff.files[part] for segment in unit.segments):
                finished = states.status(segment) in (Status.MATCHED, Status.APPROVED)
                if finished and words_of((pair := xliff.pair(segment))[1]):
                    yield "", *(pair[::-1] if swapped else pair)

    return without_controls(file.name, units())


def mark_up(document: Document) -> None:
    xliff, wordings = as_template(Xliff(document.file), document.langs)
    _check_languages(document, xliff)
    old = document.existing
    if old and old.text.strip() and (wordings or old.text != document.file.text):
        file, _, document.replaces = joined(xliff, _earlier(old, document.langs))
        del xliff
        xliff = Xliff(file)
    else:
        document.replaces = bool(wordings)
    write_into(document, xliff.file)
    sources = (segment.source for unit in xliff.units for segment in unit.segments)
    document.labels = [text for node in sources for text in node.children if isinstance(text, str)]
    messages: dict[Segment, Message] = {}
    contents: dict[Segment, Later] = {}

    def draft_of(unit: Unit, segment: Segment) -> Draft | None:
        wording = wordings.get(content_of([segment.source])) if wordings else None
        parts = xliff.parts(segment.source, segment.marker)
        parts = [wording] if wording and segment.marker.translates else parts
        if not (content := _ask(document, parts, unit, segment)):
            return None
        message = messages[segment] = document.messages[-1]
        contents[segment] = content
        approves = document.approve_matches and not _PLURAL_FORM.search(unit.node.get("id"))
        return Draft(content, partial(_origin_of, message, approves), lambda: message.near)

    Writer(document, xliff, States(xliff)).fill(draft_of)
    for part in xliff.files:
        for segment, limit in limits_in(xliff, part, contents):
            messages[segment].limits += (limit,)


def merge(new: File, old: File, langs: tuple[str, str]) -> Merged:
    """Keep what people wrote in `old`, and give its other segments the targets that `new` has."""
    lang, old_lang = declared_language(new), declared_language(old)
    if not old.text.strip() or (lang and old_lang and not is_language(old_lang, normal_code(lang))):
        return Merged(new.encode(new.text), 0)
    given = Xliff(new)
    file, kept, _ = joined(given, Xliff(old))
    states, drafts = States(given), dict[tuple[str, ...], Draft]()
    for unit in given.units:
        matches = shown_matches(unit)
        for segment in unit.segments:
            if segment.target and states.status(segment) in (Status.DRAFT, Status.MATCHED):
                content, origin = given.content(segment.target), states.origin(segment) or 0
                later = partial(str, content), partial(Origin, origin)
                drafts[_key(unit, segment)] = Draft(*later, partial(matches.get, segment))
    document, xliff = Document(file, (langs[0], lang or langs[1])), Xliff(file)
    write_into(document, xliff.file)
    Writer(document, xliff, States(xliff)).fill(lambda *place: drafts.get(_key(*place)))
    return Merged(document.render(()), kept)


def _parts_in(xliff: Xliff, langs: tuple[str, str]) -> list[tuple[Node, bool]]:
    """Return each `<file>` that has these languages, and whether it has them the other way round.

    Of several translations of one original, the exact locale wins.
    """
    originals: dict[tuple[str, str], dict[str, list[Node]]] = {}
    defaults = langs[0], normal_code(declared_language(xliff.file) or langs[1])
    for part in xliff.files:
        codes = (xliff.holder(part).get(key) for key in xliff.languages)
        source, target = (
            normal_code(code) or lang for code, lang in zip(codes, defaults, strict=True)
        )
        originals.setdefault((part.get("original"), source), {}).setdefault(target, []).append(part)
    chosen = []
    for (_, source), targets in originals.items():
        ways = [way for way in (langs, langs[::-1]) if is_language(source, way[0])]
        for way in sorted(ways, key=lambda way: way[0] != source):
            if len(found := choose_locales(tuple(targets), way[1])) == 1:
                chosen += [(part, way != langs) for part in targets[found[0]]]
                break
    if originals and not chosen:
        (_, source), targets = next(iter(originals.items()))
        raise NoPairs(f"{xliff.file.name} is {source}→{', '.join(targets)}, not {'→'.join(langs)}.")
    return chosen


def _earlier(file: File, langs: tuple[str, str]) -> Xliff:
    """Read an earlier target, which may be a mere copy of a template."""
    template = as_template(xliff := Xliff(file), langs)
    xliff = xliff if template.wordings else template.xliff
    _check_languages(Document(file, langs), xliff)
    return xliff


def _check_languages(document: Document, xliff: Xliff) -> None:
    for part in xliff.files:
        for side, key in enumerate(xliff.languages):
            document.check_language(side, xliff.holder(part).get(key))
    if (code := declared_language(xliff.file)) and not is_language(code, document.langs[0]):
        document.check_language(1, code)


def _ask(document: Document, parts: list[Part], unit: Unit, segment: Segment) -> Later | None:
    """Request the translation of a segment's text, if it has any words to translate."""
    parts = [CONTROL.sub(_printable, part) if isinstance(part, str) else part for part in parts]
    if not has_words(text := "".join(part for part in parts if isinstance(part, str))):
        return None
    grammar_of, reflow = partial(_grammar_of, unit), not unit.preserves(segment)
    document.reserve(" ".join(text.split()) if reflow else text, codes=len(parts))
    return document.ask_marked(parts, escape, reflow, message=True, grammar_of=grammar_of)


def _grammar_of(unit: Unit, text: str) -> Grammar | None:
    return grammar_of_file(text, unit.file.get("original"), unit.get("datatype"))


def _printable(control: re.Match[str]) -> str:
    return _HYPHENS.get(control[0], " ")


def _origin_of(message: Message, approves: bool) -> Origin:
    if not message.remembered:
        return Origin.ENGINE
    approved = approves and not message.borrowed and not any(own.fault() for own in message.limits)
    return Origin.APPROVED_MEMORY if approved else Origin.MEMORY


def _key(unit: Unit, segment: Segment) -> tuple[str, ...]:
    return unit.file.get("original"), unit.node.get("id"), content_of([segment.source])
