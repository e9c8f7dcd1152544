"""Checks that a call's arguments fit each other, made before any job is recorded."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from difflib import get_close_matches
from typing import Any, TypeVar

from mtfarm.core.errors import InputError
from mtfarm.core.text.languages import parse_language, same_language
from mtfarm.handle import Handle
from mtfarm.session import Session

_T = TypeVar("_T")


def settings_from(cls: type[_T], keywords: Mapping[str, Any]) -> _T:
    """A settings dataclass from a call's keywords."""
    names = [field.name for field in fields(cls)]  # type: ignore[arg-type]
    for keyword in keywords:
        if keyword not in names:
            guess = "".join(f" Did you mean {g}=?" for g in get_close_matches(keyword, names, 1))
            raise InputError(
                f"There is no setting {keyword}=.{guess} There are: {', '.join(names)}."
            )
    return cls(**keywords)


def language_pair(langs: Sequence[str]) -> tuple[str, str]:
    if isinstance(langs, str) or not isinstance(langs, Sequence) or len(langs) != 2:
        raise InputError(f"langs must be two codes, such as ('de', 'en'), not {langs!r}.")
    return parse_language(langs[0]), parse_language(langs[1])


def check_handle(session: Session, argument: str, value: object, kind: type[Handle]) -> None:
    if not isinstance(value, kind):
        maker = "farm.add_corpus(…)" if kind.__name__ == "Corpus" else "farm.get(name)"
        raise InputError(
            f"{argument} must be a {kind.__name__}, such as {maker} returns, not {value!r:.80}."
        )
    if value._session.settings.database != session.settings.database:
        raise InputError(f"{argument} belongs to another farm.")


def check_match(one: Handle, other: Handle) -> None:
    """Both must have the same languages, as far as both have any, and be tokenized alike."""
    a, b = one._traits, other._traits
    if not all(map(same_language, a.langs, b.langs)):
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
