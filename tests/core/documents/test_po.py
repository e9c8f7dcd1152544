"""PO files against GNU gettext, and the forms of their plurals."""

import random
import re
import shutil
import struct
import subprocess

import pytest

from mtfarm.core.documents.files import File
from mtfarm.core.documents.formats import open_document
from mtfarm.core.documents.gettext.po import declared_language
from mtfarm.core.documents.gettext.po_syntax import Catalogue
from mtfarm.core.documents.pairs.reading import read_pairs
from mtfarm.core.documents.plurals.counts import find_count
from mtfarm.core.errors import InputError
from mtfarm.core.text.plural_rules import usual_plural_forms

HEADER = 'msgid ""\nmsgstr "Content-Type: text/plain; charset={}\\n"\n\n'.format
UTF8 = HEADER("UTF-8")


def compiled(data, codec="utf-8"):
    """Return the messages of `msgfmt`'s output, or `None` if it refuses the file."""
    if not shutil.which("msgfmt"):
        pytest.skip("gettext is not installed")
    command = ["msgfmt", "--use-fuzzy", "-o", "-", "-"]
    if (done := subprocess.run(command, input=data, capture_output=True)).returncode:
        return None

    def string(table, number):
        size, start = struct.unpack_from("=2I", done.stdout, table + 8 * number)
        return done.stdout[start : start + size].decode(codec)

    count, sources, targets = struct.unpack_from("=3I", done.stdout, 8)
    return {string(sources, n): string(targets, n) for n in range(count) if string(sources, n)}


def read(data):
    return {
        ("" if entry.source.context is None else f"{entry.context}\x04")
        + "\0".join(entry.source.texts): "\0".join(entry.targets)
        for entry in Catalogue(File.of("a.po", data, None, "po")).messages
    }


def translated(content, answer=str.upper, lang="de"):
    data = content if isinstance(content, bytes) else content.encode()
    document = open_document("a.po", data, "po", ("en", lang), None)
    return document.render(list(map(answer, document.lines)))


def random_entry(rng, number, codec):
    def gap(prefix):
        return rng.choice([" ", "\t", " \f", f"\n{prefix}", f" \r\n{prefix}", "\\\n "])

    def strings(prefix):
        octal, hexadecimal = ("".join(map(f.format, "é".encode(codec))) for f in FORMS)
        parts = ["a", "é", " ", "#", "\\\n", r"\033", r"\18", octal, f'{hexadecimal}" "', r"\0"]
        parts += [f"\\{letter}" for letter in 'abfnrtv\\"']
        pieces = ("".join(rng.choices(parts, k=3)) for _ in range(rng.randint(0, 2)))
        return "".join(f'{gap(prefix)}"{piece}"' for piece in [f"m{number}", *pieces, "z"])

    def fields(names, prefix):
        return "".join(f"{prefix}{name}{strings(prefix)}\n" for name in names)

    old, plural = "#~" * (rng.random() < 0.2), rng.random() < 0.3
    sources = ["msgctxt"] * rng.randint(0, 1) + ["msgid"] + ["msgid_plural"] * plural
    text = "".join(rng.sample(["#\n", '# "x\n', "#. a\n", "#: a.c:1\n", "#, fuzzy\n", "\n"], 2))
    text += fields(sources, f"{old or '#'}| ") * rng.randint(0, 1)
    return text + fields(sources + (["msgstr[0]", "msgstr [ 1 ]"] if plural else ["msgstr"]), old)


FORMS = "\\{:o}", "\\x{:x}"


