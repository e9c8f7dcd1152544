import csv
import textwrap

import pytest
from sentences import found_in, read, spoil

import mtfarm

LANGS = "de", "en"


@pytest.fixture(scope="module")
def pairs(data):
    """Captions that are one plain sentence on each side."""
    rows = read(data, "multi30k", "train", 3200)
    return [p for p in rows if all(s[0].isupper() and s.find(".") == len(s) - 1 for s in p)]


def test_spoiled_text_with_a_missing_chapter(warm, pairs, write):
    *sides, gold = spoil(pairs, gap=range(800, 1400))
    files = [write(lang, "\n".join(side)) for lang, side in zip(LANGS, sides, strict=True)]
    corpus = warm.align_sentences(*files, langs=LANGS, split=False)
    found = found_in(corpus)
    assert len(found & gold) > 0.97 * len(found) and len(found & gold) > 0.94 * len(gold)
    assert {"1-1", "1-2", "2-1", "1-3", "3-1", "1-0", "0-1"} <= corpus.stats["kinds"].keys()
    assert [sentence for match in corpus.matches for sentence in match.source] == [
        " ".join(line.split()) for line in sides[0]
    ]


def test_folders_of_wrapped_text_and_html_become_a_corpus(warm, pairs, write, tmp_path):
    pairs = [tuple(" ".join(side.split()) for side in pair) for pair in pairs[:120]]
    (de, en), folders = zip(*pairs, strict=True), [tmp_path / lang for lang in LANGS]
    for folder in folders:
        folder.mkdir()
    write("de/one.txt", "\r\n".join(textwrap.wrap(" ".join(de[:60]), 70, break_on_hyphens=False)))
    write("en/one.en.txt", "\ufeff" + " ".join(en[:60]))
    write("de/two.html", "".join(f"<p>{line}</p>" for line in de[60:]))
    write("en/two.txt", "\n\n".join(en[60:]))
    write("de/alone.txt", de[0])
    with pytest.warns(UserWarning, match="alone.txt has no partner"):
        corpus = warm.align_sentences(*folders, langs=LANGS).wait()
    found = list(zip(corpus.source, corpus.target, strict=True))
    assert len(set(found) & set(pairs)) >= 116 and len(found) <= 120
    assert {match.file for match in corpus.matches} == {"one.txt", "two.html"}


def test_the_command_writes_pairs_and_a_review(run, pairs, write, tmp_path):
    de, en = zip(*pairs[:30], strict=True)
    write("a.de", " ".join(de)), write("a.en", " ".join(en[:10] + en[11:]))
    command = "align", "a.de", "a.en", "--langs", *LANGS
    assert "is also an input" in run(*command, "-o", "a.de", "-o", "b.en", code=2).stderr
    assert "Wrote 29 pairs" in run(*command, "-o", "a.tmx", "--review", "a.csv").stdout
    assert (tmp_path / "a.tmx").read_text().count("</tu>") == 29
    rows = list(csv.reader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines()))
    assert rows[11] == ["a.de", "1 to 0", "0.0", de[10], ""]


@pytest.mark.parametrize(("ours", "theirs"), [(1, 1), (3, 3), (10, 20), (15, 25)])
def test_a_short_document_may_be_partly_translated(warm, pairs, write, ours, theirs):
    de, en = zip(*pairs, strict=True)
    files = write("de", "\n".join(de[:ours])), write("en", "\n".join(en[:theirs]))
    corpus = warm.align_sentences(*files, langs=LANGS)
    found = set(zip(corpus.source, corpus.target, strict=True))
    assert found <= set(pairs) and len(found) >= 0.7 * ours


def test_an_untranslated_file_is_named(warm, pairs, write):
    text = "\n".join(en for _, en in pairs[:20])
    with pytest.warns(UserWarning, match="untranslated.* in a.txt"):
        warm.align_sentences(write("a.txt", text), write("b.txt", text), langs=LANGS).wait()


def test_bad_input_is_refused(warm, write, tmp_path):
    text = write("text", "Ein Hund.")
    for other, message in [
        (write("blank", " \n"), "has no text"),
        (write("a.pdf", "%PDF"), "DOCX or as plain text"),
        (tmp_path, "two files or two folders"),
    ]:
        with pytest.raises(mtfarm.InputError, match=message):
            warm.align_sentences(text, other, langs=LANGS)
