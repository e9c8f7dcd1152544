"""Qt Linguist's `.ts` files: their finished pairs, and drafting the messages that have none."""

import re
from collections.abc import Iterator, Sequence
from functools import partial

from mtfarm.core.documents.apps.qt_plurals import qt_plural_forms, singular_and_plural
from mtfarm.core.documents.apps.qt_syntax import VARIANT, Catalogue, Unit, text_of, written
from mtfarm.core.documents.apps.rich_text import escaped_like, split_head
from mtfarm.core.documents.document import Document, Later, Message
from mtfarm.core.documents.files import File, decoded_start
from mtfarm.core.documents.formats import Merged
from mtfarm.core.documents.gettext.po_plurals import (
    are_exact,
    ask_forms,
    plural_units,
    sampled_units,
)
from mtfarm.core.documents.gettext.po_syntax import Entry, Source
from mtfarm.core.documents.html.languages import text_direction
from mtfarm.core.documents.pairs.keyed import missing_keys
from mtfarm.core.documents.xml.edits import (
    Edit,
    gap_before,
    insertion,
    root_name,
    spliced,
    write_into,
)
from mtfarm.core.documents.xml.tree import Node, with_attributes
from mtfarm.core.errors import InputError
from mtfarm.core.text.languages import is_language
from mtfarm.core.text.placeholders import Grammar, grammar_of_file

#: Qt parses these, so they are no text.
_SHORTCUT = re.compile(r"(?i:(?:(?:ctrl|alt|shift|meta)\+)+(?:\w++|\S)(?:, ?)?)+")
#: Qt asks this message's translation which way the language is written.
_DIRECTION = "QT_LAYOUT_DIRECTION"
_CODE_IN_PATH = re.compile(r"(?<![^/_.-])[a-z]{2,3}(?:[_-][A-Z][A-Za-z]{1,3})?(?=\.ts|/)")
_MNEMONIC = re.compile(r"&(?!#?\w++;)\S")
_LONE_AMPERSAND = re.compile(r"(?<!&)&(?=\s|$)")


def recognizes(name: str, start: bytes) -> bool:
    """Tell it from TypeScript and from video."""
    return root_name(decoded_start(start)) == "TS"


def declared_language(file: File) -> str | None:
    return Catalogue(file).language or None


def read_units(
    file: File, langs: tuple[str, str], *, memory: bool = False
) -> Iterator[tuple[str, str, str]]:
    """Yield each finished (context, source, target). A plural gives what it would in a PO file."""
    catalogue = _read(file, langs)
    stated, origin = catalogue.language or langs[1], catalogue.root.get("sourcelanguage")
    reverse = not is_language(stated, langs[1])
    if reverse and is_language(stated, langs[0]) and is_language(origin or "en", langs[0]):
        return  # It is the source language's own catalogue.
    source_lang, target_lang = langs[::-1] if reverse else langs
    if not is_language(stated, target_lang):
        raise InputError(f"{file.name} has translations into {stated}, not {' or '.join(langs)}.")
    if origin and not is_language(origin, source_lang):
        raise InputError(f"{file.name} is {origin}→{stated}, not {'→'.join(langs)}.")
    rule = qt_plural_forms(stated)
    for unit in catalogue.units:
        if unit.state or not unit.source or unit.source == _DIRECTION:
            continue
        source = split_head(unit.source.partition(VARIANT)[0])[1]
        targets = tuple(split_head(target)[1] for target in unit.targets)
        units = [(unit.context, source, targets[0])]
        if unit.is_plural:
            entry = Entry(Source(unit.context, singular_and_plural(source)), targets)
            units = list(plural_units(entry, rule, memory=memory and not reverse))
            if len(rule) > 2 and not (memory or reverse):
                units += sampled_units(entry, rule, langs)
        for context, ours, theirs in units:
            if theirs:
                yield (unit.context, theirs, ours) if reverse else (context, ours, theirs)


def mark_up(document: Document) -> None:
    ours = target = _read(document.file, document.langs)
    if document.existing and document.existing.text.strip():
        target = Catalogue(document.existing)
    document.check_language(0, ours.root.get("sourcelanguage"))
    if not _is_template(ours, document.langs):
        document.check_language(1, ours.language)
    if target is not ours and not _takes(target, document.langs):
        raise InputError(
            f"{target.file.name} has translations into {target.language}, not "
            f"{document.langs[1]}. Name another output."
        )
    document.labels = [unit.source for unit in ours.units if "&" in unit.source]
    _Update(document, ours, target, asks=True).run()


def merge(new: File, old: File, langs: tuple[str, str]) -> Merged:
    """Give `old` the translations and the messages of `new` that it lacks."""
    ours, target = Catalogue(new), _read(old, langs)
    if not _takes(target, langs):
        return Merged(new.encode(new.text), 0)
    _Update(document := Document(new, langs), ours, target, asks=False).run()
    drafts = {unit.key for unit in ours.units if unit.state == "unfinished"}
    kept = sum(unit.key in drafts and any(unit.targets) for unit in target.units)
    return Merged(document.render(()), kept)


