import re
from xml.etree import ElementTree

import pytest

from mtfarm.core.documents.files import File
from mtfarm.core.documents.formats import open_document
from mtfarm.core.documents.xliff import xliff
from mtfarm.core.errors import InputError

LANGS = ("en", "de")
PREFIXES = 'xmlns:sdl="sdl" xmlns:mq="MQXliff" xmlns:slr="slr"'
PHRASE = 'xmlns:m="http://www.memsource.com/mxlf/2.0" m:level="2"'


def version_1(*units, root=PREFIXES, header="", target="de"):
    file = f'<file original="a" source-language="en" target-language="{target}">{header}<body>'
    return f'<xliff version="1.2" {root}>{file}{"".join(units)}</body></file></xliff>\n'


def version_2(*units):
    root = f'<xliff version="2.0" srcLang="en" trgLang="de" {PREFIXES}>'
    return f'{root}<file id="f">{"".join(units)}</file></xliff>\n'


def unit(source, target=None, state="", own="", id=1, more=""):
    target = "" if target is None else f"<target {state}>{target}</target>"
    return f'\n<trans-unit id="{id}" {own}><source>{source}</source>{target}{more}</trans-unit>'


def segment(source, target=None, state=""):
    target = "" if target is None else f"<target>{target}</target>"
    return f"<segment {state}><source>{source}</source>{target}</segment>"


def unit_2(*segments, own=""):
    return f'<unit id="u" {own}>{"".join(segments)}</unit>'


def trados(*segments):
    """Each segment is a source, a target and the attributes of its definition."""
    source, target = (
        " ".join(f'<mrk mtype="seg" mid="{n}">{own[side]}</mrk>' for n, own in enumerate(segments))
        for side in (0, 1)
    )
    notes = "".join(f'<sdl:seg id="{n}" {own[2]}/>' for n, own in enumerate(segments))
    whole = " ".join(own[0] for own in segments)
    more = f"<seg-source>{source}</seg-source><target>{target}</target>"
    return unit(whole, more=f"{more}<sdl:seg-defs>{notes}</sdl:seg-defs>")


def opened(text, existing=None, **options):
    existing = existing and existing.encode()
    return open_document("a.xlf", text.encode(), "xliff", LANGS, None, existing=existing, **options)


def shout(line):
    return re.sub(r"<[^>]*>|(\w+)", lambda m: m[0].upper() if m[1] else m[0], line)


def translated(text, existing=None, answer=shout, memory=(), **options):
    document = opened(text, existing, **options)
    for message in document.messages:
        message.remembered = message.text in memory
    return document.render(list(map(answer, document.lines))).decode()


def merged(new, old):
    return xliff.merge(File("new", new), File("old", old), LANGS).content.decode()


def pairs(text, langs=LANGS):
    return [own[1:] for own in xliff.read_units(File("a.xlf", text), langs)]


def targets(text):
    return ["".join(node.itertext()) for node in ElementTree.fromstring(text).iter("target")]


@pytest.mark.parametrize(
    ("text", "approved"),
    [
        (version_1(unit("On", "An")), True),
        (version_1(unit("On", "An", 'state="translated"', 'approved="no"')), True),
        (version_1(unit("On", "An", 'state="needs-review-l10n"', 'approved="yes"')), True),
        (version_1(unit("On", "An", 'state="final" state-qualifier="mt-suggestion"')), True),
        (version_1(unit("On", "An", own='approved="no"')), False),
        (version_1(unit("On", "An", 'state="needs-translation"')), False),
        (version_1(unit("On", "An", 'state="x-rejected"')), False),
        (version_1(unit("On", "An", 'state-qualifier="rejected-inaccurate"')), False),
        (version_1(unit("On", "An", 'state-qualifier="fuzzy-match"')), False),
        (version_1(unit("On", "An", 'state="translated" state-qualifier="leveraged-mt"')), False),
        (version_1(unit("On", "An", own='mq:status="Reviewer1Confirmed"')), True),
        (version_1(unit("On", "An", own='mq:status="MachineTranslated"')), False),
        (version_1(unit("On", "An", own='mq:status="PartiallyEdited"')), False),
        (version_1(unit("On", "An", own='m:confirmed="2"'), root=PHRASE), True),
        (version_1(unit("On", "An", own='m:confirmed="0"'), root=PHRASE), False),
        (version_1(trados(("On", "An", 'conf="Translated" origin="mt"'))), True),
        (version_1(trados(("On", "An", 'conf="RejectedSignOff"'))), False),
        (version_1(trados(("On", "An", 'conf="Draft" origin="tm" percent="75"'))), False),
        (version_1(trados(("On", "An", ""))), False),
        (version_2(unit_2(segment("On", "An"))), True),
        (version_2(unit_2(segment("On", "An", 'state="final" subState="a:needs-review"'))), True),
        (version_2(unit_2(segment("On", "An", 'state="initial"'))), False),
        (version_2(unit_2(segment("On", "An", 'state="translated" subState="a:mt"'))), False),
    ],
    ids=range(23),
)
def test_only_an_approved_target_is_a_pair_and_none_is_replaced(text, approved):
    assert pairs(text) == [("On", "An")] * approved
    assert translated(text) == text


