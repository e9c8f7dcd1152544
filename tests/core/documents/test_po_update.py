"""Filling and updating catalogues, against what GNU gettext's tools write and accept."""

import re
import shutil
import subprocess

import pytest

from mtfarm.core.documents.files import File
from mtfarm.core.documents.formats import open_document
from mtfarm.core.documents.gettext import po
from mtfarm.core.documents.gettext.po_syntax import Catalogue
from mtfarm.core.errors import InputError
from mtfarm.core.text.plural_rules import usual_plural_forms

pytestmark = pytest.mark.skipif(not shutil.which("msgfmt"), reason="needs GNU gettext")

LANGS = ("en", "pl")
THREE = usual_plural_forms("pl").text
#: As Transifex has it, with a form for fractions.
FOUR = THREE.replace("nplurals=3", "nplurals=4")


def header(language="pl", rule=FOUR, charset="UTF-8"):
    fields = [f"Language: {language}", f"Content-Type: text/plain; charset={charset}"]
    fields += [f"Plural-Forms: {rule}"] * bool(rule)
    return '# Ours.\nmsgid ""\nmsgstr ""\n' + "".join(f'"{field}\\n"\n' for field in fields)


TEMPLATE = header("", "nplurals=INTEGER; plural=EXPRESSION;", "CHARSET")


def entry(source, target="", comments=""):
    return f'\n{comments}msgid "{source}"\nmsgstr "{target}"\n'


def plural(noun, *forms, comments="#, c-format\n"):
    rows = (f'msgstr[{n}] "{form}"\n' for n, form in enumerate(forms or ("", "")))
    return f'\n{comments}msgid "%d {noun}"\nmsgid_plural "%d {noun}s"\n' + "".join(rows)


def retired(text):
    return re.sub("(?m)^msg", "#~ msg", text)


def raw(text):
    return text.encode() if isinstance(text, str) else text


def opened(given, existing=None, langs=LANGS, **options):
    return open_document("a.po", raw(given), "po", langs, None, existing=raw(existing), **options)


def rendered(document, answer=str.upper):
    output = document.render([answer(line) for line in document.lines])
    for options in [], ["--use-fuzzy"]:
        command = ["msgfmt", "--check", *options, "-o", "-", "-"]
        done = subprocess.run(command, input=output, capture_output=True)
        assert not done.returncode, done.stderr
    return output


def merged(new, old, langs=LANGS):
    return po.merge(*(File.of("a.po", raw(own), None, "po") for own in (new, old)), langs)


def updated(given, existing):
    """Update the catalogue, and check that a merge agrees and that a second run changes nothing."""
    output = rendered(opened(given, existing))
    assert rendered(opened(given, output)) == rendered(opened(output)) == output
    draft = rendered(opened(given))
    assert merged(output, existing).content == merged(draft, output).content == output
    return output


def entries(data):
    """Map each source to whether it is fuzzy, and its forms."""
    messages = Catalogue(File.of("a.po", data, None, "po")).messages
    return {own.source.texts[0]: (own.fuzzy, *own.targets) for own in messages}


def without_marks(data):
    return re.sub(rb"# mtfarm: draft \w+\r?\n", b"", data)


