"""Whether a translation has its source's signs and units, as they are or by their names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import cache, lru_cache

import regex

from mtfarm.core.translate.check.codes import GAP
from mtfarm.core.translate.check.fault import Fault, fault_of
from mtfarm.core.translate.check.locales import Language, currency_names, unit_names
from mtfarm.core.translate.check.word_lists import SIGN_WORDS

#: Each symbol's unit in CLDR.
_UNITS = {
    symbol: f"{kind}-{name}"
    for kind, names in {
        "mass": "μg:microgram mg:milligram g:gram kg:kilogram t:tonne oz:ounce lb:pound",
        "length": "nm:nanometer μm:micrometer mm:millimeter cm:centimeter m:meter km:kilometer "
        "ft:foot",
        "area": "cm²:square-centimeter m²:square-meter km²:square-kilometer ha:hectare",
        "volume": "ml:milliliter cl:centiliter dl:deciliter l:liter m³:cubic-meter",
        "speed": "km/h:kilometer-per-hour mph:mile-per-hour",
        "duration": "ns:nanosecond μs:microsecond ms:millisecond",
        "digital": "kb:kilobyte mb:megabyte gb:gigabyte tb:terabyte",
        "power": "w:watt kw:kilowatt mw:megawatt gw:gigawatt",
        "energy": "kwh:kilowatt-hour kcal:kilocalorie kj:kilojoule",
        "electric": "v:volt ma:milliampere",
        "frequency": "hz:hertz khz:kilohertz mhz:megahertz ghz:gigahertz",
        "pressure": "bar:bar hpa:hectopascal kpa:kilopascal psi:pound-force-per-square-inch",
        "temperature": "°c:celsius °f:fahrenheit",
    }.items()
    for symbol, name in (pair.split(":") for pair in names.split())
}
#: CLDR has no names for these.
_UNITS |= dict.fromkeys(("db", "mah", "wh", "mwh", "gwh", "kv", "ppm", "dpi", "mbit", "gbit"), "")
_UNITS |= dict.fromkeys(("μl", "mbar", "mpa", "mv", "twh", "kbit", "kib", "mib", "gib", "mmol"), "")
#: Of these symbols, only this case is the unit: `5G` is a network.
_CASED = {"g": "g", "m": "m", "t": "t", "w": "W", "v": "V", "ma": "mA", "ha": "ha"}
_NAMED_SIGNS = {"%": "concentr-percent", "‰": "concentr-permille", "°": "angle-degree"}
_CURRENCIES = {
    "$": "USD CAD MXN",
    "€": "EUR",
    "£": "GBP",
    "¥": "JPY CNY",
    "₹": "INR",
    "₽": "RUB",
    "₩": "KRW",
    "₺": "TRY",
    "₴": "UAH",
    "₪": "ILS",
}

_SIGN = regex.compile(
    rf"(?V1)[[\p{{Sc}}\p{{Sm}}\p{{So}}%‰§°²³¹⁰⁴-⁹₀-₉µ％٪]--[|~№−{GAP}\ufffd]]"
    rf"|(?<![\w)%{GAP}.,/-]|[\d%{GAP}] )[-–−](?=\d)"
)
_MAY_HAVE_SIGN = re.compile(rf"[^\w\s,.;:!?'\"()’‘“”„«»/{GAP}]|[²³¹⁰⁴-⁹₀-₉µ]")
_VULGAR = re.compile("[¼-¾⅐-⅞]")
_AFTER_NUMBER = re.compile(
    r"(?<=[\d½¼¾])[ \xa0\u202f-]?((?:° ?)?[^\W\d]{1,15}+(?:/[hч]\b)?)(?![\d'’])"
)
#: The two units of a rate, as in `5 mg/kg`.
_PER = re.compile(r"\d[ \xa0\u202f]?([^\W\d]{1,3})/([^\W\d]{1,3})\b")
_CODE = re.compile(r"(?<=\d )[A-Z]{3}\b|\b[A-Z]{3}(?= ?\d)")
_CODE_SIGNS = {code: sign for sign, codes in _CURRENCIES.items() for code in codes.split()}
_RANGE = re.compile(r"\d(?: ?[-–~〜/、] ?|, | [^\W\d]{1,16} |から|[至到])\d")
_MINUS = re.compile(r"(?<!\d)[-–−‑] ?\d|(?i:minus|moins|menos|meno|минус|negativ)|マイナス|零下|负")
_VARIANTS = re.compile("[！-～￠-￦℃℉µ٪㎀-㏟]")


class Signs:
    """The signs and units of one source."""

    def __init__(self, source: str, own: Language, other: Language) -> None:
        self._source, self._into = source, other
        found = _SIGN.findall(source) if _MAY_HAVE_SIGN.search(source) else []
        #: How often each sign occurs, and each unit as the source writes it each time.
        self._signs, self._units = Counter(map(_usual, found)), dict[str, list[str]]()
        symbols = []
        rates = _PER.findall(source) if "/" in source else []
        self._rates = {(_usual(a).lower(), b.lower()) for a, b in rates if b.lower() in _UNITS}
        for written in _AFTER_NUMBER.findall(source) + [per for _, per in rates]:
            name = _usual(written).lower().replace(" ", "")
            name = {"kms": "km", "kgs": "kg", "lbs": "lb"}.get(name, name)
            if (symbol := _symbols(own).get(name)) and _CASED.get(name, written) == written:
                self._units.setdefault(symbol, []).append(written)
                self._signs.subtract(sign for sign in symbol if sign in self._signs)
                symbols += [written] * (len(name) <= 4)
        codes = [code for code in _CODE.findall(source) if code in _CODE_SIGNS]
        self._signs = +self._signs + Counter(_CODE_SIGNS[code] for code in codes)
        signs = (sign for sign in found if sign not in "-–")
        #: What a second try should protect.
        self.written = list(dict.fromkeys([*symbols, *codes, *signs, *_VULGAR.findall(source)]))

    def lost(self, target: str) -> list[Fault]:
        if not (self._signs or self._units):
            return []
        target = _usual(target).lower()
        present = Counter(target) if len(self._signs) > 20 else None

        def lacks(pattern: re.Pattern[str], wanted: int) -> bool:
            """One sign may serve both ends of a range, as in "10 to 20%"."""
            found = len(pattern.findall(target))
            if not 0 < found < wanted:
                return not found
            return found + len(_RANGE.findall(target)) - len(_RANGE.findall(self._source)) < wanted

        signs = [
            sign
            for sign, wanted in self._signs.items()
            if (present[sign.lower()] if present else target.count(sign.lower())) < wanted
            or sign in "-–−"
            if not (names := _sign_pattern(sign, self._into)) or lacks(names, wanted)
        ]
        units = [
            written[0]
            for symbol, written in self._units.items()
            if lacks(_unit_pattern(symbol, self._into), len(written))
        ]
        units += (
            f"{unit}/{per}"
            for unit, per in sorted(self._rates)
            if f"{unit}/{per}" not in target and (f"{unit}/ " in target or f"/{per}" in target)
        )
        return fault_of("sign", "A sign is missing", signs) + fault_of(
            "unit", "A unit differs", units
        )


def _usual(text: str) -> str:
    """Give signs their usual forms: `%` for `％`, and the Greek letter for the micro sign."""
    if text.isascii():
        return text
    return _VARIANTS.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text).replace(
        "٪", "%"
    )


@cache
def _symbols(lang: Language) -> dict[str, str]:
    """Map what the language writes after a number to the unit's international symbol."""
    found: dict[str, str] = {}
    for symbol, unit in _UNITS.items():
        if symbol not in ("oz", "lb", "ft", "ha"):  # "Pounds" and "feet" have other meanings.
            names = unit_names(unit, lang, "long")
            if lang.script != "Latn":
                names |= {name for name in unit_names(unit, lang, "short") if len(name) > 1}
            found |= dict.fromkeys(names, symbol)
    return found | {
        symbol: symbol for symbol in _UNITS if symbol != "ha" or lang.code in ("en", "de")
    }


