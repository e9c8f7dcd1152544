"""Recognizing a message that is a date format, whose letters are fields and not words."""

import re

import regex

_MAX_CHARS = 60

_STRFTIME = re.compile(r"%[-_0^#]?\d?:{0,3}[EO]?[a-zA-Z+]")
_WORD = re.compile(r"[^\W\d_]+")

#: PHP and Django: `M j, Y`. A field is one letter, and a backslash makes a letter text.
_PHP_WORD = regex.compile(
    "[dDjlNSwzWFmMntLoYyaABgGhHisuveIOPpTZcrUbEf]|[jd]S|[is][aAPO]|Ymd|(Ymd)?His"
)
_PHP_PAIRS = ("[FMm]", "[Yy]"), ("[FMmnNbE]", "[dj]"), ("[gGhH]", "i"), ("[lD]", "[jP]|:i")

#: Unicode's LDML, Java, .NET and Moment: `YYYY-MM-DD`. A field is a run of one letter.
_RUN = "yYuMLdDEecHhkKmsSfaAtZzXxVOQGw"
_LDML_WORD = regex.compile(rf"([{_RUN}])\1*+|Do|(?:T?([{_RUN}])\2++)++[aAZzX]?|T")
_LDML_PAIRS = ("[MLm]", "yy|YY"), ("[ML]", "[dDy]"), ("mm", "dd"), ("[Hhk]", "mm"), ("m:", "ss")


def is_date_format(message: str) -> bool:
    """Whether the whole message is a format such as `%d.%m.%Y`, `M j, Y` or `YYYY-MM-DD`."""
    if len(message) > _MAX_CHARS:
        return False
    if "%" in message:
        fields = {field[-1] for field in _STRFTIME.findall(message)}
        rest = _WORD.findall(_STRFTIME.sub(" ", message))
        return bool(fields & set("YyHIMBb")) and set(rest) <= {"T", "Z"}
    return _has_fields(re.sub(r"\\.", " ", message), _PHP_WORD, _PHP_PAIRS) or _has_fields(
        re.sub(r"'\w{1,5}'|\[\w{1,5}\]", " ", message), _LDML_WORD, _LDML_PAIRS
    )


def _has_fields(text: str, field: regex.Pattern[str], pairs: tuple[tuple[str, str], ...]) -> bool:
    """Whether all the words are fields, and two of them belong together, as month and year do."""
    return all(map(field.fullmatch, _WORD.findall(text))) and any(
        re.search(one, text) and re.search(other, text) for one, other in pairs
    )
