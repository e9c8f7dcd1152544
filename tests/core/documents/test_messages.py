"""A program's strings: accelerators, columns, plurals, formats and approved entries."""

import json
import re

import pytest

from mtfarm.core.documents.formats import open_document, output_name
from mtfarm.core.documents.pairs.reading import read_pairs
from mtfarm.core.text.format_arguments import differing_arguments

HEADER = 'msgid ""\nmsgstr ""\n"Language: es\\n"\n"Content-Type: text/plain; charset=UTF-8\\n"\n'
HEADER += '"Plural-Forms: nplurals=2; plural=(n != 1);\\n"\n\n'


def catalogue(*sources):
    entries = (f'msgid {json.dumps(text, ensure_ascii=False)}\nmsgstr ""\n' for text in sources)
    return HEADER + "\n".join(entries)


def translated(content, answer=str.upper, format="po"):
    document = open_document("sample", content.encode(), format, ("en", "es"), None)
    return document.lines, document.render(list(map(answer, document.lines))).decode()


def last_target(output):
    return "".join(map(json.loads, re.findall(r'".*"', output.rpartition("msgstr")[2])))


@pytest.mark.parametrize(
    ("source", "seen", "answer", "expected"),
    [
        ("Printer &Settings...", "Printer Settings...", "Ajustes...", "Aju&stes..."),
        ("Open _File", "Open File", "Abrir el archivo", "_Abrir el archivo"),
        ("Save _As", "Save As", "Guardar así", "Guardar _así"),
        ("E&xit", "Exit", "Salir", "&Salir"),
        ("Pre_ferences", "Preferences", "Preferencias", "Pre_ferencias"),
        ("Output t_ray:", "Output tray:", "Bandeja trasera:", "Bandeja t_rasera:"),
        ("&Show %s", "Show %s", "%s: ver", "%s: &ver"),
        ("<b>_Bold</b>", "<b>Bold</b>", "<b>Negrita</b>", "<b>_Negrita</b>"),
        ("Find && &Replace", "Find && Replace", "Buscar && reemplazar", "Buscar && &reemplazar"),
        ("_Edit file_name", "Edit file_name", "Editar file_name", "_Editar file_name"),
        ("&Open...", "Open...", "開く...", "開く(&O)..."),
        ("開く(&O)...", "開く...", "Open...", "&Open..."),
        ("&Open", "Open", "Открыть", "&Открыть"),
    ],
)
def test_an_accelerator_is_hidden_and_put_back(source, seen, answer, expected):
    lines, output = translated(catalogue("_New", source), lambda _: answer)
    assert (lines[1], last_target(output)) == (seen, expected)


@pytest.mark.parametrize(
    "text",
    [
        *("R&D", "Call AT&T", "Terms & Conditions", "Tom &amp; Jerry", "Plug&Play", "Use a=1&b=2"),
        *("Bad file_name", "Set MAX_SIZE", "See __init__", "_exit failed", "Call _exit() now"),
        *("It is _very_ good", "It is _very good_", "Open _config.yml", "Then call _exit."),
        *("Hello {_name}", "See http://a.org/?a&b"),
    ],
)
def test_what_is_no_accelerator_stays(text):
    lines, output = translated(catalogue("_New", "&Old", text), lambda line: line)
    assert (lines[2], last_target(output)) == (text, text)


def test_a_marker_within_a_word_needs_a_file_that_uses_it():
    texts = ["User_id", "Drag&drop", "Back it up as X_orig"]
    assert translated(catalogue(*texts, "E&xit"))[0] == [*texts, "Exit"]
    assert translated(catalogue("  --fix   Link _sym\n"))[0] == ["--fix", "Link _sym"]


def test_xliff_has_accelerators_and_html_has_none():
    unit = '<xliff version="1.2"><file><body><trans-unit id="1"><source>Save &amp;As</source>'
    lines, output = translated(unit + "</trans-unit></body></file></xliff>", format="xliff")
    assert lines == ["Save As"] and ">SAVE &amp;AS</target>" in output
    assert translated("<p>Save _As</p>", format="html")[0] == ["Save _As"]


def test_columns_are_translated_apart_and_keep_their_spaces():
    text = "The method may be\nchosen here:\n\n  none, off       never make backups\n"
    text += "  t, numbered  make some\n  existing\tif any exist,\n      or else none\n"
    lines, output = translated(catalogue(text))
    assert lines == [
        *("The method may be chosen here:", "none, off", "never make backups", "t, numbered"),
        *("make some", "existing", "if any exist,", "or else none"),
    ]
    assert last_target(output) == text.upper()
    prose = ["Could not  open it", "It failed.  Try again.\n"]
    assert translated(catalogue(*prose))[0] == [text.strip() for text in prose]


@pytest.mark.parametrize("second", ['msgstr[1] ""\n', ""])
def test_a_half_translated_plural_is_completed(second):
    entry = 'msgid "a dog"\nmsgid_plural "dogs"\nmsgstr[0] "un perro"\n'
    lines, output = translated(HEADER + entry + second)
    assert lines == ["dogs"]
    mark = "# mtfarm: draft ec89f88e of form 1\n"
    assert output == f'{HEADER}{mark}#, fuzzy\n{entry}msgstr[1] "DOGS"\n'


@pytest.mark.parametrize(
    ("source", "target", "expected"),
    [
        ("Size: %d", "Tamaño: %s", ["%d", "%s"]),
        ("Copied %s to %s", "En %2$s se copió %1$s", []),
        ("%s has %d", "%d en %s", ["%s", "%d", "%d", "%s"]),
        ("%s has %d", "%2$i en %1$s", []),
        ("%s and %s", "%s", ["%s"]),
        ("%ld left", "Quedan %d", ["%ld", "%d"]),
        ("No `%s` in <%s>", "Sin «%s» en «%s»", []),
        ('<a href="%s">', '<a href="%d">', ["%s", "%d"]),
        ("Done", "Hecho %s", ["%s"]),
        ("%(a)s of %(b)d", "%(b)d de %(a)s", []),
        ("{} of {}", "{1} de {0}", []),
        ("Hi {name}", "Hola {nombre}", ["{name}", "{nombre}"]),
        ("%1 of %2", "%2 de %2", ["%1"]),
        ("{n, plural, other {# files}}", "{n, plural, other {# archivos}}", []),
        ("%b %d, %Y", "%d/%m/%y", []),
        ("50% off", "%50 indirim", []),
    ],
)
def test_a_format_takes_the_same_arguments(source, target, expected):
    assert differing_arguments(source, target) == expected


def test_a_backup_is_read_as_the_file_that_it_was(tmp_path):
    (path := tmp_path / "app.po.12.bak").write_text('msgid "Open"\nmsgstr "Abrir"')
    assert list(read_pairs(path, ("en", "es"), None)) == [("Open", "Abrir")]


def test_no_template_is_an_output():
    names = ["a.pot", "a.POT", "a.pot.gz", "a.pot/b.txt"]
    assert list(map(output_name, names)) == ["a.po", "a.po", "a.po.gz", "a.pot/b.txt"]
