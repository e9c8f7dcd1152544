"""DOCX and PPTX. The samples are written here, with the markup that Word and PowerPoint write."""

import random
import re
import zipfile
from io import BytesIO
from xml.etree import ElementTree

import pytest

from mtfarm.core.documents.formats import format_of, open_document
from mtfarm.core.documents.office import package as office_package
from mtfarm.core.documents.pairs.reading import read_pairs
from mtfarm.core.errors import InputError
from mtfarm.core.sentence_align.paragraphs import read_paragraphs

OFFICE = "application/vnd.openxmlformats-officedocument"
SCHEMAS = "http://schemas.openxmlformats.org"
W = f"{SCHEMAS}/wordprocessingml/2006/main"
NAMESPACES = f'xmlns:w="{W}" ' + " ".join(
    f'xmlns:{prefix}="urn:{prefix}"' for prefix in (*"acmpr", "mc", "wp", "dgm")
)
#: Each part's root and content type, by its name without a number.
PARTS = {
    "document": ("w:document", "wordprocessingml.document.main"),
    "header": ("w:hdr", "wordprocessingml.header"),
    **{
        name: (f"w:{name}", f"wordprocessingml.{name}")
        for name in ("footnotes", "comments", "styles", "numbering")
    },
    "presentation": ("p:presentation", "presentationml.presentation.main"),
    "slide": ("p:sld", "presentationml.slide"),
    "notes": ("p:notes", "presentationml.notesSlide"),
    "layout": ("p:sldLayout", "presentationml.slideLayout"),
    "chart": ("c:chartSpace", "drawingml.chart"),
    "diagram": ("dgm:dataModel", "drawingml.diagramData"),
}


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(data := BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name, (2020, 1, 2, 3, 4, 6)), content, method)
    return data.getvalue()


