"""Qt Linguist files."""

import re
from xml.etree import ElementTree

import pytest

from mtfarm.core.documents.apps import qt
from mtfarm.core.documents.apps.qt_plurals import qt_plural_forms
from mtfarm.core.documents.files import File
from mtfarm.core.documents.formats import format_of, open_document
from mtfarm.core.documents.pairs.units import form_context
from mtfarm.core.errors import InputError

EMPTY = '<translation type="unfinished"></translation>'
PAGE = (
    "&lt;html&gt;&lt;head&gt;&lt;style&gt;\np, li { white-space: pre-wrap; }\n&lt;/style&gt;"
    "&lt;/head&gt;&lt;body&gt;$&lt;/body&gt;&lt;/html&gt;"
)


def message(source, translation=EMPTY, attributes=""):
    return (
        f"    <message{attributes}>\n        <source>{source}</source>\n"
        f"        {translation}\n    </message>\n"
    )


def plural(source, *forms, state=' type="unfinished"'):
    inner = "".join(f"\n            <numerusform>{form}</numerusform>" for form in forms)
    translation = f"<translation{state}>{inner}\n        </translation>"
    return message(source, translation, ' numerus="yes"')


def draft(text):
    return f'<translation type="unfinished">{text}</translation>'


def done(text):
    return f"<translation>{text}</translation>"


def catalogue(*messages, language=' language="de"', more=""):
    return (
        f'<?xml version="1.0" encoding="utf-8"?>\n<!DOCTYPE TS>\n<TS version="2.1"{language}>\n'
        f"<context>\n    <name>Page</name>\n{''.join(messages)}</context>\n{more}</TS>\n"
    )


def shout(line):
    return re.sub(r"<[^>]*>|%L?n|&\w+;|(\w+)", lambda m: m[0].upper() if m[1] else m[0], line)


def opened(text, lang="de", existing=None, **options):
    existing = existing and existing.encode()
    return open_document(
        "a.ts", text.encode(), "ts", ("en", lang), None, existing=existing, **options
    )


def translated(text, lang="de", answer=shout, existing=None):
    document = opened(text, lang, existing)
    return document.render(list(map(answer, document.lines))).decode()


def test_only_empty_translations_are_filled():
    others = [
        message("Open", done("Öffnen")),
        message("Close", draft("Schlie")),
        message("Gone", '<translation type="vanished"></translation>'),
        message("Old", '<translation type="obsolete">Alt</translation>'),
        message(
            "Long", '<translation variants="yes"><lengthvariant>L</lengthvariant></translation>'
        ),
    ]
    source = catalogue(message("Delete %L1", '<translation type="unfinished"/>'), *others)
    assert translated(source) == catalogue(message("Delete %L1", draft("DELETE %L1")), *others)


@pytest.mark.parametrize(
    ("source", "target"),
    [
        ("&amp;Open", "&amp;OPEN"),
        ("It&apos;s &lt;b&gt;big&lt;/b&gt;", "IT&apos;S &lt;b&gt;BIG&lt;/b&gt;"),
        ('A bell<byte value="x7"/>', 'A BELL<byte value="x7"/>'),
        ("Ctrl+Shift+Del", "Ctrl+Shift+Del"),
        ("QT_LAYOUT_DIRECTION", "LTR"),
        (PAGE.replace("$", "Hello"), PAGE.replace("$", "HELLO")),
    ],
)
def test_only_the_words_of_a_source_change(source, target):
    assert translated(catalogue(message(source))) == catalogue(message(source, draft(target)))
    assert source.isupper() or draft(source) in translated(catalogue(message(source)), answer=str)


def test_each_length_variant_is_translated():
    root = ElementTree.fromstring(translated(catalogue(message("Preferences&#x9c;Prefs"))))
    assert [own.text for own in root.find(".//translation[@variants='yes']")] == [
        "PREFERENCES",
        "PREFS",
    ]


@pytest.mark.parametrize(
    ("source", "answer", "expected"),
    [
        ("Plain", "\"a\" < b & 'c' ]]>", "\"a\" < b & 'c' ]]>"),
        ("&lt;b&gt;Rich&lt;/b&gt;", "<b>a < b & c</b>", "<b>a &lt; b &amp; c</b>"),
        ("&amp;Find and replace", "Finden & ersetzen", "&Finden && ersetzen"),
        ("Copy %1", "Kopiere %50", "Kopiere %1"),
    ],
)
def test_an_engines_signs_stay_text(source, answer, expected):
    output = translated(catalogue(message(source)), answer=lambda _: answer)
    assert ElementTree.fromstring(output).findtext(".//translation") == expected


@pytest.mark.parametrize(
    ("code", "forms"),
    [
        ("tr", "00000"),
        ("hu_HU", "00000"),
        ("pt", "10111"),
        ("pt_BR", "00111"),
        ("lv", "20110"),
        ("ru", "20120"),
        ("cy", "01224"),
        ("ast", "00000"),
    ],
)
def test_plural_rules_are_qts_own(code, forms):
    rule = qt_plural_forms(code)
    assert "".join(str(rule.form_of(number)) for number in (0, 1, 2, 5, 21)) == forms