@pytest.mark.parametrize(
    ("text", "marks"),
    [
        (version_2(unit_2(segment("On", "On"))), 'subState="mtfarm:needs-review"'),
        (version_1(unit("On", "On", 'state="new"')), 'state-qualifier="mt-suggestion"'),
        (version_1(unit("On", "On", own='mq:status="NotStarted"')), '"MachineTranslated"'),
        (version_1(unit("On", "", own='m:confirmed="0" m:trans-origin=""'), root=PHRASE), '"mt"'),
        (version_1(trados(("On", "On", 'origin="source"'))), 'origin="mt" conf="Draft"'),
    ],
    ids=range(5),
)
def test_a_copy_gets_a_draft_in_its_editors_terms_which_is_drafted_again(text, marks):
    output = translated(text)
    assert targets(output) == ["ON"] and marks in output
    assert pairs(text) == pairs(output) == []
    assert translated(output) == output and opened(output).redrafted == 1
    assert targets(translated(output, answer=lambda _: "Ein")) == ["Ein"]
    assert opened(output.replace(">ON<", ">An<")).lines == []


def test_a_reviewer_approves_a_draft_by_its_state():
    output = translated(version_1(unit("On"))).replace("needs-review-translation", "translated")
    assert pairs(output) == [("On", "ON")] and opened(output).lines == []


def test_trados_segments_are_filled_one_by_one():
    text = version_1(
        trados(
            ("One.", "Eins.", 'conf="Translated"'), ("Two.", "", ""), ("Six.", "", 'locked="true"')
        )
    )
    output = translated(text)
    assert targets(output) == ["Eins. TWO. "] and pairs(output) == [("One.", "Eins.")]
    assert targets(translated(re.sub("<target>.*</target>", "", text))) == ["One. TWO. Six."]


def test_tracked_changes_and_a_reviewers_comments_are_no_part_of_a_pair():
    target = '<mrk mtype="x-sdl-deleted">blau</mrk><mrk mtype="x-sdl-added">rot</mrk>'
    assert pairs(version_1(trados(("red", target, 'conf="Translated"')))) == [("red", "rot")]
    target = '<mrk mtype="x-mq-tc" mq:tctype="del">blau</mrk><mrk mtype="x-note">rot</mrk>'
    assert pairs(version_1(unit("red", target))) == [("red", "rot")]


def test_text_between_markers_stays():
    start, end = '<sm id="m" translate="no"/>', '<em startRef="m"/>'
    text = version_2(unit_2(segment(f"Open {start}Acme Drive{end} now")))
    assert opened(text).lines == ["Open <x1/> now"]
    assert targets(translated(text)) == ["OPEN Acme Drive NOW"]
    text = version_2(
        unit_2(segment(f"Say {start}One."), segment("Two."), segment(f"Six{end} twice"))
    )
    assert targets(translated(text)) == ["SAY One.", "Six TWICE"]
    text = version_2(unit_2(segment('A <mrk id="m" translate="yes">b</mrk>'), own='translate="no"'))
    assert targets(translated(text)) == ["A B"]


def test_phrases_codes_are_tags_and_words_control_characters_are_read():
    text = version_1(unit("A {1&gt;red&lt;1} car"), root=PHRASE)
    assert opened(text).lines == ["A <g1>red</g1> car"]
    assert targets(translated(text)) == ["A {1>RED<1} CAR"]
    output = translated(version_1(unit("An e&#x1E;mail")))
    assert "<source>An e&#x1E;mail</source>" in output and ">AN E\u2011MAIL<" in output


@pytest.mark.parametrize(
    "text",
    [
        version_1(unit("On")),
        version_1(unit("On", "", own='mq:status="NotStarted"')),
        version_1(unit("On", "", own='m:confirmed="0"'), root=PHRASE),
        version_1(trados(("On", "", ""))),
        version_2(unit_2(segment("On"))),
    ],
    ids=range(5),
)
def test_a_match_is_marked_as_one_and_may_be_approved(text):
    match = translated(text, memory=["On"])
    assert re.search("leveraged-tm|memory-match", match) and pairs(match) == []
    approved = translated(text, memory=["On"], approve_matches=True)
    assert pairs(approved) == [("On", "ON")] and opened(approved).lines == []
    assert pairs(translated(text, approve_matches=True)) == []
    assert merged(approved, match) == approved


