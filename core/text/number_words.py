"""The words beside a number that show whether it is a quantity."""

from functools import lru_cache
from typing import NamedTuple

import regex
from babel.numbers import format_compact_decimal, get_currency_name
from babel.units import format_unit

from mtfarm.core.text.number_styles import locale_of
from mtfarm.core.text.numerals import HIDDEN


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


#: Currencies that may stand on either side of an amount. Not `PHP`, which has versions too.
CURRENCIES = _words(
    "usd eur gbp chf jpy cny rmb inr cad aud nzd hkd sgd sek nok dkk pln czk huf ron bgn rub uah "
    "brl mxn ars zar krw ils aed rs rp fr sfr kr zł kč"
)

#: The symbols of units and scales, in their own case. Not `A` or `in`, which are also words.
SYMBOLS = _words(
    "mm cm dm m km µm μm nm ft yd mi sq ha ng µg μg mcg mg g kg Kg t kt lb lbs oz µl μl ml mL cl "
    "dl l L hl cc gal tsp tbsp fl ns µs μs ms s sec secs min mins h hr hrs yr yrs mph kph kmh rpm "
    "fps Hz kHz MHz GHz mV V kV mA mAh Ah mW W kW MW GW Wh kWh MWh GWh TWh kJ MJ cal kcal hp PS Nm "
    "kN Pa hPa kPa MPa mbar psi mmHg dB mol mmol ppm IU kB KB MB GB TB PB KiB MiB GiB TiB kb Mb Gb "
    "kbit Mbit Gbit kbps Mbps Gbps MP px pt em rem dpi x X k K M B bn mn mln tn Mio Mrd pct pp bps "
    "pF nF µF μF mH µH μH Ω kΩ MΩ µA μA µV μV kVA dBm mSv µSv μSv Gy Bq µmol μmol nmol mEq mM lm lx"
)

#: What follows is an identifier. One that is a common word somewhere needs its stop or capitals.
IDENTIFIERS = _words(
    "§ ¶ № # no. nos. nr nº n° núm ID isbn issn doi arxiv ISO DIN iec ieee rfc patent sku Tel "
    "phone telephone fax telefon téléphone tél teléfono telefone telefono тел cpf cnpj dni nif "
    "RUT tel. ext. ip lat: lon: latitude longitude coordinates koordinaten coordonnées coordenadas "
    "v. ver. version versions versionen versión versiones versão versione versie versjon versio "
    "wersja wersji verze verzió sürüm версия версии версію версія έκδοση firmware revision rev. "
    "版本 バージョン 버전 الإصدار إصدار نسخه גרסה संस्करण เวอร์ชัน"
)

#: What follows is the number of a part of a text or of a product, unless it has a unit.
LABELS = _words(
    "section sections subsection sec. sect chapter chapters ch chap paragraph paragraphs para. "
    "clause clauses article articles art annex appendix schedule figure figures fig figs table "
    "tables tab equation equations eq theorem lemma definition example exercise listing step steps "
    "rule rules item items part page pages p. pp. line lines point question task unit lesson "
    "module phase level room model requirement release releases build edition update patch kernel "
    "abschnitt abschnitte kapitel kap absatz abs artikel anhang anlage abbildung abb tabelle punkt "
    "ziffer schritt seite seiten zeile zeilen chapitre paragraphe annexe tableau étape sección "
    "apartado capítulo artículo anexo figura tabla cuadro paso página páginas seção secção artigo "
    "tabela sezione capitolo articolo tabella hoofdstuk paragraaf figuur tabel rozdział pkt rys "
    "раздел разделе глава пункт пункте статья рис таблица 第 图 圖 図 表 그림 표 제 "
    "python java perl ruby php node android ios macos windows linux ubuntu debian django bluetooth "
    "usb hdmi http tls ssl html xml unicode web X"
)

#: English words that lead to a quantity, and never name a product.
MEASURES = _words(
    "by about around approximately approx roughly nearly almost exactly only just some over under "
    "above below than least most plus minus times x average averages mean median total sum value "
    "values score scores rating rate ratio factor index magnitude ph gpa bmi probability deviation "
    "threshold coefficient weight height width length depth size sizes price prices "
    "cost costs amount balance speed temperature percentage"
)

#: English words that follow a quantity, though they are no units.
COUNTED = _words("times stars star points out per each apiece percentage magnitude average")

