"""The arguments of a message whose grammar is not known, which its translation must take too.

Each guessed placeholder is read by the first grammar that has such a form.
"""

import re
from functools import lru_cache

from mtfarm.core.text.placeholders import Placeholder, braces, message_format, printf, sigils
from mtfarm.core.text.placeholders.dates import is_date_format
from mtfarm.core.text.placeholders.grammar import Arguments, arguments_of, placeholders_in
from mtfarm.core.text.spans import find_placeholders, find_spans

_GRAMMARS = {
    "%": (printf.APPLE, printf.PYTHON, printf.RUBY, printf.JAVA, sigils.QT, printf.GCC),
    "{": (braces.I18NEXT, message_format.ICU, braces.FLUENT, braces.PYTHON),
    "$": (braces.I18NEXT,),
}

#: A field of `strftime` that printf lacks, or has only in rare dialects.
_DATE_FIELD = re.compile("%[-_0^]?[aAbBCDhHIjklMPRTUVwWyYzZ]")


def arguments(text: str) -> Arguments:
    """Map each argument's (position or name, type) to its placeholder. `%s` may equal `%1$s`."""
    return arguments_of(own for span in find_placeholders(text) for own in _parsed(span))


def differing_arguments(source: str, target: str) -> list[str]:
    """Return the placeholders whose argument only one side takes, which would break formatting.

    The fields of a date format may change.
    """
    ours, theirs = arguments(source), arguments(target)
    if is_date_format(source) or any(map(_DATE_FIELD.fullmatch, ours.values())):
        return []
    if not any(kind == "%1" for _, kind in ours):  # In Turkish, `%50` is a percentage.
        theirs = {key: span for key, span in theirs.items() if key[1] != "%1"}
    differing = [span for key, span in (ours | theirs).items() if (key in ours) != (key in theirs)]
    parameters = (span[0] for span in find_spans(source) if span.lastgroup == "parameter")
    # `$1` may be a price after all, which the target writes as `1 $`.
    return differing + [own for own in parameters if own.lstrip("$").lower() not in target.lower()]


def is_positional(span: str) -> bool:
    """Whether a protected span is or holds a placeholder that is filled by position, as `%s` is."""
    if "%" not in span and "{" not in span:
        return False
    return any(own.positional for inner in find_placeholders(span) for own in _parsed(inner))


@lru_cache(1024)
def _parsed(span: str) -> tuple[Placeholder, ...]:
    if span.startswith(("{{%", "{%", "{#")):  # A document's printf form, or a template's statement.
        return _parsed(span[2:-2]) if span[1] == "{" else ()
    span = span[1:] if span[:2] in ("#{", "${") else span
    if span[0] == "%" == span[-1]:
        return (Placeholder(span, ((span, "%"),)),) if len(span) > 2 else ()
    for grammar in _GRAMMARS.get(span[0], ()):
        found = placeholders_in(grammar.parse(span)) if grammar.fit(span) else []
        if found and (span[0] == "%" or (found[0].text == span and found[0].arguments)):
            return tuple(found)
    return ()
