"""The conventions of message files: which keys name a language, a plural's form, or a note."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from pathlib import PurePath
from typing import NamedTuple

import langcodes
from babel import localedata

from mtfarm.core.documents.plurals.groups import Form, Plural
from mtfarm.core.documents.resources.tree import Entry, Resource
from mtfarm.core.text.languages import base_language, is_language
from mtfarm.core.text.plural_rules import CATEGORIES, categories, category
from mtfarm.core.text.spans import find_placeholders

_CODE = re.compile(r"([a-z]{2,3})(?:[-_][A-Z][a-z]{3})?(?:[-_](?:[A-Z]{2}|\d{3}))?")
_FORM = re.compile(rf"(|.*?[._](ordinal_)?)({'|'.join(CATEGORIES)})", re.DOTALL)
_NOTE = re.compile(r"@@.*|\$schema|//.*|_+comments?\d*|_.*\.comment", re.DOTALL)
#: Rails' settings, under the language's key.
_SETTING = re.compile(
    r"(?:date|time|datetime)\.(?:formats|order)|number\.(?:[\w.]+\.)?format|i18n\.(?:plural|transliterate)"
)
#: The keys that hold a message's text, each with those that may stand beside it as notes.
_MESSAGES = {
    "defaultMessage": "id description file start end line col meta",
    "string": "context developer_comment character_limit",
    "translation": "id description",
    "other": "id description hash leftdelim rightdelim leftDelim rightDelim",
}
_EXTENSION_KEYS = {"message", "description", "placeholders", "example", "comment", "hash"}

#: The numbers that stand for i18next's older forms, where these are not CLDR's in their order.
_NUMBERED = dict.fromkeys(("fa", "ka", "ky", "tt", "ug"), (5,)) | {
    "cy": (1, 2, 5, 8),
    "he": (1, 2, 20, 21),
    "lv": (1, 2, 0),
    "sl": (5, 1, 2, 3),
}


class Role(Enum):
    #: A text, a value for the program, or a map or list of such.
    CONTENT = auto()
    #: It is about the messages. It is copied, and is not missed in a target that lacks it.
    NOTE = auto()
    #: Its value is the file's language.
    LANGUAGE = auto()


class Member(NamedTuple):
    #: What identifies it among its siblings.
    key: str
    entry: Entry
    role: Role = Role.CONTENT


@dataclass(frozen=True)
class Group:
    """The sibling entries that are the forms of one plural. Their keys start with `stem`."""

    stem: str
    entries: Mapping[str, Entry]
    ordinal: bool = False
    #: Whether it has i18next's older keys: `key` and `key_plural`, or `key_0`, `key_1` and so on.
    is_numbered: bool = False

    @cached_property
    def plural(self) -> Plural:
        return Plural({name: own.text or "" for name, own in self.entries.items()}, self.ordinal)

    def forms(self, langs: tuple[str, str]) -> dict[str, Form]:
        """Return the forms of its translation, by their keys."""
        forms = self.plural.forms(langs)
        if self.is_numbered:
            return {key: forms[name] for key, name in _numbered_keys(self.stem, langs[1]).items()}
        keys = {name: entry.key for name, entry in self.entries.items()}
        return {keys.get(name, self.stem + name): form for name, form in forms.items()}


class Shape:
    """What the keys of one file, which is in the language `lang`, mean."""

    def __init__(self, resource: Resource, lang: str) -> None:
        self.resource, self.lang = resource, lang
        self._is_nested = resource.format in ("json", "yaml")

    def languages(self, root: Entry) -> dict[str, Entry]:
        """Return a document's entries by their keys, if those are all languages, as in Rails."""
        entries = {own.key: own for own in root.children or ()} if self._is_nested else {}
        for key, entry in entries.items():
            is_map = entry.is_empty or (entry.children is not None and not entry.is_list)
            if not (is_map and names_language(key, f"{self.resource.file.name} {self.lang}")):
                return {}
        return entries

    def declared_languages(self) -> list[str]:
        found: list[str] = []
        for root in self.resource.roots:
            found += self.languages(root)
            found += (
                own.text for own in root.children or () if own.text and self._is_locale(own, root)
            )
        return list(dict.fromkeys(found))

    def members(self, parent: Entry, path: str) -> Iterator[Member | Group]:
        """Yield the members of the entry at `path`, with each plural where its first form is."""
        entries = parent.children or ()
        if parent.is_list:
            yield from (Member(key, entry) for key, entry in keyed_entries(parent))
            return
        notes, groups = (
            self._notes(parent),
            self._groups(parent) if self._is_nested and not parent.is_fixed else [],
        )
        grouped = {entry.start: group for group in groups for entry in group.entries.values()}
        for entry in entries:
            if group := grouped.get(entry.start):
                if entry.start == min(own.start for own in group.entries.values()):
                    yield group
            elif not path and self._is_locale(entry, parent):
                yield Member(entry.key, entry, Role.LANGUAGE)
            elif entry.key in notes or self._is_note(entry, path):
                yield Member(entry.key, entry, Role.NOTE)
            else:
                yield Member(entry.key, entry)

    @cached_property
    def is_extension(self) -> bool:
        """Whether it is a browser extension's file, in which each key has an object's `message`."""
        entries = [own for root in self.resource.roots for own in root.children or ()]
        keys = [
            {own.key for own in entry.children or ()}
            for entry in entries
            if not _NOTE.fullmatch(entry.key)
        ]
        named = PurePath(self.resource.file.name).name == "messages.json"
        fits = ("message" in own and (named or own <= _EXTENSION_KEYS) for own in keys)
        return self.resource.format == "json" and bool(keys) and all(fits)

    @cached_property
    def is_arb(self) -> bool:
        keys = (own.key for root in self.resource.roots for own in root.children or ())
        return self.resource.format == "arb" or "@@locale" in keys

    def _is_locale(self, entry: Entry, root: Entry) -> bool:
        """ARB has `@@locale`, and Angular has `locale` beside its `translations`."""
        if entry.key == "locale" and len(root.children or ()) == 2:
            return any(own.key == "translations" for own in root.children or ())
        return entry.key == "@@locale" and entry.text is not None

    def _is_note(self, entry: Entry, path: str) -> bool:
        if self._is_nested and _SETTING.fullmatch(f"{path}.{entry.key}"):
            return True
        if self.resource.format not in ("json", "arb"):
            return False
        is_about = entry.key.startswith("@") and (self.is_arb or entry.children is not None)
        return is_about or bool(_NOTE.fullmatch(entry.key))

    def _notes(self, parent: Entry) -> set[str]:
        """Return the keys that are about the message, if this map is one with its description."""
        keys = {entry.key for entry in parent.children or ()}
        if "message" in keys and (self.is_extension or keys == {"message", "comment"}):
            return set() if parent is self.resource.roots[0] else keys - {"message"}
        for text, notes in _MESSAGES.items() if self._is_nested else ():
            if text in keys and (others := keys - {text, *CATEGORIES}) <= set(notes.split()):
                return others
        return keys - {"defaultMessage"} if "defaultMessage" in keys and len(keys) < 5 else set()

    def _groups(self, parent: Entry) -> list[Group]:
        texts = {own.key: own for own in parent.children or () if own.text is not None}
        stems = defaultdict[tuple[str, bool], dict[str, Entry]](dict)
        for key, entry in texts.items():
            if key.endswith(CATEGORIES) and (found := _FORM.fullmatch(key)):
                stems[found[1], bool(found[2])][found[3]] = entry
        groups = []
        for (stem, ordinal), entries in stems.items():
            counts = "other" in entries and any(find_placeholders(entries["other"].text or ""))
            # i18next takes the bare key for a form that has none of its own.
            if counts and stem.endswith("_") and "one" not in entries and stem[:-1] in texts:
                entries = {"one": texts[stem[:-1]]} | entries
            others = () if stem else {own.key for own in parent.children or ()} - entries.keys()
            listed = not all(key.isdecimal() or key in _MESSAGES["other"].split() for key in others)
            if self._is_plural(entries, ordinal, counts) and (counts or not listed):
                groups.append(Group(stem, entries, ordinal))
        if self._is_i18next:
            groups += self._numbered_groups(
                texts, {own.start for g in groups for own in g.entries.values()}
            )
        return [
            group for group in groups if not any(own.is_fixed for own in group.entries.values())
        ]

    def _is_plural(self, entries: Mapping[str, Entry], ordinal: bool, counts: bool) -> bool:
        """`step_one`, `step_two` and `step_other` are no plural, and nor is an `other` alone."""
        own = categories(self.lang, ordinal=ordinal)
        if "other" not in entries:  # Russian has no use for it with whole numbers.
            return {"one", "few", "many"} <= entries.keys() <= own.keys()
        if len(entries) == 1:
            return counts and len(own) == 1
        return counts or entries.keys() <= {"zero", *own}

    def _numbered_groups(self, texts: Mapping[str, Entry], taken: set[int]) -> Iterator[Group]:
        suffix = "_plural" if len(_numbered_keys("", self.lang)) == 2 else "_0"
        for stem in (key.removesuffix(suffix) + "_" for key in texts if key.endswith(suffix)):
            keys = _numbered_keys(stem, self.lang)
            entries = {name: texts[key] for key, name in keys.items() if key in texts}
            whole = keys.keys() <= texts.keys() and not any(
                own.start in taken for own in entries.values()
            )
            if whole and (len(keys) > 1 or "{{count" in (texts[stem + "0"].text or "")):
                taken.update(own.start for own in entries.values())
                yield Group(stem, entries, is_numbered=True)

    @cached_property
    def _is_i18next(self) -> bool:
        return self.resource.format == "json" and "{{" in self.resource.text