def unzipped(data):
    with zipfile.ZipFile(BytesIO(data)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def package(**parts):
    members, types = {"media/a.png": b"\x89PNG"}, ""
    for name, content in parts.items():
        root, kind = PARTS[name.rstrip("0123456789")]
        members[f"{name}.xml"] = f'<?xml version="1.0"?>\r\n<{root} {NAMESPACES}>{content}</{root}>'
        types += f'<Override PartName="/{name}.xml" ContentType="{OFFICE}.{kind}+xml"/>'
    return zipped({"[Content_Types].xml": f"<Types>{types}</Types>", **members})


def docx(body, **parts):
    styles = '<w:rPrDefault><w:rPr><w:lang w:val="en-US"/></w:rPr></w:rPrDefault>'
    return package(document=f"<w:body>{body}</w:body>", **{"styles": styles} | parts)


def p(*content):
    return f"<w:p>{''.join(content)}</w:p>"


def r(text, properties=""):
    """A run of text, or of the XML that it is."""
    space = ' xml:space="preserve"' * (text != text.strip())
    content = text if text.startswith("<") else f"<w:t{space}>{text}</w:t>"
    return f"<w:r>{properties and f'<w:rPr>{properties}</w:rPr>'}{content}</w:r>"


def field(instruction, result):
    begin, separate, end = (
        r(f'<w:fldChar w:fldCharType="{own}"/>') for own in ("begin", "separate", "end")
    )
    return begin + r(f"<w:instrText>{instruction}</w:instrText>") + separate + result + end


def shape(*paragraphs, holder=""):
    body = "".join(f"<a:p>{own}</a:p>" for own in paragraphs)
    return f"<p:sp><p:nvSpPr><p:nvPr>{holder}</p:nvPr></p:nvSpPr><p:txBody>{body}</p:txBody></p:sp>"


def a(text, attributes=' lang="en-US"'):
    return f"<a:r><a:rPr{attributes}/><a:t>{text}</a:t></a:r>"


def shout(line):
    return re.sub(r"<[^>]*>|(\w+)", lambda m: m[0].upper() if m[1] else m[0], line)


def translated(data, answer=shout, langs=("en", "de")):
    """Return the lines, and what each part's root then holds."""
    document = open_document("a.docx", data, "docx", langs, None)
    members = unzipped(document.render(list(map(answer, document.lines))))
    parts = {name[:-4]: own.decode() for name, own in members.items() if name.endswith(".xml")}
    for xml in parts.values():
        ElementTree.fromstring(xml)
    inner = r"(?s).*urn:dgm\">(?:<w:body>)?(.*?)(?:</w:body>)?</[\w:]+>\Z"
    return document.lines, {name: re.sub(inner, r"\1", xml) for name, xml in parts.items()}


BOLD, LINK = "<w:b/>", '<w:rStyle w:val="Hyperlink"/>'
START, END = '<w:bookmarkStart w:id="1" w:name="top"/>', '<w:bookmarkEnd w:id="1"/>'
DELETED = f'<w:del w:id="2">{r("<w:delText>cat</w:delText>")}</w:del>'
BOX = f"<w:txbxContent>{p(r('In a box'))}</w:txbxContent>"
DROP_CAP = '<w:pPr><w:framePr w:dropCap="drop"/></w:pPr>'

PARAGRAPHS = {
    "A young woman": p(
        '<w:r w:rsidR="00A1"><w:t>A yo</w:t></w:r><w:proofErr w:type="spellStart"/>',
        r("ung", '<w:noProof/><w:lang w:val="en-GB"/>'),
        r("<w:lastRenderedPageBreak/><w:softHyphen/>"),
        r(" woman", '<w:rFonts w:hint="cs"/><w:bCs/><w:spacing w:val="-2"/>'),
    ),
    "A <g1>very red</g1> car": p(r("A "), r("very", BOLD), r(" "), r("red", BOLD), r(" car")),
    "All bold": p(START, r("All bold", BOLD), END),
    "See <g1>the map</g1>.": p(
        r("See "), f'<w:hyperlink r:id="rId4">{r("the map", LINK)}</w:hyperlink>', r(".")
    ),
    "Page <x1/> of <x2/>": p(
        r("Page "),
        field(" PAGE ", r("3")),
        r(" of "),
        f'<w:fldSimple w:instr=" NUMPAGES ">{r("9")}</w:fldSimple>',
    ),
    "As <g1>Table one</g1> shows": p(r("As "), field(" REF top ", r("Table one")), r(" shows")),
    "Getting started": p(
        field(" TOC ", r("Getting started") + r("<w:tab/>") + field(" PAGEREF top ", r("4")))
    ),
    "A dog<x1/> runs.": p(r("A dog"), r('<w:footnoteReference w:id="1"/>'), r(" runs.")),
    "Two do<g1></g1>gs": p(r("Two do"), START, END, r("gs")),
    "The <g1></g1><g2>dog</g2> sits": p(
        r("The "), DELETED, f'<w:ins w:id="3">{r("dog")}</w:ins>', r(" sits")
    ),
    "Let <x1/> be small": p(
        r("Let "), "<m:oMath><m:r><m:t>x</m:t></m:r></m:oMath>", r(" be small")
    ),
    "Dear <g1>customer</g1>,": p(
        r("Dear "),
        f'<w:sdt><w:sdtPr><w:tag w:val="who"/></w:sdtPr><w:sdtContent>{r("customer")}',
        "</w:sdtContent></w:sdt>",
        r(","),
    ),
    "A bike<x1/>in town": p(r("<w:t>A bike</w:t><w:br/><w:t>in town</w:t>")),
    "Tick <x1/> here": p(r("Tick "), r("o", '<w:rFonts w:ascii="Wingdings"/>'), r(" here")),
    "An e‑mail": p(r("<w:t>An e</w:t><w:noBreakHyphen/><w:t>mail</w:t>")),
    "One <g1>two </g1>three<g2></g2> four": p(
        r("One "), START, r("two "), END, r("three"), END.replace("1", "7"), r(" four")
    ),
    "Go <g1>to <g2></g2>the</g1> top<g3></g3> now": p(
        r("Go "), START, r("to "), "<w:hyperlink>", r("the"), END, r(" top"), "</w:hyperlink>"
    ).replace("</w:p>", r(" now") + "</w:p>"),
    "Once upon": p(DROP_CAP, r("O")) + p(r("nce upon")),
}

CHART = f"<c:title><c:rich><a:p>{a('Sales')}</a:p></c:rich></c:title><c:f>Sheet1!A1</c:f>"
CHART += "<c:strCache><c:pt><c:v>North</c:v></c:pt></c:strCache><c:v>1e3</c:v>"
WORD = docx(
    "".join(PARAGRAPHS.values())
    + f"<w:tbl><w:tblPr/><w:tr><w:tc>{p(r('A cell'))}</w:tc></w:tr></w:tbl>"
    + p(
        r("Before "),
        r(
            '<mc:AlternateContent><mc:Choice><w:drawing><wp:anchor><wp:docPr name="Box 1" '
            f'descr="A note"/>{BOX}</wp:anchor></w:drawing></mc:Choice>'
            f"<mc:Fallback><w:pict>{BOX}</w:pict></mc:Fallback></mc:AlternateContent>"
        ),
        r("after"),
    ),
    header1=p(r("<w:t>Left</w:t><w:tab/><w:t>right</w:t><w:br/><w:t>Below</w:t>")),
    footnotes=p(r("<w:footnoteRef/>"), r(" A source.")),
    comments=p(r("Is it so?")),
    numbering='<w:lvl><w:lvlText w:val="Chapter %1"/></w:lvl>'
    '<w:lvl><w:numFmt w:val="bullet"/><w:lvlText w:val="o"/></w:lvl>',
    chart1=CHART,
    diagram1=f"<dgm:t><a:p>{a('A step')}</a:p></dgm:t>",
)
SLIDES = package(
    presentation="",
    slide10=shape(a("Last")),
    slide2=shape(
        '<a:pPr algn="l"/>' + a("A gr") + a("een ", ' err="1" dirty="0"') + a("hat", ' b="1"'),
        a("Slide ") + '<a:fld type="slidenum"><a:t>‹#›</a:t></a:fld><a:endParaRPr/>',
        a("Name\tPrice"),
    ),
    notes1=shape(a("Smile")),
    layout1=shape(a("Click to edit"), holder="<p:ph/>") + shape(a("Our motto")),
)


def texts(xml):
    return re.findall(r"<(?:[wa]:t|c:v)(?: [^>]*)?>([^<]*)", xml)


def skeleton(xml):
    """Return the tags, but for those of runs and what belongs only to the source's words."""
    xml = re.sub(r"<(\w:rPr)\b[^>]*/>|<(\w:rPr)\b.*?</\2>", "", xml)
    tags = re.findall(r"<(?!/?\w:(?:[rt]|proofErr|lastRend\w+|\w+Hyphen)\b)[^>]*>", xml)
    return [re.sub(r' (descr|w:val)=("[^"]*"|\'[^\']*\')', "", tag) for tag in tags]


@pytest.mark.parametrize(("line", "paragraph"), PARAGRAPHS.items(), ids=list(PARAGRAPHS))
def test_a_paragraph_is_one_segment_whatever_its_runs(line, paragraph):
    lines, parts = translated(docx(paragraph))
    assert lines == [line]
    assert skeleton(parts["document"]) == skeleton(paragraph)
    assert "<x1/>".join(translated(docx(parts["document"]))[0]) == shout(line)


def test_every_story_is_read_in_order():
    assert translated(WORD)[0][len(PARAGRAPHS) :] == [
        *("A cell", "Before <g1></g1>after", "A note", "In a box", "In a box", "A source."),
        *("Left", "right", "Below", "Sales", "North", "A step", "Is it so?", "Chapter <x1/>"),
    ]
    assert translated(SLIDES)[0] == [
        *("A green <g1>hat</g1>", "Slide <x1/>", "Name", "Price", "Last", "Smile", "Our motto")
    ]


@pytest.mark.parametrize("data", [WORD, SLIDES], ids=["docx", "pptx"])
def test_a_copy_changes_only_the_proofing_language(data):
    document = open_document("a", data, "docx", ("en", "de"), None)
    output = document.render(document.lines)
    expected = {name: re.sub(b"en-(US|GB)", b"de-DE", own) for name, own in unzipped(data).items()}
    assert list(unzipped(output).items()) == list(expected.items())
    assert output == zipped(expected), "Times and methods stay, so packing is deterministic."


def test_capitals_change_every_text_for_people_and_nothing_else():
    left = []
    for data in WORD, SLIDES:
        old, new = translated(data, str)[1], translated(data)[1]
        assert list(map(skeleton, new.values())) == list(map(skeleton, old.values()))
        left += [own for xml in new.values() for own in texts(xml) if own != own.upper()]
    assert left == ["o", "1e3", "Click to edit"]
    parts = translated(WORD)[1]
    for kept in DELETED, "<w:instrText> REF top <", "<m:t>x<", 'name="Box 1" descr="A NOTE"':
        assert kept in parts["document"]
    assert re.findall(r'lvlText w:val="(.*?)"', parts["numbering"]) == ["CHAPTER %1", "o"]


@pytest.mark.parametrize("seed", range(8))
def test_a_hostile_translation_leaves_the_structure_whole(seed):
    chance = random.Random(seed)

    def hostile(line):
        pieces = re.split(r"(<[^>]*>)", line)
        chance.shuffle(pieces)
        return "\"' <w:p> & ]]> \x00\x0b".join(pieces[seed % 2 :]) + " no"

    for data in WORD, SLIDES:
        old, new = translated(data, str)[1], translated(data, hostile)[1]
        for name, xml in old.items():
            assert sorted(skeleton(new[name])) == sorted(skeleton(xml))
        body = new.get("document", "")
        assert not any(map(texts, re.findall(r'"begin".*?"separate"', body)))
        assert not re.search(r"</a:r><a:pPr|<a:endParaRPr/><a:r>", new.get("slide2", ""))


def test_formatting_follows_its_words_and_outer_spaces_are_kept():
    link = f"<w:hyperlink>{r('map', LINK)}</w:hyperlink>"
    data = docx(p(r("A "), r("red", BOLD), r(" "), link))
    parts = translated(data, lambda _: "Une <g2>carte</g2> très <g1>rouge</g1>")[1]
    assert parts["document"] == p(
        r("Une "), link.replace("map", "carte"), r(" très "), r("rouge", BOLD)
    )
    # Word drops the outer spaces of a text that does not say to preserve them.
    assert translated(docx(p(r("<w:t>wo </w:t><w:t>\n  man\n</w:t>"))))[0] == ["woman"]


def test_a_drop_cap_gets_the_translations_first_letter():
    parts = translated(docx(PARAGRAPHS["Once upon"]), lambda _: "Es war")[1]
    assert parts["document"] == p(DROP_CAP, r("E")) + p(r("s war"))


def test_a_field_whose_codes_are_tracked_one_by_one_stays_whole():
    runs = re.findall("<w:r>.*?</w:r>", field(" PAGE ", r("3")))
    inserted = "".join(f"<w:ins>{run}</w:ins>" for run in runs)
    data = docx(p(r("On page "), inserted, r(" of "), r("it", BOLD)))
    moved = "<g4>Sa <x2/></g4> page <g1></g1><g3></g3>"
    assert inserted.count("<w:r>") == 5 and translated(data)[0][0].count("<") == moved.count("<")
    assert skeleton(translated(data, lambda _: moved)[1]["document"]) == skeleton(p(inserted))


def test_a_translated_control_is_freed_from_the_data_that_would_replace_it():
    binding = '<w:dataBinding w:xpath="/title"/>'
    control = "<w:sdt><w:sdtPr>{}</w:sdtPr><w:sdtContent>{}</w:sdtContent></w:sdt>"
    date = control.format(binding + "<w:date/>", p(r("May 1")))
    data = docx(control.format(binding, p(r("Report"))) + date)
    assert translated(data)[1]["document"] == control.format("", p(r("REPORT"))) + date
    assert translated(data, str)[1]["document"].count(binding) == 2


def test_a_right_to_left_target_gets_its_directions_and_gives_them_back():
    size, twins = '<w:b/><w:sz w:val="40"/>', '<w:b/><w:bCs/><w:sz w:val="40"/><w:szCs w:val="40"/>'
    layout = '<w:p><w:pPr><w:pStyle w:val="T"/>{}<w:jc w:val="left"/></w:pPr>{}</w:p>'
    rest = "<w:tbl><w:tblPr>{}<w:tblW/></w:tblPr></w:tbl><w:sectPr><w:cols/>{}</w:sectPr>"
    data = docx(layout.format("", r("Open it", size)) + "<w:p/>" + rest.format("", ""))
    parts = translated(data, lambda _: "פתח את MS Word (beta).", ("en", "he"))[1]
    runs = (
        r("פתח את ", twins + "<w:rtl/>") + r("MS Word (beta)", twins) + r(".", twins + "<w:rtl/>")
    )
    assert parts["document"] == (
        layout.format("<w:bidi/>", runs)
        + p("<w:pPr><w:bidi/></w:pPr>")
        + rest.format("<w:bidiVisual/>", "<w:bidi/>")
    )
    assert '<w:lang w:val="he-IL" w:bidi="he-IL"/>' in parts["styles"]
    lines, back = translated(docx(parts["document"]), lambda _: "Open it.", ("he", "en"))
    assert lines == ["פתח את MS Word (beta)."] and not re.search("bidi|rtl", back["document"])
    slide = translated(SLIDES, lambda _: "שלום", ("en", "he"))[1]["slide2"]
    assert re.findall("<a:pPr(.*?)/>", slide) == [' algn="r" rtl="1"', *[' rtl="1"'] * 2]
    assert set(re.findall('lang="(.*?)"', slide)) == {"he-IL"} and "err=" not in slide


@pytest.mark.parametrize(
    ("lang", "text", "properties"),
    [
        ("pt-PT", "Olá", '<w:lang w:val="pt-PT"/>'),
        ("zh-Hant", "你好", '<w:lang w:val="zh-TW" w:eastAsia="zh-TW"/>'),
        ("hi", "नमस्ते", '<w:cs/><w:lang w:val="hi-IN" w:bidi="hi-IN"/>'),
    ],
)
def test_without_a_default_language_each_run_names_the_target(lang, text, properties):
    parts = translated(docx(p(r("Hello")), styles=""), lambda _: text, ("en", lang))[1]
    assert parts["document"] == p(r(text, properties))


@pytest.mark.parametrize(
    "resaved",
    [
        lambda xml: xml.replace(W, "http://purl.oclc.org/ooxml/wordprocessingml/main").encode(),
        lambda xml: re.sub(r"\bw(?=[:=])", "ns0", xml).encode(),
        lambda xml: re.sub(r"(</?)w:", r"\1", xml).replace(" xmlns:w=", f' xmlns="{W}" xmlns:w='),
        lambda xml: xml.replace("><", ">\r\n  <").encode("utf-8-sig"),
        lambda xml: xml.encode("utf-16"),
    ],
    ids=["strict", "prefix", "no prefix", "indented", "utf-16"],
)
def test_other_writers_files_read_alike(resaved):
    members = unzipped(WORD)
    members["document.xml"] = resaved(members["document.xml"].decode())
    document = open_document("a", zipped(members, zipfile.ZIP_STORED), "docx", ("en", "ar"), None)
    assert document.lines == translated(WORD)[0]
    output = document.render(capitals := list(map(shout, document.lines)))
    assert open_document("a", output, "docx", ("en", "de"), None).lines[:9] == capitals[:9]


def test_a_file_and_its_translation_give_pairs(tmp_path):
    english = p(r("<w:t>Report on</w:t><w:br/><w:t>trade</w:t>"))
    english += p(r("A "), r("red", BOLD), r(" "), r("car", "<w:i/>"))
    german = p(r("<w:t>Bericht über</w:t><w:br/><w:t>Handel</w:t>"))
    german += p(r("Ein "), r("Au", "<w:i/>"), r("to", "<w:i/>"), r(" in "), r("Rot", BOLD))
    for name, body in ("en.docx", english), ("de.docx", german), ("~$en.docx", ""):
        (tmp_path / name).write_bytes(docx(body))
    assert list(read_pairs(tmp_path / "de.docx", ("en", "de"), None, tmp_path / "en.docx")) == [
        ("Report on<x1/>trade", "Bericht über<x1/>Handel"),
        ("A <g1>red</g1> <g2>car</g2>", "Ein <g2>Auto</g2> in <g1>Rot</g1>"),
    ]
    assert read_paragraphs(tmp_path / "en.docx", "en", "cp1252", True)[0] == "Report on<x1/>trade"
    assert format_of(tmp_path / "~$en.docx") is None


COMPOUND = bytes.fromhex("d0cf11e0a1b11ae1") + bytes(504)
ENTRY = WORD.index(b"PK\1\2")
REFUSED = {
    "old binary format": COMPOUND + "WordDocument".encode("utf-16le"),
    "is encrypted. ": COMPOUND + "EncryptedPackage".encode("utf-16le"),
    "is encrypted": WORD[: ENTRY + 8] + b"\1" + WORD[ENTRY + 9 :],
    "not a ZIP archive": rb"{\rtf1 Hello}",
    "is empty": b"",
    "damaged archive: its end is missing": WORD[:-100],
    "damaged archive": WORD[:70] + bytes(9) + WORD[79:],
    "zip bomb": WORD[: ENTRY + 24] + (2**31).to_bytes(4, "little") + WORD[ENTRY + 28 :],
    "method that Office cannot read": zipped(unzipped(WORD), zipfile.ZIP_BZIP2),
    "no Word document": zipped({"mimetype": "application/vnd.oasis.opendocument.text"}),
    r"\(document.xml\), line 2 is not valid XML": docx("<w:p>"),
    "DOCTYPE": zipped(unzipped(WORD) | {"document.xml": "<!DOCTYPE a><a/>"}),
    "elements nest deeper": docx("<w:sdt>" * 200 + "</w:sdt>" * 200),
    "fields nest deeper": docx(p(r('<w:fldChar w:fldCharType="begin"/>') * 200)),
    "altChunk": docx('<w:altChunk r:id="rId9"/>'),
    "5,000 tags": docx(p(r("a\t" * 2500))),
    "formatting": docx(p(r("a\t" * 2000, f'<w:rStyle w:val="{"x" * 40_000}"/>'))),
    "or 5,000 tags": docx("<w:p/>" * 5000),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_bad_file_is_refused_with_its_cause(cause, monkeypatch):
    monkeypatch.setattr(office_package, "MAX_TAGS", 5000)
    with pytest.raises(InputError, match=f"^a.docx .*{cause}"):
        translated(REFUSED[cause])
