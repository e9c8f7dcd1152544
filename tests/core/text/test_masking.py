import time

import pytest

from mtfarm.core.text.convention import Convention
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.masking import ATOM, Masked, mask, unmask
from mtfarm.core.text.segments import segment

WITHOUT_SPACES = r"""
    {{person.name}} {0} {} {name!r:>10} ${X} ${X:-y} $HOME $(CC) %PATH% %(count)d %1$s %s %.2f %ld
    %@ %1 %% <b> </b> <br/> </s> <unk> &amp; &#x20; :func:`len` :c:func:`f` ``None`` `code` |||
    https://a.org/x_(y)?q=1&r=2#z www.a.org me+you@a.co.uk C:\Users\me\a.txt \n 42 3.14 1,000.5
    12:30 AB1234567 😀 👍🏽 👩‍👩‍👧 🇩🇪 ▁
    --backup --verbatim-files-from --atime-preserve='system' --color[=WHEN] --file=a.tar -x -T
"""
SPANS = [*WITHOUT_SPACES.split(), "\x1b[32m"]
SPANS += ["{{ user | upper }}", "{% if x %}", "{n, plural, one {# file} other {# files}}"]
SPANS += ['<a href="a>b" title="Hi. There">', "<!-- note -->", "<code>a b</code>", "\0", MARKS[3]]


@pytest.mark.parametrize("span", SPANS)
def test_spans_are_found_whole(span):
    for text in f"Use {span} here", f"Use ({span}).", f"请用{span}。":
        assert mask(text).spans == (span,)
        assert unmask(mask(text)) == text


@pytest.mark.parametrize(
    ("text", "spans"),
    [
        ("50% sure, 100%ig and 20%-off", ("50", "100", "20")),
        ("a < b and c > d, x<y and z>w", ()),
        ("AT&T; R & D", ()),
        ('word--word -- and "this"--that, (so)--on, an --aside-- too', ()),
        ("Ein- und -ausgang, e-mail, Typ-A, - a list, x - y, ב-X", ()),
        ("-I know. -A dog? -Y luego, -ing", ()),
        ("from -5 to -3.2", ("5", "3.2")),
        ("-v, --verbose or [-a|-b] '-c'", ("-v", "--verbose", "-a", "-b", "-c")),
        ("Use -I or --width=%d", ("-I", "--width=", "%d")),
        ("the 3rd MP3 of the 1990s", ()),
        ("it`s what it`s for", ()),
        ("``so'' and ``so''", ()),
        ("{see the note} [x] ((( |", ()),
        ("US$5 or €18.10", ("5", "18.10")),
    ],
)
def test_prose_is_left_alone(text, spans):
    assert mask(text).spans == spans


@pytest.mark.parametrize(
    ("text", "spans", "expected"),
    [
        ("@@", ("1", "2"), "1 2"),
        ("@.@", ("1", "2"), "1. 2"),
        ("7@ a", ("1",), "7 1 a"),
        ("@and", ("http://a.org",), "http://a.org and"),
        ("@s", ("$HOME",), "$HOME s"),
        ("@-@ and @%", ("1", "2", "3"), "1-2 and 3%"),
        ("有@个", ("3",), "有3个"),
    ],
)
def test_spans_do_not_run_into_their_neighbours(text, spans, expected):
    assert unmask(Masked(text.replace("@", ATOM), spans)) == expected


@pytest.mark.parametrize(
    "unit",
    [
        *'a.{<`%[ 。"',
        "1,",
        "a@",
        " --a=",
        "--aa-",
        "a.",
        "{{",
        "{a:",
        "<a ",
        "<a b='",
        "``a",
        ":a",
        "www.",
        "- ",
        "<b>",
        "a1",
    ],
)
def test_a_hostile_line_takes_linear_time(unit):
    start = time.process_time()
    segment("A" + unit * (30_000 // len(unit)) + "x", Convention("en", "de"), lambda s: True)
    assert time.process_time() - start < 2