def _read(file: File, langs: tuple[str, str]) -> Catalogue:
    """A copy of the source's file may still declare that language. Then its path counts."""
    catalogue, codes = Catalogue(file), _CODE_IN_PATH.findall(file.name)[-2:]
    if _is_template(catalogue, langs) and not any(is_language(own, langs[0]) for own in codes):
        is_target = any(is_language(own, langs[1]) for own in codes)
        catalogue.language = "" if is_target else catalogue.language
    return catalogue


def _is_template(catalogue: Catalogue, langs: tuple[str, str]) -> bool:
    """Whether it is the source language's own catalogue, whose translations are source texts."""
    ours, theirs = (is_language(catalogue.language, lang) for lang in langs)
    return ours and not theirs


def _takes(target: Catalogue, langs: tuple[str, str]) -> bool:
    """Whether this earlier target may get translations into that language."""
    if _is_template(target, langs):
        return not any(any(unit.targets) for unit in target.units)
    return not target.language or is_language(target.language, langs[1])


class _Update:
    """Gives the `target` what it lacks of `ours`, which may be the same file.

    A translation that `ours` has is copied. Any other is drafted, if this `asks`.
    """

    def __init__(self, document: Document, ours: Catalogue, target: Catalogue, asks: bool) -> None:
        self._document, self._ours, self._target, self._asks = document, ours, target, asks
        self._from_template = _is_template(ours, document.langs)
        self._language = "" if _is_template(target, document.langs) else target.language
        self._rule = qt_plural_forms(self._language or document.langs[1])
        write_into(document, target.file)

    def run(self) -> None:
        edits = [*self._filled(), *self._added()]
        if edits and not self._language:
            root, code = self._target.root, self._document.langs[1].replace("-", "_")
            tag = self._target.file.text[root.start : root.inner]
            tag = with_attributes(tag, {"language": code})
            edits.append(Edit(root.start, root.inner, lambda: tag))
        for edit in edits:
            self._document.edit(*edit)

    def _filled(self) -> Iterator[Edit]:
        """Fill in the target's own messages. One that is in use again is no longer retired."""
        given = {unit.key: unit for unit in self._ours.units if not unit.is_retired}
        is_own = self._target is self._ours
        for unit in self._target.units:
            source = unit if is_own else given.get(unit.key)
            if not source or source.is_retired:
                continue
            if is_own and self._from_template:
                self._document.replaces |= any(unit.targets)
                yield from self._edit(self._target, unit, source, None)
            elif unit.is_retired or not self._is_complete(unit):
                yield from self._edit(self._target, unit, source, unit)

    def _added(self) -> Iterator[Edit]:
        """Add each message that the target lacks after its neighbour, and new contexts last."""
        ours, text = self._ours.file.text, self._target.file.text
        present = {unit.key: unit.node for unit in self._target.units}
        names = {name: node.first("name") for node, name, _ in self._target.contexts}
        homes = {unit.key: name for _, name, units in self._target.contexts for unit in units}
        end = max((node.end for node in self._target.root.all()), default=self._target.root.inner)
        for context, name, units in self._ours.contexts:
            live = {unit.key: unit for unit in units if not unit.is_retired}
            missing, start = list(missing_keys(live, present)), names.get(name)
            if missing and not start:
                head = ours[context.start : units[0].node.start].rstrip()
                yield insertion(end, "\n", partial(str, head))
            for key, before in missing:
                unit, place = live[key], start.end if start else end
                place = present[before].end if before and homes[before] == name else place
                neighbour = (text, present[before].start) if before else (ours, unit.node.start)
                edits = self._edit(self._ours, unit, unit, None)
                yield insertion(place, gap_before(*neighbour), spliced(ours, unit.node, edits))
            if missing and not start:
                yield insertion(end, gap_before(ours, context.close), lambda: "</context>")

    def _is_complete(self, unit: Unit) -> bool:
        wanted = len(self._rule) if unit.is_plural else 1
        return sum(map(bool, unit.targets[:wanted])) == wanted

    def _edit(self, home: Catalogue, unit: Unit, source: Unit, old: Unit | None) -> Iterator[Edit]:
        """Give a `unit` of its `home` the translation of `source`, keeping what `old` has."""
        node, last = unit.translation, unit.node.all()[-1:]
        gap = gap_before(home.file.text, (node or (last or [unit.node])[0]).start)
        if translation := self._translation(source, old, gap):
            if node:
                yield Edit(node.start, node.end, translation)
            elif last:
                yield insertion(last[0].end, gap, translation)

    def _translation(self, source: Unit, old: Unit | None, gap: str) -> Later | None:
        """Return the `<translation>` element, or `None` if there is nothing to write."""
        had = _forms_in(self._target, old) if old else {}
        given = {} if self._from_template else _forms_in(self._ours, source)
        if not had and given and source.translation and self._is_complete(source):
            return partial(self._ours.copy, source.translation)
        had, texts = given | had, self._source_texts(source)
        wanted = range(len(self._rule) if source.is_plural else 1)
        if not all(map(had.get, wanted)) and not (self._asks and texts[0].strip()):
            return None
        if self._asks:
            longest = max(texts, key=len).replace(VARIANT, "\n")
            self._document.reserve(longest, len(wanted) * source.is_plural)
        if source.is_plural:
            return self._ask_plural(source, texts, had, gap)
        return partial(_unfinished, had[0]) if had else self._ask_single(source, texts[0], gap)

    def _source_texts(self, unit: Unit) -> tuple[str, ...]:
        """Return the text to translate, or a plural's singular and plural."""
        own = unit.targets if self._from_template else []
        if not unit.is_plural:
            return (own[0] if own and own[0] else unit.source,)
        return (own[0], own[-1]) if own and all(own) else singular_and_plural(unit.source)

    def _ask_plural(
        self, unit: Unit, texts: tuple[str, ...], had: dict[int, str], gap: str
    ) -> Later:
        document, entry = self._document, Entry(Source(unit.context, texts), ())
        first = len(document.messages)
        forms = ask_forms(document, entry, unit.number, self._rule, had, _grammar(texts[1]))
        messages = [] if had else document.messages[first:]

        def write() -> str:
            drafts = {
                number: f"<numerusform>{_content(texts[1], form())}</numerusform>"
                for number, form in enumerate(forms[: len(self._rule)])
            }
            elements = [element for _, element in sorted((drafts | had).items())]
            return f"<translation{self._state(messages)}>{_nested(elements, gap)}</translation>"

        return write

    def _ask_single(self, unit: Unit, text: str, gap: str) -> Later:
        first = len(self._document.messages)
        variants = [self._ask_text(unit, variant) for variant in text.split(VARIANT)]
        messages = self._document.messages[first:]

        def write() -> str:
            tag, contents = f"<translation{self._state(messages)}", [own() for own in variants]
            if len(contents) > 1:
                elements = [f"<lengthvariant>{own}</lengthvariant>" for own in contents]
                return f'{tag} variants="yes">{_nested(elements, gap)}</translation>'
            if contents[0] == written(unit.source) and (own := unit.node.first("source")):
                contents[0] = self._ours.file.text[own.inner : own.close]
            return f"{tag}>{contents[0]}</translation>"

        return write

    def _ask_text(self, unit: Unit, text: str) -> Later:
        if unit.source == _DIRECTION:
            return partial(str, text_direction(self._document.langs[1]).upper())
        if _SHORTCUT.fullmatch(text):
            return partial(written, text)
        head, body = split_head(text)
        draft = self._document.ask_message(body, unit.context, unit.number, grammar=_grammar(body))

        def write() -> str:
            own = draft()
            return written(text) if own == body else written(head) + _content(text, own)

        return write

    def _state(self, messages: Sequence[Message]) -> str:
        exact = bool(messages) and all(own.remembered for own in messages) and are_exact(messages)
        return "" if exact and self._document.approve_matches else ' type="unfinished"'