def gettext_tool(tmp_path, command, *contents):
    paths = [tmp_path / f"{n}.po" for n in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(raw(content))
    return subprocess.run([*command.split(), *paths], capture_output=True, check=True).stdout


SAVED = [
    str.encode,
    lambda text: text.replace("\n", "\r\n").encode(),
    lambda text: text.replace("UTF-8", "ISO-8859-2").encode("iso-8859-2"),
    lambda text: text.rstrip().encode(),
]


@pytest.mark.parametrize("saved", SAVED)
def test_a_catalogue_stays_and_gets_what_it_lacks_in_the_templates_order(saved):
    pages = plural("page", "%d strona", "%d strony", "%d stron", "")
    unfinished = entry("Open", "Otwórz", "# Or not?\n#, fuzzy\n")
    rest = entry("Gone", 'Był" "o') + retired(entry("Old", "Stary"))
    existing = header() + pages + entry("Empty", "", "# Mine\n") + unfinished + rest
    template = TEMPLATE + entry("First", "", "#. A hint\n#: a.c:1\n") + plural("page")
    template += plural("file") + entry("Empty") + entry("Open") + entry("caf\\303\\251")
    expected = header() + entry("First", "FIRST", "#. A hint\n#, fuzzy\n") + pages
    expected += plural("file", "%d FILE", *["%d FILES"] * 3, comments="#, fuzzy, c-format\n")
    expected += entry("Empty", "EMPTY", "# Mine\n#, fuzzy\n") + unfinished
    expected += entry("café", "CAFÉ", "#, fuzzy\n") + rest
    output = updated(template, saved(existing))
    assert without_marks(output) == saved(expected)
    assert merged(rendered(opened(template)), saved(existing)) == (output, 2)
    document = opened(template, saved(existing))
    assert [message.entry for message in document.messages] == [1, 3, 3, 3, 3, 4, 6]
    assert (document.replaces, document.redrafted) == (False, 0)


def test_a_retired_entry_comes_back_and_is_approved_only_if_it_still_fits():
    old = entry("Back", "Wstecz") + entry("%s left", "%d zostało") + entry("%d file", "%d plik")
    template = entry("Back") + entry("%s left", "", "#, c-format\n") + plural("file")
    existing = header() + retired(old)
    document = opened(TEMPLATE + template, existing)
    output = document.render(list(map(str.upper, document.lines)))
    assert not subprocess.run(
        ["msgfmt", "-co", "-", "-"], input=output, capture_output=True
    ).returncode
    assert entries(output) == {
        "Back": (False, "Wstecz"),
        "%s left": (True, "%d zostało"),
        "%d file": (True, "%d FILE", *["%d FILES"] * 3),
    }
    assert document.replaces


def test_a_partly_translated_plural_keeps_its_forms_through_every_draft():
    existing = header() + plural("page", "%d strona", "", "%d stron")
    existing += plural("file", "%d plik", "%d pliki", "%d plików")
    first = updated(TEMPLATE + plural("page"), existing)
    second = rendered(document := opened(first), lambda line: f"{line}!")
    assert entries(second) == {
        "%d page": (True, "%d strona", "%d pages!", "%d stron", "%d pages!"),
        "%d file": (False, "%d plik", "%d pliki", "%d plików", "%d plików"),
    }
    assert (document.replaces, document.redrafted) == (False, 1)


def test_only_unedited_drafts_and_outdated_entries_are_drafted_again(tmp_path):
    long = "A sentence that goes on for long enough to be wrapped at forty columns"
    sources = ["Edited", "Approved", long, "Remove this picture"]
    first = rendered(opened(TEMPLATE + "".join(map(entry, sources))))
    first = first.replace(b"EDITED", b"Zmieniony")
    first = first.replace(b'#, fuzzy\nmsgid "Approved', b'msgid "Approved')
    first += entry("Delete this page", "Usuń tę stronę").encode()
    sources[3:] = "Remove this picture now", "Edit this page"
    template = header("", None) + "".join(map(entry, sources))
    first = gettext_tool(tmp_path, "msgmerge --previous --width=40", first, template)
    assert first.count(b"#| msgid") == 1  # A draft's earlier source is not recorded.
    document = opened(first)
    assert (document.lines, document.redrafted, document.replaces) == (sources[2:], 3, True)
    second = rendered(document, str.lower)
    assert entries(second) == {
        "Edited": (True, "Zmieniony"),
        "Approved": (False, "APPROVED"),
        **{source: (True, source.lower()) for source in sources[2:]},
    }
    assert b"#|" not in second and not opened(second).replaces
    second = second.replace(b"#, fuzzy", b"# A reviewer's question.\n#, fuzzy")
    wrapped = gettext_tool(tmp_path, "msgcat --width=30 --indent", second)
    assert rendered(opened(wrapped), str.lower) == wrapped


def test_a_header_changes_only_where_it_could_not_hold_the_text():
    template, done = TEMPLATE + entry("Łódź"), entry("Save", "Zapisz")
    for kept in header("", None), header("Polish", THREE, "ISO-8859-2"):
        assert updated(template, kept + done).startswith(kept.encode())
    latin = (header(charset="ISO-8859-1") + entry("Open", "Otwórz")).encode("latin-1")
    assert updated(template, latin).startswith(header().encode())
    assert entries(updated(template, latin))["Open"] == (False, "Otwórz")
    for existing in header(rule=None) + done, done, header("", "nplurals=2; plural=n != 1;"):
        assert len(entries(updated(TEMPLATE + plural("page"), existing))["%d page"]) == 1 + 3


@pytest.mark.parametrize(
    ("start", "lang", "rule"),
    [
        (header("pt_PT_ao90", None), "pt", "nplurals=2; plural=(n != 1);"),
        (header("pt", None), "pt-PT", "nplurals=2; plural=(n != 1);"),
        (header("no", None), "nb", "nplurals=2; plural=(n != 1);"),
        (header("en", "nplurals=2; plural=(n != 1);"), "ja", "nplurals=1; plural=0;"),
        (header("", FOUR), "pl", FOUR),  # As Django starts a catalogue.
    ],
)
def test_the_rule_that_a_new_catalogue_gets(start, lang, rule):
    output = rendered(opened(start + plural("page"), langs=("en", lang)))
    assert Catalogue(File("a.po", output.decode())).fields["Plural-Forms"] == rule


def test_forms_are_merged_by_the_numbers_that_they_serve():
    backwards = "nplurals=3; plural=n==1 ? 2 : n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20);"
    new = header(rule=backwards) + plural("page", "%d stron", "%d strony", "%d strona")
    expected = {"%d page": (False, "%d strona", "%d strony", "%d stron", "%d stron")}
    assert entries(updated(new, header())) == expected


@pytest.mark.parametrize("language", ["", "en_US"])
def test_a_source_language_catalogue_is_a_template(language):
    words = ["Save", "Open", "Close", "Print", "Quit"]
    english = header(language, None) + "".join(entry(word, word) for word in words)
    assert entries(updated(english, header() + entry("Save", "Zapisz"))) == {
        "Save": (False, "Zapisz"),
        **{word: (True, word.upper()) for word in words[1:]},
    }
    assert opened(english).lines == words
    assert opened(header(language) + entry("OK", "OK")).lines == ["OK"] * bool(language)


def test_a_catalogue_in_another_language_is_refused():
    template = TEMPLATE + entry("Save")
    for other in header("sv") + entry("Save"), header("en") + entry("Save", "Zapisz"):
        with pytest.raises(InputError, match="has the target language"):
            opened(other)
        with pytest.raises(InputError, match="has the target language"):
            opened(template, other)
        with pytest.raises(InputError, match="has the target language"):
            merged(rendered(opened(template)), other)


def test_contexts_tell_entries_apart_and_several_domains_are_refused():
    template = TEMPLATE + entry("Save") + entry("Save", "", 'msgctxt ""\n')
    output = updated(template, header() + entry("Save", "Zapisz"))
    messages = Catalogue(File("a.po", output.decode())).messages
    assert [(*own.key, *own.targets) for own in messages] == [
        (None, "Save", "Zapisz"),
        ("", "Save", "SAVE"),
    ]
    with pytest.raises(InputError, match="several domains"):
        opened(template + 'domain "other"\n' + entry("Open"), output)


def test_an_empty_catalogue_that_is_its_own_target_keeps_its_header():
    catalogue = header("") + entry("Save")
    assert rendered(opened(catalogue, catalogue)).startswith(header("").encode())


def test_a_few_translations_under_a_header_that_was_copied_are_not_replaced():
    entries = "".join(entry(f"Step {number}") for number in range(20))
    copy = header("en", "") + entries
    assert len(opened(copy, copy).lines) == 20
    begun = copy + entry("Open", "Otwórz")
    with pytest.raises(InputError, match="has the target language en"):
        opened(begun, begun)


def test_what_would_not_fit_in_memory_is_refused(monkeypatch):
    with pytest.raises(InputError, match="over 400,000 rows and placeholders"):
        opened(header() + plural("a\\n" * 49_990))
    monkeypatch.setattr("mtfarm.core.documents.gettext.po_syntax.MAX_ENTRIES", 2)
    assert opened(header() + entry("One")).lines == ["One"]
    with pytest.raises(InputError, match="over the limit of 2 entries"):
        opened(header() + entry("One") + entry("Two"))


def test_a_form_that_comes_by_way_of_a_sample_number_knows_its_line():
    document = opened(header(rule=THREE) + entry("Open") + plural("file"))
    rows = rendered(document, lambda line: line.replace("file", "plik")).decode().split("\n")
    assert [rows[line - 1][:9] for line in document.rows[1:]] == [f"msgstr[{n}]" for n in range(3)]