def keyed_entries(parent: Entry) -> Sequence[tuple[str, Entry]]:
    """Return the members with their keys. An item's is its `id` if all have one, or its number."""
    entries = parent.children or ()
    if not parent.is_list:
        return [(entry.key, entry) for entry in entries]
    ids = [next((c.text for c in own.children or () if c.key == "id"), None) for own in entries]
    if all(own and len(own) < 200 for own in ids) and len(set(ids)) == len(ids):
        return [(own or "", entry) for own, entry in zip(ids, entries, strict=True)]
    return [(str(number), entry) for number, entry in enumerate(entries)]


def names_language(key: str, hints: str) -> bool:
    """Whether a key is a language's code. One of three letters must be among the `hints`."""
    if not (found := _CODE.fullmatch(key)) or not langcodes.tag_is_valid(key):
        return False
    return len(found[1]) == 2 or (
        found[1] in re.split(r"[\W_]", hints) and localedata.exists(found[1])
    )


def entry_for(languages: Mapping[str, Entry], lang: str) -> Entry | None:
    """Return the entry whose key is this language, with this region if there is such a one."""
    found = [key for key in languages if is_language(key, lang)]
    exact = [key for key in found if key.replace("_", "-") == lang]
    return languages[(exact or found)[0]] if found else None


def target_entry(languages: Mapping[str, Entry], lang: str) -> Entry | None:
    """Return the entry to fill in. Among several languages, that is never another region's."""
    region = langcodes.Language.get(lang).territory
    if region and len(languages) > 1:
        regions = {key: langcodes.Language.get(key).territory for key in languages}
        languages = {key: own for key, own in languages.items() if regions[key] in (None, region)}
    return entry_for(languages, lang)


def _numbered_keys(stem: str, lang: str) -> dict[str, str]:
    """Return the category of each of the keys that i18next had before version 21."""
    samples = (own[0] for own in categories(lang).values())
    usual = [number for number in samples if isinstance(number, int) and number < 1_000_000]
    names = [category(number, lang) for number in _NUMBERED.get(base_language(lang), usual)]
    if len(names) == 2:
        return {stem[:-1]: names[0], f"{stem}plural": names[1]}
    return {f"{stem}{number}": name for number, name in enumerate(names)}
