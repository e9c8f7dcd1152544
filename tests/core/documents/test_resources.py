"""JSON, ARB, YAML, Java properties and Apple strings: translating, updating and pairing them."""

# ruff: noqa: E501

import json
import re
from pathlib import Path

import pytest
import yaml

from mtfarm.core.documents import formats
from mtfarm.core.documents.files import File
from mtfarm.core.documents.pairs.reading import read_pairs, read_units
from mtfarm.core.errors import InputError
from mtfarm.core.text.rules import TextRules
from mtfarm.core.translate.whole_lines import translate_whole

HOSTILE = [
    "no",
    "@a: \"b\" 'c' # d \\ <e> & *f -->",
    "- ? [x], {y}",
    " = 1.5",
    "null",
    "12:30",
    "`a",
    "é😀\u2028",
]


def opened(format, source, lang="de", existing=None):
    data, existing = (own.encode() if isinstance(own, str) else own for own in (source, existing))
    return formats.open_document("f", data, format, ("en", lang), None, existing=existing)


def through(tool, format, source, lang="de", existing=None):
    document = opened(format, source, lang, existing)
    lines = translate_whole(lambda own: list(map(tool, own)), document.lines, TextRules("en", lang))
    return document.render(lines)


def capitals(*arguments, **options):
    return through(str.upper, *arguments, **options).decode()


def always(text, *arguments, **options):
    document = opened(*arguments, **options)
    return document.render([text] * len(document.lines))


def merged(format, new, old, lang="de"):
    files = (File.of("f", own.encode(), None, format) for own in (new, old))
    return formats.FORMATS[format].code.merge(*files, ("en", lang))


#: In each, what stands between ‹ and › is for people.
SAMPLES = {
    "nested": ("json", r"""{
  // A comment.
  "title": "‹Delete this page›", /* Another. */
  "user": {"locked": "‹The page '›{{title}}‹' is locked›", "steps": ["‹Open›", "‹close›",],},
  "count": "{count, plural, one {# ‹page›} other {# ‹pages›}}",
  "enabled": true, "size": -1.5e3, "none": null, "empty": "",
  "url": "https://example.com/a", "logo": "img/logo.png", "route": "/about", "hex": "#ff00aa",
  "locale": "en-US", "id": "home", "icon": "arrow-left", "ref": "$t(user.locked)", "key": "user.name",
  "type": "‹Type›", "mail": "‹e-mail›", "date": "YYYY-MM-DD", "$schema": "Not this",
  "toast": {"message": "‹Saved›", "description": "‹All is well›"},
}"""),
    "extension": ("json", """{"hello": {"message": "‹Hello› $USER$", "description": "A greeting",
        "placeholders": {"user": {"content": "$1", "example": "Ann Lee"}}}}"""),
    "formatjs": ("json", '{"a1": {"defaultMessage": "‹Hello› {name}", "description": "A greeting"}}'),
    "vue": ("json", """{"cars": "‹no cars› | ‹one car› | {n} ‹cars›", "a": "@:cars", "b": "‹See› @.lower:cars",
        "c": "‹Write to› {user}{'@'}{domain}"}"""),
    "laravel": ("json", '{"Hello :name": "‹Hello› :name", "apples": "{0} ‹None›|[1,*] :count ‹apples›"}'),
    "arb": ("arb", """{"@@author": "Ann Lee", "hello": "‹Hello› {name}", "@hello": {"description": "A greeting"},
        "n": "{n, plural, =0{‹No files›} one{‹A file›} other{{n} ‹files›}}"}"""),
    "rails": ("yaml", """# A comment.
date:
  formats: {long: "the %d of %B"}
  order: [:year, :month]
  day_names: [‹Sunday›, ‹Monday›, ~]
number:
  currency:
    format: {unit: dollars}
defaults: &defaults
  name: &name '‹Name of› %{user}' # Another.
  live: yes
page:
  <<: *defaults
  title: *name
  old: ! '%{count} ‹left›'
  body_html: |
    <p>‹First row.›</p>

      ‹Second row.›
  note: >-
    ‹A folded text.›

    ‹More of it.›
  404: ‹Not found›
---
- id: posts
  translation: "{{ .Count }} ‹posts›"
"""),
    "symfony": ("yaml", "hello: '‹Hello› %name%'\nbutton.stop: ‹Stop›\nn: '{0} ‹None›|]0,Inf[ ‹Some›'\nf: ‹By› {{ a | b }}\n"),
    "spigot": ("yaml", "denied: '&c&l‹You may not›, %player%&r'\nhelp: '&a‹use› &f{0}'\n"),
    "properties": ("properties", r"""# A comment \
page.title=‹Delete this page›
! Another.
  user\ name  :  ‹Don't›
owner ‹It''s› {0}‹''s›
url=https\://example.com
debug=true
bare
"""),
    "strings": ("strings", r"""/* A "comment"; */
"Delete page" = "‹Delete page›"; // Another.
name="‹Edit \"›%1$@‹\" by› %2$@\n‹now›" ;
"url" = "https://example.com";
"""),
}  # fmt: skip


