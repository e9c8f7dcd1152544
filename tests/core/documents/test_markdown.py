import random
import re
import tomllib

import pytest
import yaml
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from mtfarm.core.documents.formats import open_document
from mtfarm.core.documents.markdown import blocks
from mtfarm.core.documents.pairs.reading import read_pairs
from mtfarm.core.errors import InputError

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
TAG = r"</?[gx]\d+/?>"


def shout(line):
    return re.sub(rf"{TAG}|(.)", lambda m: m[0].upper() if m[1] else m[0], line)


def translated(text, answer=shout, name="a.md"):
    document = open_document(name, text.encode(), "markdown", ("en", "de"), None)
    return document.lines, document.render(list(map(answer, document.lines))).decode()


def marked(sample):
    """Return a sample whose texts for people stand in «», as it is and with those in capitals."""
    shouted = re.sub("«(.*?)»", lambda text: text[1].upper(), sample, flags=re.DOTALL)
    return re.sub("[«»]", "", sample), shouted


def tree(node):
    """Return the elements with their addresses and code. Inline ones may come in any order."""
    children = [tree(own) for own in node.children if not re.match("text|softbreak", own.type)]
    if node.is_root:
        return children
    code = node.content if re.match("code|fence", node.type) else ""
    address = node.attrs.get("href") or node.attrs.get("src") or ""
    return node.tag, code, address, sorted(children) if not node.block or not node.tag else children


def parsed(text):
    return tree(SyntaxTreeNode(PARSER.parse(text)))


COMMON = r"""# «Edit a page» #

«A heading of
two rows»
---

«You can delete this page and
all of its» *«child»* «pages. See the» __«user» `settings`__, ~~«old»~~ «and»
[«the list»](a/b_c.md "«A title»") «or» [«our team»][contact], [«help»] «and» <https://a.org/x>.
«Tom» &amp; «Jerry pay» 5 \* 3&nbsp;€ «for snake_case at» https://a.org/a_b_.c?d=e.

[![«Build status»](b.svg '«Its title»')](ci) ![«A» *«big»* «dog»](dog.png)

> «A quote that is
> wrapped, and has
a lazy row.»\
> «And a break.»
>
> 1. «An item that
>    goes on»
>    - ***«nested»***

```python
import images  # delete the page
```

    delete all pages

«Name» | «Description»
---|:-:
«Page» | «Delete» `a\|b` «or this» \| «that»
| «Short» |

<details open>
<summary title="«Hint»">«Show» <b>«more»</b></summary>
```sh
run this
```

«Press» <kbd>ctrl *c*</kbd> «in» <abbr title="«The editor»">«it»</abbr>.<!-- a remark -->

</details>

<a href="x">
«A link alone»
</a>

<div translate="no">

Acme *sells* this.

</div>

[contact]: mailto:a@b.org "stays"
[help]: docs/page.md
"""

SITES = r"""---
title: «Edit a page»  # a comment
layout: page
seo:
  description: '«It''s easy»'
tags: [pages, title]
---
«It is» {{ page.kind }} «here.»

## «Setting up» {#setup}

- [ ] «To do»[^note]
- [x] «Done» :tada: «with» ++ctrl+c++

[^note]: «A note that
    goes on.»

    «And on.»

> [!WARNING]
> «It costs $5 or $6 if» $a_b * c$ «and» \(x^2\) «hold.»

$$
a = b
- text
$$

!!! note "«Take care»"
    «The body is indented.»

    === "«A tab»"

            code in a tab

«Term»
:   «Its definition»

:::tip[«Good to know»]
«Use» [«this»]({{ '/a b' | url }}){ .button } «or» [«that»][elsewhere].
:::

{{< figure src="a.png" caption="«A dog»" >}}

{{% note %}}
«See» {{< ref "x" >}} {% if a %}«now»{% else %}«later»{% endif %}.
{{% /note %}}

{% highlight ruby %}
def foo

end
{% endhighlight %}

{{< tab lang="json" >}}
{"title": "stays"}
{{< /tab >}}

«A paragraph»
{: .lead}
"""

