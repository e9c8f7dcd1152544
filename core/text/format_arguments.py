"""The arguments that a format string takes, which its translation must take too."""

import re
from itertools import count

from mtfarm.core.text.spans import find_placeholders

_PRINTF = re.compile(r"%(?:\(([\w.-]+)\)|(\d+)\$)?[-+#]?([\d.*]*)([hlLzjt]*[a-zA-Z@])")
_BRACED = re.compile(r"[%#$]?\{+\s*([\w.\[\]-]*)\s*[!:,|}]")
_NUMBERED = re.compile(r"%\d+")
_CONVERSIONS = "diuoxXeEfFgGcsSrp@"
_ALIKE = str.maketrans("ioxXeEFgGr", "duuufffffs")


def arguments(text: str) -> dict[tuple[str, str], str]:
    """Map each argument's (position or name, type) to its placeholder. `%s` may equal `%1$s`."""
    found, places, fields = dict[tuple[str, str], str](), count(1), count()
    for span in find_placeholders(text):
        if printf := _PRINTF.fullmatch(span):
            name, place, width, kind = printf.groups()
            if span != "%m":  # The C library fills this one itself.
                found |= {(str(next(places)), "d"): span for _ in range(width.count("*"))}
                found[name or place or str(next(places)), kind.translate(_ALIKE)] = span
        elif braced := _BRACED.match(span):
            found[braced[1] or str(next(fields)), "{}"] = span
        elif _NUMBERED.fullmatch(span):
            found[span, "%1"] = span
    return found


def differing_arguments(source: str, target: str) -> list[str]:
    """Return the placeholders whose argument only one side takes, which would break formatting."""
    ours, theirs = arguments(source), arguments(target)
    if any(span[0] == "%" and _is_date_field(span) for span in ours.values()):
        return []
    if not any(kind == "%1" for _, kind in ours):  # In Turkish, `%50` is a percentage.
        theirs = {key: span for key, span in theirs.items() if key[1] != "%1"}
    return [span for key, span in (ours | theirs).items() if (key in ours) != (key in theirs)]


def _is_date_field(span: str) -> bool:
    """Whether this is a `strftime` field, as in `%b %d, %Y`, which a translation may change."""
    return span[-1].isalpha() and span[-1] not in _CONVERSIONS
