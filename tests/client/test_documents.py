import csv

import pytest
import toy_pretrained
from toy_text import pairs

import mtfarm
from mtfarm import InputError
from mtfarm.core.translate.moses_nbest import read_nbest

LANGS = ("de", "en")
PO = 'msgid "rot hund"\nmsgstr ""\n\nmsgid "haus"\nmsgstr "mine"\n'


@pytest.fixture(scope="module")
def systems(trained):
    phrase, neural = trained.train_phrase(trained.get("train")), trained.get("toy")
    dev = trained.get("dev")
    rescored = trained.rescore(phrase, [neural, phrase.lms[0]], dev, nbest=5)
    combined = trained.combine([rescored, neural], dev, iterations=2)
    return {"phrase": phrase, "neural": neural, "rescored": rescored, "combined": combined}


def test_a_folder_survives_a_bad_file_and_spares_its_inputs(trained, systems, tmp_path):
    (folder := tmp_path / "in" / "sub").mkdir(parents=True)
    (folder / "a.po").write_text(PO)
    (folder / "b.xlf").write_text("<xliff")
    (folder / "c.html").write_text("<p>rot <b>hund</b> haus</p>")
    translation = trained.translate(systems["phrase"], folder.parent)
    with pytest.warns(UserWarning, match="Left out"):
        translation.save(tmp_path / "out")
    assert (tmp_path / "out/sub/c.html").read_text() == "<p>red <b>dog</b> house</p>"
    assert '#, fuzzy\nmsgid "rot hund"\nmsgstr "red dog"' in (tmp_path / "out/sub/a.po").read_text()
    assert [(failure.file, failure.line) for failure in translation.failures] == [("sub/b.xlf", 0)]
    with pytest.raises(InputError, match="is an input"):
        trained.get(translation.id).save(folder.parent)
    assert (folder / "a.po").read_text() == PO
    (tmp_path / "out/sub/a.po").write_text("# edited")
    with pytest.warns(UserWarning, match="kept as a.po.1.bak"):
        translation.save(tmp_path / "out")
    assert [file.read_text() for file in tmp_path.rglob("*.bak")] == ["# edited"]
    (memory := tmp_path / "en.po").write_text(PO)
    with pytest.raises(InputError, match="is an input"):
        trained.translate(systems["phrase"], folder / "a.po", memory=memory).save(memory)


def test_a_new_android_file_has_only_what_is_translated(trained, systems, tmp_path):
    ours, theirs = tmp_path / "res/values-de", tmp_path / "res/values-en"
    ours.mkdir(parents=True)
    closed = '<string name="key" translatable="false">haus</string>'
    (ours / "keys.xml").write_text(f"<resources>{closed}</resources>")
    strings = f'<resources>{closed}<string name="a">rot hund</string></resources>'
    (ours / "strings.xml").write_text(strings)
    trained.translate(systems["phrase"], ours.parent, in_place=True).save()
    assert {file.name: file.read_text() for file in theirs.iterdir()} == {
        "strings.xml": '<resources><string name="a">red dog</string>\n</resources>\n'
    }


def test_a_corpus_goes_out_as_tmx_and_comes_back(trained, tmp_path):
    (dev := trained.get("dev")).save(tmp_path / "dev.tmx")
    assert trained.add_corpus(tmp_path, langs=LANGS).id == dev.id


@pytest.mark.parametrize("name", ["phrase", "neural", "combined"])
def test_every_engine_obeys_a_glossary_and_a_memory(trained, systems, write, name):
    terms = write("terms.csv", "EN;DE\r\nhound;hund\r\nbig oak;alt baum\r\n")
    memory = write("memory.po", PO)
    lines = ["rot hund blau", "klein alt baum", " haus", "rot katze"]
    translation = trained.translate(systems[name], lines, glossary=terms, memory=memory)
    first, second, third, fourth = translation.lines()
    assert "hound" in first.split() and "big oak" in second and third == " mine"
    assert fourth == trained.translate(systems[name], lines).lines()[3]
    assert (translation.stats["from_memory"], translation.stats["translated"]) == (1, 3)
    if name == "phrase":
        assert (first, second) == ("red hound blue", "small big oak")


def test_only_new_lines_are_translated(trained, systems, tmp_path):
    system = systems["phrase"].with_options(beam=7)
    sources, targets = map(list, zip(*pairs(1200, seed=7), strict=True))
    first = trained.translate(system, sources, nbest=2)
    assert first.stats["translated"] == len(set(sources)) < len(sources)
    edited = ["fisch " * 7 + "hund", *sources[:0:-1]]
    second = trained.translate(system, edited, nbest=2)
    assert second.stats["translated"] == 1
    assert second.lines() == ["fish " * 7 + "dog", *targets[:0:-1]]
    second.save_nbest(tmp_path / "lists")
    best = dict(
        row.split(" ||| ")[:2] for row in (tmp_path / "lists").read_text().splitlines()[::-1]
    )
    assert [best[str(n)] for n in range(len(edited))] == second.lines()


def test_the_review_starts_with_faults_and_is_safe_in_a_spreadsheet(trained, systems, write):
    memory = write("memory.tsv", "=haus 100\t=house 1000\nalt\told\n")
    lines = [*(source for source, _ in pairs(28)), "alt", "=haus 100"]
    review = trained.translate(systems["neural"], lines, memory=memory).review
    assert len(review) >= 3
    reason = "A number differs: 100, 1000. It is from the memory"
    assert review[0] == mtfarm.Doubt(30, reason, "=haus 100", "=house 1000")
    assert 29 not in [doubt.line for doubt in review]
    review.save(path := memory.with_name("review.csv"))
    header, row, *_ = csv.reader(path.read_text("utf-8-sig").splitlines())
    assert (header[2:4], row[2:4]) == (["source", "translation"], ["'=haus 100", "'=house 1000"])


