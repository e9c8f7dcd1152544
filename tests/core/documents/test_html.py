import codecs
import random
import re

import pytest
import turbohtml

from mtfarm.core.documents.formats import open_document
from mtfarm.core.errors import InputError


def capitals(line):
    return re.sub(r"<[^>]*>|([^<]+)", lambda m: m[0].upper() if m[1] else m[0], line)


def read(page, langs=("en", "de"), name="page.html"):
    return open_document(name, page.encode(), "html", langs, None)


def translated(page, answer=capitals, **options):
    document = read(page, **options)
    return document.render(list(map(answer, document.lines))).decode()


# In each page, what is between ‹ and › is for people to read, and nothing else is.
PAGES = [
    '<p class="notranslate">acme<h2>‹a boy›</h2><dl><dt translate="no">acme<dd>‹a man›</dl>',
    '<table><tr><td translate="no">acme<tr><td>‹a man›</table><![foo]><p>‹a dog›',
    "<tr><td translate=no>acme<td>‹a cell›",
    '<ul><li translate="NO">acme<ul><li>kept</ul>kept<li>‹next›</ul>',
    '<div translate=no>no <img alt="no"><p translate=yes>‹yes› <b translate=no>no</b></p>no</div>',
    '<main translate="no"><p>no<p translate>‹yes›',
    '<html translate="no" lang="{{ code }}"><p>‹the whole page›',
    "<p>‹one› <b translate=no>no<i>no</b>‹two›</i> ‹three›",
    "<title>‹a &lt;› ‹b›</title><script>if (a<b) go('<p>no</p>')</script><style>p{}</style>",
    "<script><!--<script>no</script>no--></script><p>‹yes›",
    '<textarea placeholder="‹type›"><p>no</textarea><xmp><p>no</xmp><iframe><p>no</iframe>',
    "<noscript><p>‹turn it on›</p></noscript><template><p>‹later›</template>",
    "<pre>no <b>no</b></pre><pre translate=yes>‹one›\n\n  ‹two›</pre>",
    "<svg><style>a{}</style><title>‹map›</title><path/><text>‹north› <tspan>‹pole›</tspan></text>",
    "<svg><foreignObject><p>‹inside›</p></foreignObject><metadata>no</metadata></svg>",
    "<p>‹where› <math><mi>x</mi><mtext>no</mtext></math> ‹is›<!-- no --> ‹small›",
    "<p>‹tea›&nbsp;&copy; ‹a› & ‹b› > ‹c› &#x2014; &quot;‹d›&quot;",
    "<img alt='‹a› \"‹dog›\"' title=\"‹it›'‹s›\" src=a.png data-x='no' alt=no>",
    '<input type=submit value="‹send›"><input type=submit name=act value="no"><input value=no>',
    '<meta name=description content="‹about›"><meta name=author content="no">',
    '<p>‹he said› <q lang="fr">non merci</q> ‹to us›',
    '<p>‹hello› {% if a > b and c %}‹friend›{% endif %}, {{ user["name"]|e }} &amp; '
    "<?php echo $a->b; ?> ‹bye›.</p>",
    '<a href="<?= url("a>b") ?>" title="{{ t["x"] }} ‹home›" {% if a > b %}hidden{% endif %}>‹go›',
    "---\ntitle: no\n---\n<h{{ n }}>‹head›</h{{ n }}>{# no #}<% if a > b %>‹so›<% end %><?php no >",
    "{% comment %}no{% endcomment %}{{#each a}}‹one›{{/each}}\n@if (a > b)\n‹two›\n@endif",
    "<code>{{</code> ‹opens and› <code>}}</code> ‹closes›",
    '<p>‹cut off› <a href="no',
    "<p>‹one›\r<p>‹two›\r\n<p>😀 ‹three›\n",
    "<div>" * 600 + "‹deep›<script>no</script>",
]


@pytest.mark.parametrize("page", PAGES)
def test_only_what_people_read_changes(page):
    source = re.sub("[‹›]", "", page)
    expected = re.sub(
        "‹(.*?)›", lambda m: re.sub(r"(?<![&\w])\w+", lambda w: w[0].upper(), m[1]), page
    )
    assert translated(source) == expected
    assert translated(source, str) == source


@pytest.mark.parametrize(
    ("page", "lines"),
    [
        (
            "<p>A man is riding <br>\n a bike in<br>Paris.",
            ["A man is riding<x1/>a bike in<x2/>Paris."],
        ),
        ("<p>Main Street<br>New York<br><br>and more", ["Main Street", "New York", "and more"]),
        ("<p>Press <button>Save</button> now.", ["Press <g1>Save</g1> now."]),
        ("<p>Give <label>your name</label> here.", ["Give <g1>your name</g1> here."]),
        ("<a href=a>Home</a> | <a href=b>About</a>", ["<g1>Home</g1>", "<g1>About</g1>"]),
        ("<p>A wo<wbr>man <!-- c --> sings", ["A wo<g1></g1>man <g2></g2> sings"]),
        ("<p><img> Click <img> now", ["<g1></g1> Click <x2/> now"]),
        ("<p>Press <svg><title>Close</title></svg> now", ["Close", "Press <x1/> now"]),
        ("<p>Take 10<sup>3</sup> of them", ["Take 10<x1/> of them"]),
        ("<p><b><i>Never closed", ["Never closed"]),
        ("<p>Hi {{ name }}, welcome", ["Hi <x1/>, welcome"]),
    ],
)
def test_a_sentence_is_whole(page, lines):
    assert read(page).lines == lines
    assert translated(page, str) == page