@pytest.mark.parametrize("codec", ["UTF-8", "ISO-8859-1"])
def test_generated_entries_read_and_write_as_gettext_reads_them(codec):
    rng = random.Random(0)
    entries = "".join(random_entry(rng, number, codec) for number in range(300))
    data = (HEADER(codec) + 'domain "app"\n' + entries).encode(codec)
    assert len(expected := compiled(data, codec)) > 200
    assert read(data) == expected
    catalogue = Catalogue(File.of("a.po", data, None, "po"))
    rewritten = [
        catalogue.edited(entry, [f"{t * 9}ł" for t in entry.targets], fuzzy=True, notes=["# ł"])
        for entry in catalogue.messages
    ]
    assert compiled(catalogue.encode(HEADER(codec) + "\n".join(rewritten))) == {
        key: "\0".join(f"{form * 9}ł" for form in forms.split("\0"))
        for key, forms in expected.items()
    }


def test_published_catalogues_read_as_gettext_reads_them(data):
    contents = [path.read_bytes() for path in data.glob("formats/po/*")]
    found = [(read(own), expected) for own in contents if (expected := compiled(own))]
    assert len(found) > 2
    for ours, expected in found:
        assert {key: text for key, text in ours.items() if text.strip("\0")} == expected


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        ('msgid "a\nmsgstr ""', "line 4 has a string without its closing quote"),
        ('msgid "a"\nmsgstr "C:\\dir"', r"line 5 has the unknown escape \\d"),
        ('msgid "a"\n\nmsgid "b"\nmsgstr ""', "line 6 has 'msgid' where msgstr must come"),
        ('msgid "a"\n', "line 4 ends the file where msgstr must come"),
        ('msgid "a"\n#~ msgstr ""', "line 5 is in an entry of which only a part has #~"),
        ('msgid "a"\nmsgstr[0] ""', r"line 5 has msgstr\[0\] where msgstr must come"),
        ('msgid "a" msgid_plural "b" msgstr[1] ""', r"line 4 has msgstr\[1\] where msgstr\[0\]"),
        ("<<<<<<< HEAD", "line 4 has '<' where msgid must come"),
    ],
)
def test_an_error_names_its_line(entry, problem):
    assert compiled((UTF8 + entry).encode()) is None
    with pytest.raises(InputError, match=f"a.po is not a valid PO file: {problem}"):
        read((UTF8 + entry).encode())


def test_an_entry_has_its_flags_comments_and_previous_source():
    text = '# Mine\n#. Theirs\n#| msgctxt "c"\n#| msgid "o" "ld"\n#, fuzzy c-format,range: 1..5\n'
    text += 'msgid "it\\\'s"\nmsgstr "x"\n#~| msgid "older"\n#~ msgid "gone"\n#~ msgstr ""'
    entry, gone = Catalogue(File("a.po", text)).entries
    assert (entry.flags, entry.notes) == (("fuzzy", "c-format", "range: 1..5"), ("# Mine",))
    assert (entry.previous, entry.source, entry.line) == (("c", ("old",)), (None, ("it's",)), 6)
    assert gone.obsolete and gone.previous.texts == ("older",)


@pytest.mark.parametrize(
    "saved", [str.encode, lambda t: t.replace("\n", "\r\n").encode("utf-8-sig")]
)
def test_only_translations_and_flags_are_written(saved):
    header = UTF8.replace('"Content', '"Language: de\\nContent')
    kept = 'msgid   "a" "b"\n\tmsgstr "\\x41"\n\n\n#: a.c:1\n'
    source = 'msgid "\\033[1mcaf\\303\\251" ".\\a"\n'
    output = translated(saved(f'{header}{kept}#,c-format\n{source}msgstr ""\n'), str)
    target = 'msgstr "\\033[1mcafé.\\a"\n'
    kept = kept.replace("#: a.c", "# mtfarm: draft 00000000\n#: a.c")
    output = re.sub(rb"(?<=draft )\w{8}", b"00000000", output)
    assert output == saved(f"{header}{kept}#, fuzzy, c-format\n{source}{target}")


