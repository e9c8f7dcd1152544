"""The endings of inflection, by language. `inflection.py` applies them.

A row is the ending of a base form, the endings that replace it, and any change of the last vowel
before them. `[kg]/a` is the ending `a` after a `k` or a `g`, and `-` is no ending. A row does not
know a word's gender or class, so it gives some forms that do not exist. None derives another word.
"""

from typing import NamedTuple


class Row(NamedTuple):
    base: str
    endings: str
    vowels: str = ""


def _after(start: str, endings: str) -> str:
    return " ".join(start + ending for ending in endings.split())


_UMLAUT = "a>ä o>ö u>ü au>äu"
#: After other words, `er` derives one: `Druck` and `Drucker`.
_DE_PLURAL_IN_ER = (
    "kind|bild|feld|lied|kleid|brett|^ei|licht|gesicht|schild|geld|rind|nest|geist|ski|mann|buch"
    "|haus|land|wort|blatt|dach|fach|rad|glas|gras|loch|wald|rand|band|bad|amt|volk|dorf|schlo(?:ss|ß)"
    "|gut|gott|huhn|horn|korn|tuch|tal|wurm|kalb|lamm|tum"
)
_DE_ADJECTIVE = (
    "ig|isch|lich|bar|los|sam|haft|iv|al|ell|end|ent|är|ös|en|er|iert|ge.+t|rot|blau|grün|gelb"
    "|schwarz|weiss|braun|grau|klein|gross|neu|alt|jung|lang|kurz|voll|frei|falsch|hell|stark"
)
_PL_HARD, _PL_VELAR = "a u owi em y ów om ami ach", "a u owi iem i ów om ami ach"
_PL_SOFT, _PL_PLURAL = "i ia iu ią ie iem iowi iom iami iach iów", "om ami ach"
_PL_ADJECTIVE = "a ą e ego ej emu"
_CS_MASCULINE = "u a e ě i ovi em y ů ům ech ích ové"
_SK_MASCULINE = "u a e i ovi om y ov och mi ami ovia"
_RU_MASCULINE, _RU_SOFT = "а у ом ем е ы и ов ев ей ам ами ах", "я ю ем ём е и ям ями ях"
_UK_MASCULINE = "а у ом ем і ові и ів ам ами ах"
_DANISH = (
    Row("[^e]/", "en et er e ene erne s ens ets"),
    Row("e", "en et er ene erne es ens ets"),
    *(Row(f"[aeiouyæøå]/{c}", _after(c + c, "en et er e ene erne")) for c in "bfgklmnpst"),
    *(Row(f"e{c}", _after(c, "en et er e ene erne")) for c in "lr"),
    Row("er/", "ne"),
)

