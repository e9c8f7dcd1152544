"""Dividing a text into its codes, which a program reads, and its prose, which a person reads.

Every pattern has a bounded length or stops where it could start again, so a scan is linear.
"""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from mtfarm.core.text.patterns import find_matches
from mtfarm.core.translate.check.locales import Language

#: What stands for a code in the prose.
GAP = "\ufffc"

_ALNUM = "A-Za-z0-9_"
_WORD = rf"{_ALNUM}À-ÖØ-öø-ɏͰ-ϿЀ-ԯ"
_URL = r"""[^\s<>"`()\[\]{}|«»“”„‘’…\u0e00-\u0eff\u3000-\u9fff\uac00-\ud7af\uff00-\uffef]"""
_KINDS = {
    "literal": [
        r"```[^`]++```|``(?:[^`]|`(?!`)){1,500}?``(?!`)",
        r"<(?P<element>code|kbd|script|style)(?:\s[^<>]*+)?>[^<]*+</(?P=element)>",
        r"<(?:!--|![A-Z\[]|[?%])[^<>]*+>|\]\([^\s()\[\]]*+\)",
        rf"(?<![{_ALNUM}])(?:[a-zA-Z]{{2,12}}://|www\.|mailto:)"
        rf"(?>(?:{_URL}|\({_URL}{{0,100}}+\))*(?<![.,;:!?'*]))",
        rf"(?<![{_WORD}.+-])[{_WORD}.+-]{{1,64}}+@[{_WORD}-]++(?>(?:\.[{_WORD}-]++)+)",
        r"\|{3,}+|\x1b\[[\d;]*+m|%%|\$t\([^()]*+\)|%#@\w++@|%[A-Z_][A-Z0-9_]++%",
    ],
    "quoted": [rf"(?:(?::[a-zA-Z][\w.+-]{{0,30}}+){{1,3}}:|(?<![`{_WORD}]))`[^`\s][^`]*+`_{{0,2}}"],
    "tag": [r"""</?[A-Za-z][\w:.-]*+(?>(?:\s(?>(?:"[^"<]*+"|'[^'<]*+'|[^<>])*))?)/?>"""],
    "entity": [r"&(?:[a-zA-Z][a-zA-Z0-9]{1,30}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});"],
    "braces": [
        r"\{\{\{?[^{}]*+\}\}\}?|\{[%#][^{}]*[%#]\}|\$\{[^{}]*+\}",
        r"[%#]?\{\s*+[-$]?[\w.\[\]-]*+\s*+(?:[!:,(|](?>(?:[^{}]|\{\w*+\})*))?\}",
    ],
    "printf": [
        r"%<\w++>[-+#0]?[\d.]*+[a-zA-Z]?",
        r"(?:%\([^()%]{1,80}+\)|%\d{1,3}\$|(?<!\d)%)[-+#0']{0,3}+(?:\*(?:\d+\$)?|\d{0,4}+)"
        r"(?:\.(?:\*(?:\d+\$)?|\d{0,4}+))?"
        r"(?:(?:hh|ll|[hlLqjzt])[diouxXeEfFgGaAcsn]|<PRI\w++>|(?!L\d)[a-zA-Z@])",
    ],
    # These may also be ordinary text, so they count only where the source has them.
    "likely": [
        r"(?<!\d)%L?\d{1,2}(?![.,]?\d)|\$\d(?![.,]?\d)|\\[nrt]",
        rf"(?<![{_WORD}$])\$(?:[a-zA-Z_][{_ALNUM}]*+|\(\w++\))",
        rf"(?<![{_WORD}:/.)\]}}]):(?:[a-z0-9_+-]{{2,40}}+:|[a-zA-Z][{_ALNUM}]++)",
        rf"(?<![{_WORD}&])[#@](?!\d)[{_WORD}]++",
        rf"(?<![{_WORD})\]}}>`'\"”’.!?%-])"
        rf"(?:--[a-zA-Z][a-zA-Z\d][{_ALNUM}-]*+|-(?![AEIOY],? )[a-zA-Z](?![{_WORD}'’-]))",
        rf"(?<![{_WORD}])[A-Z]:(?>(?:\\[\w$~-]++(?>(?:\.\w++)*))+)",
        rf"(?<![{_WORD}])(?=[a-zA-Z]{{1,20}}+\d{{5}})[a-zA-Z\d]++",
    ],
}
#: This passes over plain words without trying each pattern.
_START = rf"(?=[`<\]|\x1b%$&{{#\\:@-]|(?<![{_WORD}])(?:[{_WORD}]{{1,64}}+[:.@+-]\S|[a-zA-Z]++\d))"
_ANY = "|".join(f"(?P<{kind}>{'|'.join(patterns)})" for kind, patterns in _KINDS.items())
_CODE = re.compile(f"{_START}(?:{_ANY})")
_HINT = re.compile(r"[`<\]|\x1b%$&{#\\@]|:\S|www\.|(?<!\w)-[-a-zA-Z]|\d{5}")
_TYPOGRAPHY = re.compile(r"&(?:quot|apos|nbsp|shy|[lr][sd]quo|lrm|rlm|#39|#34|#160);|<wbr ?/?>")


class Code(NamedTuple):
    kind: str
    text: str
    start: int


class Scanned(NamedTuple):
    text: str
    codes: list[Code]
    prose: str


def scan(
    text: str, lang: Language, patterns: tuple[str, ...], source: Scanned | None = None
) -> Scanned:
    """Find the codes of a source or, given its `source`, those of a translation."""
    if not (patterns or _HINT.search(text)):
        return Scanned(text, [], text)
    text = _TYPOGRAPHY.sub(lambda found: html.unescape(found[0]) * (found[0][0] == "&"), text)
    text = text.replace("\xad", "")
    known = {code.text for code in source.codes} if source else set()
    codes, prose, done = [], [], 0
    for code in _candidates(text, patterns):
        if code.start < done:
            continue
        if code.kind == "likely" and not (
            code.text in known if source else _is_code(code, text, lang)
        ):
            continue
        codes.append(code)
        prose.append(text[done : code.start])
        done = code.start + len(code.text)
    return Scanned(text, codes, GAP.join([*prose, text[done:]]))


def _candidates(text: str, patterns: tuple[str, ...]) -> Iterator[Code]:
    """Yield the codes in order. Of two that start together, the longer comes first."""
    found = (Code(own.lastgroup or "", own[0], own.start()) for own in _CODE.finditer(text))
    if not patterns:
        return found
    given = (Code("pattern", text[start:end], start) for start, end in find_matches(text, patterns))
    return iter(sorted([*found, *given], key=lambda code: (code.start, -len(code.text))))


def _is_code(code: Code, text: str, lang: Language) -> bool:
    """Tell a numbered argument from a price such as `$5`, and from Turkish's `%50`."""
    if not code.text[1].isdigit():
        return True
    if code.text[0] == "$":
        return _numbers_arguments(text[max(code.start - 500, 0) : code.start + 500])
    return not (code.text[0] == "%" and lang.percent_leads and code.text[1:] not in "123456789")


def _numbers_arguments(text: str) -> bool:
    return all(re.search(rf"\${n}(?![.,]?\d| ?[mb]illion)", text) for n in (1, 2))