def plain(sample):
    return re.sub("[‹›]", "", sample)


@pytest.mark.parametrize("name", SAMPLES)
def test_only_the_texts_for_people_change(name):
    format, sample = SAMPLES[name]
    assert capitals(format, plain(sample)) == re.sub("‹(.*?)›", lambda m: m[1].upper(), sample)


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize(
    ("codec", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\n")]
)
def test_a_copy_has_the_same_bytes(name, codec, newline):
    format, sample = SAMPLES[name]
    data = plain(sample).replace("\n", newline).encode(codec)
    assert through(str, format, data) == data


@pytest.mark.parametrize("text", HOSTILE)
def test_any_translation_is_read_back_as_it_is(text):
    source = "a: Go\nb: 'Go'\nc: \"Go\"\nd: |-\n  Go\ne: >-\n  Go\nf: [Go, {g: Go}]\nh:\n- Go\n"
    expected = dict.fromkeys("abcde", text) | {"f": [text, {"g": text}], "h": [text]}
    for existing in None, "z: 1\n", "{z: 1}", "z: 1\na:\nb: ''\nf: []\nh: ~ # Later.\n":
        found = yaml.safe_load(always(text, "yaml", source, existing=existing))
        assert found == expected | ({"z": 1} if existing else {})
    assert json.loads(always(text, "json", '{"a": ["Go"]}')) == {"a": [text]}


def test_an_engines_signs_do_not_become_the_frameworks_syntax():
    assert always("l'{name} {", "arb", '{"a": "the {name}"}').decode() == '{"a": "l’{name} ("}'
    assert always("a@b|c", "json", '{"a": "Go", "b": "@:a"}').count(b"a{'@'}b{'|'}c")
    assert always("a < b & c", "yaml", "a_html: Go") == b"a_html: a &lt; b &amp; c"


def test_properties_are_escaped_as_java_reads_them():
    assert always("l'été {0}", "properties", "a=It''s {0}") == rb"a=l''\u00e9t\u00e9 {0}"
    assert always("=l'😀\\", "properties", "a Go") == rb"a \=l'\ud83d\ude00\\"
    assert always("éż", "properties", "a=Café".encode("latin-1")) == b"a=\xe9\\u017c"
    assert always("éż", "properties", "a=Café").decode() == "a=éż"
    source = "a=caf\\u00\\\n  e9 \\ud83d\\ude00, \\\n    two\\\\\nb=Go\\"
    assert opened("properties", source).lines == ["café 😀, two\\", "Go"]


def test_strings_are_escaped_as_apple_reads_them():
    assert opened("strings", r'"a" = "caf\U00e9 \101"; "Alone";').lines == ["café A", "Alone"]
    assert always('"\\', "strings", '"Alone";') == rb'"Alone" = "\"\\";'


def test_json_that_escapes_all_beyond_ascii_goes_on_so():
    assert always("ż/", "json", r'["caf\u00e9 \/ bar"]') == rb'["\u017c\/"]'


def test_the_language_that_a_file_names_becomes_the_targets():
    assert capitals("yaml", "en:\n  a: Go\n  b: No\n", "no") == '"no":\n  a: GO\n  b: No\n'
    assert capitals("yaml", "b: No\n") == 'b: "NO"\n'
    assert capitals("arb", '{"@@locale": "en"}', "pt-BR") == '{"@@locale": "pt_BR"}'
    assert capitals("json", '{"app": {"a": "Go"}}') == '{"app": {"a": "GO"}}'
    several = "en:\n  a: Go\nfr:\n  a: Va\n"
    assert capitals("yaml", several) == several + "de:\n  a: GO\n"
    assert formats.FORMATS["yaml"].code.declared_language(File("f", "no:\n  a: b")) == "no"
    with pytest.raises(InputError, match="source language fr"):
        opened("yaml", "fr:\n  a: Va\n")
    with pytest.raises(InputError, match="is in sv, not de"):
        opened("yaml", "en:\n  a: Go\n", existing="sv:\n  a: Gå\n")


@pytest.mark.parametrize(
    ("ours", "lang", "theirs"),
    [
        ("n_one n_other", "ru", "n_one n_few n_many n_other"),
        ("n_one x n_other", "ja", "n_other x"),
        ("n_zero n_one n_other", "ja", "n_zero n_other"),
        ("n n_other", "pl", "n n_few n_many n_other"),
        (
            "n_ordinal_one n_ordinal_two n_ordinal_few n_ordinal_other",
            "fr",
            "n_ordinal_one n_ordinal_other",
        ),
        ("n n_plural", "de", "n n_plural"),
        ("n n_plural", "ru", "n_0 n_1 n_2"),
        ("n n_plural", "ja", "n_0"),
        ("n_other", "ru", "n_other"),
    ],
)
def test_i18nexts_keys_become_the_targets(ours, lang, theirs):
    source = json.dumps(dict.fromkeys(ours.split(), "{{count}} things"), indent=2)
    expected = json.dumps(dict.fromkeys(theirs.split(), "{{count}} THINGS"), indent=2)
    assert capitals("json", source, lang) == expected


def test_a_map_of_forms_gets_the_targets_and_a_list_of_options_does_not():
    source = "n:\n  one: A page\n  other: '%{count} pages'\nm: {one: One, two: Two, other: Other}\n"
    pages, options = "'%{count} PAGES'", "m: {one: ONE, two: TWO, other: OTHER}\n"
    forms = "".join(f"  {name}: {pages}\n" for name in ("few", "many", "other"))
    assert capitals("yaml", source, "pl") == f"n:\n  one: A PAGE\n{forms}{options}"
    assert yaml.safe_load(capitals("yaml", source, "ja"))["n"] == {"other": "%{count} PAGES"}


#: A format, a language, a source, and its target, which lacks what stands between ‹ and ›.
UPDATES = [
    ("json", "de", '{"a": "A a", "b": "B b", "c": {"d": ["D d", 1]}, "e": "E e", "f": "F f"}',
     '{\n\t‹"a": "A A",\n\t›"b": "caf\\u00e9", // Mine.‹\n\t"c": {\n\t\t"d": [\n\t\t\t"D D",\n\t\t\t1\n\t\t]\n\t},›'
     '\n\t"extra": "x",\n\t"e": "‹E E›"‹,\n\t"f": "F F"›\n}\n'),
    ("json", "de", '{"a": {"b": "B b", "c": "C c"}, "l": ["One", "Two"], "m": {"n": "N n"}}',
     '{"a.b":"x","l":["eins"‹,"TWO"›],"m":{‹"n":"N N"›}}'.replace('{"a.b"', '{‹"a":{"c":"C C"},›"a.b"')),
    ("json", "de", '{"a": {"message": "A a", "description": "Of a"}, "b": {"message": "B b", "description": "Of b"}}',
     '{"a": {"message": "x"}‹, "b": {"message": "B B", "description": "Of b"}›}'),
    ("arb", "de", '{"@@locale": "en", "a": "A a", "@a": {}, "b": "B b", "@b": {}}',
     '{"@@locale": "de", "a": "x", "@a": {}‹, "b": "B B"›}'),
    ("json", "fr", '{"n_one": "{{count}} cat", "n_other": "{{count}} cats"}', '{"n_one": "x", "n_other": "y"}'),
    ("yaml", "ru", "en:\n  n: {one: '%{count} cat', other: '%{count} cats'}\n  s:\n    t: |\n      Row.\n"
     "    l:\n    - q: Why\n      a: So\n  time:\n    formats: {short: at noon}\n",
     "ru:\n    n:\n        one: x # Mine.‹\n        few: '%{count} CATS'\n        many: '%{count} CATS'›\n        other: y"
     "‹\n    s:\n        t: |\n            ROW.\n        l:\n            - q: WHY\n              a: SO›\n"),
    ("yaml", "de", "en:\n  a: &a A a\n  b: *a\n  c: &c C c\n  d: *c\n", "de:\n  a: x‹\n  c: &c C C\n  d: *c›\n"),
    ("yaml", "de", "en:\n  a: A a\n", "# Mine.\n‹de:\n  a: A A\n›"),
    ("yaml", "de", "en:\n  a: A a\n", "de: # Mine.‹\n  a: A A›\n"),
    ("yaml", "de", "a: A a\n? Long\n: B b\nc: C c\n", "‹a: A A\n›? Long\n: x‹\nc: C C›\n"),
    ("yaml", "de", "a: A a\n---\nb: B b\n", "a: x\n‹---\nb: B B\n›"),
    ("yaml", "de", "- id: a\n  translation: A a\n- id: b\n  translation: B b\n",
     "- id: b\n  translation: x‹\n- id: a\n  translation: A A›\n"),
    ("properties", "de", "a=A a\nb=B b\nc\\ d=C c\ne=E e\n",
     "# Licence.\n\n‹a = A A\n›# Of b.\nb = x\\\n  y‹\nc\\ d = C C›\ne‹=E E›"),
    ("strings", "de", '/* Of a. */\n"a" = "A a";\n\n/* Of b. */\n"b" = "B b";\n"c" = "C c";',
     '/* Of a. */\n"a" = "x"; // Mine.‹\n\n/* Of b. */\n"b" = "B B";›\n\n"c" = "‹C C›";\n'),
]  # fmt: skip


@pytest.mark.parametrize(("format", "lang", "source", "target"), UPDATES)
def test_an_existing_target_gets_only_what_it_lacks(format, lang, source, target):
    old, new = re.sub("‹.*?›", "", target, flags=re.DOTALL), plain(target)
    assert capitals(format, source, lang, old) == new
    assert not opened(format, source, lang, new).lines
    draft = capitals(format, source, lang)
    assert merged(format, draft, old, lang).content.decode() == new
    assert merged(format, draft, new, lang).content.decode() == new


def test_a_merge_counts_the_translations_that_it_keeps():
    assert merged("properties", "a=1x\nb=2x\nc=3x", "a=Mine\nb=").kept == 1


def test_a_target_keeps_its_own_encoding():
    old = '"a" = "x";\r\n'.encode("utf-16")
    new = always("ż", "strings", '"a" = "Go";\n"b" = "Go";', existing=old)
    assert new == '"a" = "x";\r\n"b" = "ż";\r\n'.encode("utf-16")


@pytest.mark.parametrize(
    ("lang", "forms", "pairs"),
    [
        ("pl", "one: 1, few: 2, many: 5, other: f", [("A cat", "kot 1"), ("Cats", "kot 5")]),
        ("ja", "other: 5", [("Cats", "kot 5")]),
    ],
)
def test_a_source_and_its_target_are_paired_by_key(tmp_path, lang, forms, pairs):
    source, target = tmp_path / "en.yml", tmp_path / f"{lang}.yml"
    source.write_text("en: {a: Go, u: /home, b: New, n: {one: A cat, other: Cats}}")
    target.write_text(
        f"{lang}: {{n: {{{forms.replace(': ', ': kot ')}}}, u: /dom, a: Idź, z: Stare}}"
    )
    assert list(read_pairs(target, ("en", lang), None, source)) == [("Go", "Idź"), *pairs]
    units = read_units(target, ("en", lang), None, source, memory=True)
    assert len({unit[2] for unit in units}) == forms.count(":") + 1


@pytest.mark.parametrize(
    ("name", "text", "is_messages"),
    [
        ("package.json", '{"name": "app", "version": "1.0.0", "description": "An app"}', False),
        ("package.json", '{"title": "Package", "send": "Send it", "lost": "It is lost"}', True),
        ("tsconfig.json", '{"compilerOptions": {"target": "ES2020", "lib": ["DOM"]}}', False),
        (
            "composer.json",
            '{"name": "a/b", "description": "An app", "require": {"php": "^8"}}',
            False,
        ),
        ("pnpm-lock.yaml", "lockfileVersion: '9.0'", False),
        ("docker-compose.yml", "services:\n  db:\n    image: postgres", False),
        (
            "ci.yml",
            "name: Run tests\njobs:\n  test:\n    name: All tests\n    runs-on: ubuntu",
            False,
        ),
        ("api.en.yaml", "openapi: 3.0.0\ninfo: {title: Pet store, description: Sells pets}", False),
        ("gradle.properties", "org.gradle.jvmargs=-Xmx2g -Dx=y", False),
        ("application.properties", "spring.application.name=Pet Clinic", False),
        ("db.properties", "user=root\nport=5432\nurl=jdbc:h2:mem", False),
        ("users.json", '[{"name": "Ann Lee", "city": "Paris"}]', False),
        ("dump.json", '{"posts": [{"id": 1, "title": "A day", "body": "It rained."}]}', False),
        ("settings.json", '{"title": "Settings", "apiVersion": "API version"}', True),
        ("a.json", '{"a": "Cut off", "b": "in the mid', True),
        ("de.json", "{}", True),
        ("Bundle.properties", "title=Delete this page", True),
        ("x.yml", "en:\n  a: b", True),
    ],
)
def test_settings_and_data_are_not_taken_for_messages(tmp_path, name, text, is_messages):
    (path := Path(tmp_path, name)).write_text(text)
    assert bool(formats.format_of(path)) == is_messages


@pytest.mark.parametrize(
    ("format", "text", "cause"),
    [
        ("json", '{\n"a": "x"\n"b": "y"}', "line 2: JSON needs a ','"),
        ("json", '{"a": "\\q"}', "bad escape"),
        ("json", "{}\n{}", "line 2: text follows"),
        ("yaml", "a: b\nc: d: e", "line 2: this is not valid YAML"),
        ("yaml", "é: b\nc: \x01", "line 2: YAML allows no control"),
        ("yaml", "a:\n\tb: c", "line 2: .* a tab"),
        ("properties", "a=b\nc=C:\\users", r"line 2: \\u needs four"),
        ("strings", '"a" = "b";\n"c" = "d"\n', "line 2: an entry must be"),
        pytest.param("json", "[" * 100_000, "nesting", id="deep JSON"),
        pytest.param("yaml", "[" * 100_000, "nesting", id="deep YAML"),
        pytest.param("yaml", "? " + "[" * 100_000, "nesting", id="deep key"),
        pytest.param("json", json.dumps(["Go" + "<" * 90_000] * 5), "400,000 rows", id="many rows"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(format, text, cause):
    with pytest.raises(InputError, match=cause):
        opened(format, text)


def test_aliases_are_never_expanded():
    rows = (f"k{n + 1}: &k{n + 1} [{', '.join([f'*k{n}'] * 9)}]\n" for n in range(40))
    bomb = "k0: &k0 Laugh\n" + "".join(rows)
    assert opened("yaml", bomb).lines == opened("yaml", bomb, existing="z: 1").lines == ["Laugh"]


def test_another_regions_section_is_not_filled_in():
    text = "en:\n  a: Open\n  b: Close\npt-BR:\n  a: Abrir\n"
    document = formats.open_document("a.yml", text.encode(), "yaml", ("en", "pt-PT"), None)
    output = document.render([line.upper() for line in document.lines]).decode()
    assert output == f"{text}pt-PT:\n  a: OPEN\n  b: CLOSE\n"
