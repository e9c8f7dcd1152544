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
_URL_REST = rf"(?:[.,;:!?'*]*+(?:{_URL_CHAR}|\([^\s()<>]*+\)|\[\w*+\]|(?<=[/=])[{UNSPACED}]++))++"
_BRACES = r"\{[^{}]*+\}"
for _ in range(4):
    _BRACES = rf"\{{(?:[^{{}}]++|{_BRACES})*+\}}"
_BEFORE_OPTION = r"(?<![\p{Pd}\p{Pe}”’.!?%]|(?![\p{Han}\p{Hiragana}\p{Katakana}])\w|[\w.,!?][\"'])"
_VALUE = rf"""'[{_WORD}-]++'|"[{_WORD}-]++"|(?:[.,:/~+-]{{0,3}}+[{_WORD}]++)++"""
_OPENING = r"\p{Ps}\p{Pi}\p{Pf}\"'`，、：。"
_HANDLE = rf"(?:(?![{UNSPACED}])\w)++"
_SEGMENT = rf"\.{{0,2}}+[{_WORD}]++(?:[.+-]++[{_WORD}]++)*+"
_ROOTS = "bin|boot|dev|etc|home|lib|mnt|opt|proc|root|sbin|srv|sys|tmp|usr|var"
# A space that is missing after a full stop must not make a name, so `it` and `in` are left out.
_DOMAINS = "com|org|net|edu|gov|info|biz|io|dev|app|eu|uk|de|fr|ch|nl|pl|cz|ru|cn|jp|kr|br|ca|tv"
_SUFFIXES = (
    "txt|md|rst|pdf|docx?|xlsx?|pptx?|odt|csv|tsv|json|xml|ya?ml|toml|ini|cfg|conf|log|html?|css"
    "|jsx?|tsx?|py|rb|php|sh|cpp|hpp|java|jar|sql|exe|dll|bat|iso|zip|tar|t?gz|bz2|xz|png|jpe?g|gif"
    "|svg|mp[34]|wav|pot?"
)
_ARGUMENT_TYPES = "plural|select|choice|number|date|time|spellout|ordinal|duration"
_PLACEABLE = r"""[$-][a-zA-Z]|[A-Z]++\(|"[^"]*+"\s*+\}|(?<= )[a-zA-Z][\w.-]*+ \}"""
_AMOUNT = r"(?:\d++|\*(?:\d++\$)?)"
#: What follows the `%` in printf and its relatives, and in `strftime`.
_DIRECTIVE = (
    rf"(?:[-+#]{{0,3}}+{_AMOUNT}?(?:\.{_AMOUNT})?"
    r"(?:(?:hh|ll|I64|[hlLzjt])[diouxXfeEgGcs]|(?:q[#+]?|[tEO])[a-zA-Z](?![a-z])|[a-zA-Z@])"
    r"|[',_^:][\d.]*+l{0,2}[a-zA-Z](?!\p{L}))"
)
#: A dollar sign and a digit, with nothing round them that speaks for a price.
_DOLLAR = (
    rf"(?<![{_WORD}$]|\b(?i:costs?|costing|pays?|paid|priced?|fee|worth|spen[dt]|only|just|than)"
    r"(?: \w{1,5})? )\$[1-9]"
    rf"(?![{_WORD}]|[.,]\d| (?:[mb]illion|trillion|each|per|off|bill|coin|an? (?:day|hour|week"
    r"|month|year))s?\b)"
)
_FIRST = rf"(?=\$1){_DOLLAR}(?<=\$1)"  # Either end fails fast, as a lookbehind reads backwards.

