"""The words that negate, by language."""

import re

#: For each language, the words that surely negate, and then patterns for all else that a
#: translator may use in their place. In those, `*` stands for any letters.
NEGATORS = {
    "en": (
        "not never cannot nothing nobody neither none no(?=\\s[a-z\\x2a\ufffc]) *n't",
        "no nor non(?!etheless)* without nowhere hardly barely scarcely lack* fail* refus* "
        "den(?:y|ie[sd]) avoid* prevent* miss(?:ing|ed) absen* (?!neverthe|regard)*less instead "
        "rather stop* wrong dont doesnt didnt cant isnt wont "
        "un(?!der|it|ion|ivers|iq|iform|cle|fortun|icode|ix|animo|veil|doubt|do\\b)* "
        "im(?:poss|prop|pati|perf|mut|prac)* "
        "in(?:val|corr|comp|suff|adeq|act|acc|appr|cons|eff|elig|capa|vis|abil|edi|exp|tol|dep)* "
        "ir(?:re|ra)* il(?:leg|log)* dis(?:a(?!st|dv|pp[eo])|l|sat|cont|reg|hon)*",
    ),
    "de": (
        "nicht nie niemals nichts niemand kein keine keinen keinem keiner keines weder "
        "keinerlei keineswegs mitnichten",
        "nicht* kein* niemand* nirgend* nein ohne kaum weder ned verzicht* *los(?:e[nmrs]?)? "
        "*frei(?:e[nmrs]?)? fehl(?!er)* mangel* außer statt anstatt falsch* verbot* verm[ei]* "
        "un(?!d|ter|s\\b|ser|ion|ivers|bedingt|gar|gefähr|fall|fäll|mittelbar|iform)* "
        "ausgeschlossen* verhinder* verweiger* sofern",
    ),
    "fr": (
        "ne pas jamais aucun aucune n'[^\\W\\d]+",
        "non ni rien nulle* sans personne guère seul* sauf irr[ée]* évit* manqu* échec "
        "absen* interdit* impossib* in(?:val|corr|comp|conn|dispo|suff|act|ex|util|cap|chang|déf)*",
    ),
    "es": (
        "no nunca jamás nadie ningún ninguna ninguno tampoco",
        "ni nada sin ning* apenas salvo falt* fall* evit* carec* impid* "
        "imposib* in(?:v[aá]l|corr|comp|sufi|act|exis|[uú]til|capa|nec|def|mut)* "
        "des(?:con|act|hab|aut)* (?<=en\\s)(?:lugar|vez) i(?:limit|legal|rre)*",
    ),
    "it": (
        "non nessun nessuno nessuna niente",
        "no né mai nulla senza poco solo meno manc* evit* impossib* errat* sconosc* "
        "in(?:val|corr|comp|suff|att|esis|util|cap)*",
    ),
    "pt": (
        "não nunca jamais ninguém nenhum nenhuma",
        "nem nada sem pouco só apenas menos falt* falh* evit* imposs* descon* "
        "in(?:v[aá]l|corr|comp|sufi|at|exis|[uú]til|cap|disp)*",
    ),
    "ca": (
        "no mai ningú tampoc",
        "ni res cap sense poc només falt* evit* impossib* inv[aà]l* incorr*",
    ),
    "ro": (
        "nu niciodată nimeni nimic niciun nicio",
        "n ne* nici* fără doar lips* imposib* inval* incor*",
    ),
    "nl": (
        "niet nooit geen niets niemand",
        "nee noch niks nergens zonder nauwelijks alleen pas tenzij *loos *loze mislukt verkeerd* "
        "on(?!der|s\\b|ze|line|t[^b])*",
    ),
    "sv": (
        "inte aldrig ingen inget inga ingenting",
        "ej icke nej utan varken sakna* bara fel* *lös* o(?!ch|m\\b|ss|rd|ckså)*",
    ),
    "da": (
        "ikke aldrig ingen intet ingenting",
        "ej nej uden hverken mangl* kun forkert* *løs* u(?!d|nder|ge)*",
    ),
    "nb": (
        "ikke aldri ingen intet ingenting",
        "ei nei uten verken hverken mangl* bare kun feil* *løs* u(?!t|nder|ke)*",
    ),
    "fi": (
        "ei eivät emme ette älä älkää",
        "en et ei* ette* älä* ilman vain epä* puutt* virheell* *t[oö]n *tt[oö]m* *m[aä]tt[aä] "
        "ellei* jollei* miksei* muttei*",
    ),
    "et": ("ei pole mitte ära ärge", "pol* ega ilma puud* eba* vigane *mat[au]* ainult"),
    "hu": (
        "nem nincs nincsenek soha semmi senki",
        "ne se sem* sin* nincs* soha* senki* nélkül* csak hiány* hibás* *t[ae]l[ae]n* "
        "*[ae]tl[ae]n*",
    ),
    "pl": (
        "nie nigdy nikt żaden żadna żadne żadnych",
        "nie* nic* ani bez* brak* żad* tylko dopiero zabron* zakaz*",
    ),
    "cs": (
        "není nejsou nelze nikdy nikdo nic žádný žádná žádné",
        "ne(?!bo\\b|j[^sd])* ni* ani bez* žádn* jen pouze chyb* zakáz*",
    ),
    "sk": (
        "nie nikdy nikto nič žiadny žiadna žiadne",
        "ne* ni* ani bez* žiad* len iba chýb* chyb* zakáz*",
    ),
    "sl": ("ne ni niso nikoli nihče", "ne* ni* brez* noben* samo le napač* manjk*"),
    "hr": ("ne nije nisu nema nikad nikada nitko", "ne* ni* bez* samo pogreš*"),
    "ru": (
        "не нет нельзя никогда никто ничего",
        "не(?!го|й\\b|ё|е\\b|му|скольк|котор|дел|обходим)* ни* без* бес* отсутств* запрещ* "
        "только лишь мало",
    ),
    "uk": (
        "не немає ніколи ніхто нічого",
        "не* ні* без* жод* відсутн* заборон* лише тільки бракує",
    ),
    "bg": ("не няма никога никой нищо", "не* ни* ням* без* липс* само забран* греш*"),
    "el": (
        "δεν δε μην ποτέ κανείς τίποτα",
        "μη όχι ούτε χωρίς καν[έε]* καμ* μόνο αδ[υύ]ν* άκυρ* άγνωστ* αποτ*",
    ),
    "tr": (
        "değil değildir yok yoktur asla hiçbir",
        "değil* yok* hiç* hayır ne *m[ae](?:[zmy]|d[ıiae]|m[ıi]|s[ıi]n|l[ıi])* *m[ıiuü]yor* "
        "*s[ıiuü]z* *m[ae] yalnız* sadece",
    ),
    "id": (
        "tidak bukan jangan belum",
        "tak tanpa tiada non* bukan* tidak* gagal kurang hanya dilarang salah",
    ),
    "vi": ("không chưa đừng chẳng", "chả thiếu vô bất phi chỉ cấm sai"),
    "ar": ("لا لم لن ليس ليست", "[وفأ]?(?:لا|لم|لن|ليس*|لست*|ما) *غير *دون *عدم بلا إلا فقط تعذ*"),
    "he": ("לא אין אינו אינה אינם", "*לא *אין *אינ* *אל *בלי בלתי אי אף אסור רק שגוי*"),
    "hi": ("नहीं मत", "न ना नही बिना अमान्य असम गैर केवल"),
    "ja": (
        "ません(?!か) ではない しない できない",
        "な[いくかけしきさ] ません ず ぬ 無 不 非(?!常) 未(?!来) 否 禁 以外 のみ だけ 失敗",
    ),
    "ko": ("않 없 아닙 못합", "안 못 아[니닌닐님] 마[세십] 말 불 비 미 무 금지 실패 잘못"),
    "zh": (
        "没有 沒有 不能 不要 不是 不会 不會 无法 無法",
        "[不没沒无無未非别別勿否禁莫缺仅僅只难難] 失败 失敗",
    ),
}

