"""How PO and XLIFF show the near match of a draft."""

from xml.etree import ElementTree

import pytest

from mtfarm.core.documents.files import File
from mtfarm.core.documents.formats import open_document
from mtfarm.core.documents.gettext import po
from mtfarm.core.documents.xliff import xliff
from mtfarm.core.text.similarity import NearMatch

LANGS = ("en", "de")
MATCH = NearMatch("Open <g1>a</g1> & b", "Öffne <g1>a</g1> & b", 0.75)
MODULE = "urn:oasis:names:tc:xliff:matches:2.0"
PO = 'msgid ""\nmsgstr "Language: de\\n"\n\n# Mind this.\nmsgid "Open it"\nmsgstr ""\n'
VERSION_1 = """<xliff version="1.2"><file original="a" source-language="en" target-language="de">
<body><trans-unit id="1">
  <source>Open it</source>
  <alt-trans origin="other"><target>Auf</target></alt-trans>
</trans-unit></body></file></xliff>"""
VERSION_2 = """<xliff version="2.0" srcLang="en" trgLang="de"><file id="f"><unit id="u">
  <segment><source>Open it</source></segment>
</unit></file></xliff>"""


def translated(text, match):
    format = "po" if "msgid" in text else "xliff"
    document = open_document("a", text.encode(), format, LANGS, None)
    for message in document.messages:
        message.near = match
    return document.render(list(map(str.upper, document.lines))).decode()


def test_po_has_it_in_comments():
    assert (
        "# mtfarm: 75% match: Open <g1>a</g1> & b\n# mtfarm: approved as: Öffne <g1>a</g1> & b\n"
        '#, fuzzy\nmsgid "Open it"\nmsgstr "OPEN IT"'
    ) in translated(PO, MATCH)


def test_version_1_has_an_alternative_after_the_target():
    unit = ElementTree.fromstring(translated(VERSION_1, MATCH)).find(".//trans-unit")
    assert [node.tag for node in unit] == ["source", "target", "alt-trans", "alt-trans"]
    assert unit[2].attrib == {"match-quality": "75", "origin": "mtfarm"}
    assert [node.text for node in unit[2]] == ["Open a & b", "Öffne a & b"]


def test_version_2_has_a_match_that_refers_to_its_segment():
    matches, segment = ElementTree.fromstring(translated(VERSION_2, MATCH)).find(".//unit")
    (match,) = matches.findall(f"{{{MODULE}}}match")
    assert (match.get("ref"), match.get("similarity")) == (f"#{segment.attrib['id']}", "75")
    assert [node.text for node in match] == ["Open a & b", "Öffne a & b"]


@pytest.mark.parametrize("text", [PO, VERSION_1, VERSION_2])
def test_it_is_replaced_with_its_draft(text):
    first, other = translated(text, MATCH), NearMatch("Open them", "Öffne sie", 0.6)
    assert translated(first, MATCH) == first
    assert translated(first, other) == (second := translated(text, other))
    assert "Öffne" not in translated(first, None)
    merge = po.merge if text == PO else xliff.merge
    assert merge(File("new", second), File("old", first), LANGS).content.decode() == second