@pytest.mark.parametrize(
    ("singular", "plural", "expected"),
    [
        ("One file in %s", "%d files in %s", ("%d", 0)),
        ("%d of %d file", "%d of %d files", ("%d", 1)),
        ("%s has %s new entry", "%s has %s new entries", ("%s", 1)),
        ("%(count)s %(name)s was added", "%(count)s %(name)s were added", ("%(count)s", 0)),
        ("%(max)d byte (not %(n)d)", "%(max)d bytes (not %(n)d)", ("%(max)d", 0)),
        ("Left: %lu", "Left: %lu", ("%lu", 0)),
        ("Delete the file %s?", "Delete the files %s?", None),
        ("%s is online", "%s are online", None),
        ("%d of %d", "%d of %d", None),
    ],
)
def test_which_argument_is_the_count(singular, plural, expected):
    assert find_count(singular, plural) == expected


def forms(singular, plural, answers, header=UTF8):
    entry = f'#, c-format\nmsgid "{singular}"\nmsgid_plural "{plural}"\nmsgstr[0] ""\n'
    output = translated(header + entry, lambda line: answers.get(line, line.upper()), "ru")
    return re.findall(r'msgstr\[\d\] "(.*)"', output.decode())


def test_each_form_is_translated_with_a_number_that_the_header_gives_it():
    answers = {"1 file": "1 файл", "21 files": "21 файл", "2 files": "2 файла"}
    answers |= {"5 files": "5 файлов", "1.5 files": "1,5 файла"}
    expected = ["%d файл", "%d файла", "%d файлов"]
    assert forms("%d file", "%d files", answers) == forms("A file", "%d files", answers) == expected
    rule = "Language: ru\\nPlural-Forms: nplurals=4; plural=n%10==1 ? 2 : n<5 ? 1 : 0;\\nContent"
    header = UTF8.replace("Content", rule)
    assert forms("%d file", "%d files", answers, header) == [*expected[::-1], "%d файла"]


def test_a_form_keeps_its_arguments_whatever_becomes_of_its_sample():
    answers = {"%s has 1 file": "%s: один файл", "%s has 2 files": "2 файла у %s"}
    answers |= {"%s has 5 files": "у %s 5 файлов", "%s has %s file": "%s: %s файл"}
    answers |= {"%s has %s files": "%s: %s файлы"}
    expected = ["%s: %s файл", "%s: %s файлы", "у %s %s файлов"]
    assert forms("%s has %s file", "%s has %s files", answers) == expected


def test_a_corpus_has_each_of_many_forms_with_its_sample(tmp_path):
    entry = 'msgid "A file"\nmsgid_plural "%d files"\n'
    entry += 'msgstr[0] "%d файл"\nmsgstr[1] "%d файла"\nmsgstr[2] "%d файлов"\n'
    rule = f"Plural-Forms: {usual_plural_forms('ru').text}\\nContent"
    (path := tmp_path / "a.po").write_text(UTF8.replace("Content", rule) + entry)
    assert list(read_pairs(path, ("en", "ru"), None)) == [
        *[("A file", "%d файл"), ("%d files", "%d файлов")],
        *[("2 files", "2 файла"), ("5 files", "5 файлов"), ("21 files", "21 файл")],
    ]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("Language: de_DE_formal", "de-DE"),
        ("language: German", "de"),
        ("Language: Elvish", "Elvish"),
        ("Language: \\nX-Language: pl_PL", "pl-PL"),
        ("X-Poedit-Language: Chinese\\nX-Poedit-Country: TAIWAN", "zh-TW"),
        ("Language: sv\\nX-Poedit-Language: German", "sv"),
        *[(f"Language: {blank}", None) for blank in ("", "LANGUAGE", "ll_CC", "<LANG>")],
        *[(f"X-Poedit-Language: {name}", None) for name in ("English", "Elvish")],
    ],
)
def test_the_language_that_a_header_names(fields, expected):
    assert declared_language(File("a.po", f'msgid ""\nmsgstr "{fields}\\n"')) == expected
