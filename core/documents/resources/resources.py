"""Translating a file of messages by key, and adding to an earlier target what that lacks.

A first translation edits the source's values in place. An update walks the source and the target
together, and writes each missing entry in the target's style. Merging is an update from a draft.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from itertools import pairwise

from mtfarm.core.documents.document import Document, Later, has_words
from mtfarm.core.documents.files import File
from mtfarm.core.documents.formats import Merged
from mtfarm.core.documents.pairs.keyed import Side
from mtfarm.core.documents.plurals.groups import Form, Plural
from mtfarm.core.documents.resources.messages import Messages
from mtfarm.core.documents.resources.shapes import (
    Group,
    Member,
    Role,
    Shape,
    entry_for,
    keyed_entries,
    target_entry,
)
from mtfarm.core.documents.resources.tree import Draft, Entry, Piece, Resource
from mtfarm.core.documents.resources.values import is_text
from mtfarm.core.errors import InputError
from mtfarm.core.text.languages import is_language


def mark_up(syntax: type[Resource], document: Document) -> None:
    source = _read(syntax, document.file, document.langs[0])
    languages, existing = source.declared_languages(), document.existing
    if not any(is_language(code, source.lang) for code in languages):
        document.check_language(0, next(iter(languages), None))
    if existing and not _is_blank(existing):
        target = _read(syntax, existing, document.langs[1])
        if code := _other_language(target):
            raise InputError(f"{existing.name} is in {code}, not {target.lang}. Name another file.")
    elif len(languages) > 1:  # A file of several languages is its own target.
        target = Shape(source.resource, document.langs[1])
    else:
        _Translation(document, source).edit_all()
        return
    _Update(document, source, target, Messages(document, source)).edit_all()
    document.write_into(target.resource.file)


def merge(syntax: type[Resource], new: File, old: File, langs: tuple[str, str]) -> Merged:
    """Add to `old` what it lacks of the draft `new`."""
    if _is_blank(old) or _other_language(target := _read(syntax, old, langs[1])):
        return Merged(new.encode(new.text), 0)
    document, draft = Document(old, (langs[1], langs[1])), _read(syntax, new, langs[1])
    update = _Update(document, draft, target, None)
    update.edit_all()
    return Merged(document.render(()), update.kept)


def read_side(syntax: type[Resource], file: File, lang: str) -> Side:
    shape = _read(syntax, file, lang)
    if code := _other_language(shape):
        raise InputError(f"{file.name} is in {code}, not {lang}.")
    return dict(pair for _, top, path in _tops(shape) for pair in _texts(shape, top, path))


def declared_language(syntax: type[Resource], file: File) -> str | None:
    languages = _read(syntax, file, "und").declared_languages()
    return languages[0] if len(languages) == 1 else None


class _Translation:
    """Edits a file into its translation."""

    def __init__(self, document: Document, shape: Shape) -> None:
        self._document, self._shape, self._file = document, shape, shape.resource
        self._messages = Messages(document, shape)

    def edit_all(self) -> None:
        for number, top, path in _tops(self._shape):
            if top is not self._file.roots[number]:
                self._rename(top, self._document.langs[1])
            self._edit_members(top, path)

    def _edit_members(self, parent: Entry, path: str) -> None:
        entries = parent.children or []
        previous = {entry.start: before for before, entry in pairwise(entries)}
        for member in self._shape.members(parent, path):
            if isinstance(member, Group):
                self._edit_plural(member, parent, previous, _plural_key(path, member))
                continue
            entry, key = member.entry, _joined(path, member.key)
            if member.role is Role.LANGUAGE:
                self._replace(entry, partial(_locale, self._shape, self._document.langs[1]))
            elif member.role is Role.CONTENT and entry.children:
                self._edit_members(entry, key)
            elif member.role is Role.CONTENT and (text := _text(self._shape, entry)):
                self._replace(entry, self._messages.ask(text, key))

    def _edit_plural(
        self, group: Group, parent: Entry, previous: Mapping[int, Entry], key: str
    ) -> None:
        """Write the target's forms in the places of the source's, and add or remove the rest."""
        forms = group.forms(self._document.langs)
        slots = sorted(group.entries.values(), key=lambda entry: entry.start)
        keys = [entry.key for entry in slots]
        keys = keys if forms.keys() == set(keys) else list(forms)
        ask = partial(self._messages.ask_form, group.plural, key=key)
        for entry, name in zip(slots, keys, strict=False):
            self._rename(entry, name)
            self._replace(entry, ask(forms[name]))
        for entry in slots[len(keys) :]:
            _edit(self._document, previous[entry.start].end, entry.end, "")
        drafts = [
            Draft(name, group.entries[forms[name].source], self._file, ask(forms[name]))
            for name in keys[len(slots) :]
        ]
        for edit in self._file.added(parent, slots[-1], drafts) if drafts else ():
            _edit(self._document, *edit)

    def _rename(self, entry: Entry, key: str) -> None:
        if key != entry.key:
            _edit(self._document, entry.start, entry.key_end, self._file.written_key(entry, key))

    def _replace(self, entry: Entry, text: Later) -> None:
        _replace(self._document, self._file, entry, text)


class _Update:
    """Adds to a target what it lacks of a source. Without `messages`, the source is a draft."""

    def __init__(
        self, document: Document, source: Shape, target: Shape, messages: Messages | None
    ) -> None:
        self._document, self._source, self._target = document, source, target
        self._messages, self._file = messages, target.resource
        #: How many of the target's texts differ from the source's.
        self.kept = 0

    def edit_all(self) -> None:
        for number, top, path in _tops(self._source):
            root = self._file.root(number)
            languages = self._target.languages(root)
            has_key = top is not self._source.resource.roots[number]
            if own := target_entry(languages, self._target.lang):
                self._update(top, own, path)
            elif not (languages or (has_key and not root.children)):
                self._update(top, root, path)
            elif draft := self._draft(Member(self._target.lang, top), path):
                self._add(root, root.children[-1] if root.children else None, [draft])

    def _update(self, ours: Entry, theirs: Entry, path: str) -> None:
        """Fill in the target's map or list from the source's."""
        if not (
            theirs.is_empty or (theirs.children is not None and theirs.is_list == ours.is_list)
        ):
            return
        present, drafts = dict(keyed_entries(theirs)), list[Draft]()
        after = theirs.children[-1] if theirs.children and ours.is_list else None
        for key, member, form in self._wanted(ours, path, present):
            if not (own := present.get(key)):
                draft = self._new(key, member, form, path)
                drafts += [draft._replace(key=None) if ours.is_list else draft] if draft else []
                continue
            if not ours.is_list:
                self._add(theirs, after, drafts)
                after, drafts = own, []
            self._fill(own, member, form, path)
        self._add(theirs, after, drafts)

    def _wanted(
        self, parent: Entry, path: str, present: Mapping[str, Entry]
    ) -> Iterator[tuple[str, Member | Group, Form | None]]:
        """Yield each key that the target should have, with its source."""
        for member in self._source.members(parent, path):
            if isinstance(member, Member):
                yield member.key, member, None
                continue
            forms = member.forms(self._document.langs)
            if not self._messages:
                given = {entry.key: name for name, entry in member.entries.items()}
                forms = {k: f._replace(source=given[k]) for k, f in forms.items() if k in given}
            begun = any(key in present for key in forms)
            for key, form in forms.items():
                if key in present or not (begun and form.optional):
                    yield key, member, form

    def _fill(self, own: Entry, member: Member | Group, form: Form | None, path: str) -> None:
        entry = _entry(member, form)
        if isinstance(member, Member) and member.role is not Role.CONTENT:
            return
        if isinstance(member, Member) and entry.children:
            self._update(entry, own, _joined(path, member.key))
        elif own.is_empty and has_words(entry.text or "") and not own.is_fixed:
            _replace(self._document, self._file, own, self._text(member, form, path))
        elif own.text and entry.text:
            self.kept += own.text != entry.text

    def _new(self, key: str, member: Member | Group, form: Form | None, path: str) -> Draft | None:
        """Return the entry to add for a key that the target's map or list lacks, if any."""
        entry = _entry(member, form)
        if isinstance(member, Member) and member.role is not Role.CONTENT:
            return None
        if isinstance(member, Member) and entry.children is not None:
            return self._draft(member, _joined(path, key))
        if _joined(path, key) in self._paths:
            return None
        text = None if entry.text is None else self._text(member, form, path)
        return Draft(key, entry, self._source.resource, text)

    def _draft(self, member: Member, path: str) -> Draft | None:
        """Return the map or list at `path`, unless the target needs none of its content."""
        parent, drafts, needed = member.entry, [], not member.entry.children
        for key, own, form in self._wanted(parent, path, {}):
            draft = self._new(key, own, form, path)
            needed |= draft is not None
            if isinstance(own, Member) and own.role is Role.NOTE:
                draft = self._copy(key, own.entry)
            if draft:
                drafts.append(draft._replace(key=None) if parent.is_list else draft)
        return Draft(member.key, parent, self._source.resource, None, drafts) if needed else None

    def _copy(self, key: str | None, entry: Entry) -> Draft:
        text = None if entry.text is None else partial(str, entry.text)
        if entry.children is None:
            return Draft(key, entry, self._source.resource, text)
        children = [self._copy(None if entry.is_list else own.key, own) for own in entry.children]
        return Draft(key, entry, self._source.resource, None, children)

    def _text(self, member: Member | Group, form: Form | None, path: str) -> Later:
        if self._messages and isinstance(member, Group) and form:
            return self._messages.ask_form(member.plural, form, _plural_key(path, member))
        if (
            self._messages
            and isinstance(member, Member)
            and (text := _text(self._source, member.entry))
        ):
            return self._messages.ask(text, _joined(path, member.key))
        return partial(str, _entry(member, form).text)

    def _add(self, parent: Entry, after: Entry | None, drafts: list[Draft]) -> None:
        if drafts and parent.is_fixed:
            raise self._file.error(parent.value, "keys cannot be added to a map of this form")
        for edit in self._file.added(parent, after, drafts) if drafts else ():
            _edit(self._document, *edit)

    @cached_property
    def _paths(self) -> set[str]:
        """The full keys of the target's values. It may have as `a.b` what the source nests."""

        def paths(parent: Entry, path: str) -> Iterator[str]:
            for key, entry in keyed_entries(parent):
                own = _joined(path, key)
                yield from [own] if entry.children is None else paths(entry, own)

        tops = _tops(self._target, target_entry)
        return {own for _, top, path in tops for own in paths(top, path)}


