import re

import pytest

from mtfarm.core.documents.formats import FORMATS, open_document, open_file
from mtfarm.core.documents.pairs.reading import read_pairs
from mtfarm.core.errors import InputError


def shout(line):
    return re.sub(r"</?[gx]\d+/?>|(.)", lambda m: m[0].upper() if m[1] else m[0], line)


def translated(text, format, answer=shout, langs=("en", "de")):
    document = open_document("sample", text.encode(), format, langs, None)
    return document.lines, document.render(list(map(answer, document.lines))).decode()


def cues(*texts, step=2, start=0, format="vtt"):
    times = [f"00:{at // 60:02}:{at % 60:02}.000" for at in range(start, 3000, step)]
    body = "".join(f"{times[n]} --> {times[n + 1]}\n{text}\n\n" for n, text in enumerate(texts))
    return f"WEBVTT\n\n{body}" if format == "vtt" else body.replace(".000", ",000")


def marked(sample):
    """Return a sample whose texts for people stand in «», as it is and with those in capitals."""
    shouted = re.sub("«(.*?)»", lambda text: text[1].upper(), sample, flags=re.DOTALL)
    return re.sub("[«»]", "", sample), shouted


VTT = """WEBVTT - a title
Kind: captions

STYLE
::cue(v[voice="Mary Ann"]) { color: lime }

REGION
id:left width:40%

NOTE delete this page
and --> this too

intro
00:01.000 --> 00:03.000 align:start position:10% line:0
<v.loud Mary Ann>«Are you sure you want to
delete this page?»

NOTES on it
00:00:04.000 --> 00:00:05.000 region:left
- «Tom» &amp; <c.red.big>«Jerry»</c> &lt;3
- <i>«Yes, I am.»</i>
\x20
an id
00:00:06.000 --> 00:00:07.000
«Never» <00:00:06.500><b>«drink»</b> <lang fr>du <i>vin</i></lang>.
00:00:08.000 --> 00:00:09.000
♪ «No blank line» ♪

«but a stray one.»

00:00:10.000 --> 00:00:11.000
thumbs.jpg#xywh=0,0,160,90

00:00:12.000 --> 00:00:13.000
{
  "title": "for a program"
}
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_webvtt_changes_only_what_is_said(newline):
    source, shouted = marked("\ufeff" + VTT.replace("\n", newline))
    assert translated(source, "vtt", str)[1] == source
    lines, output = translated(source, "vtt")
    assert output == shouted
    assert lines[:2] == ["Are you sure you want to delete this page?", "Tom & <g1>Jerry</g1> <3"]


def test_webvtt_names_the_targets_language():
    source = cues("A <lang en-GB>dog</lang>.").replace("WEBVTT", "WEBVTT\nLanguage: en")
    assert translated(source, "vtt", str)[1] == re.sub(r"\ben(-GB)?", "de", source)
    file = open_file("a.vtt", source.encode(), "vtt", None)
    assert FORMATS["vtt"].code.declared_language(file) == "en"
    with pytest.raises(InputError, match="source language en"):
        translated(source, "vtt", langs=("fr", "de"))
    with pytest.raises(InputError, match="does not start with WEBVTT"):
        translated(cues("Hello", format="srt"), "vtt")


def test_a_sentence_goes_on_with_its_own_speaker_only():
    source = cues("<v Al>I went</v>", "<v Al>home and</v>", "<v Bo>you stayed", "you stayed")
    assert translated(source, "vtt")[0] == ["I went home and", "you stayed", "you stayed"]


def test_an_unchanged_sentence_keeps_its_decomposed_letters():
    source = cues("A cafe\u0301.")
    assert translated(source, "vtt", str) == (["A café."], source)


def test_a_rubys_reading_is_left_out():
    source = cues("<ruby>漢<rt>かん</rt>字<rt>じ</ruby>を読む")
    assert translated(source, "vtt", str, ("ja", "en")) == (["漢字を読む"], source)
    assert translated(source, "vtt", lambda _: "Read", ("ja", "en"))[1] == cues("Read")


@pytest.mark.parametrize(
    ("format", "answer", "written"),
    [
        ("vtt", "a --> <b> &lt; c", "a --&gt; &lt;b> &amp;lt; c<i></i>"),
        ("srt", r"a --> <b> {\an8} c", r"a → ‹b› ‹\an8› c<i></i>"),
        ("vtt", "", "A <i>big</i> dog"),
    ],
)
def test_a_translator_cannot_write_syntax(format, answer, written):
    source = cues("A <i>big</i> dog", format=format)
    assert translated(source, format, lambda _: answer)[1] == cues(written, format=format)


def test_a_style_may_span_the_rows_of_a_cue():
    source, shouted = marked(cues("«A» <i>«big\nblack dog»</i>"))
    assert translated(source, "vtt") == (["A <g1>big black dog</g1>"], shouted)


SRT = (
    "1\n00:00:01,000 --> 00:00:02,000\n«A dog runs»\n\n2\n00:00:02,000 --> 00:00:03,000\n«in it.»\n"
)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        *(
            (" --> 00:00:03", f"{arrow}00:00:03")
            for arrow in (" –> ", " -> ", "—>", " -- > ", " → ")
        ),
        ("1\n", "1\n\n"),
        ("\n2\n", "\n2\n\n"),
        ("\n2\n", "\n\ufeff2 \n"),
        ("\n\n2\n", "\n2\n"),
        ("\n2\n", "\n"),
        ("000\n", "000\n\n"),
        ("000\n", "000  X1:40 X2:600\r\n"),
        (",000", ":000"),
        ("00:00:", "00:"),
    ],
)
def test_srt_is_read_as_people_write_it(old, new):
    source, shouted = marked(SRT.replace(old, new))
    assert translated(source, "srt") == (["A dog runs in it."], shouted)


@pytest.mark.parametrize(
    "timing", ["00:00:02,000 00:00:03,000\n", "00:00:0x,000 --> 00:00:03,000\n", ""]
)
def test_a_cue_without_a_timing_is_refused_at_its_line(timing):
    source = marked(SRT)[0].replace("00:00:02,000 --> 00:00:03,000\n", timing)
    with pytest.raises(InputError, match="line 6 should be a timing"):
        translated(source, "srt")


def paired(tmp_path, source, target, suffix):
    (ours := tmp_path / f"en.{suffix}").write_text(source)
    (theirs := tmp_path / f"de.{suffix}").write_text(target)
    return list(read_pairs(theirs, ("en", "de"), None, ours))


@pytest.mark.parametrize("format", ["srt", "vtt"])
def test_subtitles_are_paired_by_their_times(tmp_path, format):
    source = cues("[door slams]", "Hi.\nGo away.", "I went", "to town.", "Bye.", format=format)
    target = cues(
        "Hallo.\nGeh weg.", "Ich ging.", "Zur Stadt.", "Ade.", "Ende.", start=2, format=format
    )
    assert paired(tmp_path, source, target, format) == [
        ("Hi.", "Hallo."),
        ("Go away.", "Geh weg."),
        ("I went to town.", "Ich ging. Zur Stadt."),
        ("Bye.", "Ade."),
    ]
    ours, late = (cues("One.", "Two.", "Three.", start=at, format=format) for at in (0, 1))
    with pytest.raises(InputError, match="agree for only 0 of their 6"):
        paired(tmp_path, ours, late, format)


def test_pages_are_paired_by_their_structure_and_their_codes_by_spelling(tmp_path):
    source = '<h1>Pets</h1>\n<p><a href="d">Dogs</a> chase <a href="c">cats</a>.'
    target = '<h1>Tiere</h1>\n<p><a href="c">Katzen</a> fliehen vor <a href="d">Hunden</a>.'
    assert paired(tmp_path, source, target, "html") == [
        ("Pets", "Tiere"),
        ("<g1>Dogs</g1> chase <g2>cats</g2>.", "<g2>Katzen</g2> fliehen vor <g1>Hunden</g1>."),
    ]
    with pytest.raises(
        InputError, match=r"line 2 has text by <p>, where .*line 2 has text by <li>"
    ):
        paired(tmp_path, source, target.replace("<p>", "<li>"), "html")