def test_a_template_gets_the_language_and_its_forms():
    known = {"1 file": "1 plik", "2 files": "2 pliki", "5 files": "5 plików"}
    source = catalogue(plural("%n file(s)", ""), language="")
    assert translated(source, "pl", lambda line: known.get(line, line)) == catalogue(
        plural("%n file(s)", "%n plik", "%n pliki", "%n plików"), language=' language="pl"'
    )


def test_a_persons_forms_stay_beside_the_new_ones():
    source = catalogue(plural("%n file(s)", "%n Datei", ""))
    assert translated(source) == catalogue(plural("%n file(s)", "%n Datei", "%n FILES"))


def test_the_source_languages_catalogue_gives_the_texts():
    source = catalogue(
        message("", done("Go on"), ' id="next"'),
        plural("%n child(ren)", "%n child", "%n children", state=""),
        language=' language="en_US"',
    )
    assert opened(source).replaces
    assert translated(source) == catalogue(
        message("", draft("GO ON"), ' id="next"'),
        plural("%n child(ren)", "%n CHILD", "%n CHILDREN"),
    )


def test_a_translation_that_still_declares_the_source_language_goes_by_its_name():
    text = catalogue(message("Open", done("Öffnen")), message("Save"), language=' language="en"')
    document = open_document("app_de.ts", text.encode(), "ts", ("en", "de"), None)
    assert document.lines == ["Save"]
    assert list(qt.read_units(File("app_de.ts", text), ("en", "de"))) == [
        ("Page", "Open", "Öffnen")
    ]
    assert not list(qt.read_units(File("app_en.ts", text), ("en", "de")))


def test_an_earlier_target_gets_only_what_it_lacks():
    menu = "<context>\n    <name>Menu</name>\n{}</context>\n".format
    names = "New", "Open", "Save", "Quit", "Back"
    source = catalogue(*map(message, names), language="", more=menu(message("Open")))
    kept = message("Open", done("Öffnen")), message("Extra", done("Mehr"))
    old = catalogue(
        *kept, message("Quit"), message("Back", '<translation type="vanished">Z</translation>')
    )
    expected = catalogue(
        message("New", draft("NEW")),
        kept[0],
        message("Save", draft("SAVE")),
        kept[1],
        message("Quit", draft("QUIT")),
        message("Back", draft("Z")),
        more=menu(message("Open", draft("OPEN"))),
    )
    assert opened(source, existing=old).lines == ["Quit", "New", "Save", "Open"]
    assert translated(source, existing=old) == expected
    new = File("new", translated(source))
    assert qt.merge(new, File("old", old), ("en", "de")) == (expected.encode(), 2)
    assert qt.merge(new, File("old", expected), ("en", "de")).content == expected.encode()


def test_an_exact_match_can_be_left_finished():
    document = opened(catalogue(message("Open"), message("Save")), approve_matches=True)
    for own, borrowed in zip(document.messages, (False, True), strict=True):
        own.match, own.remembered, own.borrowed = "Gut", True, borrowed
    expected = catalogue(message("Open", done("Gut")), message("Save", draft("Gut")))
    assert document.render(document.lines).decode() == expected


def test_finished_messages_are_pairs():
    file = File(
        "pl.ts",
        catalogue(
            message("Open", "<comment>verb</comment>" + done("Otwórz")),
            message("Close", draft("Zamknij")),
            message("Old", '<translation type="vanished">Stary</translation>'),
            plural("%n file(s)", "%n plik", "%n pliki", "%n plików", state=""),
            language=' language="pl_PL"',
        ),
    )
    assert qt.declared_language(file) == "pl_PL"
    assert set(qt.read_units(file, ("en", "pl"), memory=True)) == {
        ("Page|verb", "Open", "Otwórz"),
        ("Page", "%n file", "%n plik"),
        (form_context("Page", "2"), "%n files", "%n pliki"),
        ("Page", "%n files", "%n plików"),
    }
    assert next(qt.read_units(file, ("pl", "en"))) == ("Page|verb", "Otwórz", "Open")


def test_too_many_texts_are_refused(monkeypatch):
    monkeypatch.setattr("mtfarm.core.documents.document.MAX_PIECES", 9)
    assert opened(catalogue(message("Open"), plural("%n file(s)"))).segments == 3
    with pytest.raises(InputError, match="over 9 rows"):
        opened(catalogue(message("Open.\nClose."), plural("%n file(s)")))


def test_another_languages_file_is_refused():
    with pytest.raises(InputError, match="target language de"):
        opened(catalogue(message("Open")), "pl")
    with pytest.raises(InputError, match="translations into de, not pl"):
        opened(catalogue(message("Open"), language=""), "pl", catalogue())


@pytest.mark.parametrize(
    ("content", "format"),
    [
        (catalogue().encode(), "ts"),
        (catalogue().encode("utf-16"), "ts"),
        (b"const page = <TS>other; // <!DOCTYPE TS>", None),
        (b"\x47\x40\x11\x10\x00\x42\xf0\xff" * 50, None),
    ],
)
def test_typescript_and_video_are_not_taken(tmp_path, content, format):
    (path := tmp_path / "app.ts").write_bytes(content)
    assert format_of(path) == format