#: A terminal's colour, with its escape as a character or as a program's source writes that.
COLOUR = re.compile(r"(?:\x1b|\\(?:e|033|x1[bB]))\[[\d;]*+m")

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
        rf"(?:(?<![a-zA-Z])[a-zA-Z]{{2,12}}+://|(?<![{_WORD}.])(?i:www\.|mailto:))" + _URL_REST,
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
    "name": [
        rf"(?=[~./$])(?<![^\s{UNSPACED}{_OPENING}=])(?:(?:~|\.\.?|\$[A-Z_]++)(?:/{_SEGMENT})++/?"
        rf"|(?:/{_SEGMENT}){{2,}}+/?|/(?:{_ROOTS})(?![{_WORD}])/?)",
        rf"(?=[*.])(?<![^\s{UNSPACED}{_OPENING}])\*?\."
        rf"(?:{_SUFFIXES}|git[a-z]*+|[a-z]{{2,12}}rc)(?![{_WORD}])",
        rf"(?<![{_WORD}.-])(?:[{_WORD}-]{{1,64}}+[./]){{1,16}}(?<=\.)"
        rf"(?:(?:{_DOMAINS}|[a-z]{{2,3}}(?=/))(?<![./]\w\.\w++)(?:(?=[/:]\w){_URL_REST})?"
        rf"|{_SUFFIXES}|(?<=[a-z_]{{2}}\.)[ch])(?![{_WORD}]|\.[a-z])",
        r"\\\\[\w.-]++(?:\\[\w$~-]++(?:\.\w++)*+)++",  # A share on a Windows network.
        rf"@(?<![{_WORD}@]@)(?!\d){_HANDLE}(?:[.@-]{_HANDLE})*+",
        r"#[A-Z][A-Z\d_-]{1,40}+#",  # A field of a template, or a name that was blanked out.
        # A hashtag, but not a heading that lacks its space: `#What we need`.
        r"(?=#)(?!^#\p{Lu}\p{Ll}++ \p{Ll})"
        rf"(?<![{_WORD}#])(?:#(?!\d++(?:st|nd|rd|th|s)?(?!{_HANDLE})){_HANDLE})++",
        rf"#(?<!\S#)\w{{1,20}}+(?:#|(?!\S))(?<=[{UNSPACED}]#?)",
        rf"(?=:)(?<![{_WORD}:])(?::(?:[a-z][a-z\d_+-]{{0,40}}+|[+-]1|100):)++(?![{_WORD}`])",
    ],
    "placeholder": [
        rf"(?=\$\{{|\{{[{{%#]|\{{\s*+(?:\w++\s*+,\s*+(?:{_ARGUMENT_TYPES})|{_PLACEABLE}))\$?{_BRACES}",
        r"[%#]?\{[\w.\[\]-]*+(?:![rsa]|, ?-?\d++)?(?::(?:[^{}]|\{\w*+\})*+)?\}",
        r"\$t\((?:[^()]|\([^()]*+\)){1,200}+\)",
        rf"(?<![{_WORD}])\$(?:[A-Z_][A-Z0-9_]*+\$(?!\w)|[a-zA-Z_][a-zA-Z0-9_]*+|\(\w++\))",
        r"%[A-Z_][A-Z0-9_]++%|%[a-z_][a-z_.]{2,40}+%(?![a-zA-Z])",
        r"%(?:\d++\$)?#@\w++@",
        r"%[-+#\d.]*+<(?:PRI\w++>|\w++>[-+#\d.]*+[a-zA-Z]|[^%\n]{0,80}+%>)",
        # A percentage is no placeholder: `50%off`, `5 %ig`.
        r"(?:%\([\w.-]++\)|%\d++\$|%(?:(?<!\d%)|(?<=%L?\d\d?%))(?!(?<=\d\s%)ig))"
        rf"(?:(?<=%)[a-z][a-z_]{{2,}}+(?![\p{{L}}\d])|L(?:\d\d?|n)|{_DIRECTIVE})",
        r"%%|%(?:(?<!\d%)|(?<=%L?\d\d?%))\d{1,2}+(?![.,]?\d)",
        r"\\[nrt]",
    ],
    # These are placeholders in a message, but prose can have them too.
    "parameter": [
        rf"(?=\$)(?:{_FIRST}|(?:(?<={_FIRST}.{{0,200}}?)|(?=.{{0,200}}?{_FIRST})){_DOLLAR})",
        rf":(?<![^\s{UNSPACED}{_OPENING}>/#-]:)(?![DPOX]++\b)[a-zA-Z][a-zA-Z\d_]++(?![{_WORD}])",
    ],
    "option": [
        rf"{_BEFORE_OPTION}--[a-zA-Z][a-zA-Z\d]++(?:[-_][a-zA-Z\d]++)*+(?![{_WORD}]|--)"
        rf"(?:\[=[{_WORD}-]++\]|=(?:{_VALUE})?)?",
        # Not the dash before a speaker's first word, as in `-I know`.
        rf"{_BEFORE_OPTION}(?!(?<=^|[.!?] )-[AEIOY],? [\p{{L}}¿])-[a-zA-Z](?![{_WORD}-]|['’]\w)",
    ],
    "symbol": [
        r"\|{3,}+",
        COLOUR.pattern,
        r"(?:[\d#*]\ufe0f?\u20e3|[\p{Extended_Pictographic}\p{Regional_Indicator}]"
        r"[\p{Emoji_Modifier}\ufe0e\ufe0f\u200d\U000e0020-\U000e007f]*+)++",
        rf"[\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f\ufeff\ufffe\uffff▁￭￨{MARKS}]++",
    ],
    "number": [
        rf"(?<![{_WORD}]|\d[.,:/])\d++(?:[.,:/]\d++|[\xa0\u202f]\d{{3}}(?!\d))*+(?![{_WORD}])",
        r"(?<![a-zA-Z\d])(?=[a-zA-Z\d]{0,64}?\d{5})[a-zA-Z\d]++",  # A serial number.
    ],
}
# Passes over plain words and punctuation without trying each pattern. "ℹ" is both letter and emoji.
_START = r"(?=[^\p{L} ,;!?()'\x22]|ℹ|(?<![a-zA-Z])[\p{Lu}\p{Ll}]{1,64}+[\d:@._+/-])"
_ANY = "|".join(f"(?P<{kind}>{'|'.join(patterns)})" for kind, patterns in _KINDS.items())
_SPAN = regex.compile(f"{_START}(?:{_ANY})")
_PLACEHOLDER = regex.compile("|".join(_KINDS["placeholder"]))
_QUANTITY = re.compile(r"\d[\d.,\xa0\u202f]*+")
# Most sentences have nothing that a span needs, and this is far quicker to rule out.
# A hyphen counts only where it could start an option, and a full stop only inside a name.
_HINT = re.compile(
    r"""[^a-zA-Z ,](?:(?<![\w.;!?'"()’“”„«»¿¡–—。，、-])|(?<=\d)|(?<=-)(?<![a-zA-Z]-)[-a-zA-Z]"""
    r"|(?<=\.)(?:[a-z]{2}|[ch]\b|(?<=[wW]{3}\.)))"
)


def find_spans(text: str) -> Iterator[regex.Match[str]]:
    """The protected spans, in order. Each match's `lastgroup` is its kind."""
    return _SPAN.finditer(text) if may_have_spans(text) else iter(())


def find_placeholders(text: str) -> Iterator[str]:
    """Yield the placeholders in order, including those inside code and tags: `<a href="%s">`."""
    for span in find_spans(text):
        if span.lastgroup == "placeholder":
            yield span[0]
        elif span.lastgroup in ("code", "tag", "name"):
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