def test_a_saved_system_translates_the_same_elsewhere(trained, systems, farm, write, tmp_path):
    guides = {"glossary": write("g.tsv", "hund\thound\n"), "memory": write("m.po", PO)}
    system, lines = systems["combined"].with_options(**guides), ["haus", "rot hund", "alt fisch"]
    for _ in range(2):
        system.save(folder := tmp_path / "saved")
    loaded = farm.import_model(folder, langs=LANGS)
    assert farm.translate(loaded, lines).lines() == trained.translate(system, lines).lines()
    with pytest.raises(InputError, match="translates de→en"):
        farm.import_model(folder, langs=("en", "de"))
    with pytest.raises(InputError, match="Name a new folder"):
        system.save(tmp_path)


def test_a_saved_rescoring_or_combination_keeps_its_language_models(trained, systems, tmp_path):
    (lm,) = systems["phrase"].lms
    lm.save(tmp_path / "ours.arpa")
    members = [systems["phrase"], systems["neural"]]
    combined = trained.combine(members, trained.get("dev"), lms=lm, iterations=2)
    for system in systems["rescored"], combined:
        system.save(tmp_path / "saved")
        (loaded,) = trained.import_model(tmp_path / "saved", langs=LANGS).lms
        loaded.save(tmp_path / "loaded.arpa")
        assert (tmp_path / "loaded.arpa").read_text() == (tmp_path / "ours.arpa").read_text()


def test_search_settings_reach_the_system_that_is_rescored(trained, systems, tmp_path):
    def texts(system):
        trained.translate(system, ["klein rot hund alt haus"], nbest=4).save_nbest(tmp_path / "n")
        return {hypothesis.text for found in read_nbest(tmp_path / "n") for hypothesis in found}

    narrow = {"distortion_limit": 0, "table_limit": 1}
    theirs = texts(systems["phrase"].with_options(**narrow))
    assert texts(systems["rescored"].with_options(nbest=4, **narrow)) == theirs
    assert texts(systems["rescored"].with_options(nbest=4)) != theirs
    with pytest.raises(InputError, match="no setting length_penalty="):
        systems["rescored"].with_options(length_penalty=1)
    with pytest.raises(InputError, match=r"has only beam=.*member's table_limit="):
        systems["combined"].with_options(table_limit=1)


def test_lists_replace_no_input_and_have_links_or_say_why(trained, systems, write, tmp_path):
    source, memory = write("in.de", "haus\nrot hund\n"), write("memory.po", PO)
    translation = trained.translate(systems["phrase"], source, memory=memory)
    with pytest.raises(InputError, match="is an input"):
        translation.save_nbest(source)
    assert source.read_text() == "haus\nrot hund\n"
    translation.save_nbest(lists := tmp_path / "lists", links=True)
    assert [row.split("|||")[4] for row in lists.read_text().splitlines()] == ["", " 0-0 1-1"]
    corpus = trained.add_corpus(source, write("in.en", "house\nred dog\n"), langs=LANGS)
    theirs = write("theirs", "0 ||| house ||| lm= -1 ||| -1\n1 ||| red dog ||| lm= -2 ||| -2\n")
    for system in systems["neural"], trained.add_outputs({corpus: theirs}):
        with pytest.raises(InputError, match="Line 2 has no links"):
            trained.translate(system, source, memory=memory).save_nbest(lists, links=True)


def test_a_pretrained_model_translates_scores_and_is_tuned(trained, systems, tmp_path):
    toy_pretrained.save("marian", tmp_path / "marian")
    model, dev = trained.import_model(tmp_path / "marian", langs=LANGS), trained.get("dev")
    tuned = trained.train_nmt(trained.get("train"), dev, init=model, updates=3)
    (line,) = trained.translate(tuned, ["rot <b>hund</b> {name} 12345"]).lines()
    assert all(line.count(span) == 1 for span in ("<b>", "</b>", "{name}", "12345"))
    assert trained.rescore(systems["phrase"], [model], dev, nbest=3).stats["dev_bleu"] > 90
    with pytest.raises(InputError, match="not a model's folder"):
        trained.import_model(tmp_path, langs=LANGS)


def test_the_command_line_moves_a_system_and_translates_documents(systems, run, write, tmp_path):
    systems["phrase"].save(tmp_path / "saved")
    run("import", "saved", "--langs", *LANGS, "--name", "moved", "--home", "new")
    options = "--home", "new", "--glossary", write("terms.csv", b"hund;h\xf6und\n")
    assert "--glossary-encoding" in run("translate", "moved", *options, code=2).stderr
    options += "--glossary-encoding", "windows-1252"
    done = run("translate", "moved", write("a.po", PO), "-o", "out/", "--review", "r.csv", *options)
    assert 'msgstr "red höund"' in (tmp_path / "out/a.po").read_text()
    assert "1 segment (1 translated by the system)" in done.stderr
    assert (tmp_path / "r.csv").read_text("utf-8-sig").startswith('"file","line"')
    assert (
        run("translate", "moved", "--format", "html", *options, stdin="<p>rot").stdout == "<p>red"
    )
    assert "as CSV" in run("translate", "moved", *options[:3], write("t.xlsx", "PK"), code=2).stderr
