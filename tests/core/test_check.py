import random

import pytest

from mtfarm.core.text.rules import TextRules
from mtfarm.core.translate.check import Check

PLURAL = "{n, plural, one {# page} other {# pages}} deleted by {user}"
CHOICE = "There {0,choice,0#are no files|1#is one file|1<are many files} in {1}."

#: For each kind and pair of languages: a source, its right translations, and its wrong ones.
CASES = {
    ("placeholder", "en", "de"): [
        ("User %ls left.", ["Nutzer %ls ging."], ["Nutzer %l s ging.", "Nutzer %s ging."]),
        ("Copy %s to %d", ["Nach %2$d kommt %1$s"], ["Nach %d kommt %s", "Kopiere %s"]),
        ("Copy %1$s to %2$s", ["Nach %2$s kommt %1$s"], ["Nach %2$s kommt %2$s"]),
        ("Width %-5.2f now", ["Breite %-5.2f jetzt"], ["Breite %-5,2f jetzt"]),
        ("It is 100%% ready", ["Es ist 100%% fertig"], ["Es ist 100 fertig"]),
        ("Hi %(name)s", ["Hallo %(name)s"], ["Hallo %(Name)s", "Hallo %(name)"]),
        ("Hi {name}!", ["Hallo {name}!"], ["Hallo {Name}!", "Hallo {name} {name}!"]),
        ("From {} to {}", ["Nach {1} von {0}"], ["Von {} nach"]),
        ("Hi %<name>s", ["Hallo %<name>s"], ["Hallo <name>du"]),
        ("Copied %L1 to %2.", ["Nach %2 kam %L1."], ["Nach %2 kam %L.", "Nach %2 kam."]),
        ("Page $1 by $2", ["Von $2: Seite $1"], ["Seite von $$2"]),
        ("Delete %#@pages@ now", ["Jetzt %#@pages@ löschen"], ["Jetzt %#@ pages@ löschen"]),
        ("You have { $count }.", ["Du hast {$count}."], ["Du hast { $Zahl }."]),
        ("Edit $t(a.page) now", ["Jetzt $t(a.page) ändern"], ["Jetzt $t(a.Seite) ändern"]),
        ("The :field is set.", ["Das :field-Feld gilt."], ["Das :feld gilt.", "Das :fields gilt."]),
        ("I love #cats", ["Ich liebe #cats"], ["Ich liebe Nummer Katzen", "Ich liebe #Katzen"]),
        ("Thanks @garden :cake:", ["Danke @garden :cake:"], ["Danke @garden :Kuchen:"]),
        ("See www.a.org/b.", ["Siehe www.a.org/b!"], ["Siehe www.a.org/bb.", "Siehe a.org/b."]),
        ("Mail a@b.org now", ["Schreib a@b.org"], ["Schreib a@b.de"]),
        ("Call ``len(x)`` now", ["Ruf ``len(x)`` auf"], ["Ruf ``Länge(x)`` auf"]),
        ("See :ref:`a list <x>`", ["Siehe :ref:`Liste <x>`"], ["Siehe :ref:`Liste <y>`"]),
        ("Use --to=NAME now", ["Nimm --to=WERT"], ["Nimm --zu=NAME"]),
        ("On %b %d, %Y", ["Am %d. %B %Y"], ["Am %d. %B"]),
        ("Good morning", ["Guten Morgen"], ["Guten %s Morgen", "Guten {0}"]),
        (
            PLURAL,
            ["{n, plural, one {Eine Seite von {user} gelöscht} other {# Seiten von {user} weg}}"],
            [
                "{n, Plural, one {# Seite} other {# Seiten}} von {user} gelöscht",
                "{n, plural, one {# Seite} andere {# Seiten}} von {user} gelöscht",
                "{n, plural, one {# Seite} other {Seiten}} von {user} gelöscht",
                "{n, plural, one {# Seite} other {# Seiten von {user}}} gelöscht",
            ],
        ),
        (
            CHOICE,
            ["{0,choice,0#Keine Datei ist|1#Eine Datei ist|1<Viele Dateien sind} in {1}."],
            ["{0,choice,0#Keine Datei ist|eine Datei|1<Viele Dateien sind} in {1}."],
        ),
    ],
    ("placeholder", "en", "pl"): [
        (
            "one apple|:count apples",
            [":count jabłko|:count jabłka|:count jabłek"],
            ["jabłko|:count jabłka|:liczba jabłek"],
        ),
        (
            "{ $n -> [one] a file *[other] { $n } files } left",
            ["{ $n -> [one] Jest plik [few] Są { $n } pliki *[many] Jest { $n } plików }"],
            ["{ $n -> [one] plik [few] pliki *[many] { $n } plików }", "{ $n -> [one] plik }"],
        ),
        (
            PLURAL,
            ["{user}: {n, plural, one {# plik} few {# pliki} many {# plików} other {# pliku}}"],
            ["{user}: {n, plural, one {# plik} few {pliki} many {# plików} other {# pliku}}"],
        ),
    ],
    ("placeholder", "en", "ja"): [("I love #cats", ["私は#catsが好き"], ["私は#猫が好き"])],
    ("tag", "en", "de"): [
        (
            "<b>A <i>red</i> car</b> left",
            ["Weg ist <b>ein <i>rotes</i> Auto</b>"],
            [
                "Weg ist <b>ein rotes Auto</b>",
                "Weg ist <b>ein <i>rotes</b> Auto</i>",
                "Weg ist <b>ein <i></i>rotes Auto</b>",
                "Weg ist </b>ein <i>rotes</i> Auto<b>",
            ],
        ),
        ('A <img alt="dog"> left', ['Ein <img alt="Hund"> ging'], ["Ein Hund ging"]),
    ],
    ("number", "en", "de"): [
        ("Take 1,500 now", ["Nimm 1.500", "Nimm 1500", "Nimm 1 500"], ["Nimm 1,500", "Nimm 150"]),
        ("Pay 1,500.50 now", ["Zahl 1.500,50 jetzt"], ["Zahl 1,500.50", "Zahl 1.500"]),
        ("It rose by 3.5", ["Es stieg um 3,5"], ["Es stieg um 35", "Es stieg um 5,3"]),
        ("Python 3.12 runs", ["Python 3.12 läuft"], ["Python 3,12 läuft"]),
        ("It gave Acme 3.5%", ["Es gab Acme 3,5 %"], []),
        ("Python 3.100 runs", ["Python 3.100 läuft"], ["Python 3.10 läuft"]),
        ("Go to 10.0.0.1.", ["Geh zu 10.0.0.1."], ["Geh zu 10,0,0,1.", "Geh zu 10.0.1.0."]),
        (
            "Come at 3:30 p.m.",
            ["Komm um 15:30 Uhr.", "Komm um 15.30 Uhr.", "Komm nachmittags um 3:30."],
            ["Komm um 15 3:30: 30 Uhr.", "Komm um 3:30 Uhr.", "Komm um 13:30 Uhr."],
        ),
        ("Come at 5 p.m.", ["Komm um 17 Uhr.", "Komm um 17.00 Uhr."], ["Komm um 15 Uhr."]),
        ("On March 5, 2021", ["Am 5. März 2021", "Am 05.03.2021"], ["Am 05.04.2021"]),
        ("On 3/5/2021", ["Am 5. März 2021"], ["Am 5. März 2012"]),
        ("2 men left", ["Zwei Männer gingen"], ["Männer gingen", "Drei Männer gingen"]),
        ("Forty men left", ["40 Männer gingen"], ["400 Männer gingen"]),
        ("In 2000-08", ["Von 2000 bis 2008"], ["Von 2000 bis 2009"]),
        ("In the 1990s", ["In den 90er Jahren"], ["In den 80er Jahren"]),
        ("Pay 1.5 million", ["Zahl 1,5 Mio.", "Zahl 1.500.000"], ["Zahl 1,5 Milliarden"]),
        ("Pay 2 billion", ["Zahl 2 Milliarden"], ["Zahl 2 Billionen", "Zahl 2"]),
        ("Add ½ cup", ["Nimm 1/2 Tasse", "Nimm eine halbe Tasse"], ["Nimm 12 Tasse"]),
    ],
    ("number", "en", "ja"): [
        ("Pay 120 million", ["1億2000万を払う", "１２０００万を払う"], ["120万を払う"]),
        ("Come at 3:30 p.m.", ["午後3時30分に来て", "15時30分に来て"], ["3時に来て"]),
        ("3 men left in May", ["5月に三人が去った"], ["5月に去った"]),
    ],
    ("number", "de", "en"): [
        ("Da Acme 2.000 hat", ["As Acme has 2,000", "Acme 2,000"], ["Acme 20"])
    ],
    ("number", "en", "ar"): [("Pay 2,500", ["ادفع ٢٥٠٠"], ["ادفع ٢٥٠"])],
    ("sign", "en", "de"): [
        ("Children < 12 go", ["Kinder < 12 fahren"], ["Kinder 12 fahren"]),
        ("It is ¥800.", ["Es sind 800 ¥.", "Es sind 800 Yen."], ["Es sind 800."]),
        ("It is $5.", ["Es sind 5 $.", "Es sind 5 US-Dollar."], ["Es sind 5 €."]),
        ("From 5% to 7%", ["Von 5 auf 7 Prozent", "Von 5 % auf 7 %"], ["Von 5 auf 7"]),
        ("Turn by 90°", ["Um 90 Grad drehen"], ["Um 90 drehen"]),
        ("It fell to -5", ["Es fiel auf −5", "Es fiel auf minus 5"], ["Es fiel auf 5"]),
        ("Well done 🎉", ["Gut gemacht 🎉"], ["Gut gemacht"]),
    ],
    ("unit", "en", "de"): [
        ("Take 50 µg", ["Nimm 50 μg", "Nimm 50 Mikrogramm"], ["Nimm 50 g", "Nimm 50 mg"]),
        ("Lift 5 t at 60 dB", ["Heb 5 Tonnen bei 60 dB"], ["Heb 5 bei 60 dB", "Heb 5 t bei 60 B"]),
        ("Take 5 mg", ["Nimm 5mg"], ["Nimm 5 g", "Nimm 5"]),
        ("Take 5 grams", ["Nimm 5 g", "Nimm 5 Gramm"], ["Nimm 5 Milligramm"]),
        ("It has 50 m²", ["Es hat 50 Quadratmeter", "Es hat 50 qm"], ["Es hat 50 m"]),
        ("It is 20 °C", ["Es sind 20°C", "Es sind 20 Grad"], ["Es sind 20 °F", "Es sind 20 C"]),
    ],
    ("unit", "de", "en"): [
        ("Ich bin 2 m groß", ["I'm 2 m tall"], ["I'm 2 tall"]),
        ("Erst 5 km, dann fast 9 Kilometer", [], ["First 5 km, and then almost 9"]),
        ("Nimm 5 µl", ["Take 5 μl"], ["Take 5 l"]),
    ],
    ("unit", "en", "ru"): [("Go 5 km", ["Иди 5 км", "Иди 5 километров"], ["Иди 5 м"])],
    ("character", "en", "de"): [
        ("Mr. Dvořák left", ["Herr Dvořák ging"], ["Herr Dvoák ging", "Herr Dvo ák ging"]),
        ("It is by Dvořák", ["Es ist Dvořák's"], ["Es ist Dvoák's"]),
        ("He is in Łódź", ["Er ist in Lodz"], ["Er ist in ód"]),
        ("It said 出口", ["Da stand 出口"], ["Da stand"]),
        ("He left", ["Er ging"], ["Er ⁇ ging"]),
    ],
    ("bracket", "en", "de"): [
        ('He said "go" (twice)', ["Er sagte zweimal „geh“"], ["Er sagte „geh (zweimal)"]),
        ("He left (twice)", ["Er ging (zweimal)"], ["Er ging (zweimal", "Er ging )zweimal("]),
    ],
    ("omission", "en", "de"): [
        (
            "Dr. Smith arrived at 5 p.m. She left early.",
            [
                "Dr. Smith kam um 17 Uhr. Sie ging früh.",
                "Dr. Smith kam um 17 Uhr an und ging früh.",
            ],
            ["Dr. Smith kam um 17.00 Uhr an."],
        ),
        ("The bus left early.", [], ["", "."]),
        ("The bus left at 4 p.m. It was full.", [], ["Der Bus fuhr um 16 Uhr ab."]),
    ],
    ("untranslated", "en", "de"): [
        ("He walks home", ["Er geht heim"], ["He walks home"]),
        ("He walks through the park", ["Er geht im Park"], ["Er geht through the Park"]),
        ("He read Lord of the Rings", ["Er las Lord of the Rings"], []),
        ('Click "keep the file" now', ["Klicke jetzt auf „keep the file“"], []),
        ("He opens a window", ["Er öffnet ein Fenster"], ["Er öffnet ein window"]),
        ("A private online robust net", ["Das private Netz ist online und robust"], []),
    ],
    ("untranslated", "de", "en"): [
        ("Er sah die Regierung", ["He saw the government"], ["He saw the Regierung"]),
        ("Er las die Berliner Zeitung bei Samsung", ["At Samsung he read Berliner Zeitung"], []),
    ],
    ("untranslated", "en", "es"): [
        ("A software option", ["Una opción de software"], ["Una option de software"])
    ],
    ("untranslated", "de", "nl"): [("Das ist logisch", ["Dat is logisch"], [])],
    ("negation", "en", "de"): [
        ("Do not open it", ["Nicht öffnen", "Öffnen verboten"], ["Öffne es"]),
        ("It isn't possible", ["Es ist unmöglich"], ["Es ist möglich"]),
        ("Not only he left", ["Auch andere gingen", "Nicht nur er ging"], ["Nur er ging"]),
        ("It is not needed", ["Es ist unnötig"], ["Es ist unbedingt nötig"]),
    ],
    ("negation", "en", "fr"): [
        (
            "It is not here. Why not add it?",
            ["Il n'est pas ici. Pourquoi ne pas l'ajouter ?", "Il n'est pas ici. L'ajouter ?"],
            ["Il est ici. Pourquoi ne pas l'ajouter ?"],
        ),
        ("I do not go, I do not eat", [], ["Je ne pars pas, je mange"]),
    ],
    ("negation", "de", "ja"): [("Es geht nicht", ["できません"], ["できます"])],
    ("repetition", "en", "de"): [
        ("He walks home", [], ["Er geht geht heim", "Er geht heim er geht heim"]),
        ("It is very very good", ["Es ist sehr sehr gut"], []),
        ("Women who love them", ["Frauen, die die lieben"], []),
        ("Larger than that of Rome", ["Größer als der der Stadt Rom"], []),
    ],
}
ROWS = [(*key, *row) for key, rows in CASES.items() for row in rows]


