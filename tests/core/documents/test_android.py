"""Android's string resources."""

import re
from xml.etree import ElementTree

import pytest

from mtfarm.core.documents.apps import android
from mtfarm.core.documents.files import File
from mtfarm.core.documents.formats import format_of, open_document
from mtfarm.core.documents.pairs.reading import read_pairs
from mtfarm.core.errors import InputError

XLIFF = ' xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2"'
TOOLS = ' xmlns:tools="http://schemas.android.com/tools" tools:locale="{}"'.format
DOCTYPE = '<!DOCTYPE resources [\n    <!ENTITY app "Velona">\n]>\n'


def resources(*entries, attributes=XLIFF, doctype=DOCTYPE):
    body = "".join(f"    {entry}\n" for entry in entries)
    head = f'<?xml version="1.0" encoding="utf-8"?>\n{doctype}'
    return f"{head}<resources{attributes}>\n{body}</resources>\n"


def string(name, text, attributes=""):
    return f'<string name="{name}"{attributes}>{text}</string>'


def plurals(**forms):
    items = "".join(
        f'    <item quantity="{own}">{text}</item>\n    ' for own, text in forms.items()
    )
    return f'<plurals name="pages">\n    {items}</plurals>'


def array(name, *texts):
    items = "".join(f"    <item>{text}</item>\n    " for text in texts)
    return f'<string-array name="{name}">\n    {items}</string-array>'


def shout(line):
    return re.sub(r"<[^>]*>|%[\d$]*\w|(\w+)", lambda m: m[0].upper() if m[1] else m[0], line)


def opened(text, lang="de", existing=None):
    existing = None if existing is None else existing.encode()
    data, langs = text.encode(), ("en", lang)
    return open_document("strings.xml", data, "android", langs, None, existing=existing)


def translated(text, lang="de", answer=shout, existing=None):
    document = opened(text, lang, existing)
    return document.render(list(map(answer, document.lines))).decode()


@pytest.mark.parametrize(
    ("source", "lines", "target"),
    [
        (r"Can\'t edit \"%1$s\"", ['Can\'t edit "%1$s"'], r"CAN\'T EDIT \"%1$s\""),
        ('"  Kept  as is "', ["Kept", "as is"], '"  KEPT  AS IS "'),
        ("\n  Two\n  rows\n", ["Two rows"], "\n  TWO ROWS\n"),
        (r"One.\nTwo\u0020", ["One.", "Two"], r"ONE.\nTWO\u0020"),
        (r"Hi \uD83D\uDE00 &#8230;", ["Hi 😀 …"], "HI 😀 …"),
        (r"\@home or \\", ["@home or \\"], r"\@HOME OR \\"),
        ("%d%% done", ["%d% done"], "%d%% DONE"),
        ('See <a href="x">this</a>', ["See <g1>this</g1>"], 'SEE <a href="x">THIS</a>'),
        ('"Tap "<b>"here"</b>', ["Tap <g1>here</g1>"], "TAP <b>HERE</b>"),
        ('Hi <xliff:g id="n">%s</xliff:g>', ["Hi %s"], 'HI <xliff:g id="n">%s</xliff:g>'),
        ("Use <xliff:g>Maps</xliff:g>", ["Use <x1/>"], "USE <xliff:g>Maps</xliff:g>"),
        ("Open &app; now", ["Open <x1/> now"], "OPEN &app; NOW"),
        ("&lt;b>Bold&lt;/b> one", ["<b>Bold</b> one"], "&lt;b>BOLD&lt;/b> ONE"),
        (
            r"""<![CDATA[<a href="x">It\'s</a>]]>""",
            ['<a href="x">It\'s</a>'],
            r"""<![CDATA[<a href="x">IT\'S</a>]]>""",
        ),
        ("Yes<!-- not no -->", ["Yes"], "YES<!-- not no -->"),
    ],
)
def test_a_text_is_read_and_written_as_aapt_reads_it(source, lines, target):
    text = resources(string("a", source))
    assert opened(text).lines == lines
    assert translated(text) == resources(string("a", target))
    assert translated(text, answer=str) == text


def test_what_is_no_text_stays():
    text = resources(
        string("name", "Page Editor", ' translatable="false"'),
        *(
            string(f"s{n}", own)
            for n, own in enumerate(["@string/a", "?attr/b", "#FF00AA", "a1_key"])
        ),
        array("theme_values", "light", "dark"),
        array("actions", "sync", "feed_refresh"),
        '<color name="red">#f00</color><dimen name="gap">16dp</dimen>',
        '<style name="Big"><item name="android:text">Hello</item></style>',
    )
    assert opened(text).lines == []
    assert translated(text) == text


@pytest.mark.parametrize(
    ("source", "answer", "element"),
    [
        ("Hi", "@a \"b\" 'c' <d & \\", string("a", r"\@a \"b\" \'c\' &lt;d &amp; \\")),
        ("Hi", "?a  b\xa0]]>", string("a", r"\?a \u0020b\u00A0]]&gt;")),
        ("Hi", "5 % to 9 % off", string("a", "5 % to 9 % off", ' formatted="false"')),
        ("Hi %s", "5 %", string("a", "5 %% %s")),
        ("A <b>big</b> dog", "</g1>x<g1>", string("a", "<b>x</b>")),
        ("<![CDATA[Hi]]>", "a ]]> b", string("a", "<![CDATA[a ]]]]><![CDATA[> b]]>")),
        ("&lt;b>Hi&lt;/b>", "<b>a < b</b>", string("a", "&lt;b>a &amp;lt; b&lt;/b>")),
    ],
)
def test_an_engines_signs_stay_text(source, answer, element):
    output = translated(resources(string("a", source)), answer=lambda _: answer)
    assert output == resources(element)
    ElementTree.fromstring(output)


