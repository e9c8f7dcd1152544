import re
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from mtfarm.core.documents.corpora.tmx import write_pairs
from mtfarm.core.documents.formats import format_of, open_document
from mtfarm.core.documents.pairs.reading import read_pairs
from mtfarm.core.documents.pairs.units import form_context, in_context, memory_pairs, shown_context
from mtfarm.core.errors import InputError
from mtfarm.workers.kinds.translate.documents import _notes


def shout(line):
    return re.sub(
        r"<[^>]*>|%[a-z]|%\(\w+\)\w|\{\w*\}|(\w+)", lambda m: m[0].upper() if m[1] else m[0], line
    )


def translated(content, format, langs=("en", "de"), answer=shout):
    data = content if isinstance(content, bytes) else content.encode()
    document = open_document("sample", data, format, langs, None)
    output = document.render(list(map(answer, document.lines)))
    return document.lines, output if isinstance(content, bytes) else output.decode()


PO = """# A comment
msgid ""
msgstr ""
"Content-Type: text/plain; charset=UTF-8\\n"

msgid "Done"
msgstr "Gotowe"

#, c-format
msgid "One file"
msgid_plural "%d files"
msgstr[0] ""
msgstr[1] ""

msgid "Say \\"hello\\".\\n"
msgstr ""

#~ msgid "Old"
#~ msgstr ""
"""


@pytest.mark.parametrize(
    ("lang", "forms"),
    [("pl", ["ONE FILE", "%d FILES", "%d FILES"]), ("ru", ["%d FILES"] * 3), ("ja", ["%d FILES"])],
)
def test_po_plurals_follow_the_target_and_only_new_entries_are_fuzzy(lang, forms):
    _, output = translated(PO, "po", ("en", lang))
    assert re.findall(r'msgstr\[\d\] "(.*)"', output) == forms
    assert f"nplurals={len(forms)};" in output
    assert '\n\nmsgid "Done"\nmsgstr "Gotowe"\n\n' in output
    assert '#, fuzzy\nmsgid "Say \\"hello\\".\\n"\nmsgstr "SAY \\"HELLO\\".\\n"\n' in output
    assert output.startswith("# A comment\n") and output.endswith('#~ msgid "Old"\n#~ msgstr ""\n')


XLIFF_1 = """<?xml version="1.0"?>
<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">
<file original='a' source-language="en" target-language="de" datatype="html"><body>
  <trans-unit id="1"><source>A <g id="7">red</g> car &amp; <x id="8"/></source></trans-unit>
  <trans-unit id="2" translate="no"><source>Locked</source></trans-unit>
  <trans-unit id="3"><source>Done</source><target state="final">Fertig</target></trans-unit>
</body></file></xliff>"""


def test_xliff_1_gets_a_target_to_review_and_nothing_else():
    lines, output = translated(XLIFF_1, "xliff")
    assert lines == ["A <g1>red</g1> car & <x2/>"]
    target = '<target state="needs-review-translation" state-qualifier="mt-suggestion">'
    target += 'A <g id="7">RED</g> CAR &amp; <x id="8"/></target>'
    content, _, checksums = output.partition("\n<!--")
    assert content == XLIFF_1.replace('"8"/></source>', '"8"/></source>' + target)
    assert re.fullmatch(r".*\n[0-9a-f]{12}\n-->", checksums)


@pytest.mark.parametrize("newline", ["\r\n", "\r"])
@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16"])
def test_a_file_is_saved_as_it_came(newline, codec):
    expected = translated(XLIFF_1, "xliff")[1].replace("\n", newline).encode(codec)
    assert translated(XLIFF_1.replace("\n", newline).encode(codec), "xliff")[1] == expected


def test_xliff_2_gets_its_language_and_state():
    source = '<xliff version="2.0" srcLang="en"><file id="f"><unit id="u"><segment><source>'
    source += 'A <pc id="1">car</pc></source></segment></unit></file></xliff>'
    root = ElementTree.fromstring(translated(source, "xliff")[1])
    assert root.get("trgLang") == "de"
    assert root.find(".//segment").get("subState") == "mtfarm:needs-review"
    assert root.find(".//target/pc").text == "CAR"


def test_a_file_of_other_languages_is_refused():
    with pytest.raises(InputError, match="target language de"):
        translated(XLIFF_1, "xliff", ("en", "fr"))


