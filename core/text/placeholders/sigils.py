"""The grammars in which a placeholder is one sign and a name or a number: `%1`, `$x`, `:x`."""

from mtfarm.core.text.placeholders.grammar import Syntax, doubling, spacing

_IDENTIFIER = "[a-zA-Z_][a-zA-Z0-9_]*+"

#: `QString::arg`, and the `%n` of a plural. Any other `%` is text.
QT = Syntax(r"% L? (?P<name> [0-9]{1,2} | n )", spacing("%(?=L?[0-9n])"), untyped="%1")

KDE = Syntax(r"% (?P<name>[1-9][0-9]*+)", spacing("%(?=[1-9])"), untyped="%1")

#: KDE's semantic markup, which must be well-formed XML.
KUIT = Syntax(
    rf"{KDE.pattern} | </? [a-zA-Z] [^<>]*+ > | (?P<stray><)",
    lambda text: KDE.escape(text).replace("<", "&lt;"),
    untyped="%1",
)

#: `envsubst`. It has no way to write a dollar sign, so the full-width one stands in.
SHELL = Syntax(
    rf"\$ (?: (?P<name>{_IDENTIFIER}) | \{{ (?P<name>{_IDENTIFIER}) \}} ) | (?P<stray>\$)",
    lambda text: text.replace("$", "＄"),
    untyped="$",
)

#: The `$1` of MediaWiki, and with `$NAME$` that of browser extensions.
DOLLAR = Syntax(
    rf"\$ (?: (?P<name>[1-9][0-9]*+) | (?P<name>{_IDENTIFIER}) \$ )",
    spacing(rf"\$(?=[1-9]|{_IDENTIFIER}\$)"),
    untyped="$1",
)

_RANGE = r"[{\[] [0-9*,\ ]++ [}\]]"

#: Laravel's `:name`, and the bars and ranges that divide a plural's forms.
LARAVEL = Syntax(
    rf"""
    (?<![\w:]) : (?P<name>{_IDENTIFIER})
    | (?P<ordered> \| (?: \ *+ {_RANGE} )? | ^ {_RANGE} )
    """,
    lambda text: spacing(r"(?<![\w:]):(?=[a-zA-Z_])")(text).replace("|", "¦"),
    untyped=":",
)

#: `format` in Common Lisp and Scheme. Directives can skip and repeat, so all keep their order.
LISP = Syntax(
    r"""
    (?P<literal>~~)
    | ~ (?: [-+]?[0-9]++ | '. | [vV\#,] )*+ [:@]*+ (?P<name>) (?P<type> /[^/]*+/ | [!-~\n] )
    | (?P<stray>~)
    """,
    doubling("~"),
)

#: Symfony's `%name%`. Any other `%` is text.
SYMFONY = Syntax(r"% (?P<name>[a-zA-Z_][\w.-]*+) %", str, untyped="%")

#: The colour codes of Minecraft's plugins, such as `&c`, and their usual placeholders.
MINECRAFT = Syntax(
    rf"""
    (?P<ordered> (?: [&§] (?: \# [\da-fA-F]{{6}} | [\da-fk-orxA-FK-OR] ) )++ )
    | {SYMFONY.pattern} | % [a-zA-Z_]\w*+ | \{{ (?P<name>\w++) \}}
    """,
    spacing(r"[&§](?=[\da-fk-orA-FK-OR])"),
)
