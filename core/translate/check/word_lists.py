"""The words that the check needs and CLDR lacks."""

import re

#: Frequent words of each language that are hardly words of another, so a copy is untranslated.
FUNCTION_WORDS = {
    lang: frozenset(words.split())
    for lang, words in {
        "en": "the and with this that these those which who whose what when where while are from "
        "your you they their them there have been were would should could cannot does not its his "
        "she into about than then other some any each because through between before after of is "
        "it can must only",
        "de": "der das und ist nicht mit ein eine einen einem einer eines für auf sich auch wird "
        "werden wurde sind nach bei aus dass oder aber wenn ich wir sie ihr ihre zum zur über "
        "noch nur haben kann durch dem zu im vom diese dieser",
        "fr": "les une est dans pour avec sur qui pas sont vous nous cette ces aux mais être été "
        "ont elle leur votre peut très où",
        "es": "los las una con por para pero está están este esta más como sus puede cuando muy "
        "sin también hay fue ser que del el",
        "it": "gli della delle degli che non per con una sono questo questa anche più nel nella "
        "alla essere come del il",
        "pt": "não uma com para por são está mais dos das pelo pela você seu sua também foi como "
        "este esta ser que",
        "nl": "het een van niet zijn voor met ook maar wordt worden deze naar heeft bij uit dat "
        "is of",
        "sv": "och att det som för inte är med till har från eller detta",
        "da": "og det som ikke til med har fra eller dette",
        "nb": "og det som ikke til med har fra eller dette",
        "pl": "nie się jest jak lub dla przez czy oraz tego może być są że",
        "cs": "se jsou není nebo pro jak ale být který která které že",
        "tr": "bir için ile bu ve değil olarak daha veya gibi",
        "ru": "что это как или если для при был была были быть его они только уже",
        "uk": "що це як або якщо для при був була були бути його вони тільки вже",
    }.items()
}
#: Words that these languages share with one above.
FUNCTION_WORDS["ca"] = frozenset(
    ["les", "una", "per", "que", "del", "el", "ser", "pas", "qui", "ces"]
)
FUNCTION_WORDS["gl"] = FUNCTION_WORDS["es"] | FUNCTION_WORDS["pt"]

#: Spellings that mark a word as one of this language. Many languages borrow words in "-ing".
SPELLINGS = {
    "en": re.compile(r"(?:ed|ly|ness|ful|less|ship|ous|ity)$|^wh|[iou]gh"),
    "de": re.compile(
        r"(?:lich|isch|ig|bar|los|end)e[nmrs]?$|lich$|isch$|^ge.{3,}(?:t|en)$|ß|ieren$"
    ),
    "es": re.compile(r"ción$|ciones$|dad$|ando$|iendo$"),
    "fr": re.compile(r"eux$|euses?$|aient$|ées$"),
}

#: Those that mark it only to a reader of the second language.
SPELLINGS_TO = {
    ("en", "es"): re.compile(r"(?:[ts]ion|ment|ure|ize)s?$|(?:[aeo]r|[cgt])y$|(?<!py)th|ph"),
    ("de", "en"): re.compile(r"[äöü]|...(?<!gold|fall)en$|..(?:[^aeious]te|ert|ig)$"),
    ("es", "en"): re.compile(
        r"(?:[ai]d[ao]|mente|[ae]ncia|miento|iv[ao]|[ao]ri[ao]|ic[ao]|dade|[aeiou]r[aá]n)s?$"
    ),
}
SPELLINGS_TO["en", "pt"] = SPELLINGS_TO["en", "es"]
# German borrows nouns, which get a capital. So in lower case it shares only a few adjectives.
SPELLINGS_TO["en", "de"] = re.compile(
    r"^(?!(?:o(?:n|ff)line|orange|golden|fallen|bitter|clever|gratis|versus|abrupt|robust|remote)$)"
    r".{6,}(?<!al|ar|nt)(?<![aiu]te|[ai]ne|ive|[abip]le|eme|ose|rre|ern)$"
)

