"""The records of JSON Lines and Parquet: which of their keys hold texts, and how pairs are saved.

{"en": …, "de": …}                              keys that a table's header could have
{"translation": {"en": …, "de": …}}             Hugging Face's
{"lp": "en-de_DE", "source": …, "target": …}    WMT24++
{"src_lang": …, "tgt_lang": …, "src_text": …, "refs": {"refA": {"ref": …}}}    WMT25
"""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from mtfarm.core.documents.corpora.segments import Columns, Role, Segment, Version
from mtfarm.core.errors import InputError
from mtfarm.core.text.headers import label_of, language_of
from mtfarm.core.text.languages import same_language

#: A text's place: its key, the key under that, and its number in a list.
_Place = tuple[str, str | None, int | None]

#: The keys that name the source's language, the target's, both, and that of a record's one text.
_SOURCE_LANG = re.compile(r"(?:src|source)[_ -]?(?:lang(?:uage)?|locale)(?:_?code)?")
_TARGET_LANG = re.compile(r"(?:tgt|trg|target)[_ -]?(?:lang(?:uage)?|locale)(?:_?code)?")
_BOTH_LANGS = re.compile(r"lp|lang(?:uage)?[_ -]?pair|direction")
_OWN_LANG = re.compile(r"lang(?:uage)?(?:_?code)?|locale")
_PAIR = re.compile(r"([a-z]{2,3}(?:_\w+?)?)[-2_]([a-z]{2,3}(?:[-_][A-Z]\w*)?)")

_ROLES = {
    Role.REFERENCE: re.compile(r"ref(?:erence)?s?(?:[_ -]?(?:\d+|[a-e]|text))?"),
    Role.OUTPUT: re.compile(r"mt|hyps?|hypothes[ie]s|pred(?:iction)?|(?:sys(?:tem)?|mt)_output"),
    Role.TEXT: re.compile("text|sentence|segment|content"),
}
#: Codes of languages that are more often a record's number, time or machine translation.
_DOUBTFUL = re.compile(r"(?:.*[_ -])?(?:id|no)|mt|ts|to")

_encode = json.JSONEncoder(ensure_ascii=False, skipkeys=True, default=str).encode


def segment_of(record: Columns, langs: tuple[str, ...]) -> Segment:
    """Find the texts in a record. `langs` are those asked for, whose names and codes are known."""
    places: dict[_Place, str | None] = {}
    declared: list[tuple[str, str]] = []
    for key, value in record.items():
        if isinstance(value, dict | list):
            if _label(key, langs)[0] != Role.OTHER:
                record[key] = value = _by_language(value)
                places.update(_inner_texts(key, value))
        elif not isinstance(value, str):
            if _label(key, langs)[0] != Role.OTHER and not _DOUBTFUL.fullmatch(key.lower()):
                places[key, None, None] = None if value is None else _encode(value)
        elif _declares(key):
            declared.append((key.lower(), value))
        else:
            places[key, None, None] = value
            if key == "doc_id" and "_#_" in value:  # WMT25's ids start with their pair.
                declared.append(("lp", value.partition("_#_")[0]))
    versions = _versions(tuple(places), tuple(declared), langs)
    return Segment(dict(zip(versions, places.values(), strict=True)), record)


def has_both_sides(record: Columns) -> bool:
    """Whether a record holds a text and its translation, in whatever languages."""
    inner = record.get("translation")
    keys = [*record, *(inner if isinstance(inner, dict) else ())]
    # Of the keys of three letters, only the code of a major language counts, such as `deu`.
    tags = (language_of(key, (), any_code=True) or "" for key in keys if len(key) == 3)
    segment = segment_of(record, tuple(tag for tag in tags if len(tag) == 2)[:2])
    versions = [own for own, text in segment.texts.items() if text]
    roles = {version.role for version in versions}
    if Role.SOURCE in roles and roles & {Role.TARGET, Role.REFERENCE, Role.OUTPUT}:
        return True
    return len({version.lang for version in versions} - {None}) > 1


def record_of(texts: Sequence[str], columns: Columns, langs: tuple[str, str]) -> Columns:
    """Return a source, its references and their columns as a record that reads back the same."""
    source, target, *more = texts
    own: Columns = {"translation": dict(zip(langs, texts, strict=False))}
    if more:
        own["references"] = {langs[1]: more}
    if langs[0] == langs[1]:
        own = {"source": source} | ({"references": [target, *more]} if more else {"target": target})
    record = dict(columns)
    for key, value in own.items():
        if isinstance(value, dict) and isinstance(record.get(key), dict):
            value = record[key] | value
        elif key in record:
            record[f"other_{key}"] = record.pop(key)
        record[key] = value
    return record


def json_line(value: Any) -> str:
    """Return a value as one line of JSON, in which only a lone surrogate is escaped."""
    try:
        line = _encode(value)
    except RecursionError:
        raise InputError("A record nests too deeply to be kept. Remove that column.") from None
    return line if line.isascii() else line.encode(errors="backslashreplace").decode()


def _by_language(value: Columns | list[Any]) -> Columns | list[Any]:
    """Turn Hugging Face's `{"language": […], "translation": […]}` into a text for each language."""
    match value:
        case {"language": list(codes), "translation": list(texts)} if len(codes) == len(texts):
            return dict(zip(map(str, codes), texts, strict=True))
    return value


