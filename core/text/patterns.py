"""A user's own regular expressions, for more text to protect."""

from collections.abc import Iterable, Iterator

import regex

from mtfarm.core.errors import InputError

MAX_PATTERNS, MAX_PATTERN_CHARS = 100, 10_000

#: The most seconds of processor time that one pattern may take on one line.
_PATIENCE = 5


def check_patterns(patterns: Iterable[object]) -> tuple[str, ...]:
    """Return the patterns as distinct strings. A compiled pattern keeps its flags."""
    texts = tuple(dict.fromkeys(map(_as_text, patterns)))
    if len(texts) > MAX_PATTERNS or any(len(text) > MAX_PATTERN_CHARS for text in texts):
        raise InputError(
            f"protect takes at most {MAX_PATTERNS} patterns of {MAX_PATTERN_CHARS:,} characters. "
            "For a long list of names, use a glossary."
        )
    for text in texts:
        try:
            regex.compile(text)
        except (regex.error, RecursionError) as error:
            raise InputError(f"{text!r:.80} is not a regular expression: {error}.") from None
    return texts


def find_matches(text: str, patterns: Iterable[str]) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each match of each pattern, less any spaces at its ends."""
    for pattern in patterns:
        try:
            for match in regex.finditer(pattern, text, timeout=_PATIENCE):
                if inner := match[0].strip():
                    yield (start := match.start() + match[0].index(inner)), start + len(inner)
        except TimeoutError:
            raise InputError(
                f"The pattern {pattern!r:.80} takes over {_PATIENCE} seconds on the line that "
                f"starts {text[:40]!r}. Give protect a simpler one."
            ) from None


def _as_text(pattern: object) -> str:
    if isinstance(pattern, str):
        return pattern
    if not isinstance(text := getattr(pattern, "pattern", None), str):
        raise InputError(f"protect takes regular expressions, or False, not {pattern!r:.80}.")
    letters = {"i": regex.IGNORECASE, "s": regex.DOTALL, "x": regex.VERBOSE}
    flags = "".join(name for name, flag in letters.items() if getattr(pattern, "flags", 0) & flag)
    return f"(?{flags}){text}" if flags else text