def _read(syntax: type[Resource], file: File, lang: str) -> Shape:
    resource = syntax(file)
    resource.parse()
    return Shape(resource, lang)


def _is_blank(file: File) -> bool:
    return (
        "".join(file.text[:100].split()) in ("", "{}", "[]", "---") and not file.text[100:].strip()
    )


def _other_language(shape: Shape) -> str | None:
    """Return the one language that a file names, if it is not the one that it should be."""
    languages = shape.declared_languages()
    return (
        languages[0] if len(languages) == 1 and not is_language(languages[0], shape.lang) else None
    )


def _tops(
    shape: Shape, choose: Callable[[Mapping[str, Entry], str], Entry | None] = entry_for
) -> Iterator[tuple[int, Entry, str]]:
    """Yield each document's number, the entry that holds its messages, and the path of that."""
    for number, root in enumerate(shape.resource.roots):
        languages = shape.languages(root)
        if top := choose(languages, shape.lang) if languages else root:
            yield number, top, f"#{number + 1}" if number and not languages else ""


def _texts(shape: Shape, parent: Entry, path: str) -> Iterator[tuple[str, str | Plural]]:
    for member in shape.members(parent, path):
        if isinstance(member, Group):
            yield _plural_key(path, member), member.plural
        elif member.role is Role.CONTENT and member.entry.children:
            yield from _texts(shape, member.entry, _joined(path, member.key))
        elif member.role is Role.CONTENT and (text := _text(shape, member.entry)):
            yield _joined(path, member.key), text


def _text(shape: Shape, entry: Entry) -> str | None:
    return entry.text if entry.text and is_text(entry.key, entry.text, shape.lang) else None


def _entry(member: Member | Group, form: Form | None) -> Entry:
    if isinstance(member, Member):
        return member.entry
    assert form
    return member.entries[form.source]


def _joined(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key


def _plural_key(path: str, group: Group) -> str:
    """A plural has the key of its form `other`, which is all that a Japanese file shows of it."""
    return _joined(path, f"{group.stem}other")


def _locale(shape: Shape, lang: str) -> str:
    return lang.replace("-", "_") if shape.is_arb else lang


def _replace(document: Document, file: Resource, entry: Entry, text: Later) -> None:
    """Give an entry this text. If that is the one that it has, it keeps its quotes and escapes."""

    def write() -> str:
        new = text()
        return file.text[entry.value : entry.end] if new == entry.text else file.written(entry, new)

    document.edit(entry.value, entry.end, write)


def _edit(document: Document, start: int, end: int, piece: Piece) -> None:
    document.edit(start, end, partial(str, piece) if isinstance(piece, str) else piece)
