"""Telling a text for people from a value for the program, such as an id, a path or a colour."""

import re

import langcodes

from mtfarm.core.documents.document import has_words
from mtfarm.core.messages.syntaxes import as_line
from mtfarm.core.text.spans import find_spans

_DATA = re.compile(
    r"""
    true | false | null | ltr | rtl | (?i: utf-?8 | iso-8859-\d++ )
    | \# [\da-fA-F]{3,8} | 0x [\da-fA-F]++ | (?: rgb | hsl | var | url ) a? \( [^()]*+ \)
    | -? [\d.]++ (?: px | pt | r?em | v[wh] ) | v \d++ (?: \. \d++ )+
    | (?= [a-fA-F-]*+ \d ) [\da-fA-F-]{16,}+                                # A hash or a UUID.
    | (?: [a-z][a-z+.-]*+ :// | (?: mailto | tel | sms | data | urn | classpath ) : ) \S++
    | (?: \.{0,2} / | ~/ | [A-Za-z]:\\ | @/ ) \S++
    | [\w.@-]++ (?: / [\w.@-]++ )+ (?: / | (?<= \.\w\w ) | (?<= \.\w{3} ) | (?<= \.\w{4} ) )
    | (?: application | audio | font | image | text | video ) / [a-z\d.+*-]++
    | [a-z\d_-]++ \. (?: webp | avif | ico | ttf | woff2? | ogg | webm | vue )
    | [a-z][a-z\d]*+ (?: _++ [a-z\d]++ )+ | [A-Z][A-Z\d]*+ (?: _++ [A-Z\d]++ )+
    | [a-z]{2,}+ (?: [A-Z][a-z\d]++ )+
    | [a-z][\w-]++ (?: [.:] [a-zA-Z_][\w-]++ )+                             # Another key.
    | @ (?: \.\w++ )? : \S++ | @ \w++ / [\w.]++ | : [a-z_][\w.]*+
    """,
    re.VERBOSE | re.ASCII,
)
_LOCALE = re.compile(r"[a-z]{2,3}(?:[-_][A-Z][a-z]{3})?(?:[-_](?:[A-Z]{2}|\d{3}))?")
#: The keys under which a word in small letters is a name for the program.
_DATA_KEY = re.compile(
    r"""
    (?: .* [._-] | .* [a-z] (?=[A-Z]) )?
    (?i: id | slug | icon | url | href | path | colou?r | class | locale | lang )
    | key | className | src | route | type | kind | variant | language | code | layout
    """,
    re.VERBOSE,
)
_NAME = re.compile(
    r"[a-z][a-z\d.:/_-]*+"
    r"|(?=.*-)[a-z][a-z\d-]*+(?: [a-z][a-z\d-]*+){1,3}"  # CSS classes.
)


def is_text(key: str, value: str, lang: str) -> bool:
    """Whether this string, in a file of the language `lang`, is for people to read."""
    value = value.strip()
    if not has_words(value) or _DATA.fullmatch(value):
        return False
    if _LOCALE.fullmatch(value) and (
        value == lang.partition("-")[0] or (len(value) > 3 and langcodes.tag_is_valid(value))
    ):
        return False
    if _NAME.fullmatch(value) and _DATA_KEY.fullmatch(key[-100:]) and not key.endswith(value):
        return False
    return _has_own_words(value) or as_line(value) is not None


def _has_own_words(value: str) -> bool:
    """Whether there is a letter outside the spans that are protected, such as URLs."""
    done = 0
    for span in find_spans(value):
        if has_words(value[done : span.start()]):
            return True
        done = span.end()
    return has_words(value[done:])
