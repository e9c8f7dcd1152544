"""A system's glossary and memory: what they use, and what the user is told that they do not."""

import re
import warnings

import pytest

import mtfarm

LANGS = ("de", "en")
FRENCH_RULE = "nplurals=2; plural=(n > 1);"
RULE_WITH_21 = "nplurals=2; plural=(n % 10 != 1 || n % 100 == 11);"


@pytest.fixture(scope="module")
def system(trained):
    return trained.train_phrase(trained.get("train")).wait()


def entry(source, target="", context=None):
    return f'msgctxt "{context}"\n' * bool(context) + f'msgid "{source}"\nmsgstr "{target}"\n\n'


def plural(one, many, first="", second=""):
    return f'msgid "{one}"\nmsgid_plural "{many}"\nmsgstr[0] "{first}"\nmsgstr[1] "{second}"\n\n'


def header(rule):
    return entry("", f"Language: en\\nPlural-Forms: {rule}\\n")


def told(make):
    """The lines of the translation that `make` asks for, and the warnings on the way."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        lines = make().lines()
    return lines, [str(w.message) for w in caught if w.category is UserWarning]


def test_units_that_are_not_used_are_counted(trained, system, write):
    units = [("hund %d", "hound %s", "menu"), ("{a} katze", "{b} puss"), ("baum", "oak")]
    units += [("haus", "home"), ("fisch", "cod"), ("baum", "elm"), ("fisch", "cod")]
    memory = write("m.po", "".join(entry(*unit) for unit in units))
    lines, (broken, conflicts) = told(lambda: trained.translate(system, ["baum"], memory=memory))
    assert lines == ["elm"]
    assert "leaves out 2 translations" in broken and "'hund %d' → 'hound %s'" in broken
    assert "several translations for 1 source," in conflicts and "'baum'" in conflicts


def test_contexts_and_rows_are_no_conflicts(trained, system, write):
    units = [("haus", "to house", "verb"), ("haus", "housed", "state"), ("haus", "home")]
    units += [("Baum.", "Oak."), ("Baum.\\nFisch {a}.\\nAlt.", "Elm.\\nCod.\\nOld {a}.")]
    memory = write("m.po", "".join(entry(*unit) for unit in units))
    found = told(lambda: trained.translate(system, ["haus", "Baum."], memory=memory))
    assert found == (["home", "Oak."], [])


def test_a_singular_may_spell_out_its_number(trained, system, write, tmp_path):
    units = [
        ("%d hund", "%d hund hund", "one hound", "%d hounds"),
        ("ein baum", "%d baum", "%d oak", "%d oaks"),
        ("%d haus %s", "%d haus haus %s", "one home %s", "%d homes %s"),
    ]
    memory = write("m.po", header(FRENCH_RULE) + "".join(plural(*unit) for unit in units))
    wanted = "".join(plural(*unit[:2]) for unit in units) + entry("%d hund", "", "any number")
    template = write("a.pot", header(FRENCH_RULE) + wanted)
    lines, (broken,) = told(lambda: trained.translate(system, template, memory=memory))
    assert lines[:4] == ["one hound", "%d hounds", "%d oak", "%d oaks"]
    assert lines[4:] == ["%d house %s", "%d homes %s", "%d dog"]
    assert "leaves out 1 translation " in broken and "'one home %s'" in broken
    trained.translate(system, template, memory=memory).save(output := tmp_path / "a.po")
    assert 'msgstr[0] "one hound"' in output.read_text()

    memory = write("21.po", header(RULE_WITH_21) + plural(*units[0]))
    lines, (broken, *_) = told(lambda: trained.translate(system, template, memory=memory))
    assert lines[0] == "%d dog" and "'one hound'" in broken


def test_each_of_the_memorys_forms_is_used(trained, system, write, tmp_path):
    rule = header("nplurals=3; plural=n%10==1 && n%100!=11 ? 0 : n%10>=2 && n%10<=4 ? 1 : 2;")
    sources = [("%d hund", "%d hund hund"), ("ein baum", "%d baum")]
    forms = ["%d hound", "%d houndz", "%d hounds", "%d oak", "%d oakz", "%d oaks"]
    units = (
        plural(*own, *forms[n : n + 2])[:-1] + f'msgstr[2] "{forms[n + 2]}"\n\n'
        for n, own in zip((0, 3), sources, strict=True)
    )
    memory = write("m.po", rule + "".join(units))
    wanted = "".join(plural(*own) for own in [*sources, ("%d katze", "%d rot katze")])
    template = write("a.pot", rule + wanted)
    lines, warned = told(lambda: trained.translate(system, template, memory=memory))
    assert (lines, warned) == ([*forms, "%d cat", "%d red cat", "%d red cat"], [])
    translation = trained.translate(system, template, memory=memory)
    translation.save(output := tmp_path / "a.po")
    assert re.findall(r'msgstr\[\d\] "(.*)"', output.read_text()) == lines
    assert output.read_text().count("from the memory") == 2
    assert [translation.stats[key] for key in ("lines", "from_memory")] == [9, 6]
    assert len(translation.nbest()) == 9
    rows = output.read_text().split("\n")
    assert min(doubt.line for doubt in translation.review) > rows.index('msgid "%d katze"')


def test_a_match_from_another_context_is_reviewed(trained, system, write):
    first = entry("haus", "home", "noun") + entry("baum", "oak") + entry("fisch", "cod", "food")
    memory = [write("1.po", first), write("2.po", entry("baum", "chart", "graphics"))]
    wanted = [("haus", "", "noun"), ("haus", "", "verb"), ("baum", "", "garden"), ("fisch", "")]
    template = write("a.pot", "".join(entry(*unit) for unit in wanted))
    translation = trained.translate(system, template, memory=memory)
    assert translation.lines() == ["home", "home", "oak", "cod"]
    reason = "It was approved for another context. It is from the memory"
    translation.save(output := template.with_suffix(".po"))
    rows = output.read_text().split("\n")
    assert [(rows[own.line - 3 : own.line], own.reason) for own in translation.review] == [
        (['msgctxt "verb"', 'msgid "haus"', 'msgstr "home"'], reason),
        (["#, fuzzy", 'msgid "fisch"', 'msgstr "cod"'], reason),
    ]
    assert trained.translate(system, ["fisch"], memory=memory).lines() == ["cod"]


def test_a_rescored_system_keeps_the_contexts_and_terms_of_its_base(trained, system, write):
    memory = write("m.po", entry("haus", "home", "noun") + entry("haus", "to house", "verb"))
    base = system.with_options(memory=memory, glossary=write("g.tsv", "haus\thome\n"))
    rescored = trained.rescore(base, [], trained.get("dev"), nbest=2)
    template = write("a.pot", entry("haus", "", "noun") + entry("haus", "", "verb"))
    translation = trained.translate(rescored, template)
    assert translation.lines() == ["home", "to house"]
    assert [d.reason for d in translation.review] == [
        "A term is missing: home. It is from the memory"
    ]


def test_an_outer_glossary_leaves_a_member_its_other_terms(trained, system, write):
    member = system.with_options(glossary=write("own.tsv", "hund\thound\nKatze\tcat\n"))
    outer = write("outer.tsv", "katze\tpuss\n")
    for built in (
        trained.rescore(member, [], trained.get("dev"), nbest=2),
        trained.combine([member, member.with_options(beam=9)], trained.get("dev"), method="mbr"),
    ):
        assert trained.translate(built, ["hund katze"], glossary=outer).lines() == ["hound puss"]


@pytest.mark.parametrize("delimiter", [",", ";"])
def test_a_review_sheet_is_never_a_memory_in_silence(trained, system, tmp_path, delimiter):
    draft = mtfarm.Doubt(1, "Low confidence", "hund", "draft", "a.po")
    mtfarm.Review([draft]).save(sheet := tmp_path / "po/check.csv")
    sheet.write_text(sheet.read_text().replace(",", delimiter))
    for given in sheet, sheet.parent:
        lines, (warning,) = told(lambda: trained.translate(system, ["hund"], memory=given))  # noqa: B023
        assert lines == ["draft"] and "check.csv: Every row of this" in warning

    (tmp_path / "po/a.tsv").write_text("reason\tde\ten\nwhim\thaus\thome\n")
    folder = sheet.parent
    lines, (warning,) = told(lambda: trained.translate(system, ["hund", "haus"], memory=folder))
    assert lines == ["dog", "home"] and "check.csv: This review sheet is left out" in warning
    with pytest.warns(UserWarning, match="check.csv: This review sheet is left out"):
        assert trained.add_corpus(folder, langs=LANGS).target.lines() == ["home"]


def test_a_folder_gives_no_pair_that_cleaning_dropped(trained, write, tmp_path):
    table = write("a.tsv", "haus\thouse\nhund\t\nbaum\ttree\n")
    trained.clean(trained.add_corpus(table, langs=LANGS)).save_dropped(tmp_path / "dropped.csv")
    write("check.csv", "file,sentences,confidence,de,en\na.txt,1 to 1,0.1,katze,fish\n")
    with pytest.warns(
        UserWarning, match="(dropped|check).csv: This review sheet is left out"
    ) as caught:
        corpus = trained.add_corpus(tmp_path, langs=LANGS)
    assert corpus.source.lines() == ["haus", "hund", "baum"] and len(caught) == 2


def test_a_later_glossary_and_memory_join_the_systems_own(trained, system, write, tmp_path):
    own = {"glossary": write("g1.tsv", "hund\thound\nKatze\tcat\n")}
    own["memory"] = write("m1.tsv", "haus\thöme\nbaum\toak\n")
    later = {"glossary": write("g2.tsv", "katze\tpuss\n")}
    later["memory"] = write("m2.tsv", "baum\telm\nfisch\tcod\n")
    guided = system.with_options(**own).with_options(beam=9)
    guided.save(tmp_path / "own")
    merged = guided.with_options(beam=8, **later)
    assert (merged.stats["glossary"], merged.stats["memory"]) == (2, 3)
    merged.save(tmp_path / "merged")
    lines = ["hund katze", "haus", "baum", "fisch"]
    for translation in (
        trained.translate(guided, lines, **later),
        trained.translate(trained.import_model(tmp_path / "own"), lines, **later),
        trained.translate(trained.import_model(tmp_path / "merged"), lines),
    ):
        assert translation.lines() == ["hound puss", "höme", "elm", "cod"]


def test_nothing_is_merged_where_nothing_would_be_replaced(trained, system, write):
    terms = system.with_options(glossary=write("g.tsv", "hund\thound\n"))
    both = terms.with_options(memory=write("m.tsv", "haus\thome\n"))
    for built in both, trained.ensemble([trained.get("toy")] * 2):
        assert "merge_guidance" not in [step["kind"] for step in built.lineage()]


def test_an_ensemble_has_its_members_glossaries_and_memories(trained, write):
    neural = trained.get("toy")
    first = neural.with_options(memory=write("1.tsv", "haus\thome\nbaum\toak\n"))
    second = neural.with_options(
        glossary=write("g.tsv", "hund\thound\n"), memory=write("2.tsv", "baum\telm\n")
    )
    ensemble = trained.ensemble([first, second])
    *remembered, last = trained.translate(ensemble, ["haus", "baum", "rot hund blau"]).lines()
    assert remembered == ["home", "elm"] and "hound" in last.split()


def test_a_glossarys_encoding_spares_what_the_memory_declares(trained, system, write):
    declaration = entry("", "Content-Type: text/plain; charset=ISO-8859-2\\n")
    memory = write("m.po", (declaration + entry("haus", "Łódź")).encode("iso-8859-2"))
    terms = write("g.tsv", "hund\thöund\n".encode("cp1252"))
    guided = system.with_options(glossary=terms, memory=memory, encoding="cp1252")
    assert trained.translate(guided, ["haus", "hund"]).lines() == ["Łódź", "höund"]
    corrected = system.with_options(memory=memory, encoding="cp1252")
    assert trained.translate(corrected, ["haus"]).lines() == ["£ód¼"]


def test_saving_for_moses_says_what_is_left_out(system, write, tmp_path):
    guided = system.with_options(memory=write("m.tsv", "haus\thome\n"))
    with pytest.warns(UserWarning) as caught:
        guided.save(tmp_path / "moses", format="moses")
    assert any("has a memory, which Moses" in str(warning.message) for warning in caught)
