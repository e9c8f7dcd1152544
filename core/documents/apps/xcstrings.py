"""Xcode's string catalogues: their finished pairs, and adding one language's drafts."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby

from mtfarm.core.documents.apps.xcstrings_syntax import UNITS, Catalogue, text_of
from mtfarm.core.documents.document import Document, Later
from mtfarm.core.documents.files import File
from mtfarm.core.documents.formats import Merged
from mtfarm.core.documents.pairs.keyed import keyed_units, missing_keys
from mtfarm.core.documents.plurals.groups import Plural, required_categories
from mtfarm.core.documents.resources.tree import Draft, Edit, Entry
from mtfarm.core.errors import InputError
from mtfarm.core.text.placeholders import Grammar, printf
from mtfarm.core.text.placeholders.grammar import placeholders_in

#: A key such as `account.edit-title` or `edit_title` names a text, and is none.
_NAME = re.compile(r"[a-zA-Z][\w%@-]++(?:\.[\w%@-]{2,}+)+|[a-zA-Z0-9]++_\w++")

_OBJECT = Entry("", 0, 0, 0, 0, children=[])
_LIST = replace(_OBJECT, is_list=True)


def read_units(
    file: File, langs: tuple[str, str], *, memory: bool = False
) -> Iterator[tuple[str, str, str]]:
    """Yield the (context, source, target) of each string that is finished in both languages."""
    catalogue = Catalogue(file)
    codes = [catalogue.code_of(lang, any_region=True) for lang in langs]
    ours, theirs = (_side(catalogue, code) for code in codes)
    for key in ours.keys() & theirs.keys():
        source, target = ours[key], theirs[key]
        if isinstance(source, Plural) or isinstance(target, Plural):  # One alone may vary.
            ours[key], theirs[key] = _as_plural(source), _as_plural(target)
    for unit in keyed_units(ours, theirs, langs, memory=memory) if len(set(codes)) > 1 else ():
        # One language alone may have moved its words into a substitution.
        if ("#@" in unit[1]) == ("#@" in unit[2]):
            yield unit


def mark_up(document: Document) -> None:
    ours = target = Catalogue(document.file)
    if document.existing and document.existing.text.strip():
        target = Catalogue(document.existing)
    source = ours.code_of(document.langs[0], any_region=True)
    if not any(source in ours.localizations(key) for key in ours.strings):
        document.check_language(0, ours.language)
    if target.code_of(document.langs[1]) == target.language:
        raise InputError(
            f"{target.file.name} has the source language {target.language}, which is not filled "
            "in. Use a system that translates from it."
        )
    _Update(document, ours, target, asks=True).run()


def merge(new: File, old: File, langs: tuple[str, str]) -> Merged:
    """Give `old` what `new` has in the target language, where it lacks that."""
    ours, target, document = Catalogue(new), Catalogue(old), Document(new, langs)
    _Update(document, ours, target, asks=False).run()

    def texts(catalogue: Catalogue) -> dict[str, list[tuple[str, str]]]:
        code = catalogue.code_of(langs[1])
        found = ((key, catalogue.localizations(key).get(code)) for key in catalogue.strings)
        return {key: [own for own in catalogue.units(at) if own[1]] for key, at in found if at}

    drafts = texts(ours)
    kept = sum(bool(own) and own != drafts.get(key, own) for key, own in texts(target).items())
    return Merged(document.render(()), kept)


@dataclass(frozen=True)
class _Part:
    """A value that a translation has. Nothing is requested until it is drafted."""

    #: The value whose type it has, and which is copied if it has no members.
    like: Entry = field(default_factory=lambda: _OBJECT)
    members: Mapping[str, "_Part"] = field(default_factory=dict)
    #: Requests the members of a unit.
    ask: Callable[[], list[Draft]] | None = None


class _Update:
    """Gives the `target` what it lacks in one language. It may be the same file as `ours`.

    A localization that `ours` has is copied. Any other is drafted, if this `asks`.
    """

    def __init__(self, document: Document, ours: Catalogue, target: Catalogue, asks: bool) -> None:
        self._document, self._ours, self._target, self._asks = document, ours, target, asks
        self._source_code = ours.code_of(document.langs[0], any_region=True)
        self._given_code, self._code = (own.code_of(document.langs[1]) for own in (ours, target))
        self._required = required_categories(document.langs[1])
        self._numbers = {key: number for number, key in enumerate(ours.strings, 1)}
        document.write_into(target.file)

    def run(self) -> None:
        # The many small pieces of syntax between two texts make one edit.
        runs = groupby(self._edits(), lambda edit: (*edit[:2], isinstance(edit[2], str)))
        for (start, end, is_syntax), run in runs:
            pieces = (piece for _, _, piece in run)
            for piece in ["".join(map(str, pieces))] if is_syntax else pieces:
                write = partial(str, piece) if isinstance(piece, str) else piece
                self._document.edit(start, end, write)

    def _edits(self) -> Iterator[Edit]:
        ours, target = self._ours, self._target
        follows, new = (
            dict(missing_keys(ours.strings, target.strings)),
            defaultdict[str | None, list[Draft]](list),
        )
        for key in ours.strings:
            old = target.localizations(key).get(self._code)
            if not (ours.is_open(key) and target.is_open(key) and (part := self._wanted(key, old))):
                continue
            if key in follows:
                new[follows[key]].append(self._draft(key, self._string(key, part)))
            elif old:
                yield from self._filled(old, part, self._source_texts(key))
            elif parent := target.members(target.strings[key]).get("localizations"):
                yield from target.inserted(parent, [self._draft(self._code, part)])
            else:
                draft = self._draft("localizations", _Part(members={self._code: part}))
                yield from target.inserted(target.strings[key], [draft])
        for before, drafts in new.items():
            if target.strings:
                after = None if before is None else target.strings[before]
                yield from target.added(target.table, after, drafts)
            else:
                yield from target.rewritten(target.table, drafts)

    def _string(self, key: str, localization: _Part) -> _Part:
        """Return a string that the target lacks: its notes, its source and this localization."""
        own = self._ours.localizations(key).items()
        parts = {code: _copied(entry) for code, entry in own if code == self._source_code}
        both = _Part(members=dict(sorted((parts | {self._code: localization}).items())))
        members = {**_copied(self._ours.strings[key]).members, "localizations": both}
        return _Part(members=dict(sorted(members.items())))

    def _source_texts(self, key: str) -> set[str]:
        source = self._ours.localizations(key).get(self._source_code)
        return {text for _, text in self._ours.units(source)} if source else {key}

    def _wanted(self, key: str, old: Entry | None) -> _Part | None:
        """Return a string's localization, or `None` if there is nothing to write."""
        ours, own = self._ours, self._ours.localizations(key)
        given = own.get(self._given_code) if ours is not self._target else None
        if given and not _is_blank(ours, given, self._source_texts(key)):
            return _copied(given)
        source = own.get(self._source_code)
        if source:
            has_text = any(text.strip() for _, text in ours.units(source))
        else:
            has_text = self._source_code == ours.language and _is_text(key)
        if not (self._asks and has_text):
            return None
        text = _value(ours, ours.members(source).get("stringUnit")) if source else key
        is_plain = not source or set(ours.members(source)) == {"stringUnit"}
        variations = self._target.members(self._target.members(old).get("variations"))
        if is_plain and "plural" in variations:  # A translator may vary what the source does not.
            plural = self._plural({"other": text}, key, key)
            return _Part(members={"variations": _Part(members={"plural": plural})})
        if source:
            return self._translated(source, key, key)
        return _Part(members={"stringUnit": _Part(ask=partial(self._ask, [text], key, key))})

    def _translated(self, entry: Entry, key: str, context: str) -> _Part:
        """Return the translation of a part of the source's localization."""
        ours = self._ours
        if entry.key in UNITS:
            texts, is_set = [text for _, text in ours.units(entry)], entry.key == "stringSet"
            return _Part(ask=partial(self._ask, texts, key, context, is_set=is_set))
        if forms := ours.plural(entry):
            return self._plural({n: _value(ours, unit) for n, unit in forms.items()}, key, context)
        members = {
            child.key: self._translated(child, key, _context(context, entry, child))
            for child in entry.children or ()
        }
        return _copied(entry) if entry.is_list else _Part(entry, members)

    def _plural(self, texts: dict[str, str], key: str, context: str) -> _Part:
        plural = Plural({name: text for name, text in texts.items() if text} or texts)

        def ask(name: str) -> list[Draft]:
            first, form = len(self._document.messages), plural.forms(self._document.langs)[name]
            grammar, number = _grammar(plural.texts[form.source]), self._numbers[key]
            value = plural.ask(self._document, form, context, number, grammar=grammar)
            return [self._state(first), self._text("value", value)]

        names = sorted(plural.forms(self._document.langs))
        units = {name: _Part(ask=partial(ask, name)) for name in names}
        return _Part(members={n: _Part(members={"stringUnit": own}) for n, own in units.items()})

    def _ask(self, texts: list[str], key: str, context: str, is_set: bool = False) -> list[Draft]:
        document, number = self._document, self._numbers[key]
        first = len(document.messages)
        for text in texts:
            document.reserve(text)
        asked = (document.ask_message(own, context, number, grammar=_grammar(own)) for own in texts)
        values = [self._text(None if is_set else "value", value) for value in asked]
        content = Draft("values", _LIST, self._ours, children=values) if is_set else values[0]
        return [self._state(first), content]

    def _state(self, first: int) -> Draft:
        """Return the state of a unit whose messages start with this one."""
        document, messages = self._document, self._document.messages[first:]

        def state() -> str:
            is_exact = all(own.remembered and not own.borrowed for own in messages)
            return "translated" if is_exact and document.approve_matches else "needs_review"

        return self._text("state", state)

    def _text(self, key: str | None, text: Later) -> Draft:
        return Draft(key, _OBJECT, self._ours, text)

    def _draft(self, key: str | None, part: _Part) -> Draft:
        children = None if part.like.children is None else self._drafts(part)
        return Draft(key, part.like, self._ours, children=children)

    def _drafts(self, part: _Part) -> list[Draft]:
        if part.ask:
            return part.ask()
        members = part.members.items()
        return [self._draft(None if part.like.is_list else key, own) for key, own in members]

    def _filled(self, old: Entry, part: _Part, sources: set[str]) -> Iterator[Edit]:
        """Fill in a part of an earlier localization. Where that has any text, its shape stays."""
        target = self._target
        if _is_blank(target, old, sources):
            yield from target.rewritten(old, self._drafts(part))
        elif old.key not in UNITS:
            members = target.members(old)
            for name, own in part.members.items():
                if name in members and own.like.children is not None:
                    yield from self._filled(members[name], own, sources)
            needed = {"plural": self._required, "device": part.members}.get(old.key, ())
            missing = (name for name in part.members if name in needed and name not in members)
            yield from target.inserted(old, [self._draft(n, part.members[n]) for n in missing])