def test_ruby_is_read_without_its_readings():
    page = "<p><ruby>私<rt><b>わたし</b></ruby>は"
    page += "<ruby>学校<rp>(<rt>がっこう<rp>)</ruby>に<br>行く。</p>"
    assert read(page, ("ja", "en")).lines == ["私は学校に<g1></g1>行く。"]
    english = translated(page, lambda _: "I go to <g1></g1>school.", langs=("ja", "en"))
    assert english == "<p>I go to <br>school.</p>"
    assert translated(page, str, langs=("ja", "en")) == page


def test_an_option_keeps_the_value_that_it_submits():
    page = '<select><option> Dark\n "red" <option value=b>Blue<option>12</select>'
    assert translated(page) == (
        '<select><option value="Dark &quot;red&quot;"> DARK "RED" <option value=b>BLUE<option>12'
        "</select>"
    )
    assert translated(page, str) == page


def test_an_unchanged_text_keeps_its_references_and_its_rows():
    page = "<p title=Caf&eacute;>Caf&eacute;\n   &#38; b&auml;r &amp c&#246;</p>"
    assert translated(page, str) == page
    assert translated("<p>a & b", lambda _: "c &copy d") == "<p>c &amp;copy d"
    assert translated("<p title=a>", lambda _: 'b "c"') == '<p title="b &quot;c&quot;">'


@pytest.mark.parametrize(
    ("langs", "page", "expected"),
    [
        (("en", "fa"), "<html lang=en-GB><p>a", '<html dir="rtl" lang="fa"><p>A'),
        (("fa", "en"), "<html lang='fa' dir='RTL'><p>a", "<html lang='en' dir='ltr'><p>A"),
        (("fa", "ar"), '<html lang="fa" dir="rtl"><p>a', '<html lang="ar" dir="rtl"><p>A'),
        (("en", "de"), '<html><body lang="en">a', '<html lang="de"><body lang="de">A'),
        (("en", "he"), "<!DOCTYPE html><p>a", '<!DOCTYPE html><html lang="he" dir="rtl"><p>A'),
        (("en", "ur"), '<p dir="ltr">a <b dir="ltr">1</b>', '<p dir="rtl">A <b dir="ltr">1</b>'),
        (("en", "en"), '<html lang="fr"><p>a', '<html lang="fr"><p>A'),
    ],
)
def test_language_and_direction_follow_the_target(langs, page, expected):
    assert translated(page, langs=langs) == expected


@pytest.mark.parametrize("page", ['<html lang="fr"><p>Bonjour', '<html><body lang="fr-CA">Bonjour'])
def test_a_page_in_another_language_is_refused(page):
    with pytest.raises(InputError, match="source language fr"):
        read(page)


@pytest.mark.parametrize(
    ("page", "encoding"),
    [
        (b"<!DOCTYPE html><html><body><p>Size", None),
        (b"<!DOCTYPE html><title>Size</title>", None),
        (b'<head><!-- <meta charset="koi8-r"> --></head><p>Size', None),
        (b'<head><meta charset="iso-8859-2"></head><p>Size', None),
        (b"<html><head></head><p>Size \xe9", "windows-1252"),
        (codecs.BOM_UTF8 + b"<html><p>Size", None),
    ],
)
def test_a_browser_is_told_the_encoding(page, encoding):
    output = open_document("a.html", page, "html", ("en", "de"), encoding).render(["Größe 犬"])
    assert "Größe 犬" in turbohtml.parse(output).root.text
    declared = re.sub(b"<!--.*?-->", b"", output).count(b"charset")
    assert declared == (not page.startswith(codecs.BOM_UTF8))


def test_xhtml_may_close_any_element_at_once():
    page = '<head><script src="a"/><title/></head><p><span translate="no"/>text</p>'
    assert translated(page, name="a.xhtml") == page.replace("text", "TEXT")


def test_tag_soup_is_translated_just_where_a_parser_finds_text_to_translate():
    chance = random.Random(0)
    names = "p div b a li dd table tr td h1 span select option button form".split()  # noqa: SIM905

    def texts(node, refused=False):
        for child in node:
            if isinstance(child, turbohtml.Text):
                yield from ((word, refused) for word in re.findall(r"\w+", child.data))
            else:
                mode = (
                    child.attrs.get("translate") if isinstance(child, turbohtml.Element) else None
                )
                yield from texts(child, {"no": True, "yes": False}.get(mode, refused))

    for _ in range(300):
        page = "<div>"
        for number in range(12):
            name, mode = (
                chance.choice(names),
                chance.choice(["", "", " translate=no", " translate=yes"]),
            )
            page += chance.choice([f"<{name}{mode}>", f"</{name}>", f" w{number} ", f" w{number} "])
        wanted = [word if kept else word.upper() for word, kept in texts(turbohtml.parse(page))]
        assert [word for word, _ in texts(turbohtml.parse(translated(page)))] == wanted, page
        assert translated(page, str) == page
