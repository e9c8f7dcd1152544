"""A project's tree of files: each one's format and language, and what to translate into where."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from mtfarm.core.documents.folders import Skipped, list_folder, shown_name
from mtfarm.core.documents.formats import FORMATS, format_of, is_backup, output_name, read_file
from mtfarm.core.documents.paths import Layout, Slot, best_locale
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


class Assignment(NamedTuple):
    """A file to translate, and the path of its translation in the same tree."""

    member: Member
    output: Path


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
        self._is_lone = not top.is_dir()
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
            return member.lang == self._locale
        return bool(member.lang and is_language(member.lang, self._target))

    def source_of(self, member: Member) -> Member | None:
        """Return the file in the source language that this one translates."""
        sources = self._sources.get(member.slot.family, []) if member.slot else []
        if not sources and member.slot and (default := member.slot.path_with("")) != member.path:
            sources = [own for own in [self._by_path.get(default)] if own and self.is_source(own)]
        sources = sorted(sources, key=lambda own: (own.lang != self._source, bool(own.lang)))
        return next((own for own in sources if own != member), None)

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
                self.skip(member.path, _in_language(member))
        return chosen

    def in_place(self) -> list[Assignment]:
        """Return what fills in the target language's own files, and skip all other files."""
        found = {own.output.absolute(): own for own in self._assignments()}
        used = {*found, *(own.member.path.absolute() for own in found.values())}
        for member in self.members:
            if member.path.absolute() not in used:
                self.skip(member.path, self._why_unused(member))
        return [found[path] for path in sorted(found)]

    def _is_asked_for(self, member: Member) -> bool:
        """Whether it is the target's catalogue, or in a folder that is given though it is `de`."""
        if FORMATS[member.format].is_bilingual:
            return self.is_target(member)
        return bool(
            member.slot and not Path(member.slot.before).is_relative_to(self.root.absolute())
        )

    def _assignments(self) -> Iterator[Assignment]:
        """For one output, a later assignment wins."""
        catalogues = [own for own in self.members if own.format == "po" and not own.is_template]
        for member in catalogues:  # Another language's catalogue shows where this one's belongs.
            if member.slot and (template := self._template_of(member)):
                yield Assignment(template, self._path_in(member.slot))
        for member in self.members:
            is_xliff = member.format == "xliff" and not self.is_source(member)
            if is_xliff and member.slot and (source := self.source_of(member)):
                yield Assignment(source, self._path_in(member.slot))
        served = {self._template_of(member) for member in catalogues}
        for member in self.members:
            format = FORMATS[member.format]
            if member.is_template:
                if member not in served:
                    yield Assignment(member, self._path_in(_first_slot(member.path)))
            elif member.holds_all:
                yield Assignment(member, member.path)
            elif format.is_bilingual:
                if self.is_target(member) or (self._is_lone and not member.lang):
                    template = self._template_of(member) if member.format == "po" else None
                    template = self.source_of(member) if member.format == "xliff" else template
                    yield Assignment(template or member, member.path)
                elif member.format == "xliff" and member.slot and self._leads(member):
                    yield Assignment(member, self._path_in(member.slot))
            elif member.slot and self._leads(member):
                output = self._path_in(member.slot)
                if format.merges or not output.exists():
                    yield Assignment(member, output)

    def _leads(self, member: Member) -> bool:
        """Whether this is the source of its family, which may have `en` and `en-GB` too."""
        other = self.source_of(member)
        outranked = other and (other.lang == self._source or (member.lang and not other.lang))
        return self.is_source(member) and (member.lang == self._source or not outranked)

    def _template_of(self, catalogue: Member) -> Member | None:
        """Return the nearest template of its name, or else its catalogue in the source language."""
        slot, path = catalogue.slot, catalogue.path.absolute()
        stem = (slot.path_with("") if slot and "/" not in slot.after else path).name.partition(".")[
            0
        ]
        for folder in path.parents[:3]:
            templates = self._templates.get(folder, [])
            named = [own for own in templates if own.path.name.partition(".")[0] == stem]
            if found := named or (templates if len(templates) == 1 and not stem else []):
                return found[0]
        return catalogue if slot and self._leads(catalogue) else self.source_of(catalogue)

    def _path_in(self, slot: Slot) -> Path:
        """Return the target language's path, with its code as the tree already spells it."""
        lang = self._locale or self._target
        return slot.path_with(self._spellings.get((slot.family, lang)) or slot.spelled(lang))

    def _why_unused(self, member: Member) -> str:
        if not member.lang and not member.slot:
            return "neither it nor its path names a language"
        if self.is_source(member) and not FORMATS[member.format].merges:
            return "it has a translation, to which nothing can be added"
        return _in_language(member)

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
        named = {own.lang for own in self.members if own.slot and own.slot.lang == own.lang}
        return best_locale(self._target, {lang for lang in named if lang})

    @cached_property
    def _spellings(self) -> dict[tuple[tuple[str, str], str | None], str]:
        return {(s.family, s.lang): s.written for own in self.members if (s := own.slot)}

    @cached_property
    def _sources(self) -> dict[tuple[str, str], list[Member]]:
        found: dict[tuple[str, str], list[Member]] = {}
        for member in filter(self.is_source, self.members):
            if member.slot:
                found.setdefault(member.slot.family, []).append(member)
        return found

    @cached_property
    def _templates(self) -> dict[Path, list[Member]]:
        """The templates in each folder, or in its `templates`."""
        found: dict[Path, list[Member]] = {}
        for member in self.members:
            if member.is_template:
                folder = member.path.absolute().parent
                found.setdefault(
                    folder.parent if folder.name == "templates" else folder, []
                ).append(member)
        return found


def _declared(path: Path, format: str, encoding: str | None) -> str | None:
    with suppress(InputError):  # Translating the file or reading its pairs gives the error.
        code: str | None = FORMATS[format].code.declared_language(read_file(path, format, encoding))
        return code
    return None


def _in_language(member: Member) -> str:
    return f"in {member.lang}" if member.lang else "in no language that is asked for"


def _first_slot(template: Path) -> Slot:
    """Return where a template's first catalogue goes, in one of gettext's usual layouts."""
    folder, name = template.absolute().parent, output_name(template.name)
    if folder.name in ("locale", "locales", "translations"):
        return Slot(f"{folder}/", "", f"/LC_MESSAGES/{name}", None)
    stem, dot, suffix = name.partition(".")
    if len(list(folder.glob("*.pot"))) > 1:
        return Slot(f"{folder}/{stem}", "", dot + suffix, None, "-")
    return Slot(f"{folder}/", "", dot + suffix, None)
