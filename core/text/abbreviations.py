"""Whether a full stop ends a sentence, or only an abbreviation.

Abbreviations come from Wikimedia's sentencex, which has lists for some thirty languages, and gives
any other those of a related one. The lists here add to those. An abbreviation ends a sentence too
if the next word is one that has a capital only at the start of a sentence: `at 5 p.m. She left`.
"""

from functools import lru_cache

import regex
import sentencex


def _by_language(lists: dict[str, str], shared: str = "") -> dict[str, frozenset[str]]:
    pairs = [("", ""), *lists.items()]
    return {
        lang: frozenset(f"{shared} {words}".split())
        for langs, words in pairs
        for lang in langs.split(" ")
    }


#: Abbreviations that stand before something, and so end no sentence.
_LEADING = _by_language(
    {
        "en": "mt ft gen gov sen rep rev hon lt col sgt capt approx messrs eg ie incl viz",
        "de": "bzw vgl ggf evtl inkl exkl zzgl bspw sog hr fr dipl ing geb gem bzgl hl z.b d.h u.a",
        "es": "sra srta sres dra lic ing av avda ej p.ej dña sta aprox",
        "fr": "mme mlle mgr ste av bd env ex p.ex",
        "it": "sig dott ing avv es",
        "nl": "dhr mevr mw ir drs ing bijv o.a d.w.z",
        "pt": "sra dra eng av ex exmo exma",
        "pl": "np tzw ul im inż mgr tj św m.in",
        "cs sk": "např napr tzv tj ing mgr sv ul mudr judr phdr rndr doc bc resp popř",
        "ru": "ул им см проф др тов т.е",
        "sv": "t.ex bl.a dvs jfr p.g.a s.k",
        "da nb nn no": "f.eks bl.a dvs jf pga hr",
        "hu": "pl ill kb ún id ifj özv szt vö",
        "ro": "dl dna dra ing str bd ex sf",
        "tr az": "doç yrd sn av uzm op örn bkz hz",
        "hr bs sr sl": "npr tj tzv sv ul mag dipl ing gđa ga gosp нпр тј тзв др проф св ул",
        "lt": "pvz gerb doc šv žr",
        "lv": "piem sk sv",
        "et": "nt hr pr vt nn",
        "id ms": "bpk sdr jl ir drs hj yth kab kec",
    },
    "dr prof mr mrs ms vs cf e.g i.e",
)
_OTHERS = _by_language(
    {
        "en": "dept ave est",
        "de": "usw str abs abb mio mrd med max min tsd kap",
        "es": "ud uds pág núm ee uu art",
        "fr": "mm chap art",
        "it": "ecc pag art",
        "nl": "blz enz",
        "pt": "pág art",
        "pl": "godz",
        "cs sk": "atd apod str tis mil mld",
        "ru": "гг стр рис тыс млн млрд руб",
        "sv": "osv kl kr",
        "da nb nn no": "osv kl kr mill",
        "hu": "stb kft zrt",
        "tr az": "vb vd cad sok mah şti",
        "hr bs sr sl": "itd br str god итд бр стр год",
    },
    "st jr sr etc ca fig vol nr inc ltd co corp al pp tel",
)
#: Pronouns, articles and the like, without those that are also names.
_STARTERS = _by_language(
    {
        "de": "Ich Du Er Sie Es Wir Der Die Das Dem Ein Eine Dies Diese Dieser Dieses Dann Danach "
        "Aber Doch Und Wenn Als Im Am In Auf Mit Nach Bei Für Auch Da Dort Was Wie Bitte",
        "es": "Yo Él Ella Ellos El La Los Las Un Una Este Esta Esto Pero Si En Es Se Por Para No",
        "fr": "Je Tu Il Elle Nous Vous Ils Elles On Les Un Une Ce Cette Ces Cela Mais Si Dans Pour",
        "it": "Io Lui Lei Noi Il Gli Un Una Questo Questa Ma Se In Per Non Poi",
        "pt": "Eu Ele Ela Nós Eles Os As Um Uma Este Esta Isso Mas Se Em Para Não Depois",
        "nl": "Ik Je Hij Zij Ze Wij We Het Een Dit Dat Deze Er Maar Als Daarna",
        "pl": "On Ona Oni To Ten Ta Ale Jeśli Nie Na Potem",
        "cs sk": "On Ona Oni To Ten Ale Pokud Ak Na Potom",
        "ru uk bg": "Он Она Они Мы Вы Это Но Если На Він Вона Вони Ми Це Але Якщо Той Тя Това",
        "sv da nb nn no": "Jag Jeg Du Han Hon Hun Vi Det Den Detta Dette Men Om Hvis När Når",
        "fi": "Minä Hän Me He Se Tämä Mutta Jos Kun Sitten",
        "hu": "Az Ez Én Ha Majd",
        "ro": "Eu El Ea Noi Acest Această Dar Dacă În Apoi",
        "tr": "Ben Biz Bu Şu Ama Sonra",
    }
)
_INITIALS = regex.compile(r"(?:\p{L}{1,2}\.)*[\p{Lu}\p{Ll}]|(?:\p{L}{1,2}\.)+\p{L}{1,2}")


def starts_sentence(word: str, lang: str) -> bool:
    """Whether the word, as it is written, can only be the first of a sentence."""
    if lang == "en":  # sentencex has a list of these, which it uses after such an abbreviation.
        return word in ("I", "A") or (word.isalpha() and not _runs_on("U.S.", word, lang))
    return word in _STARTERS.get(lang, ())


def ends_sentence(word: str, stop: str, following: str, lang: str) -> bool:
    """Whether the `stop` between these words ends a sentence. The second has a capital."""
    if stop != ".":
        return not _runs_on(word + stop, "Xy", lang)  # `Yahoo! Finance`
    if word.lower() in _LEADING.get(lang, _LEADING[""]):
        return False
    return not is_abbreviation(word, lang) or starts_sentence(following, lang)


def is_abbreviation(word: str, lang: str) -> bool:
    listed = any(word.lower() in own.get(lang, own[""]) for own in (_LEADING, _OTHERS))
    if listed or _INITIALS.fullmatch(word):
        return True
    # Its English list, which other languages share, ignores case: `me.` would pass for Maine.
    ordinary = word.isalpha() and word.islower() and _runs_on(f"{word}.", "Xy", "en")
    return not ordinary and _runs_on(f"{word}.", "Xy", lang)


@lru_cache(maxsize=1 << 14)
def _runs_on(word: str, following: str, lang: str) -> bool:
    """Ask sentencex about two words alone. Given a whole line, it would not divide a quotation."""
    return len(sentencex.segment(lang, f"xy {word} {following} xy")) == 1