def _inner_texts(key: str, value: Columns | list[Any]) -> Iterator[tuple[_Place, str | None]]:
    for own_key, inner in value.items() if isinstance(value, dict) else [(None, value)]:
        name = None if own_key is None else str(own_key)  # Parquet's maps have keys of any type.
        if isinstance(inner, dict):
            inner = inner.get("ref", inner.get("text"))
        if isinstance(inner, list):
            yield from (
                ((key, name, n), own) for n, own in enumerate(inner) if isinstance(own, str)
            )
        elif inner is None or isinstance(inner, str):
            yield (key, name, None), inner


@lru_cache(maxsize=4096)
def _declares(key: str) -> bool:
    """Whether the key's value names a language."""
    patterns = _SOURCE_LANG, _TARGET_LANG, _BOTH_LANGS, _OWN_LANG
    return any(pattern.fullmatch(key.lower()) for pattern in patterns)


@lru_cache(maxsize=4096)
def _label(key: str, langs: tuple[str, ...]) -> tuple[Role, str | None]:
    """Return the role and the language that a key names."""
    if _declares(key):
        return Role.OTHER, None
    for role, pattern in _ROLES.items():
        if pattern.fullmatch(key.lower()):
            return role, None
    side, lang = label_of(key, langs)
    if side is None:
        return Role.LANGUAGE if lang else Role.OTHER, lang
    return Role.LANGUAGE if lang else (Role.SOURCE, Role.TARGET)[side], lang


@lru_cache(maxsize=4096)
def _versions(
    places: tuple[_Place, ...], declared: tuple[tuple[str, str], ...], langs: tuple[str, ...]
) -> list[Version]:
    source, target, own = _declared_languages(declared, langs)
    # Beside a source and a target, a record's own language could be either's.
    if own and not any(same_language(own, lang) for lang in langs):
        target = target or own
    by_role = {Role.SOURCE: source, Role.TEXT: own or source, Role.OTHER: None}
    versions = []
    for place in places:
        key, inner, number = place
        role, lang = _inner_label(place, langs)
        name = (inner or key) + ("" if number is None else f"[{number}]")
        path = (key,) if inner is None else (key, inner)
        into = target if role in (Role.SOURCE, Role.TEXT) else None
        versions.append(Version(role, lang or by_role.get(role, target), name, path, into))
    return [_resolved(version, versions, langs) for version in versions]


def _inner_label(place: _Place, langs: tuple[str, ...]) -> tuple[Role, str | None]:
    """Return a text's role and language, by the key nearest to it that has any."""
    key, inner, number = place
    role, lang = _label(key, langs)
    if inner is not None:
        own_role, own_lang = _label(inner, langs)
        if _DOUBTFUL.fullmatch(inner.lower()):
            own_lang = language_of(inner, langs) if key.startswith("translation") else None
            own_role = own_role if own_role == Role.OUTPUT else Role.OTHER
        if own_lang:
            role, lang = Role.LANGUAGE, own_lang
        elif own_role not in (Role.OTHER, Role.TEXT):
            role = own_role
        elif role != Role.REFERENCE and own_role == Role.OTHER:
            is_system = role == Role.OUTPUT or key == "tgt_text"
            role, lang = Role.OUTPUT if is_system else Role.OTHER, None
    is_listed = number is not None and role in (Role.LANGUAGE, Role.TARGET)
    return Role.REFERENCE if is_listed else role, lang


def _resolved(version: Version, versions: list[Version], langs: tuple[str, ...]) -> Version:
    """Take a key such as `id` for a language only if that is asked for and no other key has it."""
    if len(version.path) > 1 or not _DOUBTFUL.fullmatch(version.name.lower()):
        return version
    code = version.name.lower()[-2:]
    others = [own for own in versions if own != version and own.role != Role.OTHER]
    others = [own for own in others if own.path[1:] or not _DOUBTFUL.fullmatch(own.name.lower())]
    is_language = (
        any(same_language(code, lang) for lang in langs)
        and not any(own.lang and same_language(own.lang, code) for own in others)
        and (not others or any(own.role == Role.LANGUAGE for own in others))
        and (len(version.name) == 2 or not any(own.name == code for own in versions))
    )
    if is_language:
        return version._replace(role=Role.LANGUAGE, lang=code)
    return version if version.role == Role.OUTPUT else version._replace(role=Role.OTHER, lang=None)


def _declared_languages(
    declared: tuple[tuple[str, str], ...], langs: tuple[str, ...]
) -> list[str | None]:
    """Return the languages that a record names for its source, its target and its one text."""
    codes = ["", "", ""]
    for key, value in declared:
        if _BOTH_LANGS.fullmatch(key) and (pair := _PAIR.fullmatch(value[:40])):
            codes[:2] = codes[0] or pair[1], codes[1] or pair[2]
        for number, pattern in enumerate((_SOURCE_LANG, _TARGET_LANG, _OWN_LANG)):
            codes[number] = value if pattern.fullmatch(key) else codes[number]
    return [language_of(code, langs, any_code=True) for code in codes]
