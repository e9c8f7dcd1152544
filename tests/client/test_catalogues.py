"""A team's round of work on PO files: templates, memories, reviews and a second run."""

import csv
import pickle
import warnings
from xml.etree import ElementTree

import pytest
from toy_text import write_corpus

import mtfarm
from mtfarm.core.documents.files import File
from mtfarm.core.documents.gettext.po_syntax import Catalogue
from mtfarm.core.documents.pairs.reading import read_units
from mtfarm.core.text.plural_rules import usual_plural_forms
from mtfarm.files import inputs

LANGS = ("de", "en")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("catalogues") / "home"


@pytest.fixture(scope="module")
def farm(home):
    with mtfarm.connect(home) as farm:
        yield farm


@pytest.fixture(scope="module")
def system(farm, home):
    corpus = farm.add_corpus(*write_corpus(home.parent, 1500, 0), langs=LANGS)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # The text is a toy's.
        return farm.train_phrase(corpus, name="toy").wait()


def entry(source, target="", context=None):
    return f'msgctxt "{context}"\n' * bool(context) + f'msgid "{source}"\nmsgstr "{target}"\n\n'


def units(path):
    """Each entry's context, source and translation, whether or not it is fuzzy."""
    (copy := path.with_name("approved.po")).write_text(path.read_text().replace("#, fuzzy\n", ""))
    return list(read_units(copy, LANGS, None))


def test_a_template_is_never_filled(farm, system, tmp_path):
    (template := tmp_path / "app.pot").write_text(entry("rot hund"))
    farm.translate(system, tmp_path).save(tmp_path, overwrite=True)
    farm.translate(system, tmp_path).save(tmp_path, overwrite=True)
    assert template.read_text() == entry("rot hund")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["app.po", "app.pot"]
    assert units(tmp_path / "app.po") == [("", "rot hund", "red dog")]


def test_the_memory_matches_context_and_whole_messages_but_breaks_no_format(
    farm, system, write, tmp_path
):
    known = [("haus", "to house", "verb"), ("haus", "plain"), ("haus", "housed", "state")]
    known += [("hund %d", "hound %s"), ("%s alt %s", "%2$s old %1$s"), ("_Katze", "Ca_t")]
    variant = '<tuv xml:lang="{}"><seg>{}</seg></tuv>'.format
    rows = variant("de", "Rot baum\nAlt fisch\n") + variant("en", "One\n  two\nthree\n")
    memory = [
        write("m.po", "".join(entry(*unit) for unit in known)),
        write("m.tmx", f"<tmx><body><tu>{rows}</tu></body></tmx>"),
        write("m.tsv", "Blau baum Klein fisch\tFirst half, second half\n"),
    ]
    expected = [
        ("verb", "haus", "to house"),
        ("state", "haus", "housed"),
        ("other", "haus", "plain"),
        ("", "hund %d", "dog %d"),
        ("", "%s alt %s", "%2$s old %1$s"),
        ("", "_Katze", "Ca_t"),
        ("", "Rot baum\nAlt fisch\n", "One\n  two\nthree\n"),
        ("", "Blau baum\nKlein fisch", "First half,\nsecond half"),
    ]
    wanted = "".join(entry(source.replace("\n", "\\n"), "", ctx) for ctx, source, _ in expected)
    translation = farm.translate(system, write("a.po", wanted), memory=memory)
    translation.save(output := tmp_path / "out.po")
    assert units(output) == expected
    assert output.read_text().count("# mtfarm: from the memory\n") == len(expected) - 1
    assert translation.lines()[:3] == ["to house", "housed", "plain"]
    assert [translation.stats[key] for key in ("lines", "translated", "from_memory")] == [10, 1, 9]
    assert [doubt.source for doubt in translation.review] == ["hund %d"]


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_second_run_keeps_what_was_approved(farm, system, write, tmp_path, overwrite):
    def again(*sources):
        template = write("app.pot", "".join(map(entry, sources)))
        farm.translate(system, template).save(output, overwrite=overwrite)

    output = tmp_path / "app.po"
    again("hund", "haus")
    draft = "#, fuzzy\n" + entry("hund", "dog")
    output.write_text(reviewed := output.read_text().replace(draft, entry("hund", "hound")))
    with pytest.warns(UserWarning, match=r"app.po.1.bak. Its finished translations stay"):
        again("katze", "hund", "haus")
    with warnings.catch_warnings(action="error", category=UserWarning):
        again("katze", "hund", "haus")
    assert list(read_units(output, LANGS, None)) == [("", "hund", "hound")]
    assert [target for *_, target in units(output)] == ["cat", "hound", "house"]
    assert [file.read_text() for file in tmp_path.glob("*.bak")] == [reviewed]


