"""The printf family: `%[number$][flags][width][.precision][size]conversion`, and `%%`.

Each dialect takes what its language's manual describes, and what GNU gettext accepts for it.
"""

import re
from dataclasses import replace

from mtfarm.core.text.placeholders.grammar import Syntax, doubling

_NUMBER = r"(?: (?P<name>[1-9][0-9]*+) \$ | (?P<name>) )"
_AMOUNT = r"(?: [0-9]++ | (?P<star> \* (?:[0-9]++\$)? ) )"
_WIDTH = rf"{_AMOUNT}? (?: \. {_AMOUNT}? )?"
_FLAGS = r"[-+\ \#0]"
_C_FLAGS = r"[-+\ \#0'I]"
_C_TYPE = r"""
    (?: hh | ll | [hlLqjzZt] | wf?[0-9]++ )? [diouxXbBeEfFgGaAcsCSpn]
    | <PRI [diouxX] (?: MAX | PTR | (?:LEAST|FAST)? (?:8|16|32|64) ) >
"""
# The C library fills `%m` itself, and allows flags in `%%`.
_C_CONSTANT = rf"{_C_FLAGS}*+ [0-9.]*+ [m%]"
_ANY_NUMBERED = re.compile(r"%%|%(?:([1-9][0-9]{0,3})\$)?")


def _dialect(*directives: str, mixes: bool = False) -> Syntax:
    """Return the grammar in which one of these patterns follows each `%`."""
    pattern = rf"(?P<literal>%%) | % (?: {' | '.join(directives)} ) | (?P<stray>%)"
    return Syntax(pattern, doubling("%"), untyped="s", mixes=mixes)


def _directive(types: str, flags: str = _FLAGS) -> str:
    return rf"{_NUMBER} {flags}*+ {_WIDTH} (?P<type>{types})"


C = _dialect(_directive(_C_TYPE, _C_FLAGS), _C_CONSTANT)

#: Objective-C and Swift. `%#@files@` names a rule in a `.stringsdict` file.
APPLE = _dialect(
    rf"{_NUMBER} (?P<type> \#@ \w++ @ )", _directive(rf"{_C_TYPE} | [@DUO]", _C_FLAGS), _C_CONSTANT
)

#: Xcode's string catalogues add a substitution's own `%arg`, names as in `%(count)lld`, and the
#: brackets of `^[%lld file](inflect: true)`.
STRING_CATALOGUE = replace(
    APPLE,
    pattern=rf"""
    % (?P<name>arg) (?![a-zA-Z])
    | % {_NUMBER} (?: (?P<type> \#@ [\w.-]++ @ ) | \(\w++\) [0-9.]*+ (?P<type> {_C_TYPE} | @ ) )
    | (?P<ordered> \^\[ | \]\( \w++ :\ [^()]*+ \) )
    | {APPLE.pattern}
    """,
    mixes=True,
)

PYTHON = _dialect(
    rf"""
    (?: \( (?P<name> (?: [^()]++ | \( [^()]*+ \) )++ ) \) | (?P<name>) )
    {_FLAGS}*+ {_WIDTH} [hlL]? (?P<type>[diouxXeEfFgGcrsab])
    """
)

_JAVA_TYPE = "[bBhHsScCdoxXeEfgGaA] | [tT][a-zA-Z]"
_JAVA_FLAGS = r"[-+\ \#0,(]"

#: `java.util.Formatter`, which Android's strings use too. `%<s` takes the last argument again.
JAVA = _dialect(
    _directive(_JAVA_TYPE, _JAVA_FLAGS),
    rf"(?P<ordered><) {_JAVA_FLAGS}*+ [0-9.]*+ (?:{_JAVA_TYPE})",
    "n",
    mixes=True,
)