def _grammar(text: str) -> Grammar | None:
    return grammar_of_file(text, "app.ts")


def _forms_in(catalogue: Catalogue, unit: Unit) -> dict[int, str]:
    """Return the elements of the forms that have a text, by their places."""
    forms = enumerate(zip(unit.forms, unit.targets, strict=True))
    return {number: _as_form(catalogue, form, unit) for number, (form, text) in forms if text}


def _as_form(catalogue: Catalogue, form: Node, unit: Unit) -> str:
    """Qt 3 wrote a plural's one translation without a `<numerusform>`."""
    if unit.is_plural and form.name == "translation":
        return f"<numerusform>{written(text_of(form))}</numerusform>"
    return catalogue.copy(form)


def _unfinished(element: str) -> str:
    tag, end, rest = element.partition(">")
    return with_attributes(tag + end, {"type": "unfinished"}) + rest


def _nested(elements: list[str], gap: str) -> str:
    """Lay out the children of an element that has this gap before it, at the third level."""
    step = gap[1 : 1 + len(gap) // 2] if gap[:1] == "\n" else ""
    return "".join(gap + step + element for element in elements) + gap


def _content(source: str, draft: str) -> str:
    """Write a draft. In a label with a mnemonic, an ampersand that is to show must be doubled."""
    text = escaped_like(source, draft)
    if _MNEMONIC.search(source) and not _LONE_AMPERSAND.search(source):
        text = _LONE_AMPERSAND.sub("&&", text)
    return written(text)