#: Languages that spell too many of their words alike for spelling to tell them apart.
KINDRED = [{"de", "nl", "lb", "af"}, {"es", "pt", "gl", "it", "ca"}]

#: German's common nouns have a capital, as names do, but these endings are theirs alone.
GERMAN_NOUN = re.compile(r"(?<=\w{5})(?:ung|heit|keit|schaft|tät)(?:en)?$|ionen$|nisse$")

#: More words that stand for a number.
NUMBER_WORDS = {
    "en": {0: "no none nil midnight", 1: "a an once single", 2: "twice both double couple pair"}
    | {3: "thrice triple", 6: "half-dozen", 10: "decade", 12: "dozen noon midday"}
    | {14: "fortnight", 24: "midnight clock", 100: "century"},
    "de": {0: "kein mitternacht", 1: "einz einm einj", 2: "beide doppel paar", 3: "dritt"}
    | {
        10: "jahrzehnt",
        11: "elfm elfj",
        12: "dutzend mittag",
        24: "mitternacht",
        100: "jahrhundert",
    },
    "fr": {0: "aucun minuit", 1: "seul", 2: "double second", 12: "douzaine midi", 24: "minuit"},
    "es": {0: "ningún ningun medianoche", 1: "único única", 2: "ambos ambas doble"}
    | {3: "triple", 12: "docena mediodía"},
    "ru": {0: "нет", 1: "раз", 2: "оба обе двое дважды", 3: "трое трижды трех", 4: "четверо"},
    "zh": {2: "两 兩 双 雙"},
}

#: Halves and quarters, which a translation may spell.
HALVES = re.compile(
    r"\b(?:half|halves|quarter|demi|quart|moitié|medi[oa]\b|mitad|cuarto|mezz|mei[oa]|pół|půl|пол)"
    r"|halb|hälfte|viertel|halv|半"
)

#: More words that multiply a number.
SCALES = {
    "en": {"bn": 10**9, "mn": 10**6, "mln": 10**6, "mio": 10**6, "tn": 10**12, "hundred": 100}
    | {"lakh": 10**5, "crore": 10**7, "thousand million": 10**9},
    "de": {"tsd": 1000, "mill": 10**6, "mia": 10**9, "k": 1000, "m": 10**6},
    "es": {"millardo": 10**9, "k": 1000},
    "fr": {"mrd": 10**9, "mds": 10**9, "mio": 10**6},
    "ja": {"千": 1000, "百万": 10**6, "千万": 10**7},
    "zh": {"千": 1000, "百万": 10**6, "千万": 10**7, "百萬": 10**6, "千萬": 10**7},
}

#: More that a translation may have for a sign or a unit, in any language.
SIGN_WORDS = {
    "%": ("per cent", "percent", "percentage", "pct", "pourcent", "prozentpunkte", "百分之"),
    "°": ("º", "deg"),
    "+": ("plus", "más", "più", "mais", "плюс"),
    "×": ("x",),
    "§": ("section", "sec", "paragraph", "para", "article", "art", "artículo", "sección"),
    "²": ("2",),
    "³": ("3",),
    "©": ("(c)",),
    "≤": ("<=",),
    "≥": (">=",),
    "→": ("->",),
    ">": ("→", "›", "≥"),
    "<": ("←", "‹", "≤"),
    "=": ("≤", "≥", "≠"),
    "μg": ("mcg",),
    "m²": ("qm", "sqm", "sq m", "sq. m"),
    "km²": ("qkm", "sq km"),
    "km/h": ("kph", "kmh", "stundenkilometer", "stundenkilometern"),
    "l": ("litre", "ltr"),
    "m": ("metre",),
    "g": ("gr",),
    "t": ("ton", "tonne"),
    "db": ("decibel", "dezibel", "décibel", "decibelio", "дб"),
    "mah": ("мач", "ма·ч"),
    "kg": ("kilo",),
}
