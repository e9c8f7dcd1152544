"""MessageFormat, in Java's dialect and in ICU's, which differ in when an apostrophe quotes.

A choice, a plural or a select is one placeholder here, with all its branches.
"""

import re

from mtfarm.core.text.placeholders.grammar import Syntax

_SPECIAL = re.compile("['{}]+")


def _quoted(run: re.Match[str]) -> str:
    """Escape a run of apostrophes and braces. Two quotations in a row would read as one."""
    doubled = run[0].replace("'", "''")
    return f"'{doubled}'" if doubled.strip("'") else doubled


def _quoted_if_needed(run: re.Match[str]) -> str:
    """ICU reads a lone apostrophe as itself, unless a brace follows, as one may after the text."""
    return "'" if run[0] == "'" and run.end() < len(run.string) else _quoted(run)


def _unquoted(escape: str) -> str:
    return re.sub("'('?)", r"\1", escape)


#: `java.text.MessageFormat`. Every apostrophe quotes, unless it is doubled.
JAVA = Syntax(
    r"""
    (?P<literal> '' | ' (?: [^']++ | '' )*+ '? )
    | (?= \{ (?P<name>[0-9]++) [,}] )
      (?P<element> \{ (?: [^{}']++ | '[^']*+' | (?&element) )*+ \} )
    | (?P<stray>\{)
    """,
    lambda text: _SPECIAL.sub(_quoted, text),
    _unquoted,
)

_ICU_QUOTE = r"'' | ' [{}] (?: [^']++ | '' )*+ '?"

ICU = Syntax(
    rf"""
    (?P<literal>{_ICU_QUOTE})
    | (?= \{{ \s*+ (?P<name>\w++) \s*+ [,}}] )
      (?P<argument> \{{ (?: [^{{}}']++ | {_ICU_QUOTE} | ' | (?&argument) )*+ \}} )
    | (?P<stray>\{{)
    """,
    lambda text: _SPECIAL.sub(_quoted_if_needed, text),
    _unquoted,
)
