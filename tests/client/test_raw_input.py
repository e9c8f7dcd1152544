"""Input that is not in the form or the encoding that the call takes it to be in."""

import warnings

import pytest
from toy_text import write_corpus

import mtfarm
from mtfarm import InputError

LANGS = ("de", "en")
PO = 'msgid ""\nmsgstr "Content-Type: text/plain; charset={}\\n"\n\nmsgid "{}"\nmsgstr "{}"\n'


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    with mtfarm.connect(tmp_path_factory.mktemp("raw") / "home") as farm:
        yield farm


def po(source, target, charset, actual=None):
    return PO.format(charset, source, target).encode(actual or charset)


def test_a_tokenized_system_warns_of_raw_text(farm, write, tmp_path):
    corpus = farm.add_corpus(*write_corpus(tmp_path, 300, 0), langs=LANGS, tokenized=True)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # The text is a toy's.
        system = farm.train_phrase(corpus).wait()
    for raw in ["rot hund."], write("raw.de", "haus, baum\nalt hund!\nkatze\n"):
        with pytest.warns(UserWarning, match="looks like raw text.*tokenized=True"):
            farm.translate(system, raw).wait()
    for tokenized in ["rot hund ."], ["dr. hund , 3,5 haus usw.", "baum ."], ["hund"], []:
        assert not farm.translate(system, tokenized).stats["warnings"]


def test_a_utf8_side_is_not_garbled(farm, write):
    source, target = write("a.de", "süß\n".encode("cp1252")), write("a.en", "“sweet”\n")
    with pytest.raises(InputError, match=r"a\.en is UTF-8, which reading it as cp1252 would"):
        farm.add_corpus(source, target, langs=LANGS, encoding="cp1252")
    with pytest.raises(InputError, match=r"a\.en is UTF-8"):
        farm.align_sentences(source, target, langs=LANGS, encoding="cp1252")
    corpus = farm.add_corpus(source, write("a.en", "sweet\n"), langs=LANGS, encoding="cp1252")
    assert (corpus.source.lines(), corpus.target.lines()) == (["süß"], ["sweet"])
    with pytest.raises(InputError, match=r"out\.en is UTF-8"):
        farm.add_outputs({corpus: write("out.en", "café\n")}, encoding="cp1252")


def test_the_files_of_a_folder_keep_their_declared_encodings(farm, write, tmp_path):
    write("1.tsv", "süß\tsweet\n".encode("cp1252"))
    write("2.po", po("groß", "Łódź", "ISO-8859-2"))
    write("3.po", po("grün", "café", "UTF-8"))
    write("4.po", po("böse", "naïve", "UTF-8", "cp1252"))
    write("5.tsv", "\ufeffweiß\trosé\n")
    corpus = farm.add_corpus(tmp_path, langs=LANGS, encoding="cp1252")
    assert corpus.source.lines() == ["süß", "groß", "grün", "böse", "weiß"]
    assert corpus.target.lines() == ["sweet", "Łódź", "café", "naïve", "rosé"]
    assert (
        farm.add_corpus(sorted(tmp_path.iterdir()), langs=LANGS, encoding="cp1252").id == corpus.id
    )
    write("6.tsv", "müde\ttired\n")
    with pytest.raises(InputError, match=r"6\.tsv is UTF-8"):
        farm.add_corpus(tmp_path, langs=LANGS, encoding="cp1252")


def test_an_encoding_can_still_correct_a_declaration(farm, write, tmp_path):
    write("1.po", po("groß", "café", "ISO-8859-1", "UTF-8"))
    write("2.po", po("süß", "rosé", "ISO-8859-1"))
    assert farm.add_corpus(tmp_path, langs=LANGS, encoding="utf-8").target.lines() == [
        "café",
        "rosé",
    ]
    wrong = write("a.po", po("groß", "Łódź", "ISO-8859-1", "cp1250"))
    assert farm.add_corpus(wrong, langs=LANGS, encoding="cp1250").target.lines() == ["Łódź"]


def test_a_utf8_document_is_left_out_of_its_folder_with_the_cause(farm, write, tmp_path):
    corpus = farm.add_corpus(write("a.tsv", "süß\tsweet\n"), langs=LANGS)
    system = farm.add_outputs({corpus: write("a.en", "sweet\n")})
    write("1.txt", "süß\n".encode("cp1252"))
    write("2.txt", "süß\n")
    with pytest.warns(UserWarning, match=r"Left out: 2\.txt is UTF-8"):
        assert farm.translate(system, tmp_path, encoding="cp1252").lines() == ["sweet"]