#: English words after which a number is a quantity, unless the sentence is about versions.
LEADS = _words(
    "a an another of at to from between and or is are was were be been being equals equal up down "
    "has have had gives give get gets got take takes took add adds subtract multiply divide enter "
    "pay paid spent rose fell grew rises falls hit hits lost won gained reach reaches weigh weighs "
    "measures returns yields every all now still then but either not say"
)

#: A sentence that has one of these may give a version or a section without its label.
ABOUT_VERSIONS = regex.compile(
    r"(?i)python|\b(?:versi[oó]n|releas|upgrad|downgrad|updat|deprecat|backport|install|migrat|compatib"
    r"|patch|firmware|changelog|(?:beta|sections?|chapters?|clauses?|port(?:ed|ing))\b"
    r"|prior to|as of|onwards?|(?:and|or) (?:later|newer|earlier|older|above|higher))"
)

_UNITS = (
    "concentr-percent length-millimeter length-centimeter length-meter length-kilometer "
    "length-inch length-foot length-yard length-mile area-square-meter area-hectare area-acre "
    "mass-milligram mass-gram mass-kilogram mass-tonne mass-ton mass-ounce mass-pound "
    "volume-milliliter volume-liter volume-cubic-meter volume-gallon volume-cup volume-teaspoon "
    "volume-tablespoon duration-nanosecond duration-microsecond duration-millisecond "
    "duration-second duration-minute duration-hour duration-day duration-week duration-month "
    "duration-year angle-degree electric-volt electric-ampere power-watt power-kilowatt "
    "power-megawatt energy-foodcalorie frequency-gigahertz digital-kilobyte digital-megabyte "
    "digital-gigabyte digital-terabyte"
)
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*+")
_WORD_AFTER_NUMBER = regex.compile(rf"\d\s?({_WORD.pattern})")
_LETTERS = r"[\p{Lu}\p{Ll}][\p{Lu}\p{Ll}\p{M}]*|[\p{Lo}\p{Lm}][\p{Lo}\p{Lm}\p{M}]*"
_SIGNS = f"§¶№#{HIDDEN}"
_LEAD = regex.compile(rf"(?r)(?P<word>[nN][º°]|{_LETTERS}|[{_SIGNS}])?[^\p{{L}}\d{_SIGNS}]*+\Z")
NEXT_WORD = regex.compile(rf"(?P<link>[ -]?)(?P<word>{_LETTERS})")
_LABEL_LINK = regex.compile(r"""\.? ?(?:[-:/]|[<>=~≥≤]{1,2}|\+\+)? ?["'“‘(*_]{0,2}""")


class Lead(NamedTuple):
    """The last `word` before a figure, the text before that, and the signs that `link` the two."""

    earlier: str
    word: str
    link: str

    @classmethod
    def of(cls, before: str) -> "Lead":
        match = _LEAD.search(before)
        word = (match and match["word"]) or ""
        start = match.start() if match else len(before)
        return cls(before[:start], word, before[start + len(word) :])

    @property
    def is_linked(self) -> bool:
        """Whether the signs are those that may stand between a label and its number."""
        return bool(_LABEL_LINK.fullmatch(self.link))

    def is_in(self, known: frozenset[str]) -> bool:
        """Whether the word is one of these, and belongs to the figure."""
        word = self.word.lower()
        forms = [self.word, word, word + self.link[:1]]
        if word and not (word.islower() or word in _SIGNS):  # Chinese has no spaces to end a word.
            forms += [word[-size:] for size in range(1, 6)]
        ends_sentence = self.link.startswith(". ") and len(word) > 4
        return not known.isdisjoint(forms) and self.is_linked and not ends_sentence


@lru_cache(maxsize=64)
def unit_words(lang: str) -> frozenset[str]:
    """Return the language's words for common units, scales and currencies, from CLDR."""
    locale, words = locale_of(lang), {"cent", "cents", "tonnes", "metres", "litres", "kilometres"}
    for count in 1.5, 2, 5:
        phrases = [format_unit(count, unit, locale=locale) for unit in _UNITS.split()]
        phrases += [
            format_compact_decimal(count * 1000**n, format_type="long", locale=locale)
            for n in range(1, 5)
        ]
        words.update(word for phrase in phrases for word in _WORD_AFTER_NUMBER.findall(phrase))
        for code in "USD", "EUR", "GBP", "CHF", "JPY", "CNY", "INR", "RUB", "MXN":
            words.update(_WORD.findall(get_currency_name(code, count, locale)))
    return frozenset(word.lower() for word in words if len(word) > 2 or not word.isascii())