def test_the_sheet_finds_the_entry_and_spares_edits(farm, system, write, tmp_path):
    template = entry("baum", "tree") + entry("Rot.\\nAlt.") + entry("haus 100", "", "menu")
    memory = write("m.po", entry("haus 100", "house 200", "menu"))
    translation = farm.translate(system, write("app.pot", template), memory=memory)
    review = translation.review
    for _ in range(2):
        review.save(sheet := tmp_path / "check.csv")
    translation.save(output := tmp_path / "app.po")
    line = str(review[0].line)
    assert any('"house 200"' in row for row in output.read_text().split("\n")[int(line) - 1 :][:6])
    reason = "A number differs: 100, 200. It is from the memory"
    assert list(csv.reader(sheet.read_text("utf-8-sig").splitlines()))[:2] == [
        ["file", "line", "context", "reason", "source", "translation", "fault", "score"],
        ["app.po", line, "menu", reason, "haus 100", "house 200", "True", str(review[0].score)],
    ]
    sheet.write_text("corrected")
    with pytest.warns(UserWarning, match="kept as check.csv.1.bak"):
        review.save(sheet)
    assert [file.read_text() for file in tmp_path.glob("*.bak")] == ["corrected"]
    assert pickle.loads(pickle.dumps(review)) == review


def test_the_command_line_says_what_it_did_and_what_comes_next(system, home, run, write, tmp_path):
    told = run("save", "toy", "saved", "--home", home).stderr
    assert "mtfarm import saved --name saved" in told
    assert "mtfarm import saved --name saved" in run("translate", "saved", code=2).stderr
    done = run("import", "saved")
    name = done.stdout.strip()
    assert f"mtfarm translate {name} FILE" in done.stderr
    assert "--langs" in run("import", "some/model", code=2).stderr

    (tmp_path / "po").mkdir()
    write("po/CMakeLists.txt", "hund\n")
    write("po/app.pot", entry("hund katze") + entry("hund katze", "", "again") + entry("haus"))
    options = ["--glossary", write("1.tsv", "hund\thound\nfisch\tcod\n"), "--review", "r.csv"]
    options += ["--glossary", write("2.tsv", "katze\tpuss\n")]
    options += ["--memory", write("m.tsv", "haus\thome\n")]
    told = run("translate", name, "po", "-o", "out", "--format", "po", *options).stderr
    assert [row for row in told.splitlines() if not row.startswith("Skipped")][-3:] == [
        "Wrote out: 1 file (1 po), 3 segments (1 translated by the system, 1 from the memory, "
        "1 repeated or translated earlier).",
        "The glossary has 3 terms, of which the source has 2.",
        "Wrote r.csv: 1 segment to check.",
    ]
    assert [file.name for file in (tmp_path / "out").iterdir()] == ["app.po"]
    assert units(tmp_path / "out/app.po")[0] == ("", "hund katze", "hound puss")

    backwards = "--glossary", write("3.tsv", "hound\thund\n")
    assert "first column?" in run("translate", name, "po/app.pot", "-o", "one/", *backwards).stderr
    assert [file.name for file in (tmp_path / "one").iterdir()] == ["app.po"]
    assert "as --memory" in run("translate", name, write("m.tmx", "<tmx/>"), code=2).stderr
    assert "given twice" in run("translate", name, "-o", "a", "-o", "b", code=2).stderr
    shown = run("translate", "--help").stdout
    assert "<bool>" not in shown and "<list" not in shown


def test_a_folders_outputs_spare_references_and_edits_that_were_read(farm, system, tmp_path):
    source, edited = tmp_path / "de/a.txt", tmp_path / "en/a.txt"
    source.parent.mkdir()
    source.write_text("rot hund\n")
    farm.translate(system, source.parent).save(edited.parent)
    edited.write_text("a red hound\n")
    corrections = farm.add_corpus(source, edited, langs=LANGS)
    with pytest.warns(UserWarning, match="kept as a.txt.1.bak"):
        farm.translate(system, source.parent).save(edited.parent)
    assert edited.with_name("a.txt.1.bak").read_text() == "a red hound\n"

    with warnings.catch_warnings(action="ignore", category=UserWarning):
        retrained = farm.train_phrase(corrections).wait()
        with pytest.raises(mtfarm.InputError, match=r"a\.txt is an input"):
            farm.translate(retrained, source.parent).save(edited.parent)
    assert edited.read_text() == "red dog\n"