def kinds(source, target, langs=("en", "de"), **rules):
    return [fault.kind for fault in Check(source, TextRules(*langs, **rules)).faults(target)]


@pytest.mark.parametrize(("kind", "source_lang", "target_lang", "source", "right", "wrong"), ROWS)
def test_right_and_wrong_translations(kind, source_lang, target_lang, source, right, wrong):
    langs = source_lang, target_lang
    assert {target: kinds(source, target, langs) for target in right} == {t: [] for t in right}
    assert [target for target in wrong if kind not in kinds(source, target, langs)] == []


def test_losses_come_first_and_leave_out_the_wording():
    check = Check("Do not take 50 µg (daily).", TextRules("en", "de"))
    target = "Nimm 5 g (täglich."
    assert [fault.kind for fault in check.faults(target)] == [
        "number",
        "unit",
        "negation",
        "bracket",
    ]
    assert check.losses(target) == check.faults(target)[:2]
    assert check.losses(target)[0].reason == "A number differs: 50, 5"


def test_signs_are_as_the_source_writes_them():
    signs = Check("Take ½ of 50 µg if < ¥800, or 5 grams.", TextRules("en", "de")).signs
    assert {"µg", "½", "<", "¥"} <= set(signs) and "grams" not in signs


def test_a_corpus_that_keeps_the_separators_is_followed():
    kept = {"decimal_sign": ".", "group_sign": ","}
    assert kinds("Take 1,500.5 now", "Nimm 1,500.5", **kept) == []
    assert kinds("Take 1,500 now", "Nimm 1.500", **kept) == ["number"]


