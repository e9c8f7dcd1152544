"""Checks that a call's arguments fit each other, made before any job is recorded."""

import inspect
import os
import textwrap
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import fields
from difflib import get_close_matches
from pathlib import Path
from typing import Any, TypeVar

from mtfarm.core.errors import InputError
from mtfarm.core.text.language_pairs import language_pair as language_pair
from mtfarm.core.text.language_pairs import spelled
from mtfarm.core.text.languages import same_language
from mtfarm.handles.handle import Handle
from mtfarm.session import Session
from mtfarm.workers.job import Ref

FilePath = str | os.PathLike[str]

_T = TypeVar("_T")
_Call = TypeVar("_Call", bound=Callable[..., Any])

_MAKERS = {
    "Text": "farm.add_text(…) or corpus.target",
    "Corpus": "farm.add_corpus(…)",
    "Alignment": "farm.align(…) or farm.import_alignment(…)",
    "LanguageModel": "farm.train_lm(…) or farm.import_lm(…)",
    "System": "farm.get(name)",
}


def settings_from(cls: type[_T], keywords: Mapping[str, Any]) -> _T:
    """A settings dataclass from a call's keywords."""
    names = [field.name for field in fields(cls)]  # type: ignore[arg-type]
    for keyword in keywords:
        if keyword not in names:
            guess = "".join(f" Did you mean {g}=?" for g in get_close_matches(keyword, names, 1))
            known = ", ".join(names) or "none"
            raise InputError(f"There is no setting {keyword}=.{guess} There are: {known}.")
    return cls(**keywords)


def lists_settings(
    classes: type | Mapping[str, type], *, without: Collection[str] = (), **defaults: Any
) -> Callable[[_Call], _Call]:
    """Ends a call's help with its further keywords, from one settings dataclass or one a choice."""
    choices = classes if isinstance(classes, Mapping) else {"": classes}

    def describe(call: _Call) -> _Call:
        hidden = {*inspect.signature(call).parameters, *without}
        paragraphs = [inspect.cleandoc(call.__doc__ or "")]
        for choice, cls in choices.items():
            shown = (field for field in fields(cls) if field.name not in hidden)
            if pairs := [f"{f.name}={defaults.get(f.name, f.default)!r}" for f in shown]:
                title = f'Settings for "{choice}"' if choice else "Settings"
                paragraphs.append(textwrap.fill(f"{title}, with defaults: {', '.join(pairs)}.", 92))
        call.__doc__ = "\n\n".join(paragraphs)
        return call

    return describe


def check_path(path: object) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected the path of a file, not {path!r:.80}.")
    return Path(path).expanduser()


def title_of(source: object) -> str:
    """What to call a handle, a file or a list."""
    if isinstance(source, Handle):
        return source._label
    if isinstance(source, str | os.PathLike):
        return Path(source).name or str(source)
    return "a list of lines"


def check_handle(session: Session, argument: str, value: object, kind: type[Handle]) -> None:
    if not isinstance(value, kind):
        name = kind.__name__
        raise InputError(
            f"{argument} must be {'an' if name[0] in 'AEIOU' else 'a'} {name}, such as "
            f"{_MAKERS[name]} returns, not {value!r:.80}."
        )
    if value._session.settings.database != session.settings.database:
        raise InputError(f"{argument} belongs to another farm.")


def ref_of(handle: Handle | None) -> Ref | None:
    return handle._ref if handle else None


def refs_of(handles: Iterable[Handle]) -> tuple[Ref, ...]:
    return tuple(handle._ref for handle in handles)


def paths_among(given: Iterable[object]) -> list[Path]:
    """Of arguments that may also be handles, or absent."""
    return [check_path(item) for item in given if isinstance(item, str | os.PathLike)]


def listed(given: Any) -> list[Any]:
    """A list or tuple's items, or the one thing that was given in place of one."""
    return list(given) if isinstance(given, list | tuple) else [given]


def check_one_pair(handle: Handle) -> None:
    if pairs := handle._traits.pairs:
        source, target = pairs[0]
        raise InputError(
            f"{handle._label} has a system for each of {spelled(pairs)}. Choose one, as with "
            f'.pair("{source}", "{target}"), or in a shell {handle.name or handle.id[:8]}:{target}.'
        )


def check_match(
    one: Handle, other: Handle, *, reverse: bool = False, sides: int = 2, casing: bool = False
) -> None:
    """Both must be tokenized alike, have the same languages, and with `casing` the same case.

    Languages are compared for as many `sides` as both have, from the source or the other's target.
    """
    check_one_pair(one)
    check_one_pair(other)
    a, b = one._traits, other._traits
    if not all(map(same_language, a.langs[:sides], b.langs[::-1] if reverse else b.langs)):
        raise InputError(
            f"The languages don't match: {one._label} is {'→'.join(a.langs)} "
            f"and {other._label} is {'→'.join(b.langs)}."
        )
    if a.tokenized != b.tokenized:
        tokenized, raw = (one, other) if a.tokenized else (other, one)
        raise InputError(
            f"{tokenized._label} is tokenized and {raw._label} is raw. "
            "Add the texts of both with the same tokenized=."
        )
    if casing and a.lowercase != b.lowercase:
        raise InputError(
            f"{one._label} has lowercase={a.lowercase} and {other._label} has "
            f"lowercase={b.lowercase}. Add both with the same lowercase=."
        )