@pytest.mark.parametrize(
    ("text", "size"),
    [
        (version_1(unit("Größe", own='maxwidth="6" size-unit="char"')), None),
        (version_1(unit("Größe", own='maxwidth="5" size-unit="char"')), "6 characters"),
        (version_1(unit("Größe", own='maxwidth="6" size-unit="byte"')), "7 bytes"),
        (version_1(unit("Größe", own='maxwidth="5" size-unit="pixel"')), None),
        (version_1(f'<group maxbytes="6">{unit("Größe")}</group>'), "7 bytes"),
        (version_1(unit('A &amp; <ph id="1">code</ph>b', own='mq:maxlengthchars="4"')), "5 char"),
        (version_2(unit_2(segment("One"), own='slr:sizeRestriction="1,*"')), None),
        (
            version_2(
                unit_2(
                    segment("One.", "Eins."),
                    "<ignorable><source> </source></ignorable>",
                    segment("Two."),
                    own='slr:sizeRestriction="2,9"',
                )
            ),
            "10 characters",
        ),
        (
            version_2(
                '<slr:profiles storageProfile="xliff:utf16"/><group slr:storageRestriction="11">',
                unit_2(segment("One")) * 2 + "</group>",
            ),
            "12 bytes",
        ),
    ],
    ids=range(9),
)
def test_a_translation_over_a_limit_is_a_fault(text, size):
    document = opened(text)
    document.render(list(map(shout, document.lines)))
    assert [size in fault for fault in document.unfit().values()] == [True] * bool(size)


def reviewed():
    """Return a translation with an approved target, an edited one and a draft."""
    text = translated(version_1(*(unit(s, id=n) for n, s in enumerate(["One", "Two", "Six"]))))
    text = re.sub(
        r"<target[^>]*>ONE</target>", '<target state="final">Eins</target><note>N</note>', text
    )
    return text.replace(">TWO<", ">Zwei<").replace("<body>", "<body><!-- mine -->")


def test_a_rerun_changes_only_its_own_drafts():
    source = version_1(*(unit(s, id=n) for n, s in enumerate(["One", "Two", "Six"])))
    output = translated(source, old := reviewed(), str.lower)
    assert opened(source, old).lines == ["Six"] and not opened(source, old).replaces
    assert output.partition("</xliff>")[0] == old.partition("</xliff>")[0].replace("SIX", "six")
    assert merged(translated(source, answer=str.lower), old) == output


@pytest.mark.parametrize(
    ("sources", "header", "expected", "replaces"),
    [
        ({0: "New", 1: "One", 2: "Two"}, "", ["NEW", "Eins", "Zwei"], False),
        ({0: "One", 1: "Two!"}, "", ["Eins", "TWO!"], True),
        ({0: "One", 5: "New"}, "", ["Eins", "NEW", "Zwei"], False),
        ({0: "One", 5: "New"}, "<header><skl/></header>", ["Eins", "NEW"], True),
    ],
)
def test_work_follows_its_source_into_a_changed_file(sources, header, expected, replaces):
    source = version_1(*(unit(text, id=n) for n, text in sources.items()), header=header)
    output = translated(source, old := reviewed().replace("<!-- mine -->", ""))
    assert targets(output) == expected and "<note>N</note>" in output
    assert re.findall(r'id="(\d)"', output)[: len(sources)] == list(map(str, sources))
    assert opened(source, old).replaces == replaces
    assert merged(translated(source), old) == output == merged(output, old)
    assert translated(source, output) == output


def test_a_draft_fills_the_rest_of_a_half_translated_unit():
    source = version_2(unit_2(segment("One. Two.")))
    old = version_2(unit_2(segment("One. ", "Eins. ", 'state="final"'), segment("Two.")))
    assert targets(translated(source, old)) == ["Eins. ", "TWO."]
    new = translated(version_2(unit_2(segment("One. "), segment("Two."))))
    assert targets(merged(new, old)) == ["Eins. ", "TWO."]


def test_languages():
    assert xliff.declared_language(File("a", version_1(target="pt_BR"))) == "pt_BR"
    assert xliff.declared_language(File("a", '<xliff version="2.0" srcLang="en"/>')) is None
    with pytest.raises(InputError, match="target language sv"):
        opened(version_1(unit("On")), version_1(unit("On", "På"), target="sv"))
    output = translated(version_1(unit("On", "On"), target="en"))
    assert targets(output) == ["ON"] and 'target-language="de"' in output
    files = [version_1(unit("On", code), target=code) for code in ("de-AT", "fr", "de")]
    text = re.sub(r"</xliff>\n<xliff[^>]*>", "", "".join(files))
    assert pairs(text) == [("On", "de")] and pairs(text, ("fr", "en")) == [("fr", "On")]


def test_a_file_in_the_source_language_words_its_keys():
    source = version_1(unit("app.on", "On"), unit("app.off", "Off", id=2), target="en")
    assert targets(translated(source, version_1(unit("app.on", "An")))) == ["An", "OFF"]
    with pytest.raises(InputError, match="target language en"):
        opened(version_1(unit("Turn it on.", "Einschalten."), target="en"))


def test_a_few_translations_under_a_language_that_was_copied_are_not_replaced():
    copies = [unit(f"Step {number}", f"Step {number}", id=number) for number in range(20)]
    begun = version_1(*copies, unit("Open it", "Öffnen", id=20), target="en").encode()
    with pytest.raises(InputError, match="has the target language en"):
        open_document("a.de.xlf", begun, "xliff", LANGS, None, existing=begun)
