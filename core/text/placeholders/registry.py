"""Choosing a message's grammar by its gettext flags, or by the format of its file."""

from collections.abc import Iterable
from pathlib import PurePosixPath

from mtfarm.core.text.placeholders import braces, message_format, printf, sigils
from mtfarm.core.text.placeholders.grammar import Grammar, Layered

#: The grammar of each gettext flag, without its `-format`.
FLAGS: dict[str, Grammar] = {
    "objc": printf.APPLE,
    "c": printf.C,
    "python": printf.PYTHON,
    "java-printf": printf.JAVA,
    "javascript": printf.JAVASCRIPT,
    "ruby": printf.RUBY,
    "php": printf.PHP,
    "perl": printf.PERL,
    "awk": printf.AWK,
    "sh-printf": printf.AWK,
    "lua": printf.LUA,
    "tcl": printf.TCL,
    "go": printf.GO,
    "elisp": printf.ELISP,
    "librep": printf.ELISP,
    "object-pascal": printf.PASCAL,
    "boost": printf.BOOST,
    "gcc-internal": printf.GCC,
    "gfc-internal": printf.GCC,
    "smalltalk": printf.SMALLTALK,
    "ycp": printf.SMALLTALK,
    "python-brace": braces.PYTHON,
    "c++": braces.PYTHON,
    "rust": braces.PYTHON,
    "csharp": braces.CSHARP,
    "perl-brace": braces.PERL,
    "java": message_format.JAVA,
    "icu": message_format.ICU,
    "icu-message": message_format.ICU,
    "qt": sigils.QT,
    "qt-plural": sigils.QT,
    "kde-kuit": sigils.KUIT,
    "kde": sigils.KDE,
    "sh": sigils.SHELL,
    "lisp": sigils.LISP,
    "scheme": sigils.LISP,
}

#: The grammars that a file's messages may have, by its name, its suffix or its XLIFF `datatype`.
_FILES: dict[str, tuple[Grammar, ...]] = {
    key: grammars
    for keys, grammars in {
        ".strings .stringsdict .xcstrings": (printf.APPLE,),
        "strings.xml plurals.xml arrays.xml": (printf.JAVA,),
        ".properties javapropertyresourcebundle javalistresourcebundle": (
            message_format.JAVA,
            printf.JAVA,
        ),
        ".resx .resw resx csharp": (braces.CSHARP,),
        ".c .cpp .rc c cpp winres": (printf.C,),
        ".php php": (sigils.LARAVEL, printf.PHP),
        ".ts .ui": (sigils.QT,),
        ".ftl": (braces.FLUENT,),
        ".arb": (message_format.ICU,),
        ".yml .yaml": (printf.RUBY,),
        "messages.json": (sigils.DOLLAR, braces.I18NEXT),
        ".json": (braces.I18NEXT,),
    }.items()
    for key in keys.split()
}


def grammar_of_flags(flags: Iterable[str]) -> Grammar | None:
    """Return the grammar that a PO entry's flags name, such as `c-format`, or `None` to guess.

    `no-c-format` names none. Its message may well be a date format, which the guess protects.
    """
    given = {flag.strip().removeprefix("possible-") for flag in flags}
    named = tuple(dict.fromkeys(FLAGS[name] for name in FLAGS if f"{name}-format" in given))
    return Layered(named) if len(named) > 1 else named[0] if named else None


def grammar_of_file(message: str, name: str, datatype: str = "") -> Grammar | None:
    """Return the grammar of a message from a file of this name or type, or `None` to guess.

    A program formats only the messages that take arguments. In another, `%` and `'` are text.
    """
    path = PurePosixPath(name.lower().replace("\\", "/"))
    keys = (key for key in (path.name, path.suffix, datatype.lower()) if key in _FILES)
    for grammar in _FILES.get(next(keys, ""), ()):
        found = (grammar.arguments(message) or {}).values()
        # In `100% sure`, printf would find `% s`.
        if found and not any(placeholder.startswith("% ") for placeholder in found):
            return grammar
    return None
