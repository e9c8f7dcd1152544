import re
import textwrap
from pathlib import Path

import pytest

from mtfarm.core.errors import InputError
from mtfarm.core.sentence_align.folders import match_files
from mtfarm.core.sentence_align.paragraphs import read_paragraphs
from mtfarm.core.text.line_files import read_lines, write_lines


@pytest.fixture
def matched(tmp_path, monkeypatch):
    def match(files, folders, langs):
        for file in files:
            write_lines(Path(file), ["text"])
        pairs, left_out = match_files(*map(Path, folders.split()), tuple(langs.split()))
        return [" ".join(map(str, pair)) for pair in pairs], left_out

    monkeypatch.chdir(tmp_path)
    return match


@pytest.mark.parametrize(
    ("folders", "langs", "pairs"),
    [
        ("en it", "en it", ["en/how-it-works.html it/how-it-works.html"]),
        ("en it", "en it", ["en/it-works.txt it/it-works.txt", "en/works.txt it/works.txt"]),
        (". .", "en it", ["it-works.en.html it-works.it.html"]),
        (". .", "de en", ["de/guide_de.txt en/guide_en.txt"]),
        (". .", "de en", ["a.de a.en", "b.txt b.EN.srt", "de-c.txt en_US.c.txt.gz"]),
        (". .", "pt-BR pt-PT", ["x.pt-BR.txt x.pt_PT.txt"]),
        ("a b", "de en", ["a/x.docx b/x.docx", "a/x.md b/x.en.md", "a/y.vtt b/y.srt"]),
        (". en", "de en", ["x.txt en/x.txt"]),
    ],
)
def test_partners_differ_only_in_a_code_and_a_suffix(matched, folders, langs, pairs):
    assert matched(" ".join(pairs).split(), folders, langs) == (pairs, [])


def test_what_is_left_out_is_named_and_a_doubt_is_refused(matched):
    files = ["a/x.txt", "b/x.txt", "a/w.po", "b/w.txt", "a/z.pdf", "b/z.pdf"]
    assert matched(files, "a b", "de en")[1] == [
        "w.txt has no partner.",
        "files that are not documents of one language (2 .pdf, 1 .po).",
    ]
    with pytest.raises(InputError, match="would have the same partner"):
        matched(["a/w.html", "a/w.srt"], "a b", "de en")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.html", "<h1>A dog</h1><p>It <b>runs</b>.<script>go()</script>"),
        ("a.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\nA dog\n\n00:03.000 --> 00:04.000\nIt runs."),
        (
            "a.xml",
            '<resources><string name="a">A dog</string><string name="b">It runs.</string>'
            "</resources>",
        ),
    ],
)
def test_a_document_gives_the_texts_that_would_be_translated(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    found = read_paragraphs(tmp_path / name, "en", None, True)
    assert [re.sub("<.*?>", "", text) for text in found] == ["A dog", "It runs."]


@pytest.mark.parametrize("stop", ["", "."])
def test_only_wrapped_rows_are_joined(data, tmp_path, stop):
    lines = [line.strip(" .") + stop for line in read_lines(data / "multi30k/tok/dev.en")][:60]
    write_lines(file := tmp_path / "text", lines)
    assert read_paragraphs(file, "en", None, True) == lines
    write_lines(file, textwrap.wrap(" ".join([*lines, "well-known " * 30]), 60))
    assert " ".join(read_paragraphs(file, "en", None, True)).startswith(" ".join(lines))
    assert len(found := read_paragraphs(file, "en", None, True)) < 15
    assert found[-1].count("well-known") == 30
