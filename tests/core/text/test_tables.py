import csv
import io

import pytest

from mtfarm.core.errors import InputError
from mtfarm.core.text.spreadsheets import write_table
from mtfarm.core.text.tables import read_pairs, read_units

PAIRS = [("Hello", "Hallo"), ('"Yes," he said; no', "„Ja“, sagte er"), ("Alone", ""), ("a", "b")]


@pytest.fixture
def read(tmp_path):
    def read(text, suffix=".tsv", langs=("en", "de")):
        path = tmp_path / f"pairs{suffix}"
        path.write_bytes(text.encode())
        return list(read_pairs(path, langs))

    return read


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("header", [[], [("en", "de")]])
@pytest.mark.parametrize(("delimiter", "suffix"), [("\t", ".tsv"), (",", ".csv"), (";", ".CSV")])
def test_spreadsheets(read, delimiter, suffix, header, quoting):
    text = io.StringIO()
    rows = [(*row, "", "") for row in [*header, *PAIRS[:2], ("", ""), *PAIRS[2:]]]
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([*rows, ()])
    assert read(text.getvalue(), suffix) == PAIRS


@pytest.mark.parametrize(
    "pairs",
    [
        PAIRS,
        [('"Open', '"Offen'), ('shut"', 'zu"')],
        [('"Open', "Offen"), ('shut"', "zu")],
        [('"Open', 'Offen"')],
        [('"Hello"', '"Hallo"'), ("Bye", "Tschüs")],
        [('"Yes, sir"', '"Ja, Herr"'), ("No, sir", "Nein, Herr")],
        [("Bye", "Tschüs"), ('"Hello"', '"Hallo"')],
        [("a\rb", "c\0d")],
    ],
)
def test_quote_marks_in_bare_lines_are_text(read, pairs):
    assert read("".join(f"{source}\t{target}\n" for source, target in pairs)) == pairs


def test_a_break_in_a_cell_becomes_a_space(read):
    assert read('"one\r\ntwo"\t"a\rb"\n') == [("one two", "a\rb")]


@pytest.mark.parametrize(
    "header",
    [
        "EN\tDE",
        "en_US\tde-DE",
        "eng\tdeu",
        "English\tGerman",
        "Englisch\tDeutsch",
        "English (US)\tGerman (de-DE)",
        "Source text\tTarget text",
        "src\ttgt",
        "Source (en)\tTarget (German)",
        "text_en\ttext_de",
        "English term\tGerman term",
        "Term (EN)\tTerm (DE)",
        "Term [en-US]\tTerm [de-DE]",
        "term_en\tterm_de",
        "Source text\tGerman translation",
        "Text in English\tText in German",
        "en_IN\tDE translation",
        "Englischer Begriff\tDeutscher Begriff",
        "Term\tTranslation",
        "My glossary\n\nen\tde",
    ],
)
def test_headers(read, header):
    assert read(f"{header}\nHello\tHallo\n") == [("Hello", "Hallo")]
    assert read("\t".join(header.split("\n")[-1].split("\t")[::-1]) + "\nJa\tYes") == [
        ("Yes", "Ja")
    ]


def test_a_header_picks_among_columns_and_may_repeat(read):
    text = "id\tde\ten-GB\ten-US\tnote\n1\tFarbe\tcolour\tcolor\n"
    assert read(text * 2, langs=("en-US", "de")) == [("color", "Farbe")] * 2


def test_a_row_of_groups_may_stand_above_the_header(read):
    assert read("Details,Texts,\nid,en,de\n1,dog,Hund\n", ".csv") == [("dog", "Hund")]


def test_text_is_not_searched_for_a_header(read):
    assert read("Hi,Hallo\nBye,Tschüs\nen;de;x,y\n", ".csv")[2] == ("en;de;x", "y")
    assert read("Hi\tHallo\nJa; nein\tYes; no\n")[1] == ("Ja; nein", "Yes; no")


def test_excel_names_its_separator(read):
    assert read("sep=;\na,b;c\n", ".csv") == [("a,b", "c")]


@pytest.mark.parametrize(
    "line",
    [
        "no\tno",
        "no\tnein",
        "Source\tQuelle",
        "German\tDeutsch",
        "English\tEnglisch",
        "the\tdie",
        "term\tBegriff",
        "German translation\tdeutsche Übersetzung",
        "in German\tauf Deutsch",
    ],
)
def test_first_pairs_that_are_no_header(read, line):
    assert read(line) == [tuple(line.split("\t"))]


