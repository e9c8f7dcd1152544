"""Signs that an output is written in another form than its references, which misleads a score."""

import re
from collections.abc import Callable, Sequence

_DETACHED_STOP = re.compile(r"\w [.,](?: |$)")
_ATTACHED_MARK = re.compile(r"[^\W\d](?:[,;!?](?: |$)|\.$|[、。，！？])")
_DETACHED_MARK = re.compile(r" [.,;!?、。，！？](?: |$)")
_ESCAPE = re.compile("&(?:apos|quot|#124|#91);")
_FACTORS = re.compile(r"\w\|\S+ \S*\w\|\S")


def mismatches(output: Sequence[str], reference: Sequence[str], lowercase: bool) -> list[str]:
    """Return a warning for each sign. With `lowercase`, the score already ignores capitals."""
    warnings = []
    pairs = (
        ("The output", output, "the references are", reference),
        ("The reference", reference, "the output is", output),
    )
    for one, lines, other, others in pairs:
        if not lowercase and _share(lines, _cased) < 0.2 * _share(others, _cased) - 0.05:
            warnings.append(f"{one} is in lower case and {other} not. Try lowercase=True.")
        if _share(lines, _DETACHED_STOP.search) > _share(others, _DETACHED_STOP.search) + 0.4:
            warnings.append(f"{one} looks tokenized and {other} not.")
        if _share(lines, _ESCAPE.search) > 0.01 and not _share(others, _ESCAPE.search):
            warnings.append(f"{one} has Moses's escapes, such as &apos;, and {other} without.")
        if _share(lines, _FACTORS.search) > _share(others, _FACTORS.search) + 0.4:
            warnings.append(f"{one} has factors, as in house|NN, and {other} without.")
    return warnings


def looks_raw(lines: Sequence[str]) -> bool:
    """Whether punctuation is mostly attached to words, as it would not be in tokenized text."""
    attached = _share(lines, _ATTACHED_MARK.search)
    return attached > max(_share(lines, _DETACHED_MARK.search), 0.1)


def _cased(line: str) -> bool:
    return line != line.lower()


def _share(lines: Sequence[str], test: Callable[[str], object]) -> float:
    return sum(bool(test(line)) for line in lines) / max(1, len(lines))