def test_a_plural_gets_the_targets_quantities():
    count = '<xliff:g id="n">%d</xliff:g>'
    source = resources(plurals(zero="None", one=f"{count} page", other=f"{count} pages"))
    known = {"1 page": "1 strona", "2 pages": "2 strony", "5 pages": "5 stron"}
    known["1.5 pages"] = "1,5 str."
    forms = {"one": "strona", "few": "strony", "many": "stron", "other": "str."}
    expected = resources(plurals(**{own: f"{count} {word}" for own, word in forms.items()}))
    assert translated(source, "pl", lambda line: known.get(line, line), resources()) == expected
    assert translated(source, "ja") == resources(plurals(zero="NONE", other=f"{count} PAGES"))


SOURCE = resources(
    string("name", "Editor", ' translatable="false"'),
    string("new", "New in &app;"),
    string("open", "Open"),
    string("open", "Open it", ' product="tablet"'),
    string("ref", "@string/open"),
    string("ratio", "<xliff:g>%1$d</xliff:g>/%2$d"),
    string("save", "Save"),
    plurals(one="%d page", other="%d pages"),
    array("sizes", "Small", "Large"),
)


def test_an_earlier_target_gets_only_what_it_lacks():
    kept = string("open", "Otwórz") + " <!-- Checked -->", string("extra", "Inne")
    old = resources(
        *kept,
        '<string name="save" />',
        plurals(one="%d strona", many="%d stron"),
        array("sizes", "Mały"),
        attributes="",
        doctype="",
    )
    expected = resources(
        string("new", "NEW IN &app;"),
        kept[0],
        string("open", "OPEN IT", ' product="tablet"'),
        string("ratio", "<xliff:g>%1$d</xliff:g>/%2$d"),
        kept[1],
        string("save", "SAVE"),
        plurals(one="%d strona", few="%d PAGES", many="%d stron", other="%d PAGES"),
        array("sizes", "Mały", "LARGE"),
    )
    assert "Open" not in opened(SOURCE, "pl", old).lines
    assert translated(SOURCE, "pl", existing=old) == expected
    new = File("new", translated(SOURCE, "pl"))
    assert android.merge(new, File("old", old), ("en", "pl")) == (expected.encode(), 3)
    assert android.merge(new, File("old", expected), ("en", "pl")).content == expected.encode()


@pytest.mark.parametrize("existing", ["", "<resources/>"])
def test_a_languages_own_file_has_nothing_that_lint_rejects(existing):
    root = ElementTree.fromstring(translated(SOURCE, existing=existing))
    names = ["new", "open", "open", "ratio", "save", "pages", "sizes"]
    assert [entry.get("name") for entry in root] == names


def test_a_persons_plural_needs_no_form_for_millions():
    old = resources(plurals(one="%d page", other="%d pages"))
    assert translated(resources(plurals(one="%d a", other="%d b")), "fr", existing=old) == old


def test_the_declared_language_follows_the_target():
    source = resources(string("a", "Hi"), attributes=TOOLS("en"))
    assert translated(source) == resources(string("a", "HI"), attributes=TOOLS("de"))
    assert android.declared_language(File("res/values/strings.xml", source)) == "en"
    with pytest.raises(InputError, match="source language es"):
        opened(resources(attributes=TOOLS("es")))
    with pytest.raises(InputError, match="the language sv, not de"):
        opened(source, existing=resources(attributes=TOOLS("sv")))


def test_two_files_pair_by_their_keys(tmp_path):
    ours, theirs = tmp_path / "en.xml", tmp_path / "de.xml"
    styled = string("a", "<i>Red</i> <b>dog</b>"), string("a", "<b>Hund</b> <i>rot</i>")
    ours.write_text(resources(styled[0], array("b", "One", "Two"), array("c", "Up", "Down")))
    theirs.write_text(resources(array("c", "Ab"), array("b", "Eins", "Zwei"), styled[1]))
    assert list(read_pairs(theirs, ("en", "de"), None, ours)) == [
        ("<g2>Red</g2> <g1>dog</g1>", "<g1>Hund</g1> <g2>rot</g2>"),
        ("One", "Eins"),
        ("Two", "Zwei"),
    ]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("texts.xml", SOURCE, True),
        ("strings.xml", "<resources/>", True),
        ("colors.xml", resources('<color name="red">#f00</color>'), False),
        ("keys.xml", resources(string("a", "Hi"), attributes=' translatable="false"'), False),
        ("donottranslate.xml", SOURCE, False),
        ("pom.xml", "<project><resources><string a='b'/></resources></project>", False),
    ],
)
def test_other_xml_is_not_taken(tmp_path, name, text, expected):
    (path := tmp_path / name).write_text(text)
    assert (format_of(path) == "android") == expected
