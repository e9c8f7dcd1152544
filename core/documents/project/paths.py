"""The language that a file's path names, and the path of the same file in another language.

A layout such as `de/LC_MESSAGES`, `values-de` or `de.lproj` is certain. Elsewhere a code may be a
word, as in `how-to.md` or `docs/it/`, so it counts only if it is one of the system's languages, or
the names beside it show that they are languages too.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import langcodes
from babel import localedata

from mtfarm.core.text import compression
from mtfarm.core.text.languages import is_language, normal_code

_CODE = r"[a-z]{2,3}(?:[_-](?:[A-Z][a-z]{3}|han[st]|latn|cyrl))?(?:[_-](?:[A-Za-z]{2}|\d{3}))?"
_CODE += r"(?:_formal|_informal|@[a-z]+)?"
_WHOLE = re.compile(_CODE)
_ANDROID = re.compile(
    r"values(?:-mcc\d+)?(?:-mnc\d+)?(-[a-z]{2,3}(?:-r[A-Z]{2})?(?![^-])|-b\+[\w+]+|)"
)

#: Codes of three letters in common use. Most others are also words, such as `app`, `src` and `doc`.
_LONG_CODES = {"ast", "ceb", "ckb", "dsb", "fil", "fur", "haw", "hsb", "kab", "kok", "mai", "nds"}
_LONG_CODES |= {"sco", "szl", "tok", "udm", "yue", "zgh"}

#: So many codes side by side are no accident.
_MANY = 3

#: Codes that are more often English words or the suffixes of programs, and so prove nothing.
_WORDS = {"am", "an", "as", "be", "hi", "id", "io", "is", "my", "no", "or", "os", "so", "to"}
PROGRAM_SUFFIXES = {"sh", "ts"}

#: The suffixes of the formats whose tools write `pt_BR`, and not `pt-BR`.
_UNDERSCORED = {".po", ".pot", ".mo", ".properties", ".arb", ".ts"}


@dataclass(frozen=True)
class Slot:
    """The place of a language in a path, which is `before + written + after`."""

    before: str
    written: str
    after: str
    #: A normalized tag, or `None` for a project's default files, such as those in `values`.
    lang: str | None
    #: What stands before the code, and is absent with it from a default file's path.
    joint: str = ""

    @property
    def family(self) -> tuple[str, str]:
        """What the paths of one file in all its languages have in common."""
        return self.before, self.after

    @property
    def place(self) -> tuple[str, ...]:
        """What all files have in common that must spell a language alike, as in one folder."""
        return self.before, self.joint, self.after.partition("/")[0]

    @property
    def folder(self) -> Path:
        """The folder that has all the languages."""
        return Path(self.before.rpartition("/")[0] or "/")

    def path_with(self, written: str) -> Path:
        return Path(self.before + written + self.after)

    def spelled(self, lang: str) -> str:
        """Return how this layout writes a language."""
        tag = langcodes.Language.get(lang)
        if _ANDROID.fullmatch(Path(self.before).name) and not self.before.endswith("/"):
            plain = not tag.script and len(tag.territory or "") in (0, 2)
            return "-" + (lang.replace("-", "-r") if plain else "b+" + lang.replace("-", "+"))
        suffix = compression.inner_suffix(self.path_with("x"))
        underscored = (
            suffix in _UNDERSCORED or "/_locales/" in self.before or "_" in self.written[1:]
        )
        return self.joint + (lang.replace("-", "_") if underscored else lang)


class Layout:
    """Finds the slots in the paths under `top`, whose own name counts too."""

    def __init__(self, top: Path, langs: tuple[str, str]) -> None:
        top = top.absolute()
        self._outside = (top.parent if top.name == "LC_MESSAGES" else top).parent
        self._langs = langs
        self._folders: dict[Path, set[str | None]] = {}
        self._families: dict[Path, dict[tuple[str, str], set[str | None]]] = {}

    def slot(self, path: Path) -> Slot | None:
        path = path.absolute()
        folders = [own for own in path.parents if own.is_relative_to(self._outside)][:-1]
        for folder in [*folders[:2], *(own for own in folders[2:] if _has_catalogues(own, path))]:
            if found := _certain_slot(folder, path):
                return found
        in_name = list(_slots_in_name(path))
        in_folders = (_slot_at(own, path, 0, len(own.name)) for own in folders)
        for found in [*in_name, *filter(None, in_folders)]:
            if self._is_language(found, path):
                return found
        if compression.inner_suffix(path) == ".properties":
            stem = str(path.with_name(path.name.partition(".")[0]))
            return Slot(stem, "", str(path).removeprefix(stem), None, "_")
        return None

    def _is_language(self, slot: Slot, path: Path) -> bool:
        suffix = compression.inner_suffix(path)
        is_catalogue = suffix in (".po", ".mo", ".ts", ".arb")
        may_be_word = slot.lang in _WORDS and not is_language(slot.lang or "", self._langs[1])
        if "/" in slot.after:
            beside = self._folder_languages(Path(slot.before))
        elif (
            (slot.joint == "." and slot.lang not in PROGRAM_SUFFIXES)
            or (is_catalogue and slot.joint != "-")
            or (
                slot.joint
                and (suffix == ".properties" or not may_be_word)
                and slot.path_with("").exists()
            )
        ):
            return True
        else:
            beside = self._file_languages(path.parent)[slot.family]
        if (len(beside) >= _MANY and beside - _WORDS - PROGRAM_SUFFIXES) or _is_locale(slot):
            return True
        # After a hyphen or an underscore, the target's code alone may be a word, as in `use-it`.
        own = self._langs[: 1 if slot.joint and len(beside) == 1 else 2]
        return any(is_language(code, lang) for code in filter(None, beside) for lang in own)

    def _folder_languages(self, folder: Path) -> set[str | None]:
        if folder not in self._folders:
            self._folders[folder] = {language_of(own.name) for own in folder.glob("*/")} - {None}
        return self._folders[folder]

    def _file_languages(self, folder: Path) -> dict[tuple[str, str], set[str | None]]:
        if folder not in self._families:
            families = self._families[folder] = defaultdict(set)
            for slot in (slot for path in folder.glob("*") for slot in _slots_in_name(path)):
                families[slot.family].add(slot.lang)
        return self._families[folder]


def best_locale(wanted: str, found: set[str]) -> str | None:
    """Return which of these locales serves a language: itself, its usual one, or its only one.

    Another region's never serves a language that names its own.
    """
    if wanted in found:
        return wanted
    tag, like = langcodes.Language.get(wanted), sorted(c for c in found if is_language(c, wanted))
    usual = [code for code in like if langcodes.Language.get(code).maximize() == tag.maximize()]
    like = [code for code in like if not (tag.territory and langcodes.Language.get(code).territory)]
    return usual[0] if usual else like[0] if len(like) == 1 else None


def is_same_locale(one: str, other: str) -> bool:
    """Whether two tags differ only in what goes without saying, as `pl` and `pl-PL` do."""
    ours, theirs = (langcodes.Language.get(code).maximize() for code in (one, other))
    same_place = (ours.script, ours.territory) == (theirs.script, theirs.territory)
    return same_place and is_language(one, other)


def _is_locale(slot: Slot) -> bool:
    """Whether it has a script or a region, and is not two words such as `to-do`."""
    if not slot.lang or "-" not in slot.lang:
        return False
    tag = langcodes.Language.get(slot.lang).maximize()
    names = f"{tag.language}_{tag.territory}", f"{tag.language}_{tag.script}_{tag.territory}"
    return not slot.written.islower() or any(map(localedata.exists, names))


def _has_catalogues(folder: Path, path: Path) -> bool:
    return path.is_relative_to(folder / "LC_MESSAGES")


def _certain_slot(folder: Path, path: Path) -> Slot | None:
    name, after = folder.name, str(path).removeprefix(str(folder))
    if _has_catalogues(folder, path):
        return Slot(f"{folder.parent}/", name, after, normal_code(name))
    if (code := name.removesuffix(".lproj")) != name:
        lang = None if code == "Base" else normal_code(code)
        return Slot(f"{folder.parent}/", code, f".lproj{after}", lang)
    if (found := _ANDROID.match(name)) and name[found.end() :][:1] in ("", "-"):
        code = found[1].removeprefix("-").removeprefix("b+").replace("+", "-")
        lang = language_of(re.sub("-r(?=[A-Z]{2})", "-", code))
        start, end = found.span(1) if lang else (found.start(1),) * 2
        if path.suffix == ".xml":
            return Slot(
                f"{folder.parent}/{name[:start]}", name[start:end], name[end:] + after, lang
            )
    return None


def _slots_in_name(path: Path) -> Iterator[Slot]:
    """Yield the codes that end the name before its format's suffix, the longest first."""
    end = path.name.lower().rfind(compression.inner_suffix(path))
    for start in [0, *(mark.start() for mark in re.finditer("[._-]", path.name[:end]))]:
        if found := _slot_at(path, path, start, end):
            yield found


def _slot_at(part: Path, path: Path, start: int, end: int) -> Slot | None:
    """Return the slot at that place in the name of `part`. Past the start, it has a joint."""
    written, after = part.name[start:end], str(path).removeprefix(str(part))
    joint = written[:1] if start else ""
    if not (lang := language_of(written.removeprefix(joint))):
        return None
    before = f"{part.parent}/{part.name[:start]}"
    return Slot(before, written, part.name[end:] + after, lang, joint)


@lru_cache(maxsize=4096)
def language_of(code: str) -> str | None:
    """Return the normalized tag that a part of a name could be."""
    if not _WHOLE.fullmatch(code):
        return None
    base, tag = re.split("[_@-]", code)[0], normal_code(code)
    known = base in _LONG_CODES if len(base) > 2 else localedata.exists(tag.partition("-")[0])
    return tag if known and langcodes.tag_is_valid(tag) else None
