import pytest

from mtfarm.core.documents.corpora.tmx import write_pairs
from mtfarm.core.documents.pairs.reading import read_pairs, read_terms, read_units
from mtfarm.core.errors import InputError
from mtfarm.core.text.rules import TextRules
from mtfarm.core.text.term_status import FORBIDDEN
from mtfarm.core.translate.glossary import Glossary, merge_terms
from mtfarm.core.translate.line_check import LineCheck

LANGS = ("en", "de")


@pytest.fixture
def tmx(tmp_path):
    def write(*units):
        variant = '<tuv xml:lang="{}"><seg>{}</seg></tuv>'.format
        body = "".join(f"<tu>{''.join(map(variant, own, own.values()))}</tu>" for own in units)
        (path := tmp_path / "m.tmx").write_text(f"<tmx><body>{body}</body></tmx>")
        return path

    return write


def test_a_locale_is_chosen_unit_by_unit(tmx):
    path = tmx(
        {"en-GB": "colour", "en": "color", "zh": "色"},
        {"EN-us": "No", "zh-CN": "不"},
        {"en": "Book", "zh-Hant": "書"},
        {"en-US": "truck", "en-GB": "lorry", "zh": "卡车"},
    )
    with pytest.warns(UserWarning, match="1 unit with several locales"):
        assert list(read_pairs(path, ("en", "zh"), None)) == [("color", "色"), ("No", "不")]
    with pytest.raises(InputError, match="Name one of them"):
        list(read_pairs(tmx({"en-US": "a", "en-GB": "b", "de": "c"}), LANGS, None))


def test_in_a_memory_the_exact_locale_has_the_last_word(tmx):
    path = tmx({"en": "bus", "pt-BR": "ônibus"}, {"en": "bus", "pt-PT": "autocarro"})
    assert list(read_units(path, ("en", "pt-BR"), None, memory=True))[-1][2] == "ônibus"


@pytest.mark.parametrize("control", ["&#x1E;", "&#11;", "\x0b", "&#xFFFF;"])
def test_a_control_character_costs_only_its_unit(tmx, control):
    path = tmx({"en": f"e{control}mail", "de": "Mail"}, {"en": "Yes", "de": "Ja", "fr": control})
    with pytest.warns(UserWarning, match="1 unit with a control character"):
        assert list(read_pairs(path, LANGS, None)) == [("Yes", "Ja")]


def test_a_vertical_tab_is_saved_as_a_space(tmp_path):
    (path := tmp_path / "m.tmx").write_text("".join(write_pairs([("A\vB", "C\fD")], LANGS)))
    assert list(read_pairs(path, LANGS, None)) == [("A B", "C D")]


@pytest.mark.parametrize(
    ("note", "forbidden"),
    [
        ('<termNote type="forbidden">true</termNote>', True),
        ("<termStatus>notRecommended</termStatus>", True),
        ('<descripGrp><descrip type="Status">Forbidden</descrip></descripGrp>', True),
        ('<termNote type="administrativeStatus">supersededTerm-admn-sts</termNote>', True),
        ('<termNote type="normativeAuthorization">deprecatedTerm</termNote>', True),
        ('<min:usageStatus xmlns:min="m">obsolete</min:usageStatus>', True),
        ('<descrip type="Usage">Do not use</descrip>', True),
        ('<termNote type="forbidden">false</termNote>', False),
        ('<descrip type="Forbidden term">Raspel</descrip>', False),
        ('<descrip type="Usage">Avoid the word Raspel</descrip>', False),
        ("<note>Its use is forbidden on site</note>", False),
    ],
)
def test_each_dialect_forbids_a_term(tmp_path, note, forbidden):
    (path := tmp_path / "t.tbx").write_text(
        '<martif><termEntry><langSet xml:lang="en"><tig><term>file</term></tig></langSet>'
        f'<langSet xml:lang="de"><tig><term>Feile</term>{note}</tig><tig><term>Datei</term></tig>'
        "</langSet></termEntry></martif>"
    )
    terms = [("file", FORBIDDEN * forbidden + "Feile"), ("file", "Datei")]
    assert list(read_terms(path, LANGS, None)) == terms
    assert list(read_pairs(path, LANGS, None)) == terms[forbidden:]


@pytest.mark.parametrize(
    ("source", "target", "found"),
    [
        ("The file", "Die Datei oder FEILE", "Feile"),
        ("The files", "Die Feile", "Feile"),
        ("The files", "Die Feilen", "Feile"),
        ("The files", "Die Dateien in {feile} und feile.txt", None),
        ("The nail files", "Die Nagel-Feilen", None),
        ("The tabs", "Die Karten", "Karte"),
        ("The nail file", "Die Nagel-Feile", None),
        ("The tab", "Der Reiter auf der Karte", "Karte"),
        ("The maps", "Die Karte", None),
        ("The tab of the map", "Der Reiter der Karte", None),
        ("Send it", "Per E Mail", "E Mail"),
    ],
)
def test_a_forbidden_term_is_a_fault(source, target, found):
    pairs = [("file", "!Feile"), ("file", "Datei"), ("nail file", "Nagel-Feile"), ("", "!E Mail")]
    pairs += [("tab", "!Karte"), ("tab", "Reiter"), ("map", "Karte")]
    rules = TextRules(*LANGS)
    glossary = Glossary([(a, b.replace("!", FORBIDDEN)) for a, b in pairs], rules)
    reasons = [fault.reason for fault in LineCheck(rules, glossary).forbidden(source, target)]
    assert reasons == [f"A term is forbidden: {found}"] * bool(found)
    assert [term.targets for term in glossary.in_line("a file")] == [("Datei",)]


def test_the_newest_glossary_that_names_a_pair_decides():
    bad, good, barred = ("file", "Feile"), ("file", "Datei"), ("file", FORBIDDEN + "Feile")
    assert list(merge_terms([[barred], [bad, good]])) == [barred, good]
    assert list(merge_terms([[bad], [barred, good]])) == [bad]
    assert list(merge_terms([[good], [barred]])) == [good, barred]
    assert list(merge_terms([[bad, barred]])) == [barred]


@pytest.mark.parametrize(
    "rows",
    [
        ["en,de,status", "file,Feile,Not recommended", "file,Datei,"],
        ["Forbidden;en;de", "x;file;Feile", "no;file;Datei"],
        ["en,forbidden,de,forbidden", "file,false,Feile,true", "file,true,Datei,false"],
        [
            "Term [de],Status [de],Term [en],Status [en]",
            "Feile,obsolete,file,",
            "Datei,,file,obsolete",
        ],
    ],
)
def test_a_column_forbids_a_term(tmp_path, rows):
    (path := tmp_path / "t.csv").write_text("\n".join(rows))
    assert list(read_terms(path, LANGS, None)) == [("file", FORBIDDEN + "Feile"), ("file", "Datei")]
    assert list(read_pairs(path, LANGS, None)) == [("file", "Datei")]
