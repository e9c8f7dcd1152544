"""Finding the spans that must come through translation unchanged.

Every pattern is possessive and stops at the next character that could start it again, or has a
bounded length, so a search takes linear time.
"""

import re
from collections.abc import Iterator

import regex

from mtfarm.core.text.marks import MARKS

#: The scripts that put no spaces between words, as the inside of a character class.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
UNSPACED_CHARACTER = regex.compile(f"[{UNSPACED}]")

# Letters without case are left out, since Chinese or Korean words touch a number or an address.
_WORD = r"\p{Lu}\p{Ll}\p{N}_"
_URL_CHAR = rf"""[^\s\p{{C}}<>"`()\[\].,;:!?'*|«»“”‘’…\u3000-\u303f\uff00-\uffef{UNSPACED}]"""
_BRACES = r"\{[^{}]*+\}"
for _ in range(4):
    _BRACES = rf"\{{(?:[^{{}}]++|{_BRACES})*+\}}"
_BEFORE_OPTION = r"(?<![\p{Pd}\p{Pe}”’.!?%]|(?![\p{Han}\p{Hiragana}\p{Katakana}])\w|[\w.,!?][\"'])"
_VALUE = rf"""'[{_WORD}-]++'|"[{_WORD}-]++"|(?:[.,:/~+-]{{0,3}}+[{_WORD}]++)++"""