@pytest.mark.parametrize(
    ("text", "suffix", "message"),
    [
        ("a\tb\nc\n", ".tsv", "line 2 has 1 column, not 2"),
        ("a\tb\n\nc\td\te\n", ".tsv", "line 3 has 3 columns, not 2"),
        ("Well, hello\n", ".txt", "line 1 has 1 column.*name the file .csv"),
        ("fr\tde\nOui\tJa\n", ".tsv", "line 1 looks like a header for fr, de"),
        ("French\tItalian\nOui\tSì\n", ".tsv", "line 1 looks like a header for fr, it"),
        ("a,b;c\n", ".csv", "line 1: either semicolons or commas"),
        ('a,b\n"c,d\ne,f\n', ".csv", "line 2: a quote mark opens"),
        ('a\tb\n"Yes, sir"\tJa\n', ".tsv", "line 2: the quote marks .* may be text"),
        ('"a ""b"""\tc\n"d" e\tf\n', ".tsv", "line 2: .* Line 1 is quoted"),
    ],
)
def test_what_is_ambiguous_is_named(read, text, suffix, message):
    with pytest.raises(InputError, match=message):
        read(text, suffix)


OMEGAT = "# Glossary in tab-separated format -*- coding: utf-8 -*-\n"
TERMS = [("page", "Seite"), ("#tag", "#Marke")]


@pytest.mark.parametrize(
    ("text", "suffix", "glossary"),
    [
        (OMEGAT + "page\tSeite\tweb page\n#tag\t#Marke\n", ".txt", False),
        ('page\tSeite\ta "web" page\tmore\n# old\talt\n#unused\t\t\n#tag\t#Marke\n', ".tab", True),
        ("# My terms, 2\npage;Seite;web\n#tag;#Marke;\n", ".csv", True),
        ("page,Seite,web\n#tag,#Marke,social\n", ".csv", True),
        ('# A "comment\npage\tSeite\n#tag\t#Marke\n', ".tsv", False),
    ],
)
def test_comments_and_notes(tmp_path, text, suffix, glossary):
    (path := tmp_path / f"terms{suffix}").write_text(text)
    assert list(read_pairs(path, ("en", "de"), glossary=glossary)) == TERMS


@pytest.mark.parametrize(
    ("name", "text"), [("a.tsv", "1\tpage\tSeite\n"), ("a.csv", "a,b\nYes, sir,Jawohl\n")]
)
def test_a_third_column_that_may_be_no_note_is_refused(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match="3 columns, not 2"):
        list(read_pairs(tmp_path / name, ("en", "de"), glossary=True))


def test_a_spreadsheets_term_may_start_like_a_comment(tmp_path):
    (path := tmp_path / "terms.csv").write_text("# of pages,Seitenzahl\n")
    assert list(read_pairs(path, ("en", "de"), glossary=True)) == [("# of pages", "Seitenzahl")]


def test_an_id_beside_both_roles_is_not_indonesian(read):
    assert read("id\tsource\ttarget\n1\tdog\tanjing\n", langs=("en", "id")) == [("dog", "anjing")]


def test_a_vertical_tab_stays_in_its_cell(read):
    assert read("en\tde\nStreet\vLondon\ta\vb\n") == [("Street\vLondon", "a\vb")]


GUARDED = ["=1+1", "- item", " +49", "@me", "'=quoted", "''-", "'Tis", "'", "plain"]


@pytest.mark.parametrize("number", ["line", "segment"])
@pytest.mark.parametrize(("delimiter", "encoding"), [("", ""), (";", "utf-8"), ("\t", "utf-16")])
def test_a_review_sheet_reads_back_as_it_was(tmp_path, number, delimiter, encoding):
    header = ["file", number, "context", "reason", "source", "translation"]
    rows = [["a.po", 1, text, "why", text, f'{text}"'] for text in GUARDED]
    write_table(path := tmp_path / "check.csv", header, rows)
    if delimiter:  # A spreadsheet has saved it again.
        saved = list(csv.reader(path.read_text("utf-8-sig").splitlines()))
        with path.open("w", encoding=encoding, newline="") as file:
            csv.writer(file, delimiter=delimiter).writerows(saved)
    found = [[cell.strip() for cell in unit] for unit in read_units(path, ("en", "de"))]
    assert found == [[row[column].strip() for column in (2, 4, 5)] for row in rows]


def test_other_tables_keep_their_apostrophes(read):
    assert read("source,target\n'-' sign,'=' Zeichen\n", ".csv") == [("'-' sign", "'=' Zeichen")]
