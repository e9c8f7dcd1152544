"""Choosing the two of a unit's languages to read, in a file that may have many."""

from functools import lru_cache

from mtfarm.core.documents.xml.omissions import warn_left_out
from mtfarm.core.documents.xml.tree import Node
from mtfarm.core.errors import InputError, NoPairs
from mtfarm.core.text.languages import is_language, normal_code


class LocaleChoice:
    """Chooses for each unit of a file, and at its end says what stood in the way."""

    def __init__(self, name: str, langs: tuple[str, str]) -> None:
        self._name, self._langs = name, langs
        self._found: dict[str, None] = {}
        self._chosen = self._ambiguous = 0
        self._rivals: tuple[str, ...] = ()

    def choose(self, codes: tuple[str, ...]) -> tuple[str, str] | None:
        """Return the source's and the target's code, if these have one candidate for each."""
        self._found |= dict.fromkeys(codes)
        sources, targets = _candidates(codes, self._langs)
        if len(sources) == len(targets) == 1 and sources != targets:
            self._chosen += 1
            return sources[0], targets[0]
        if sources and targets and len(rivals := max(sources, targets, key=len)) > 1:
            self._ambiguous, self._rivals = self._ambiguous + 1, self._rivals or rivals
        return None

    def finish(self) -> None:
        name, langs, found = self._name, self._langs, tuple(self._found)
        rivals = f"{' and '.join(self._rivals)}. Name one of them in langs="
        if self._ambiguous and not self._chosen:
            raise InputError(f"{name} has {rivals}.")
        if self._ambiguous:
            warn_left_out(name, self._ambiguous, f"with several locales, such as {rivals}")
        sources, targets = (choose_locales(found, lang) for lang in langs)
        if not (sources and targets):
            lang, listed = langs[bool(sources)], ", ".join(found[:50]) or "none"
            raise NoPairs(f"{name} has no {lang}. Its languages are: {listed}.")
        if sources == targets and not self._chosen:
            raise InputError(f"{name} has only {sources[0]} for both {langs[0]} and {langs[1]}.")


def language_of(node: Node) -> str:
    return normal_code(node.get("xml:lang") or node.get("lang"))


def choose_locales(codes: tuple[str, ...], lang: str) -> tuple[str, ...]:
    """Return the exact locale, or else all the others of that language and script."""
    return (lang,) if lang in codes else tuple(code for code in codes if is_language(code, lang))


@lru_cache(maxsize=256)
def _candidates(codes: tuple[str, ...], langs: tuple[str, str]) -> list[tuple[str, ...]]:
    """Return each side's. A code that is exactly one side's is no candidate for the other."""
    return [
        choose_locales(tuple(code for code in codes if code != other), lang)
        for lang, other in (langs, langs[::-1])
    ]