def test_a_users_patterns_must_be_copied():
    rules = {"patterns": (r"Acme \w+",)}
    assert kinds("Buy Acme Cloud", "Kauf Acme Cloud", **rules) == []
    assert kinds("Buy Acme Cloud", "Kauf Acme Wolke", **rules) == ["placeholder"]


def test_tokenized_text_in_lower_case():
    form = {"tokenized": True, "lowercase": True}
    source = "new york &apos;s mayor doesn &apos;t pay &quot; 1,500 &quot; ."
    assert kinds(source, "new yorks bürgermeister zahlt nicht „ 1.500 “ .", **form) == []
    assert kinds(source, "new yorks bürgermeister zahlt 150 .", **form) == ["number", "negation"]


PIECES = [
    *"{}%$<>`&#@:\\-.,/()\"' |½µ出é\xad٢",
    "1",
    "000",
    "<b>",
    "</b>",
    "%s",
    "a",
    "www.",
    "p.m.",
]
PIECES += ["{n,plural,", "{n,choice,1#", "other{", "not ", " million", "万", "mg", "://", "A"]


def test_a_copy_loses_nothing_and_no_text_raises():
    rng = random.Random(1)
    for _ in range(1500):
        source, target = ("".join(rng.choices(PIECES, k=rng.randrange(12))) for _ in range(2))
        assert Check(source, TextRules("en", "en")).faults(source) == [], source
        langs = rng.sample(["en", "de", "ja", "ar", "tr", "sr-Latn", "tlh", "zh-Hant"], 2)
        Check(source, TextRules(*langs)).faults(target)


@pytest.mark.parametrize("text", ["No. 5,123,456", "rgb(255,255,255)", "48.858° N", "Fig. 1.250"])
def test_a_copied_number_that_is_no_quantity_is_right(text):
    assert Check(f"See {text} now.", TextRules("en", "de")).losses(f"Siehe {text} jetzt.") == []