MDX = """import Tabs from '@theme/Tabs';
export const a = {
  b: 'stays',
};

<Tabs items={[{a: 'b > c'}]}>
    <TabItem value="apple" label="«An apple»">

        «It has» {props.count} **«seeds»**.

    </TabItem>
</Tabs>

{/* a remark */}
"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("sample", [COMMON, SITES, MDX], ids=["common", "sites", "mdx"])
def test_only_what_people_read_changes(sample, newline):
    source, shouted = marked(sample.replace("\n", newline) + "\n")
    assert translated(source, str)[1] == source
    assert translated(source)[1] == shouted


def test_a_wrapped_sentence_is_one_line_with_its_codes():
    assert translated("> - A *big*\n>   [dog](d) has `x`.")[0] == [
        "A <g1>big</g1> <g2>dog</g2> has <x3/>."
    ]


SIGNS = [
    *"\"'<&*#\\@?|_`[]()!>$「」。\xa0 漢",
    ": ",
    "-->",
    "no",
    "- ",
    "1. ",
    "~~",
    "<div>",
    "&lt;",
]
SIGNS += ["===", "---", "[x] ", "{{", "[help]", "```", "**", "word ", "word "]


@pytest.mark.parametrize("seed", range(25))
def test_the_tree_stays_whatever_the_translator_writes(seed):
    rng = random.Random(seed)

    def hostile(line):
        tags = re.findall(TAG, line) * (rng.random() > 0.2)
        tags = rng.sample(tags, len(tags)) if rng.random() < 0.4 else tags
        return "".join("".join(rng.choices(SIGNS, k=rng.randrange(4))) + t for t in [*tags, "ẞ"])

    lines, output = translated(source := marked(COMMON)[0], hostile)
    assert parsed(output) == parsed(source)
    assert PARSER.render(output).count("ẞ") == len(lines)


@pytest.mark.parametrize(
    ("source", "answer", "written"),
    [
        ("**Note:** it", "<g1>重要：</g1>これ", "**重要**：これ"),
        ('a **"b"** c', "あ<g1>「い」</g1>う", "&#12354;**「い」**&#12358;"),
        ("a _b_ c", "あ<g1>い</g1>う", "あ*い*う"),
        ("a *b* c", "x<g1> y </g1>z", "x *y* z"),
        ("One", "1. Mai", r"1\. Mai"),
        ("# One", "Nr. #", r"# Nr. \#"),
        ("- One", "[x] eins", r"- \[x\] eins"),
        ("a|b\n-|-", "c|d", "c\\|d|c\\|d\n-|-"),
        ("a [b](c)", "So!<g1>y</g1>", r"So\![y](c)"),
        ("See http://a.org now", "<x1/>を見る", "http://a.org を見る"),
        ("[Help] me\n\n[help]: h", "<g1>Hilfe</g1> mir", "[Hilfe][Help] mir\n\n[help]: h"),
        ("[Help][] me\n\n[help]: h", "<g1>Hilfe</g1> mir", "[Hilfe][Help] mir\n\n[help]: h"),
        ("![Dog]\n\n[dog]: d", "Hund", "![Hund][Dog]\n\n[dog]: d"),
        ("> one two\n> three four", "a b c d e f", "> a b c\n> d e f"),
        (
            "It runs.\nIt sits there all day.",
            "Er läuft so weit. Er ruht.",
            "Er läuft so weit.\nEr ruht.",
        ),
        ("a *b* [c](d)", "<g2>y</g2> <g1>x</g1>", "[y](d) *x*"),
        ("Some words", "", "Some words"),
        (
            "[A] b<!-- c --> d\n\n[a]: e",
            "<g2></g2><g1>f</g1>",
            "&#8203;<!-- c -->&#8203;&#8203;[&#8203;f&#8203;][A]&#8203;\n\n[a]: e",
        ),
    ],
)
def test_a_translation_is_written_as_plainly_as_it_can_be(source, answer, written):
    assert translated(source, lambda _: answer)[1] == written


def test_links_to_the_pages_own_headings_follow_them():
    page = "# {0}\n# {0}\n# {0} {{#own}}\n\n[1](#{1}) [2](#{1}-1) [3](#own) [4](b.md#set-up)\n\n"
    page += '<p><a href="#{1}">5</a></p>\n\n[6]: #{1}\n'
    output = translated(page.format("Set up!", "set-up"), lambda _: "Für Sie")[1]
    assert output == page.format("Für Sie", "für-sie")


@pytest.mark.parametrize("answer", ["no", 'a: "b" #c', "@it's \\"])
def test_front_matter_stays_valid(answer):
    output = translated("---\nlang: en\ntitle: A\nslug: a\n---\n", lambda _: answer)[1]
    assert yaml.safe_load(output[4:-4]) == {"lang": "de", "title": answer, "slug": "a"}
    output = translated("+++\ntitle = 'A'\nslug = \"title = 'a'\"\n+++\n", lambda _: answer)[1]
    assert tomllib.loads(output[4:-4]) == {"title": answer, "slug": "title = 'a'"}


def test_a_rule_and_a_heading_are_no_front_matter_and_a_broken_one_is_refused():
    assert translated("---\nFoo\n---\nBar")[1] == "---\nFOO\n---\nBAR"
    with pytest.raises(InputError, match="line 3: this is not valid YAML"):
        translated("---\na: b\ntitle: c: d\n---\n")


def test_deep_nesting_and_a_table_of_filled_up_cells_are_refused(monkeypatch):
    with pytest.raises(InputError, match="limit of 100 levels"):
        translated(">" * 200 + " lost")
    monkeypatch.setattr(blocks, "_MAX_TOKENS", 1000)
    with pytest.raises(InputError, match="blocks and cells"):
        translated("a|" * 30 + "\n" + "-|" * 30 + "\n" + "b\n" * 30)


def test_a_page_and_its_translation_give_pairs_if_their_structure_agrees(tmp_path):
    (source := tmp_path / "en.md").write_text("# Pets\n\n*Dogs* chase\n[cats](c).\n\n    code\n")
    (target := tmp_path / "de.md").write_text("Tiere\n===\n[Katzen](c) meiden _Hunde_.\n")
    assert list(read_pairs(target, ("en", "de"), None, source)) == [
        ("Pets", "Tiere"),
        ("<g1>Dogs</g1> chase <g2>cats</g2>.", "<g2>Katzen</g2> meiden <g1>Hunde</g1>."),
    ]
    target.write_text("# Tiere\n\n    code\n\nEin anderer Absatz.\n")
    with pytest.raises(
        InputError, match=r"line 3 has a paragraph, where .*line 5 has a paragraph after"
    ):
        list(read_pairs(target, ("en", "de"), None, source))


def test_a_block_that_no_spelling_keeps_intact_stays_and_is_a_fault(monkeypatch):
    monkeypatch.setattr("mtfarm.core.documents.markdown.writing.Draft.attempts", lambda *_: ())
    document = open_document("a.md", b"Same.\n\nA *red* dog.\n", "markdown", ("en", "de"), None)
    assert document.render(["Same.", "Ein <g1>roter</g1> Hund."]) == b"Same.\n\nA *red* dog.\n"
    assert list(document.unfit()) == [1]