@cache
def _unit_pattern(symbol: str, lang: Language) -> re.Pattern[str]:
    unit = _UNITS[symbol]
    short = {symbol, unicodedata.normalize("NFKC", symbol), *unit_names(unit, lang, "short")}
    short |= {symbol.replace("°", sign) for sign in ("° ", "º")} | set(SIGN_WORDS.get(symbol, ()))
    names = set(unit_names(unit, lang, "long"))
    if symbol == "m":  # As in `£5m`.
        millions = {name for name, scale in lang.scales.items() if scale == 10**6}
        short, names = short | millions, names | {name for name in millions if len(name) > 5}
    elif symbol[0] == "°":
        names |= {unit.partition("-")[2], *unit_names("angle-degree", lang, "long")}
    return re.compile(_any_of([*map(_usual, short)], names, lang))


@lru_cache(maxsize=1024)
def _sign_pattern(sign: str, lang: Language) -> re.Pattern[str] | None:
    """Match the sign and all else that a translation may have for it, if there is any."""
    names, short = set[str](), set(SIGN_WORDS.get(sign, ()))
    if sign in "-–−":
        return _MINUS
    if sign in _NAMED_SIGNS:
        names.update(unit_names(_NAMED_SIGNS[sign], lang, "long"))
    for code in _CURRENCIES.get(sign, "").split():
        for name in currency_names(code, lang):
            words = re.split("[ -]", name) if lang.spaced else [name, name[-2:]]
            names.update(word for word in words if len(word) > 2 or not lang.spaced)
    if not (names or short):
        return None
    return re.compile(f"{re.escape(sign)}|{_any_of(short, names, lang)}")


def _any_of(symbols: Iterable[str], names: Iterable[str], lang: Language) -> str:
    """Return a pattern for these symbols as whole words, and these names with any ending."""
    letter = r"[^\W\d²³¼½¾]" if lang.spaced and lang.script != "Kore" else "[a-zμ]"
    stems = (
        r"[\s-]?".join(re.escape(w[: max(len(w) - 2, 4)]) + r"\w{0,4}" for w in name.split())
        if lang.spaced
        else rf"(?<![ァ-ー毫微千厘]){re.escape(name)}"
        for name in names
    )
    # The end of "don't" or "I'm" is no symbol.
    whole = (rf"(?<!\w['’]){re.escape(own.rstrip('.'))}s?(?!{letter})" for own in symbols)
    return rf"(?:(?<!{letter})|(?=[°º]))(?:{'|'.join([*whole, *stems])})"