def test_a_subtitle_that_spans_cues_is_translated_whole():
    cues = "\ufeff1\r\n00:00:01,000 --> 00:00:02,000\r\n<i>{}</i>\r\n\r\n"
    cues += "2\r\n00:00:02,100 --> 00:00:03,000\r\n{}\r\n- {}\r\n"
    source = cues.format("I went to the market", "and bought bread.", "Why?").encode()
    lines, output = translated(source, "srt")
    assert lines == ["I went to the market and bought bread.", "Why?"]
    assert output == cues.format("I WENT TO THE MARKET", "AND BOUGHT BREAD.", "WHY?").encode()


def test_each_form_of_a_plural_has_its_own_line():
    text = 'msgid "&Open"\nmsgstr ""\n\nmsgid "%d egg"\nmsgid_plural "%d eggs"\nmsgstr[0] ""\n'
    document = open_document("sample", text.encode(), "po", ("en", "pl"), None)
    rows = document.render(list(map(shout, document.lines))).decode().splitlines()
    assert [rows[row - 1] for row in document.rows] == [
        'msgstr "&OPEN"',
        'msgstr[0] "%d EGG"',
        'msgstr[1] "%d EGGS"',
        'msgstr[2] "%d EGGS"',
    ]


def test_a_review_tells_apart_the_forms_that_have_one_source():
    data = b'{"egg_one": "{{count}} egg", "egg_other": "{{count}} eggs"}'
    document = open_document("en.json", data, "json", ("en", "pl"), None)
    contexts = [
        context.removeprefix("egg_other") for _, _, context, _ in _notes(document, set(), 0)
    ]
    assert contexts == ["", " (form for 2)", " (form for 5)", " (form for fraction)"]


def test_a_sheet_as_a_memory_keeps_a_plurals_forms_apart(tmp_path):
    forms = {"2": "%d jajka", "5": "%d jajek"}
    rows = (f"{shown_context('food', form)},,%d eggs,{text}" for form, text in forms.items())
    (sheet := tmp_path / "a.csv").write_text(
        "\n".join(["context,reason,source,translation", *rows])
    )
    memory = dict(memory_pairs(sheet, ("en", "pl"), None))
    assert memory[in_context(form_context("food", "2"), "%d eggs")] == "%d jajka"
    assert memory[in_context("food", "%d eggs")] == "%d jajek"


def test_a_text_keeps_its_margins_and_has_a_limit_of_lines(monkeypatch):
    text = "  a dog \r\n\n42\n\ta a\na"
    document = open_document("sample", text.encode(), "text", ("en", "de"), None)
    assert document.render([line.upper() for line in document.lines]) == text.upper().encode()
    assert (document.lines, list(document.rows)) == (["a dog", "a a", "a"], [1, 4, 5])
    monkeypatch.setattr("mtfarm.core.documents.plain.MAX_LINES", 3)
    with pytest.raises(InputError, match="over 3 lines"):
        translated(text, "text")


def test_html_changes_only_what_people_read():
    page = '<html lang="{}"><title>{}</title><script>if (a<b) go()</script>'
    page += '<p CLASS=x>{} <a href="a?b&amp;c">'
    page += '{}</a> <code>x y</code><img alt="{}"><p translate="no">kept<pre>kept</pre>'
    _, output = translated(page.format("en", "Home", "See", "this", "A dog"), "html")
    assert output == page.format("de", "HOME", "SEE", "THIS", "A DOG")
    assert (
        translated("<p>Hi</p>", "html", answer=lambda _: "<script>")[1] == "<p>&lt;script&gt;</p>"
    )


def test_tbx_puts_preferred_terms_first_and_leaves_out_deprecated_ones(tmp_path):
    term = (
        '<tig><term>{}</term><termNote type="administrativeStatus">{}Term-admn-sts</termNote></tig>'
    )
    german = [("File", "deprecated"), ("Dokument", "admitted"), ("Datei", "preferred")]
    (path := tmp_path / "terms.tbx").write_text(
        '<martif><text><body><termEntry><langSet xml:lang="EN-us">'
        "<tig><term>file</term></tig></langSet>"
        f'<langSet xml:lang="de">{"".join(term.format(*t) for t in german)}</langSet>'
        "</termEntry></body></text></martif>"
    )
    assert list(read_pairs(path, ("en", "de"), None)) == [("file", "Datei"), ("file", "Dokument")]


