"""The grammars whose placeholders stand in braces, other than MessageFormat."""

import re
from collections.abc import Iterable

from mtfarm.core.text.placeholders.grammar import Part, Syntax, doubling, spacing

_DOUBLED = r"(?P<literal> \{\{ | \}\} )"
_STRAY = r"(?P<stray>[{}])"
_FIELD = r"(?P<name>[^{}\[.!:]*+) (?: [^{}\[!:]++ | \[ [^\]]*+ \] )*+ (?: ![rsa] )?"

#: `str.format`, whose syntax C++'s `std::format` and Rust's `format!` share.
PYTHON = Syntax(
    rf"""
    {_DOUBLED}
    | \{{ {_FIELD} (?: : (?: [^{{}}]++ | \{{ {_FIELD} (?: : [^{{}}]*+ )? \}} )*+ )? \}}
    | {_STRAY}
    """,
    doubling("{}"),
)

#: .NET's composite format, `{index,alignment:format}`.
CSHARP = Syntax(
    rf"""
    {_DOUBLED}
    | \{{ (?P<name>[0-9]++) \ *+ (?: , \ *+ -? [0-9]++ \ *+ )? (?: : [^{{}}]*+ )? \}}
    | {_STRAY}
    """,
    doubling("{}"),
)

#: Locale::TextDomain. Any other brace is text.
PERL = Syntax(
    r"\{ (?P<name> [a-zA-Z_][a-zA-Z0-9_]*+ ) \}", spacing(r"\{(?=[a-zA-Z_][a-zA-Z0-9_]*+\})")
)

#: Fluent's placeables. A select expression is one placeholder, and a brace is written `{"{"}`.
FLUENT = Syntax(
    rf"""
    (?P<literal> \{{ \ *+ "[{{}}]" \ *+ \}} )
    | (?= \{{ \s*+ (?: [A-Z][A-Z0-9_-]*+ \( \s*+ )? \$ (?P<name>[\w-]++) | )
      (?P<placeable> \{{ (?: \s*+ " (?: [^"\\\n] | \\. )*+ " )?
        (?: [^{{}}]++ | (?&placeable) )*+ \}} )
    | {_STRAY}
    """,
    lambda text: re.sub("[{}]", r'{"\g<0>"}', text),
    lambda escape: escape.split('"')[1],
)

#: i18next's interpolation and nesting, and the numbered tags of its `Trans` component.
I18NEXT = Syntax(
    r"""
    \{\{ -? \s*+ (?P<name>[^\s,{}]++) [^{}]*+ \}\}
    | \$t\( (?P<name>[^\s,()]++) (?: [^()]++ | \( [^()]*+ \) )*+ \)
    | </? [0-9]++ \ ?/?>
    | (?P<stray> \{\{(?!\{) | \$t\( )
    """,
    spacing(r"\{(?=\{)|\$(?=t\()|<(?=/?[0-9]++ ?/?>)"),
)

_NAMED = r"\{ \s*+ (?P<name>[\w.-]++) \s*+ (?: , [^{}]*+ )? \}"


class _Named(Syntax):
    def write(self, parts: Iterable[Part]) -> str:
        """A straight apostrophe before a brace would be ICU's quote, so it becomes a curly one."""
        pieces = [""]
        for part in parts:
            if not isinstance(part, str) and pieces[-1].endswith("'") and part.text[0] == "{":
                pieces[-1] = pieces[-1][:-1] + "’"
            pieces += [self.escape(part)] if isinstance(part, str) else [part.text, ""]
        return "".join(pieces)


#: `{name}`, in a file that may be read as ICU or by plain replacement, which escape differently.
#: What is written needs no escape in either.
NAMED = _Named(
    rf"'{_NAMED}' | {_NAMED} | {_STRAY}", lambda text: text.replace("{", "(").replace("}", ")")
)

#: vue-i18n's interpolation and linked messages. A literal, such as `{'@'}`, is kept as it is.
VUE = Syntax(
    rf"""
    @ (?: \.\w++ )? : (?: \{{ [^{{}}]*+ \}} | \( [^()]*+ \) | [\w-]++ (?: \. [\w-]++ )*+ )
    | \{{ \ *+ ' [^']*+ ' \ *+ \}} | %? {_NAMED} | (?P<stray>[{{}}@|])
    """,
    lambda text: re.sub("[{}@|]", r"{'\g<0>'}", text),
)