_KINDS = {
    "code": [
        r"```[^`]++```",
        r"``(?:[^`]|`(?!`))++(?<!\s)``",
        r"(?::[a-zA-Z][\w.+-]{0,30}+){1,3}:`[^`]++`",  # A reST role.
        rf"(?<![`{_WORD}])`[^`\s][^`]*+(?<!\s)`_{{0,2}}",
        r"<(?P<element>code|kbd|script|style)(?:\s[^<>]*+)?>[^<]*+</(?P=element)>",
        r"<(?:!--|![A-Z\[]|[?%])[^<>]*+>",
    ],
    "address": [
        rf"(?:(?<![a-zA-Z])[a-zA-Z]{{2,12}}+://|(?<![{_WORD}.])(?i:www\.|mailto:))"
        rf"(?:[.,;:!?'*]*+(?:{_URL_CHAR}|\([^\s()<>]*+\)|\[\w*+\]|(?<=[/=])[{UNSPACED}]++))++",
        rf"(?<![{_WORD}.+-])[{_WORD}.+-]{{1,64}}+@[{_WORD}-]++(?:\.[{_WORD}-]++)++",
        rf"(?<![{_WORD}])[A-Z]:(?:\\[\w$~-]++(?:\.\w++)*+)++",
    ],
    "tag": [
        r"</?\w[\w:.-]*+(?:\s++(?:checked|controls|disabled|hidden|open|required|selected))*+"
        r"""(?:(?=\s[^<>=]*+=)(?:"[^"<]*+"|'[^'<]*+'|[^<>])++|\s*+/?)>""",
        r"\[(?=[^\[\]]*+\]\([^\s()\[\]]*+\))",  # The two ends of a Markdown link.
        r"\]\([^\s()\[\]]*+\)",
    ],
    "entity": [r"&(?:[a-zA-Z][a-zA-Z0-9]{1,30}+|#\d{1,7}+|#[xX][0-9a-fA-F]{1,6}+);"],
    "placeholder": [
        rf"(?=\$\{{|\{{[{{%#]|\{{\s*+\w++\s*+,\s*+(?:plural|select|number|date|time))\$?{_BRACES}",
        r"[%#]?\{[\w.\[\]-]*+(?:![rsa])?(?::(?:[^{}]|\{\w*+\})*+)?\}",
        rf"(?<![{_WORD}])\$(?:[a-zA-Z_][a-zA-Z0-9_]*+|\(\w++\))",
        r"%[A-Z_][A-Z0-9_]++%",
        r"(?:%\([\w.-]++\)|%\d++\$|(?<!\d)%)[-+#]?(?:\d++|\*)?(?:\.(?:\d++|\*))?"
        r"(?:(?:hh|ll|[hlLzjt])[diouxXf]|[a-zA-Z@])",
        r"%%|(?<!\d)%\d{1,2}+(?![.,]?\d)",
        r"\\[nrt]",
    ],
    "option": [
        rf"{_BEFORE_OPTION}--[a-zA-Z][a-zA-Z\d]++(?:[-_][a-zA-Z\d]++)*+(?![{_WORD}]|--)"
        rf"(?:\[=[{_WORD}-]++\]|=(?:{_VALUE})?)?",
        # Not the dash before a speaker's first word, as in `-I know`.
        rf"{_BEFORE_OPTION}(?!(?<=^|[.!?] )-[AEIOY],? [\p{{L}}¿])-[a-zA-Z](?![{_WORD}-]|['’]\w)",
    ],
    "symbol": [
        r"\|{3,}+",
        r"\x1b\[[\d;]*+m",  # A terminal's colour.
        r"(?:[\d#*]\ufe0f?\u20e3|[\p{Extended_Pictographic}\p{Regional_Indicator}]"
        r"[\p{Emoji_Modifier}\ufe0e\ufe0f\u200d\U000e0020-\U000e007f]*+)++",
        rf"[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\ufeff\ufffe\uffff▁￭￨{MARKS}]++",
    ],
    "number": [
        rf"(?<![{_WORD}]|\d[.,:/])\d++(?:[.,:/]\d++|[\xa0\u202f]\d{{3}}(?!\d))*+(?![{_WORD}])",
        r"(?<![a-zA-Z\d])(?=[a-zA-Z\d]{0,64}?\d{5})[a-zA-Z\d]++",  # A serial number.
    ],
}
# Passes over plain words and spaces without trying each pattern. "ℹ" is both letter and emoji.
_START = r"(?=[^\p{L} ]|ℹ|(?<![a-zA-Z])[\p{Lu}\p{Ll}]{1,64}+[\d:@._+-])"
_ANY = "|".join(f"(?P<{kind}>{'|'.join(patterns)})" for kind, patterns in _KINDS.items())
_SPAN = regex.compile(f"{_START}(?:{_ANY})")
_PLACEHOLDER = regex.compile("|".join(_KINDS["placeholder"]))
_QUANTITY = re.compile(r"\d[\d.,\xa0\u202f]*+")
# Most sentences have nothing that a span needs, and this is far quicker to rule out.
# A hyphen counts only where it could start an option.
_HINT = re.compile(
    r"""[^\w ,.;!?'"()’“”„«»¿¡–—。，、](?:(?<!-)|(?<![a-zA-Z]-)(?=[-a-zA-Z]))|\d|[wW]{3}\."""
)


def find_spans(text: str) -> Iterator[regex.Match[str]]:
    """The protected spans, in order. Each match's `lastgroup` is its kind."""
    return _SPAN.finditer(text) if may_have_spans(text) else iter(())


def find_placeholders(text: str) -> Iterator[str]:
    """Yield the placeholders in order, including those inside code and tags: `<a href="%s">`."""
    for span in find_spans(text):
        if span.lastgroup == "placeholder":
            yield span[0]
        elif span.lastgroup in ("code", "tag"):
            yield from (inner[0] for inner in _PLACEHOLDER.finditer(span[0]))


def may_have_spans(text: str) -> bool:
    """Test quickly whether the text could hold a protected span. If not, it has no marks."""
    return _HINT.search(text) is not None


def digits_of(number: str) -> str:
    """Return the number's digits in ASCII, without separators, so that `2,500` equals `٢٥٠٠`."""
    return "".join([str(int(digit)) for digit in number if digit.isdecimal()])


def span_identity(span: str) -> str:
    """Return what a span shares with its translation. For `1,500` and `1.500` it is `1500`."""
    return digits_of(span) if _QUANTITY.fullmatch(span) else span
