import tracemalloc

import pytest

from mtfarm.core.documents.xml.tree import escape, parse, stream
from mtfarm.core.errors import InputError


def test_offsets_hold_after_wide_characters_entities_and_controls():
    text = '<!DOCTYPE a [<!ENTITY n "Müll"><!ENTITY m "&n; &amp; Co">]>'
    text += "<a>😀&m;&#x1E;\x0b&#65;<p:b c='>&n;'>é</p:b ><d/></a>"
    root = parse("f", text, controls=True)
    b, d = root.all()
    assert root.children[0] == "😀Müll & Co\x1e\x0bA" and b.attributes == {"c": ">Müll"}
    assert [text[b.start : b.inner], text[b.close : b.end]] == ["<p:b c='>&n;'>", "</p:b >"]
    assert text[d.start : d.inner] == "<d/>" and d.inner == d.close == d.end == root.close


def test_a_stream_may_be_cut_anywhere():
    text = "<a><u>x&#x1F;y</u>no<b><u>&#11;&#xD83D;</u></b></a>"
    units = stream("f", text, "u", controls=True)
    assert ["".join(unit.itertext()) for unit in units] == ["x\x1fy", "\x0b\0"]


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


@pytest.mark.parametrize(
    ("declarations", "content", "reason"),
    [
        ('<!ENTITY e0 "">' + LAUGHS, "&e9;", "limit of 10,000 characters"),
        (f'<!ENTITY e "{"x" * 9000}">', "&e;" * 200, "entities are over the limit"),
        (f'<!ENTITY e "{"x" * 9000}">', f'<b c="{"&e;" * 200}"/>', "entities are over the limit"),
        ('<!ENTITY e "&e;">', "&e;", "Declare that one first"),
        ('<!ENTITY e SYSTEM "other.txt">', "&e;", "another file"),
        ('<!ENTITY % e SYSTEM "other.dtd">%e;', "", "another file"),
        ('<!ENTITY e "<b/>">', "&e;", "holds an element"),
        ('<!ATTLIST b c CDATA "d">' * 501, "", "limit of 500"),
        ("", "<b>" * 100, "limit of 100"),
        ("", "&#x1E;", "not valid XML"),
    ],
    ids=range(10),
)
def test_what_is_past_a_limit_is_refused(declarations, content, reason):
    with pytest.raises(InputError, match=reason):
        parse("f", f"<!DOCTYPE a [{declarations}]><a>{content}</a>")


def test_a_dense_file_takes_little_memory():
    text = "<a>" + '<w:r><w:b w:val="1"/><w:t>word</w:t></w:r>' * 3000 + "</a>"
    tracemalloc.start()
    parse("f", text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 16 * len(text)


def test_a_control_character_does_not_join_words():
    assert escape("Main Street\x0bLondon & <") == "Main Street London &amp; &lt;"
