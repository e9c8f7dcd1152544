"""Which files of a project fill in the target language's own, and where those are."""

import os
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from mtfarm.core.documents.formats import FORMATS, output_name
from mtfarm.core.documents.project.paths import Slot
from mtfarm.core.documents.project.project import Member, Project

#: The folders in which Sphinx and others keep templates, apart from the languages' folders.
_TEMPLATE_FOLDERS = {"templates", "gettext", "pot", "_build", "build", "LC_MESSAGES"}

#: How many folders above a catalogue's language its template may be.
_TEMPLATE_REACH = 3


class Assignment(NamedTuple):
    """A file to translate, and the path of its translation in the same tree."""

    member: Member
    output: Path


def assign(project: Project) -> list[Assignment]:
    """Return what fills in the target language's own files, and skip all other files.

    The project's root then has every output in it, though it was one language's folder.
    """
    given = list(project.members)
    if project.is_lone and given:
        project.add_relatives()
    planner, paths = _Planner(project), {member.path.absolute() for member in given}
    found, obstacles = dict[str, Assignment](), dict[Member, str]()
    for own in planner.assignments():
        if obstacle := planner.obstacle_to(own):
            obstacles[own.member] = obstacle
        elif {own.member.path.absolute(), own.output.absolute()} & paths:
            found[os.path.realpath(own.output)] = own  # Two links may lead to one file.
    outputs = {own.output.absolute() for own in found.values()}
    used = outputs | {own.member.path.absolute() for own in found.values()}
    names = {project.name(path) for path in outputs if path.is_relative_to(project.root.absolute())}
    project.skipped = [entry for entry in project.skipped if entry.file not in names]
    for member in given:
        if member.path.absolute() not in used:
            project.skip(member.path, obstacles.get(member) or planner.why_unused(member))
    folders = (member.slot.folder for member in given if member.slot)
    project.root = Path(os.path.commonpath([project.root.absolute(), *folders]))
    return sorted(found.values(), key=lambda own: own.output.absolute())


class _Planner:
    def __init__(self, project: Project) -> None:
        self._project = project

    def assignments(self) -> Iterator[Assignment]:
        """For one output, a later assignment wins."""
        project, served = self._project, set[Member]()
        for member in project.members:  # Another language's file shows where this one's belongs.
            if member.slot and (source := self._source_of(member)):
                served.add(source)
                yield from self._from_source(source, member.slot)
        for member in project.members:
            is_bilingual = FORMATS[member.format].is_bilingual
            if member.is_template:
                if member not in served:
                    yield from self._from_source(member, _first_slot(member.path))
            elif member.holds_all:
                yield Assignment(member, member.path)
            elif is_bilingual and (
                project.is_target(member) or (project.is_lone and not member.lang)
            ):
                source = None if member.format == "ts" else self._source_of(member)
                yield Assignment(source or member, member.path)
            elif member.slot and project.leads(member):
                yield from self._from_source(self._source_of(member) or member, member.slot)

    def obstacle_to(self, assignment: Assignment) -> str | None:
        """Return why the output must not be written, if there is a reason."""
        output = assignment.output
        if os.path.lexists(output) and not os.path.isfile(output):  # noqa: PTH113
            return "its translation's path is taken by something else"
        linked = self._by_real_path.get(os.path.realpath(output), [])
        if any(own.lang and not self._project.is_target(own) for own in linked) or (
            assignment.member in linked and assignment.member.path.absolute() != output.absolute()
        ):
            return "its translation is a link to another language's file"
        return None

    def why_unused(self, member: Member) -> str:
        if not member.lang and not member.slot:
            return "neither it nor its path names a language"
        if self._project.is_source(member) and not FORMATS[member.format].merges:
            return "it has a translation, to which nothing can be added"
        if self._project.is_target(member) and not self._project.source_of(member):
            return "a translation whose source is not here"
        return member.in_language

    def _from_source(self, source: Member, slot: Slot) -> Iterator[Assignment]:
        """An existing page stays, and so do a Qt file's messages, which are `lupdate`'s to set."""
        output = self._project.target_path(slot)
        if (FORMATS[source.format].merges and source.format != "ts") or not os.path.lexists(output):
            yield Assignment(source, output)

    def _source_of(self, member: Member) -> Member | None:
        """Return what a translation is made from. A catalogue's may also be a template."""
        project = self._project
        if member.format == "po":
            if template := self._template_of(member):
                return template
            return member if member.slot and project.leads(member) else project.source_of(member)
        return None if project.is_source(member) else project.source_of(member)

    def _template_of(self, catalogue: Member) -> Member | None:
        """Return the nearest template of its name. A `pl.po` takes its folder's only template."""
        path, slot = catalogue.path.absolute(), catalogue.slot
        folder, name = path.parent, path.name
        if slot and "/" in slot.after:
            folder, name = slot.folder, slot.after.removeprefix("/LC_MESSAGES").lstrip("/")
        elif slot:
            name = slot.path_with("").name
        stem = _stem(Path(name))
        for near in [folder, *folder.parents][: _TEMPLATE_REACH if stem else 2]:
            templates = self._templates.get(near, {})
            if stem in templates:
                return templates[stem]
            if not stem and len(own := [t for key, t in templates.items() if "/" not in key]) == 1:
                return own[0]
        return None

    @cached_property
    def _templates(self) -> dict[Path, dict[str, Member]]:
        """Each folder's templates by their names, with those in its folders of templates."""
        found: dict[Path, dict[str, Member]] = {}
        for member in filter(lambda own: own.is_template, self._project.members):
            path = member.path.absolute()
            found.setdefault(path.parent, {})[_stem(Path(path.name))] = member
            if top := next((own for own in path.parents if own.name in _TEMPLATE_FOLDERS), None):
                stem = _stem(path.relative_to(top))
                while top.name in _TEMPLATE_FOLDERS:
                    found.setdefault(top := top.parent, {}).setdefault(stem, member)
        return found

    @cached_property
    def _by_real_path(self) -> dict[str, list[Member]]:
        """The members that are no links themselves, by their real paths."""
        found: dict[str, list[Member]] = {}
        for member in self._project.members:
            if not member.path.is_symlink():
                found.setdefault(os.path.realpath(member.path), []).append(member)
        return found


def _stem(path: Path) -> str:
    """Return a relative path without its suffixes."""
    return path.as_posix().removesuffix(path.name) + path.name.partition(".")[0]


def _first_slot(template: Path) -> Slot:
    """Return where a template's first catalogue goes, in one of gettext's usual layouts."""
    folder, name = template.absolute().parent, output_name(template.name)
    if folder.name in ("locale", "locales", "translations"):
        return Slot(f"{folder}/", "", f"/LC_MESSAGES/{name}", None)
    stem, dot, suffix = name.partition(".")
    if len(list(folder.glob("*.pot"))) > 1:
        return Slot(f"{folder}/{stem}", "", dot + suffix, None, "-")
    return Slot(f"{folder}/", "", dot + suffix, None)