_RUBY_TYPE = "[bBdiouxXeEfgGaAcps]"
RUBY = _dialect(
    rf"{_FLAGS}*+ [0-9.]*+ \{{ (?P<name>[^{{}}]++) \}}",
    rf"{_FLAGS}*+ [0-9.]*+ < (?P<name>[^<>]++) > {_FLAGS}*+ [0-9.]*+ (?P<type>{_RUBY_TYPE})",
    rf"{_FLAGS}*+ {_directive(_RUBY_TYPE)}",
)

PHP = _dialect(_directive("l? [bcdeEfFgGhHosuxX]", r"(?: [-+\ 0] | '. )"), mixes=True)
PERL = _dialect(
    rf"""
    {_NUMBER} {_FLAGS}*+ (?: (?P<star> \* (?:[0-9]++\$)? )? v )? {_WIDTH}
    (?P<type> (?: hh | ll | I64 | I32 | [hlLqjztVI] )? [csdiuoxXeEfFgGaAbBpnDUO_] )
    """,
    mixes=True,
)
AWK = _dialect(_directive("[csdiouxXeEfFgGaA]", _C_FLAGS))
JAVASCRIPT = _dialect(_directive("[bcdfijoOsxX]", _C_FLAGS))
LUA = _dialect(_directive("[cdiouxXaAeEfFgGpqs]"))
TCL = _dialect(_directive("(?: ll | [hl] )? [cdiouxXbeEfgGaAs]"))

#: Emacs Lisp and librep.
ELISP = _dialect(_directive("[cdioxXeEfgGsS]", r"[-+\ \#0^]"), mixes=True)

GO = _dialect(
    rf"""
    {_FLAGS}*+ (?: (?:\[[0-9]++\])? {_AMOUNT} )? (?: \. (?: (?:\[[0-9]++\])? {_AMOUNT} )? )?
    (?: \[ (?P<name>[0-9]++) \] | (?P<name>) ) (?P<type>[vTtbcdoOqxXUeEfFgGspw]) (?P<ordered>)
    """,
    mixes=True,
)

#: Object Pascal. After `%1:s`, the next argument is the one that follows it.
PASCAL = _dialect(
    rf"""
    (?: (?P<name>[0-9]++) : | (?: (?P<star>\*)? : )? (?P<name>) )
    -? {_WIDTH} (?P<type> (?i:[duefgnmspx]) ) (?P<ordered>)
    """,
    mixes=True,
)

_BOOST_FLAGS = r"[-+\ \#0'_=hl]"
BOOST = _dialect(
    r"(?P<name>[1-9][0-9]*+) %",
    rf"\| {_NUMBER} [^|]*+ \|",
    rf"{_BOOST_FLAGS}*+ [0-9]*+ (?: [nt] | T. )",
    _directive("[hlL]*+ [cCsSdiouxXeEfgGp]", _BOOST_FLAGS),
)

#: The diagnostics of GCC and its Fortran compiler. What `%<` and `%>` quote is source code.
GCC = _dialect(
    r"< [^%\n]*+ %>",
    r"(?P<ordered>[<>{}R])",
    "['m]",
    rf"{_NUMBER} [q+\#]*+ (?: \. {_AMOUNT} )? (?P<type> (?: ll | [lwzt] )? [a-zA-Z@] )",
)

#: Smalltalk and YCP.
SMALLTALK = Syntax(
    r"(?P<literal>%%) | % (?P<name>[1-9]) | (?P<stray>%)", doubling("%"), untyped="%1"
)


def numbered(message: str) -> str:
    """Number all the directives of a message whose sentences each count their own from 1.

    `%2$s %1$s. %s` becomes `%2$s %1$s. %3$s`.
    """
    done, group = 0, set[int]()

    def number(directive: re.Match[str]) -> str:
        nonlocal done
        if directive[0] == "%%":
            return "%%"
        own = int(directive[1] or 0)
        if not own or own in group:
            done += len(group)
            group.clear()
        if own:
            group.add(own)
        else:
            done += 1
        return f"%{done + own}$"

    return _ANY_NUMBERED.sub(number, message)