def _copied(entry: Entry) -> _Part:
    children = enumerate(entry.children or ())
    return _Part(entry, {str(n) if entry.is_list else own.key: _copied(own) for n, own in children})


def _is_blank(catalogue: Catalogue, entry: Entry, sources: set[str]) -> bool:
    """Whether it has no translation. Xcode starts some as `new` copies of the source."""
    units = catalogue.units(entry)
    return all(not text.strip() or (state == "new" and text in sources) for state, text in units)


def _is_text(key: str) -> bool:
    return bool(key.strip()) and not _NAME.fullmatch(key)


def _value(catalogue: Catalogue, unit: Entry | None) -> str:
    return text_of(catalogue.members(unit).get("value"))


def _context(context: str, parent: Entry, child: Entry) -> str:
    """A string's key is followed by the name of each device and substitution that a text is for."""
    is_choice = parent.key in ("device", "substitutions", "width")
    return f"{context[:1000]} ({child.key})" if is_choice else context


def _grammar(text: str) -> Grammar | None:
    """Only a text with placeholders is formatted. In `100% sure`, printf would find `% s`."""
    grammar = printf.STRING_CATALOGUE
    found = placeholders_in(grammar.parse(text)) if grammar.fit(text) else []
    return grammar if found and not any(own.text.startswith("% ") for own in found) else None


def _side(catalogue: Catalogue, code: str) -> dict[str, str | Plural]:
    """Return a language's finished texts by their contexts. The source's need no state."""
    side: dict[str, str | Plural] = {}

    def finished(unit: Entry) -> str:
        state, text = next(catalogue.units(unit))
        return text if state == "translated" or code == catalogue.language else ""

    def add(entry: Entry, context: str) -> None:
        if entry.key == "stringUnit" and finished(entry):
            side[context] = finished(entry)
        elif forms := catalogue.plural(entry):
            if texts := {name: finished(unit) for name, unit in forms.items() if finished(unit)}:
                side[context] = Plural(texts)
        else:
            for child in entry.children or ():
                add(child, _context(context, entry, child))

    for key in catalogue.strings:
        if own := catalogue.localizations(key).get(code):
            add(own, key)
        elif code == catalogue.language and _is_text(key):
            side[key] = key
    return side


def _as_plural(text: str | Plural) -> Plural:
    return Plural({"other": text}) if isinstance(text, str) else text