def test_a_memory_and_a_sheet_serve_messages_that_have_escapes(farm, system, write, tmp_path):
    expected = {
        "hund %d%%": "hound %d%%",  # The sheet has its line, `hund %d%`.
        "katze %s": "100%% cat %s",
        "Baum %d%%\nFisch %s": "Beech 100%% %d\nFish %s",  # The catalogue has its first row.
        "Vogel %s\nHaus": "Bird %% %s\nHouse",
        "rot %ls%%": "red %ls%%",
        "M j, Y": "j. M Y",
        "YYYY-MM-DD": "YYYY-MM-DD",
    }
    known = [("Baum %d%%", "Beech 100%% %d"), ("Vogel %s", "Bird %% %s"), ("M j, Y", "j. M Y")]
    memory = [
        write("m.po", "".join(entry(*unit) for unit in known)),
        write("sheet.tsv", "hund %d%\thound %d%\nkatze %s\t100% cat %s\n"),
    ]
    unit = '<trans-unit id="1" xml:space="preserve"><source>{}</source></trans-unit>'.format
    body = "".join(map(unit, expected))
    file = f'<xliff version="1.2"><file datatype="c"><body>{body}</body></file></xliff>'
    translation = farm.translate(system, write("a.xlf", file), memory=memory)
    translation.save(output := tmp_path / "out.xlf")
    targets = [target.text for target in ElementTree.parse(output).iter("target")]
    assert targets == list(expected.values())
    assert translation.lines()[:3] == ["hound %d%", "100% cat %s", "Beech 100% %d"]


def test_exact_matches_are_approved_in_the_forms_of_the_catalogue(farm, system, write, tmp_path):
    """The headers' rules decide the forms, whatever the system's language."""

    def catalogue(forms, **plurals):
        rule = usual_plural_forms("ru").text.replace("nplurals=3", f"nplurals={forms}")
        text = entry("", f"Content-Type: charset=UTF-8\\nPlural-Forms: {rule}\\n")
        for noun, words in plurals.items():
            text += f'#, c-format\nmsgid "%d {noun}"\nmsgid_plural "%d {noun}s"\n'
            text += "".join(f'msgstr[{n}] "{own}"\n' for n, own in enumerate(words))
        return text

    apples = ["%d яблоко", "%d яблока", "%d яблок"]
    known = catalogue(3, apple=apples, pear=["%d груша", "", "%d груш"])
    known += entry("Edit", "Править") + entry("Open", "Открыть", "verb")
    text = catalogue(4, apple=[""], pear=[""]) + entry("Open", "", "state")
    text += '#, fuzzy\n#| msgid "Delete"\n' + entry("Edit", "Удалить")
    translation = farm.translate(
        system, write("app.po", text), memory=write("memory.po", known), approve_matches=True
    )
    translation.save(output := tmp_path / "out.po")
    messages = Catalogue(File("out.po", output.read_text())).messages
    assert [(own.fuzzy, *own.targets[:3]) for own in messages] == [
        (False, *apples),
        (True, "%d груша", "%d груш", "%d груш"),
        (True, "Открыть"),
        (False, "Править"),
    ]
    assert translation.stats["redrafted"] == 1


XLIFF = """<xliff version="1.2"><file source-language="de" target-language="en"><body>
<trans-unit id="1" maxwidth="6" size-unit="char"><source>rot hund</source></trans-unit>
<trans-unit id="2"><source>rot haus</source></trans-unit>
<trans-unit id="3"><source>katze</source></trans-unit>
</body></file></xliff>"""
TBX = """<martif><termEntry><langSet xml:lang="de"><tig><term>haus</term></tig></langSet>
<langSet xml:lang="en"><tig><term>house</term><termStatus>obsolete</termStatus></tig></langSet>
</termEntry></martif>"""
UNIT = '<tu><tuv xml:lang="de"><seg>{}</seg></tuv><tuv xml:lang="en"><seg>{}</seg></tuv></tu>'


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_xliff_has_limits_forbidden_terms_and_a_second_run(
    farm, system, tmp_path, write, monkeypatch
):
    monkeypatch.setattr(inputs, "_SETTLE_NS", 0)
    units = UNIT.format("katze", "kitty") + UNIT.format("a&#11;b", "c")
    memory, source = write("m.tmx", f"<tmx><body>{units}</body></tmx>"), write("a.xlf", XLIFF)
    for _ in "read", "cached":
        with pytest.warns(UserWarning, match="m.tmx: Left out 1 unit with a control"):
            guided = system.with_options(glossary=write("t.tbx", TBX), memory=memory)
    guided.with_options(glossary=write("t.csv", "katze,puss\n")).save(tmp_path / "saved")
    system = farm.import_model(tmp_path / "saved")
    translation = farm.translate(system, source)
    assert translation.stats["faults"] == 3
    assert {doubt.source: doubt.reason for doubt in translation.review if doubt.fault} == {
        "rot hund": "It is too long: it has 7 characters, and the file's limit is 6",
        "rot haus": "A term is forbidden: house",
        "katze": "A term is missing: puss. It is from the memory",
    }
    translation.save(output := tmp_path / "out.xlf")
    assert 'state-qualifier="leveraged-tm">kitty<' in output.read_text()
    output.write_text(edited := output.read_text().replace("red house", "red home"))
    farm.translate(system, source).save(output)
    assert output.read_text().partition("<!--")[0] == edited.partition("<!--")[0]
