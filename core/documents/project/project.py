"""A project's tree of files: each one's format and language, and which are sources."""

import glob
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from mtfarm.core.documents.formats import FORMATS, format_of, is_backup, output_name, read_file
from mtfarm.core.documents.project.folders import Skipped, list_folder, shown_name
from mtfarm.core.documents.project.paths import Layout, Slot, best_locale, is_same_locale
from mtfarm.core.errors import InputError
from mtfarm.core.text.languages import is_language, normal_code


@dataclass(frozen=True)
class Member:
    """A file of a known format. A bilingual file's `lang` is that of its translations."""

    path: Path
    format: str
    slot: Slot | None
    lang: str | None

    @property
    def is_template(self) -> bool:
        return output_name(self.path.name) != self.path.name

    @property
    def holds_all(self) -> bool:
        """Whether the one file has every language, as TMX and a string catalog do."""
        return FORMATS[self.format].is_bilingual and not FORMATS[self.format].declares

    @property
    def in_language(self) -> str:
        """The reason to skip it, if its language is not wanted."""
        return f"in {self.lang}" if self.lang else "in no language that is asked for"


class Project:
    """The files under a folder, or one file, as a system of these `langs` sees them.

    `wanted` gives a file's format, or `None` to skip it.
    """

    def __init__(
        self,
        top: Path,
        langs: tuple[str, str],
        wanted: Callable[[Path], str | None] = format_of,
        encoding: str | None = None,
    ) -> None:
        (self._source, self._target), self._encoding = langs, encoding
        paths, self.skipped = list_folder(top) if top.is_dir() else ([top], [])
        #: The folder from which files are named. A lone file's language may be two folders up.
        self.root = top if top.is_dir() else top.absolute().parent.parent
        self.is_lone = not top.is_dir()
        self._layout, self.members = Layout(self.root, langs), list[Member]()
        for path in paths:
            if format := wanted(path):
                self.members.append(self._member(path, format))
            else:
                self.skip(path, "a backup" if is_backup(path) else "not a format to translate")

    def name(self, path: Path) -> str:
        return shown_name(path.absolute().relative_to(self.root.absolute()))

    def skip(self, path: Path, reason: str) -> None:
        self.skipped.append(Skipped(self.name(path), reason))

    def declares(self, path: Path) -> bool:
        """Whether that member names its language itself."""
        format = self._by_path[path.absolute()].format
        return bool(FORMATS[format].declares and _declared(path, format, self._encoding))

    def is_source(self, member: Member) -> bool:
        """Whether it is in the source language, or names none."""
        return not member.lang or is_language(member.lang, self._source)

    def is_target(self, member: Member) -> bool:
        """Whether it is in the target language. Of the locales that paths name, only one is."""
        if member.slot and member.lang and member.slot.lang == member.lang:
            return member.lang == self._locale_at(member.slot)
        return bool(member.lang and is_language(member.lang, self._target))

    def source_of(self, member: Member) -> Member | None:
        """Return the file in the source language that this one translates."""
        sources = self._sources.get(member.slot.family, []) if member.slot else []
        if not sources and member.slot and (default := member.slot.path_with("")) != member.path:
            sources = [own for own in [self._by_path.get(default)] if own and self.is_source(own)]
        sources = sorted(sources, key=lambda own: (own.lang != self._source, bool(own.lang)))
        return next((own for own in sources if own != member), None)

    def leads(self, member: Member) -> bool:
        """Whether this is the source of its family, which may have `en` and `en-GB` too."""
        other = self.source_of(member)
        outranked = other and (other.lang == self._source or (member.lang and not other.lang))
        return self.is_source(member) and (member.lang == self._source or not outranked)

    def target_path(self, slot: Slot) -> Path:
        """Return the target language's path, with its code as its folder already spells it."""
        lang = self._locale_at(slot) or self._target
        return slot.path_with(self._spellings.get((slot.place, lang)) or slot.spelled(lang))

    def add_relatives(self) -> None:
        """Add a lone file's other languages, unless it is a catalogue that can be filled alone."""
        member = self.members[0]
        path, slot, format = member.path.absolute(), member.slot, member.format
        if member.is_template:
            patterns = [f"{glob.escape(str(path.parent))}/*.po"]
        elif FORMATS[format].is_bilingual and not (member.lang and self.is_source(member)):
            patterns = []
        else:
            default = str(path.with_suffix("")), path.suffix
            patterns = ["*".join(map(glob.escape, slot.family if slot else default))]
        found = {Path(own) for pattern in patterns for own in glob.glob(pattern)}  # noqa: PTH207
        self.members += (
            self._member(own, format) for own in sorted(found - {path}) if own.is_file()
        )

    def to_translate(self) -> list[Member]:
        """Return the files to translate into another folder, and skip those of other languages."""
        chosen = []
        for member in self.members:
            own = member.path.with_name(output_name(member.path.name)).absolute()
            if member.is_template and own in self._by_path:
                self.skip(member.path, "a template with its catalogue beside it")
            elif self.is_source(member) or self._is_asked_for(member):
                chosen.append(member)
            else:
                self.skip(member.path, member.in_language)
        return chosen

    def _is_asked_for(self, member: Member) -> bool:
        """Whether it is the target's catalogue, or in a folder that is given though it is `de`."""
        if FORMATS[member.format].is_bilingual:
            return self.is_target(member)
        return bool(
            member.slot and not Path(member.slot.before).is_relative_to(self.root.absolute())
        )

    def _locale_at(self, slot: Slot) -> str | None:
        """Return the target's locale, or its like beside this slot, as `pl-PL` is for `pl`."""
        locale, beside = self._locale, self._locales_beside.get(slot.before, set())
        if not locale or locale in beside:
            return locale
        return min((own for own in beside if is_same_locale(own, locale)), default=locale)

    def _member(self, path: Path, format: str) -> Member:
        bare = Member(path, format, None, None)
        if bare.holds_all or bare.is_template:
            return bare
        slot = self._layout.slot(path)
        lang = slot.lang if slot else None
        if declared := FORMATS[format].declares and _declared(path, format, self._encoding):
            # A file that began as a copy of the source's may still declare that language.
            copied = is_language(declared, self._source)
            agrees = lang and is_language(lang, lang) and is_language(declared, lang)
            lang = lang if lang and (copied or agrees) else normal_code(declared)
        return Member(path, format, slot, lang)

    @cached_property
    def _by_path(self) -> dict[Path, Member]:
        return {member.path.absolute(): member for member in self.members}

    @cached_property
    def _locale(self) -> str | None:
        """Which of the locales that the paths name is the target's."""
        return best_locale(self._target, set[str]().union(*self._locales_beside.values()))

    @cached_property
    def _locales_beside(self) -> dict[str, set[str]]:
        """The target language's locales that the paths name, by what precedes them."""
        found: dict[str, set[str]] = {}
        for own in self.members:
            is_named = own.slot and own.slot.lang == own.lang
            if own.slot and own.lang and is_named and is_language(own.lang, self._target):
                found.setdefault(own.slot.before, set()).add(own.lang)
        return found

    @cached_property
    def _spellings(self) -> dict[tuple[tuple[str, ...], str | None], str]:
        return {(s.place, s.lang): s.written for own in self.members if (s := own.slot)}

    @cached_property
    def _sources(self) -> dict[tuple[str, str], list[Member]]:
        found: dict[tuple[str, str], list[Member]] = {}
        for member in filter(self.is_source, self.members):
            if member.slot:
                found.setdefault(member.slot.family, []).append(member)
        return found


def _declared(path: Path, format: str, encoding: str | None) -> str | None:
    with suppress(InputError):  # Translating the file or reading its pairs gives the error.
        code: str | None = FORMATS[format].code.declared_language(read_file(path, format, encoding))
        return code
    return None