#: Nouns, and the adjectives that cannot be taken for another noun's forms.
NOUNS: dict[str, tuple[Row, ...]] = {
    "en": (
        Row("[^sxzy]|[aeou]y/", "s"),
        Row("[sxzo]|[cs]h/", "es"),
        Row("[^aeou]/y", "ies"),
        Row("l|ea|oa/f", "ves"),
        Row("kni|wi/fe", "ves"),
        Row("[sx]/is", "es"),
        Row("ind|vert/ex", "ices"),
        Row("matr|append/ix", "ices"),
        Row("criteri|phenomen/on", "a"),
        Row("child/", "ren"),
        Row("^/man", "men"),
        Row("wo|.../man", "men"),
        Row("^/person", "people"),
        Row("^/foot", "feet"),
        Row("^/tooth", "teeth"),
        Row("^/mouse", "mice"),
    ),
    "de": (
        Row("e/", "n s ns"),
        Row("e[lr]/", "n s"),
        Row("en|[aiouy]/", "s"),
        Row("ung|heit|keit|schaft|ion|tät|ei|au/", "en"),
        Row("(?<!e)[lnr]|[aeiou]e[lnr]|[^aeiouylnr]/", "e en es s"),
        Row("[^aeiouy]/", "e en", _UMLAUT),
        Row(f"{_DE_PLURAL_IN_ER}/", "er ern"),
        Row(f"{_DE_PLURAL_IN_ER}/", "er ern", _UMLAUT),
        Row("el", "el eln", _UMLAUT),
        Row("er", "er ern", _UMLAUT),
        Row("en", "en", _UMLAUT),
        Row("in/", "nen"),
        Row("[iu]s/", "se sen ses"),
        Row("um", "en a"),
        Row("us", "en i"),
        Row("[mt]/a", "en"),
        Row("nt/o", "en"),
        Row("[lp]/", "ien"),
    ),
    "nl": (
        Row("e|e[lmnr]|[aiouy]/", "s"),
        Row("e/", "n"),
        Row("[^aeiou]/", "en s"),
        Row("[^aeiou]/", "en", "aa>a ee>e oo>o uu>u"),
        *(Row(f"[^aeiou][aeiou]/{c}", c + c + "en") for c in "bdfgklmnprst"),
        Row("f", "ven"),
        Row("s", "zen"),
        Row("heid", "heden"),
    ),
    "es": (
        Row("[aeiouáéó]/", "s"),
        Row("z", "ces"),
        Row("[áéíóú][ns]/", "es", "á>a é>e í>i ó>o ú>u ió>io ié>ie"),
        Row("g|m/en", "enes", "a>á i>í o>ó u>ú"),
        Row("[aeiou][dljrny]|[íú]|^mes/", "es"),
        Row("[bcfgkmpt]/", "s"),
    ),
    "pt": (
        Row("ão", "ões ães ãos"),
        Row("[aeiouáéêó]/", "s"),
        Row("m", "ns"),
        Row("[au]/l", "is"),
        Row("v/el", "eis"),
        Row("el", "éis"),
        Row("ol", "óis"),
        Row("il", "is eis"),
        Row("ês", "eses"),
        Row("[rz]|ís/", "es"),
        Row("[bcdfgknpt]/", "s"),
    ),
    "fr": (
        Row("[ae]u/", "x"),
        Row("al", "aux als"),
        Row("trav|vitr/ail", "aux"),
        Row("[^sxz]/", "s"),
    ),
    "it": (
        Row("[^i]/o", "i"),
        Row("i/o", "-"),
        Row("e", "i"),
        Row("[^cg]/a", "e"),
        Row("m|st/a", "i"),
        Row("[cg]/o", "hi"),
        Row("[cg]/a", "he"),
        Row("[cg]/ia", "e"),
    ),
    "pl": (
        Row("[bfmnpsvwxzdtrłh]/", _PL_HARD),
        Row("[bfmnpsvwx]|[^crsd]z/", "ie"),
        Row("[kg]/", _PL_VELAR),
        Row("[cjlż]|[crsd]z/", "a u owi em e y i ów om ami ach"),
        Row("[^aeiouy]/", _PL_HARD + " iem i ie e", "ó>o ą>ę ią>ię"),
        *(Row(f"e{c}", _after(c, _PL_HARD + " e")) for c in "clrn"),
        Row("ek", _after("k", _PL_VELAR)),
        Row("iec", _after("c", _PL_HARD + " e")),
        *(Row(soft, _after(hard, _PL_SOFT)) for soft, hard in ("ćc", "ńn", "śs", "źz")),
        Row("ień", _after("n", _PL_SOFT)),
        Row("ni/k", "cy"),
        Row("or/", "zy"),
        *(
            Row(hard + vowel, soft, "" if vowel else change)
            for hard, soft in (
                *(("[^s]/t", "cie"), ("st", "ście"), ("d", "dzie"), ("zd", "ździe")),
                *(("r", "rze"), ("ł", "le"), ("sł", "śle")),
            )
            for vowel, change in (("", ""), ("", "ó>o ą>ę"), ("a", ""), ("o", ""))
        ),
        Row("[bfmnpswzdtrłh]/a", f"y ę ą - {_PL_PLURAL}"),
        Row("[bfmnpswz]/a", "ie"),
        Row("[kg]/a", f"i ę ą - {_PL_PLURAL}"),
        Row("ka", "ce ek"),
        Row("ga", "dze"),
        Row("[jl]/a", f"i ę ą e {_PL_PLURAL}"),
        Row("[cż]|[crsd]z/a", f"y ę ą e - {_PL_PLURAL}"),
        Row("i/a", f"i - ę ą e {_PL_PLURAL}"),
        Row("[^aeiouy]/a", "-", "o>ó ę>ą"),
        Row("[^aeiouy]/o", f"a u em - {_PL_PLURAL}"),
        Row("[bmnpsw]/o", "ie"),
        Row("[kg]/o", "iem"),
        Row("[^aeiouy]/o", "-", "o>ó"),
        *(Row(f"[^aeiouy]/{c}o", f"e{c}") for c in "kłn"),
        Row("[icjlz]/e", f"a u em i {_PL_PLURAL}"),
        Row("l/e", "-", "o>ó"),
        Row("nie", "ń"),
        Row("nia", "ń"),
        Row("um", f"a ów {_PL_PLURAL}"),
        Row("[^aeiouy]/y", f"{_PL_ADJECTIVE} ym ych ymi ów {_PL_PLURAL}"),
        Row("[kg]/i", f"a ą ie iego iej iemu im ich imi ów {_PL_PLURAL}"),
        Row("[nw]/a", "ej e ych ymi"),
        Row("[sc]k/a", "iej ie ich imi"),
        Row("[nwł]/e", "ego emu ym ych ymi"),
        Row("^/rok", "lata lat latach latami"),
        Row("^/dzień", _after("dn", _PL_SOFT)),
        Row("^ty/dzień", _after("godn", _PL_SOFT)),
        Row("^imi/ę", "enia eniu eniem ona on onami onach"),
    ),
    "cs": (
        Row("[^aeiouyáéíýě]/", _CS_MASCULINE),
        Row("st/", "í em mi"),
        *(Row(f"e{c}", _after(c, _CS_MASCULINE)) for c in "kcvň"),
        Row("ek", "cích"),
        Row("k", "ci cích"),
        Row("a", "y ě e u ou - ám ách ami"),
        Row("ka", "ce ek"),
        Row("ra", "ře"),
        Row("o", "a u em e ě - ům ech y"),
        Row("lo", "el"),
        Row("e", "i í ím ích emi em"),
        Row("í", "ím ích ími ího ímu"),
        Row("ý", "á é ého ému ém ým ou í ých ými"),
        Row("á", "é ou ých ým ými"),
    ),
    "sk": (
        Row("[^aeiouyáéíý]/", _SK_MASCULINE),
        *(Row(f"{v}{c}", _after(c, _SK_MASCULINE)) for v, c in ("ok", "ec", "ov")),
        Row("ť", "ti tí ťou tiam tiach ťami"),
        Row("a", "y e u i ou - í ám ách ami"),
        Row("ka", "iek ok"),
        Row("o", "a u om e á - ám ách ami"),
        Row("ie", "ia iu ím í iam iach iami"),
        Row("ý", "á é ého ému om ej ú ou í ým ých ými"),
        Row("á", "é ej ú ou ých ým ými"),
    ),
    "ru": (
        Row("[^аеёиоуыэюяьй]/", _RU_MASCULINE),
        *(Row(f"{v}{c}", _after(c, _RU_MASCULINE)) for v, c in ("ок", "ец", "ел", "ол", "ёк")),
        Row("ь", f"{_RU_SOFT} ей ью ам ами ах"),
        Row("ень", _after("н", _RU_SOFT + " ей")),
        Row("й", f"{_RU_SOFT} ев"),
        Row("а", "ы и е у ой ей - ам ами ах"),
        Row("ка", "ок ек"),
        Row("я", "и е ю ей ь й ям ями ях"),
        Row("^им|^врем/я", "ени енем ена ен ён енам енами енах"),
        Row("о", "а у ом е - ам ами ах"),
        *(Row(f"{c}о", f"о{c} е{c}") for c in "нл"),
        Row("[^ыо]/е", "я ю ем и й ей ям ями ях"),
        *(Row(base, "ого ому ым ом ая ой ую ое ые ых ыми") for base in ("ый", "ой")),
        Row("ий", "ого его ому ему им ом ем ая яя ой ей ую юю ое ее ие их ими"),
        Row("ая", "ой ей ую ые ых ым ыми ие их им ими"),
        Row("ое", "ого ому ым ом ые ых ыми"),
        Row("ые", "ых ым ыми"),
        *(Row(base, "ов ам ами ах") for base in "ыи"),
        Row("ки", "ок ек"),
        Row("йки", "ек"),
        Row("йка", "ек"),
    ),
    "uk": (
        *(Row("[^аеєиіїоуюяьй]/", _UK_MASCULINE, change) for change in ("", "і>о і>е")),
        Row("ок", _after("к", _UK_MASCULINE)),
        Row("ь", "я ю ем і ів ей ям ями ях"),
        Row("ість", "ості істю остей остям остями остях"),
        Row("а", "и і у ою ею - ам ами ах ої ій их ими"),
        Row("ка", "ці ок"),
        Row("я", "і ї ю ею єю ь й ям ями ях"),
        Row("ння", "нь"),
        Row("о", "а у ом і - ам ами ах"),
        Row("е", "я ю ем і ів ям ями ях"),
        Row("ий", "ого ому им а ої ій у ою е і их ими"),
    ),
    "sv": (
        Row("[^ae]/", "en et er ar erna arna s ens ets"),
        Row("a", "an or orna ans"),
        Row("e", "en et ar arna er erna ena ens"),
        Row("are", "arna arens"),
        *(Row(f"e{c}", f"e{c}n " + _after(c, "et en ar er arna erna")) for c in "lr"),
    ),
    **dict.fromkeys(("da", "no", "nb", "nn"), _DANISH),
}

