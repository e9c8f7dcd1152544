"""The structure of Xcode's string catalogues, which hold each string in every language.

A localization is a `stringUnit`, a `stringSet` of phrases, or `variations` by plural or device,
which are localizations again. It may also have `substitutions`, each of which has variations.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace

import langcodes

from mtfarm.core.documents.files import File
from mtfarm.core.documents.resources.json import JsonFile
from mtfarm.core.documents.resources.tree import MAX_DEPTH, Draft, Edit, Entry
from mtfarm.core.errors import InputError
from mtfarm.core.text.languages import is_language, normal_code

#: A catalogue has five values for each string in each language.
MAX_VALUES = 2_000_000

UNITS = ("stringUnit", "stringSet")

_SURROGATE = re.compile("[\ud800-\udfff]")
#: Xcode's own codes for some languages.
_CODES = {"zh": "zh-Hans", "zh-CN": "zh-Hans", "zh-TW": "zh-Hant", "no": "nb"}


class Catalogue(JsonFile):
    """Its `strings` by their keys, which are often whole texts."""

    format = "xcstrings"

    def __init__(self, file: File) -> None:
        super().__init__(file)
        self.parse()
        top = self.members(self.roots[0]) if self.roots else {}
        if "strings" not in top or not (language := text_of(top.get("sourceLanguage"))):
            raise InputError(f"{file.name} is no string catalogue: it lacks its sourceLanguage.")
        self.language, self.table = language, top["strings"]
        self.strings = self.members(self.table)
        self._codes = {code for string in self.strings for code in self.localizations(string)}

    def attach(self, parents: Sequence[Entry], entry: Entry) -> None:
        self._entries += 1
        if self._entries > MAX_VALUES:
            raise InputError(f"{self.file.name} has over {MAX_VALUES:,} values. Split it.")
        if len(parents) > MAX_DEPTH:
            raise self.error(entry.value, f"the nesting goes over {MAX_DEPTH} levels")
        if any(own and _SURROGATE.search(own) for own in (entry.key, entry.text)):
            raise self.error(entry.start, "a string has half of a surrogate pair")
        siblings = parents[-1].children if parents else self.roots
        assert siblings is not None
        siblings.append(entry)

    def members(self, entry: Entry | None) -> dict[str, Entry]:
        if entry and (entry.children is None or entry.is_list):
            raise self.error(entry.value, "a string catalogue needs an object here")
        return {child.key: child for child in entry.children or ()} if entry else {}

    def localizations(self, key: str) -> dict[str, Entry]:
        return self.members(self.members(self.strings.get(key)).get("localizations"))

    def is_open(self, key: str) -> bool:
        """Whether a string is to be translated. A stale one is no longer in the program."""
        own = self.members(self.strings.get(key))
        closed = (flag := own.get("shouldTranslate")) and self.text[
            flag.value : flag.end
        ] == "false"
        return not closed and text_of(own.get("extractionState")) != "stale"

    def code_of(self, lang: str, *, any_region: bool = False) -> str:
        """Return the file's code for a language, such as `pt-BR` for `pt`, or the one to add."""
        codes = [own for own in (self.language, *sorted(self._codes)) if is_language(own, lang)]
        exact = [own for own in codes if normal_code(own) == lang]
        likely = [own for own in codes if _likely(normal_code(own)) == _likely(lang)]
        return (exact or likely or codes * any_region or [_CODES.get(lang, lang)])[0]

    def units(self, entry: Entry) -> Iterator[tuple[str, str]]:
        """Yield the state and the text of each unit or phrase in a part of a localization."""
        if entry.key not in UNITS:
            for child in entry.children or ():
                yield from self.units(child)
            return
        own = self.members(entry)
        phrases = own["values"].children if "values" in own else None
        for text in map(text_of, phrases) if phrases else [text_of(own.get("value"))]:
            yield text_of(own.get("state")), text

    def plural(self, entry: Entry) -> dict[str, Entry]:
        """Return the `stringUnit` of each category, if this is a plural's map of them."""
        forms = self.members(entry).items() if entry.key == "plural" else ()
        units = {name: self.members(form).get("stringUnit") for name, form in forms}
        return {name: unit for name, unit in units.items() if unit}

    def rewritten(self, parent: Entry, drafts: Sequence[Draft]) -> Iterator[Edit]:
        """Replace all of an object's members."""
        self.members(parent)
        yield from self.added(replace(parent, children=[], end=parent.value), None, drafts)
        yield parent.value + 1, parent.end - 1, ""

    def inserted(self, parent: Entry, drafts: Sequence[Draft]) -> Iterator[Edit]:
        """Add members to an object in the order of their keys, as Xcode keeps them."""
        if not (members := self.members(parent)):
            yield from self.rewritten(parent, drafts) if drafts else ()
            return
        keys = sorted(members)
        for draft in drafts:
            place = bisect_left(keys, draft.key or "")
            yield from self.added(parent, members[keys[place - 1]] if place else None, [draft])


def text_of(entry: Entry | None) -> str:
    return entry.text or "" if entry else ""


def _likely(tag: str) -> str:
    if not langcodes.tag_is_valid(tag):
        return tag
    return langcodes.Language.get(_CODES.get(tag, tag)).maximize().to_tag()
