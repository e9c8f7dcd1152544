"""Android's string resources: translating them, and adding to a target file what it lacks."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from mtfarm.core.documents.apps.android_entries import (
    CLOSED_NAME,
    LOCALE,
    Entry,
    Resources,
    is_text,
)
from mtfarm.core.documents.document import Document, Later
from mtfarm.core.documents.files import File, decoded_start
from mtfarm.core.documents.formats import Merged
from mtfarm.core.documents.pairs.keyed import Side, missing_keys
from mtfarm.core.documents.plurals.groups import Plural, required_categories
from mtfarm.core.documents.xml.edits import (
    Edit,
    gap_before,
    insertion,
    place_after,
    root_name,
    spliced,
    write_into,
)
from mtfarm.core.documents.xml.tree import with_attributes, with_content
from mtfarm.core.errors import InputError
from mtfarm.core.text.languages import is_language
from mtfarm.core.text.placeholders import grammar_of_file
from mtfarm.core.text.plural_rules import CATEGORIES, categories

_HAS_STRINGS = re.compile(r"""<(?:string|string-array|plurals)\s|type=["']string["']""")
_CLOSED = re.compile(r"""<resources\s[^<>]*?translatable\s*+=\s*+["']false""")
_FORMATTED = re.compile(r"\sformatted\s*+=")
_DECLARATION = re.compile(r"""<!--.*?-->|<!ENTITY\s++(\S++)\s++(?:"[^"]*+"|'[^']*+')\s*+>""", re.S)
_DOCTYPE = re.compile(r"<!--.*?-->|(<!DOCTYPE[^\[>]*+)(?:\[.*?(?=\]\s*+>))?", re.DOTALL)


def recognizes(name: str, start: bytes) -> bool:
    """Whether these are resources with strings to translate, and not only colours or keys."""
    text = decoded_start(start)
    if root_name(text) != "resources" or CLOSED_NAME.search(name) or _CLOSED.search(text):
        return False
    return "strings" in name or bool(_HAS_STRINGS.search(text))


def declared_language(file: File) -> str | None:
    return Resources(file).locale or None


def read_side(file: File, lang: str) -> Side:
    side: dict[str, str | Plural] = {}
    for entry in Resources(file).entries:
        if entry.is_plural and entry.has_text:
            side[entry.key] = entry.plural
        elif entry.has_text:
            texts = ((slot, text) for slot, text in entry.texts.items() if is_text(text))
            side |= {entry.context(slot): text.line for slot, text in texts}
    return side


def mark_up(document: Document) -> None:
    ours = Resources(document.file)
    document.check_language(0, ours.locale)
    writer = _Writer(document, ours, asks=True)
    if document.existing is None:
        writer.translate()
    else:
        writer.complete(_target(document.existing, ours, document.langs))


def merge(new: File, old: File, langs: tuple[str, str]) -> Merged:
    """Give `old` the strings of `new` that it lacks."""
    ours, document = Resources(new), Document(new, langs)
    _Writer(document, ours, asks=False).complete(target := _target(old, ours, langs))
    drafts = {entry.key for entry in ours.entries if entry.has_text}
    kept = sum(entry.key in drafts and not entry.is_empty for entry in target.entries)
    return Merged(document.render(()), kept)


def _target(file: File, ours: Resources, langs: tuple[str, str]) -> Resources:
    """Read an earlier target. A blank one starts with the source's header."""
    if not file.text.strip():
        tag = ours.tag(ours.root)
        tag = with_attributes(tag, {LOCALE: langs[1]}) if ours.locale else tag
        file = replace(ours.file, name=file.name, text=f"{ours.prolog}{tag}\n</resources>\n")
    target = Resources(file)
    # Translators often copy the source's `tools:locale`.
    if target.locale and not any(is_language(target.locale, lang) for lang in langs):
        raise InputError(
            f"{file.name} has the language {target.locale}, not {langs[1]}. "
            f"Name another output, or correct its {LOCALE}."
        )
    return target


class _Writer:
    """Writes the entries of `ours`: translated if it `asks`, and otherwise as they are."""

    def __init__(self, document: Document, ours: Resources, *, asks: bool) -> None:
        self._document, self._ours, self._asks = document, ours, asks

    def translate(self) -> None:
        """Translate the file where it stands."""
        document, root = self._document, self._ours.root
        write_into(document, self._ours.file)
        if self._ours.locale:
            tag = with_attributes(self._ours.tag(root), {LOCALE: document.langs[1]})
            document.edit(root.start, root.inner, lambda: tag)
        for entry in self._ours.entries:
            for edit in self._edits(entry, keeps_zero=True):
                document.edit(*edit)

    def complete(self, target: Resources) -> None:
        """Add what the target lacks, each entry after the one that it follows in the source."""
        document, text = self._document, target.file.text
        write_into(document, target.file)
        present = {entry.key: entry for entry in target.entries}
        wanted = {entry.key: entry for entry in self._ours.entries if entry.is_wanted}
        follows, used = dict(missing_keys(wanted, present)), list[Entry]()
        first = (target.entries or self._ours.entries)[:1]
        for key, entry in wanted.items():
            if old := present.get(key):
                edits = list(self._filled(entry, old, target)) if old.translatable else []
            else:
                before = present.get(follows[key] or "")
                place = place_after(text, before.node) if before else target.root.inner
                gap = gap_before((before or first[0]).source, (before or first[0]).node.start)
                edits = [insertion(place, gap, self._element(entry, gap))]
            for edit in edits:
                document.edit(*edit)
            used += [entry] * bool(edits)
        markup = "".join(own.source[own.node.start : own.node.end] for own in used)
        for edit in _declarations(self._ours, target, markup):
            document.edit(*edit)

    def _edits(self, entry: Entry, *, keeps_zero: bool = False) -> Iterator[Edit]:
        """Translate an entry where it stands. A plural gets the target language's quantities.

        Android takes `zero` only in a language that has that category, and Lint warns of it.
        """
        if not (entry.has_text or (entry.is_plural and entry.is_wanted)):
            return
        slots = self._slots(entry)
        for slot, item in entry.items.items():
            if slot in slots or (keeps_zero and slot == "zero" and entry.texts[slot].line):
                yield Edit(item.start, item.end, self._item(entry, slot, self._ours.tag(item)))
            else:
                yield Edit(item.start - len(gap_before(entry.source, item.start)), item.end, str)
        yield from self._added(entry, entry, [slot for slot in slots if slot not in entry.items])

    def _element(self, entry: Entry, gap: str) -> Later:
        """Return a whole entry for another file, where it has this gap before it."""
        element = spliced(entry.source, entry.node, self._edits(entry))
        ours, theirs = gap_before(entry.source, entry.node.start)[1:], gap[1:]
        if ours == theirs or not ours or not (entry.is_plural or entry.is_array):
            return element
        indents = re.compile(f"(?m)^(?:{ours})+(?=</?(?:item|{entry.node.name}))")
        return lambda: indents.sub(lambda own: theirs * (len(own[0]) // len(ours)), element())

    def _filled(self, entry: Entry, old: Entry, target: Resources) -> Iterator[Edit]:
        """Fill the empty texts of an earlier translation, and add the items that it lacks."""
        if not old.items:
            gap = gap_before(old.source, old.node.start)
            yield Edit(old.node.start, old.node.end, self._element(entry, gap))
            return
        slots = self._slots(entry)
        for slot, item in old.items.items():
            given = slot in slots and (entry.is_plural or entry.texts[slot].line.strip())
            if given and not old.texts[slot].line.strip():
                yield Edit(item.start, item.end, self._item(entry, slot, target.tag(item)))
        needed = (slot for slot, required in slots.items() if required)
        yield from self._added(entry, old, [slot for slot in needed if slot not in old.items])

    def _added(self, entry: Entry, home: Entry, slots: list[str]) -> Iterator[Edit]:
        """Add these items of an entry to its `home`: in CLDR's order, or at an array's end."""
        last = next(reversed(home.items.values()))
        gap = gap_before(home.source, last.start)
        for slot in slots:
            later = CATEGORIES[CATEGORIES.index(slot) :] if entry.is_plural else ()
            following = next((home.items[own] for own in later if own in home.items), None)
            tag = f'<item quantity="{slot}">' if entry.is_plural else "<item>"
            item = self._item(entry, slot, tag)
            if following:
                yield Edit(following.start, following.start, partial(_before, item, gap))
            else:
                yield insertion(place_after(home.source, last), gap, item)

    def _slots(self, entry: Entry) -> dict[str, bool]:
        """Return the slots of its translation, each with whether a person's must have it too."""
        if not entry.is_plural:
            return dict.fromkeys(entry.items, True)
        lang = self._document.langs[1]
        slots = {slot: slot in required_categories(lang) for slot in categories(lang)}
        return slots if self._asks else {own: slots[own] for own in slots if own in entry.items}

    def _item(self, entry: Entry, slot: str, tag: str) -> Later:
        """Request the element for a slot, with this start tag."""
        document, form = self._document, None
        if entry.is_plural and self._asks:
            form = entry.plural.forms(document.langs)[slot]
        origin = form.source if form else slot
        text, item = entry.texts[origin], entry.items[origin]
        # A string with `formatted="false"` may take arguments still, which are not checked.
        grammar = grammar_of_file("".join(item.itertext()), "strings.xml")
        context = entry.context(slot)
        if not (self._asks and is_text(text)):
            draft: Later = partial(str, text.line)
        elif form:
            draft = entry.plural.ask(document, form, context, entry.number, grammar=grammar)
        else:
            document.reserve(text.line)
            draft = document.ask_message(text.line, context, entry.number, grammar=grammar)

        def write() -> str:
            line = draft()
            # `aapt2` takes two percent signs for arguments that lack their numbers.
            signs = item is entry.node and not grammar and line != text.line and line.count("%") > 1
            own = tag
            if (signs or item.get("formatted") == "false") and not _FORMATTED.search(tag):
                own = with_attributes(tag, {"formatted": "false"})
            is_unicode = document.file.codec.startswith("utf")
            return with_content(own, text.written(line, is_unicode=is_unicode))

        return write


def _before(item: Later, gap: str) -> str:
    return item() + gap


def _declarations(ours: Resources, target: Resources, markup: str) -> Iterator[Edit]:
    """Declare in the target the namespaces and entities that this markup of ours needs."""
    root = target.root
    namespaces = {
        name: value
        for name, value in ours.root.attributes.items()
        if name.startswith("xmlns:") and name not in root.attributes and f"{name[6:]}:" in markup
    }
    known = {found[1] for found in _DECLARATION.finditer(target.prolog)} | {None}
    entities = {own[1]: own[0] for own in _DECLARATION.finditer(ours.prolog) if own[1] not in known}
    if entities.keys() & set(re.findall(r"&([^\s&;]++);", markup)):
        lines = "".join(f"    {declaration}\n" for declaration in entities.values())
        doctype = next((own for own in _DOCTYPE.finditer(target.prolog) if own[1]), None)
        if not doctype:
            place, lines = root.start, f"<!DOCTYPE resources [\n{lines}]>\n"
        else:
            place, lines = doctype.end(), f" [\n{lines}]" if doctype[0] == doctype[1] else lines
        yield Edit(place, place, lambda: lines)
    if namespaces:
        yield Edit(root.start, root.inner, partial(with_attributes, target.tag(root), namespaces))