_ES_ER = "o es e emos imos en a as an ido ida idos idas iendo ió ieron erá irá erán irán"
_FR_ER = "e es ent ons ez é ée és ées ant ait aient era eront"
_GENDER = Row("o", "a os as"), Row("or/", "a as")

#: Verbs, and the genders of adjectives. These also join different nouns, as `puerto` and `puerta`.
OTHERS: dict[str, tuple[Row, ...]] = {
    "en": (
        Row("e", "ed ing"),
        Row("[^e]/", "ed ing"),
        Row("y", "ied"),
        *(Row(f"[aeiou]/{c}", _after(c + c, "ed ing")) for c in "bdglmnprt"),
    ),
    "de": (
        *(Row("en", "e t st et te ten ete eten", change) for change in ("", "a>ä au>äu e>i e>ie")),
        Row("e[lr]/n", "e t st te ten"),
        Row("/", "e em en es"),
        Row(f"{_DE_ADJECTIVE}/", "er"),
        Row("e/", "m"),
        # A term may list an adjective with its ending: `neues Dokument`, `Reisender`.
        Row(f"{_DE_ADJECTIVE}/e", "er"),
        Row(f"{_DE_ADJECTIVE}/er", "e em en es"),
        Row(".../es", "e em en er"),
    ),
    "nl": (
        *(Row("en", "- t d de te den ten", change) for change in ("", "a>aa e>ee o>oo u>uu")),
        *(Row("[^aeiou]/", "e", change) for change in ("", "aa>a ee>e oo>o uu>u")),
    ),
    "es": (
        *_GENDER,
        Row(".../ar", "o as a amos an e es en ado ada ados adas ando ó aron ará arán arse"),
        Row("ar", "o as a an e es en", "o>ue e>ie"),
        Row("car", "que quen"),
        Row("gar", "gue guen"),
        Row("zar", "ce cen"),
        *(Row(f".../{v}r", _ES_ER, change) for v in "ei" for change in ("", "o>ue e>ie e>i")),
        Row("[aei]r/", "lo la los las se"),
    ),
    "pt": (
        *_GENDER,
        Row(".../ar", "o a amos am e em ado ada ados adas ando ou aram ará arão"),
        *(Row(f".../{v}r", "o e em a am ido ida idos idas endo indo eu iu") for v in "ei"),
    ),
    "fr": (
        Row("[^e]/", "e es"),
        Row("[lnt]/", "le les ne nes te tes"),
        Row("if", "ive ives"),
        Row("eux", "euse euses"),
        Row("er", "ère ères"),
        *(Row(".../er", _FR_ER, change) for change in ("", "e>è é>è")),
        Row(".../ir", "is it issez issent i ie ies e ez ent"),
        Row("d/re", "- s ez ent u ue us ues"),
    ),
    "it": (
        Row("o", "a e"),
        Row(".../are", "o i a iamo ate ano ato ata ati ando"),
        *(Row(f".../{v}re", "o i e a iamo ete ite ono uto ito endo isci isce") for v in "ei"),
    ),
    "pl": (
        Row("ać", "aj a am asz amy ają ał ała ało ali any ana ane ano ając"),
        Row("ować", "uj uje uję ujesz ujemy ują ując"),
        Row("sać", "sz sze szę szesz szą"),
        Row("ić", "- i ię isz imy ią ił iła iło ili iony iona ione iono"),
        Row("yć", "- y ę ysz ymy ą ył yła yło yli ony ona one ono"),
        Row("nąć", "ń nij nie nę niesz ną nął nęła nięty nięta nięte nięto"),
        Row("nić", "ń nij"),
        Row("[^aeiouy]/a", "ej e ych ym ymi"),
    ),
    **{
        lang: (
            Row(f"a{t}", "á ám áte ají ajú ej ejte aj ajte al ala án ána áno aný aná ané"),
            Row(f"ova{t}", "uje ujete ují ujú uj ujte"),
            Row(f"i{t}", "í ím íte ia te - il ila en ena eno ený ená ené"),
        )
        for lang, t in (("cs", "t"), ("sk", "ť"))
    },
    "ru": (
        Row("[ая]/ть", "ю ет ете ем ют й йте л ла ло ли н на но ны"),
        Row("овать", "ую ует уете уют уй уйте"),
        Row("ить", "ю у ит ите им ят ат и ь ьте ил ила ило или ен ён ена ено ены"),
    ),
    "uk": (
        Row("[ая]/ти", "ю є єте ють й йте в ла ли но"),
        Row("ити", "ю ить ите ять и іть ив ила или ено"),
    ),
    "sv": (Row("a", "ar er ade at ad as - de t"), Row("[^ae]/", "a t")),
    **dict.fromkeys(("da", "no", "nb", "nn"), (Row("e", "- ede te t es"), Row("[^e]/", "t"))),
}

#: Common words that only look like the forms of others.
UNINFLECTED = {
    "en": {"news", "its", "his", "has", "was", "does", "yes", "this", "thus", "https", "besides"},
    "de": {"sondern", "wegen", "indem", "oder", "aber"},
    "es": {"pues", "antes", "entonces", "menos"},
    "fr": {"dans", "sans", "sous", "vers", "mais", "puis", "fois", "fils", "cours", "très"},
}
