"""The settings at the top of a page, in YAML, TOML or JSON. Only those that people read change."""

import json
import re
import tomllib
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from mtfarm.core.documents.document import Document, has_words
from mtfarm.core.documents.files import File
from mtfarm.core.documents.html.languages import is_foreign
from mtfarm.core.documents.resources.yaml import YamlFile
from mtfarm.core.documents.segments.inline import Inline

#: A rule and a heading have such lines too, so the first that is no comment must have a key.
_YAML = re.compile(
    r"(\s*+---[ \t]*+\r?\n(?=(?>(?:[ \t]*+(?:#.*+)?\r?\n)*)(?:---|[ \t]*+[^\s:][^:\n]*+:(?!\S)))"
    r"(?s:.*?))^(?:---|\.\.\.)[ \t\r]*+$",
    re.MULTILINE,
)
_JSON = re.compile(r'(\{\s*+"(?s:.*?)^\})[ \t\r]*+$', re.MULTILINE)
_TOML = re.compile(r"\s*+\+\+\+[ \t]*+\r?\n((?s:.*?))^\+\+\+[ \t\r]*+$", re.MULTILINE)
_TOML_STRING = re.compile(
    r'''(?<![\w.-])([\w.-]++)[ \t]*+=[ \t]*+("""(?s:\\.|[^\\])*?"{3,5}|"(?:\\.|[^\\"\n])*"'''
    r"""|'''(?s:.*?)'{3,5}|'[^'\n]*+')|#.*+"""
)
_TEXT_KEY = re.compile(
    r"(?i)(?:title|description|summary|excerpt|abstract|tagline|heading|headline|caption"
    r"|(?:sidebar|pagination|nav|menu)[_-]?label|(?<![a-z])(?:alt|intro|lead|details|teaser))\Z"
)

#: A key, its value's place and text, and a function that writes another text there.
_Setting = tuple[str, int, int, str, Callable[[str], str]]


def mark_up(document: Document) -> int:
    """Request the texts of the front matter, and return where it ends, or 0 if there is none."""
    text = document.file.text
    if found := _YAML.match(text) or _JSON.match(text):
        settings = _yaml_settings(File(document.file.name, found[1]))
    elif found := _TOML.match(text):
        settings = _toml_settings(text, *found.span(1))
    else:
        return 0
    for setting in settings:
        _ask(document, *setting)
    return found.end()


def _ask(
    document: Document, key: str, start: int, end: int, text: str, write: Callable[[str], str]
) -> None:
    def written() -> str:
        new = translation()
        return write(new) if new.strip() and new != text else document.copy(start, end)

    if key == "lang" and is_foreign(text, *document.langs) is False:
        document.edit(start, end, lambda: write(document.langs[1]))
    elif _TEXT_KEY.search(key) and has_words(text):
        document.note(f"the front matter's {key}", start, Inline([text]), text)
        translation = document.ask(text)
        document.edit(start, end, written)


def _yaml_settings(file: File) -> Iterator[_Setting]:
    tree = YamlFile(file)
    tree.parse()
    for entry in tree.leaves():
        if entry.text:
            yield entry.key, entry.value, entry.end, entry.text, partial(tree.written, entry)


def _toml_settings(text: str, start: int, end: int) -> Iterator[_Setting]:
    for setting in _TOML_STRING.finditer(text, start, end):
        with suppress(tomllib.TOMLDecodeError):
            if setting[2]:
                value = tomllib.loads(f"value = {setting[2]}")["value"]
                yield setting[1], *setting.span(2), value, partial(_toml_string, setting[2][0])


def _toml_string(quote: str, text: str) -> str:
    if quote == "'" and "'" not in text and text.isprintable():
        return f"'{text}'"
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