#: In other languages a clause may negate once with several words, as in "ne … jamais".
SINGLE_NEGATION = {"en", "de", "nl", "sv", "da", "nb"}

#: The particle that goes with a language's other negating words, and then negates only once.
PARTICLES = {
    lang: re.compile(particle)
    for lang, particle in {
        "fr": "ne|n\\W.*",
        "es": "no",
        "it": "non",
        "pt": "não",
        "pl": "nie",
        "ru": "не",
        "uk": "не",
    }.items()
}

#: A translation needs no negation for "not only", unless it keeps the "only".
NOT_ONLY = re.compile(
    r"(?:\bnot|n['’]t) (?:only|just)\b"
    r"|\b(?:nicht (?:nur|allein)|no (?:s[oó]lo|solamente)|non solo|não só|niet alleen|не только"
    r"|nie tylko)\b"
)
ONLY = re.compile(r"\b(?:only|just|nur|seulement|s[oó]lo|solamente|só|alleen|только|tylko)\b")

#: Phrases in which such a word negates nothing that a translation must negate.
IDIOMS = re.compile(
    r"\b(?:not (?:least|until|to mention)|(?:or|if) not(?! \w)|nothing but|never mind"
    r"|no (?:matter|doubt|(?:later|less|more|fewer) than)|but not limited"
    r"|n['’]t (?:wait|until)"
    r"|nicht (?:zuletzt|selten)|oder nicht|nichts (?:als|anderes)"
    r"|no obstante|o no)\b"
    r"|\bn(?:e |['’])(?:(?!pas|jamais|plus)\w+ ){1,3}qu[e'’]|n['’]importe"
)