def test_published_catalogues_and_subtitles_come_through(data, tmp_path):
    if not shutil.which("msgfmt"):
        pytest.skip("gettext is not installed")

    def accepted(content):
        command = ["msgfmt", "--check", "--use-fuzzy", "-o", tmp_path / "out.mo", "-"]
        return not subprocess.run(command, input=content, capture_output=True).returncode

    checked = 0
    for path in data.glob("formats/po/*"):
        content = re.sub(rb'(?m)^(msgid ".+"\nmsgstr )".+"$', rb'\1""', path.read_bytes())
        lang = re.search(rb'"Language: (\w+)', content)
        langs = "fi", lang[1].decode().replace("_", "-") if lang else "de"
        if accepted(content):
            checked += 1
            assert accepted(translated(content, "po", langs)[1])
    assert checked
    for path in data.glob("formats/srt/*"):
        lines, output = translated(content := path.read_bytes(), format_of(path))
        assert lines
        assert re.findall(rb".*-->.*", output) == re.findall(rb".*-->.*", content)


@pytest.mark.parametrize("label", ["US-ASCII", "ISO-8859-1"])
def test_the_output_keeps_to_the_declared_encoding(label):
    source = XLIFF_1.replace('"1.0"?', f'"1.0" encoding="{label}"?').encode()
    output = translated(source, "xliff", answer=lambda line: f"„Ö€ {line}")[1]
    assert ElementTree.fromstring(output).find(".//{*}target").text == "„Ö€ A "
    output = translated(PO.replace("UTF-8", label).encode(), "po", answer="„{}".format)[1]
    assert "charset=UTF-8" in output.decode() and "„One file" in output.decode()


def test_only_a_declaration_names_the_encoding():
    assert (
        "charset=koi8-r é" in translated(XLIFF_1.replace("A ", "charset=koi8-r é"), "xliff")[0][0]
    )


def test_styles_stay_with_their_words_in_a_sentence_that_spans_cues():
    cues = "1\n0:00:01 --> 0:00:02\n{}\n\n2\n0:00:02 --> 0:00:03\n{}\n"
    source = cues.format("<i>You</i> should", "go home now.")
    lines, output = translated(
        source, "srt", answer=lambda _: "Geh jetzt <g1>du selbst heim</g1> bitte."
    )
    assert lines == ["<g1>You</g1> should go home now."]
    assert output == cues.format("Geh jetzt <i>du selbst</i>", "<i>heim</i> bitte.")


def test_html_survives_a_comment_an_unclosed_element_and_angle_brackets():
    swapped = "<g2>coche</g2> <g1>rojo</g1><x3/>"
    page = "<p><a>red</a> <b>car</b><!-- c --></p>"
    assert (
        translated(page, "html", answer=lambda _: swapped)[1]
        == "<p><b>coche</b> <a>rojo</a><!-- c --></p>"
    )
    lines, output = translated("<html><p>Use <code>foo</p><p>&lt;Pick one&gt;</p>", "html")
    assert lines == ["Use", "<Pick one>"]
    assert output.startswith('<html lang="de"><p>USE <code>foo</p>')


def test_tmx_codes_match_across_languages_and_go_out_as_codes(tmp_path):
    pairs = [("<g1>red</g1> <g2>car</g2> <x3/> <b>", "<g2>coche</g2> <g1>rojo</g1> <x3/> <b>")]
    text = "\n".join(write_pairs(pairs, ("en", "es")))
    assert "g1" not in text
    ours, theirs = text.split('xml:lang="es"')
    (path := tmp_path / "m.tmx").write_text(
        f'{ours}xml:lang="es"' + theirs.replace('i="1"', 'i="9"').replace('i="2"', 'i="1"')
    )
    assert list(read_pairs(path, ("en", "es"), None)) == pairs


def test_a_catalogue_is_remembered_row_by_row_and_not_from_its_own_language(tmp_path):
    (path := tmp_path / "m.po").write_text(
        'msgid "Error.\\nTry again."\nmsgstr "Fehler.\\nNoch mal."'
    )
    assert list(read_pairs(path, ("en", "de"), None)) == [
        ("Error.", "Fehler."),
        ("Try again.", "Noch mal."),
    ]
    path.write_text('msgid ""\nmsgstr "Language: en\\n"\n\nmsgid "Open"\nmsgstr "Open"')
    assert not list(read_pairs(path, ("en", "de"), None))
