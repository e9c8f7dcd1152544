"""What a researcher meets in a notebook: tables, names, help, and guards against slips."""

import csv
import pydoc
import re
import warnings
from functools import partial
from importlib.metadata import version
from xml.etree import ElementTree

import pytest
import sacrebleu

import mtfarm
from mtfarm import InputError
from mtfarm.workers.job import KINDS
from mtfarm.workers.kinds.nmt.networks import undertraining_warnings

LANGS = {"langs": ("de", "en")}
SOURCE = [f"Das ist der Satz Nummer {n}" for n in range(30)]
GOOD = [f"This is the sentence number {n}" for n in range(30)]
BAD = [f"This is the sentence count {n}" for n in range(30)]
ODD = "=a_b & <50%|"


@pytest.fixture
def test(warm, write):
    files = write("test.de", "\n".join(SOURCE)), write("test.en", "\n".join(GOOD))
    return warm.add_corpus(*files, **LANGS)


@pytest.fixture
def systems(warm, write, test):
    return [warm.add_outputs({test: write("out", "\n".join(lines))}) for lines in (BAD, GOOD)]


def test_no_output_replaces_a_file_that_its_corpus_came_from(warm, test, systems, tmp_path):
    with mtfarm.connect(warm._session.settings.home) as later:
        translation = later.get(warm.translate(systems[0], test.source).wait().id)
        for save in translation.save, translation.save_nbest, warm.evaluate(systems, test).save:
            for name in "test.de", "test.en":
                with pytest.raises(InputError, match="is an input"):
                    save(tmp_path / name)
        assert (tmp_path / "test.en").read_text().splitlines() == GOOD
        with pytest.warns(UserWarning, match="kept as test.en.1.bak"):
            translation.save(tmp_path / "test.en", overwrite=True)
    assert (tmp_path / "test.en").read_text().splitlines() == BAD


def test_only_overwrite_lets_what_a_corpus_became_replace_its_files(warm, test, tmp_path):
    german, english, new = (tmp_path / name for name in ("test.de", "test.en", "new"))
    part, links = test.split(10)[1], warm.align(test)
    for save in [
        part.target.save,
        partial(part.save, new),
        partial(links.save, new, tmp_path / "other"),
        links.save_dictionary,
        warm.train_lm(part.target).save,
    ]:
        with pytest.raises(InputError, match="is an input"):
            save(english)
    assert (english.read_text().splitlines(), new.exists()) == (GOOD, False)
    links.save(new)
    with pytest.raises(InputError, match="is an input"):
        warm.import_alignment(test, new).save(new)
    with pytest.warns(UserWarning, match="was an input"):
        part.save(german, english, overwrite=True)
    assert english.read_text().splitlines() == part.target.lines()


def test_a_table_is_saved_as_its_suffix_says(warm, test, systems, tmp_path):
    scores = warm.evaluate({ODD: systems[0], "ours": systems[1]}, test, metrics=("bleu", "ter"))
    bleu = sacrebleu.corpus_bleu(BAD, [GOOD]).score

    def saved(suffix):
        scores.save(tmp_path / f"t.{suffix}")
        return (tmp_path / f"t.{suffix}").read_text("utf-8-sig")

    latex = saved("tex")
    assert rf"=a\_b \& \textless{{}}50\%\textbar{{}} & {bleu:.2f} $\pm$" in latex
    assert r"ours & \textbf{100.00} $\pm$ 0.00$^\dagger$ & \textbf{0.00}" in latex
    assert rf"| =a\_b \& \<50%\| | {bleu:.2f} ±" in saved("md")
    for suffix, delimiter in ("csv", ","), ("tsv", "\t"):
        row, _ = csv.DictReader(saved(suffix).splitlines(), delimiter=delimiter)
        assert (row["system"], float(row["bleu"])) == (f"'{ODD}", pytest.approx(bleu))
        assert row["bleu_signature"] == scores.signatures["bleu"]
    with pytest.raises(InputError, match="must end in"):
        saved("pdf")
    table = ElementTree.fromstring(scores._repr_html_().partition("<p>")[0])
    assert [row[0].text for row in table.iter("tr")] == ["system", ODD, "ours"]
    assert "95% bootstrap interval. p is against the first row." in str(scores)


def test_rows_of_one_name_differ_by_id(warm, test, systems):
    scores = warm.evaluate(systems, test, metrics="wer", significance="randomization")
    assert [row["system"] for row in scores.rows()] == [f"out ({s.id[:8]})" for s in systems]
    assert "ar:1000" in scores.signatures["wer"]
    with pytest.raises(InputError, match="add_outputs"):
        warm.evaluate(warm.translate(systems[0], test), test)


def test_lists_and_names_can_be_read(warm, test, write):
    lists = (f"{n} ||| A ||| f= 2 ||| -1\n{n} ||| b ||| f= 3 ||| -4\n" for n in range(30))
    system = warm.add_outputs({test: write("lists", "".join(lists))}, name="lists")
    pair = [mtfarm.Hypothesis("A", -1, {"f": 2}), mtfarm.Hypothesis("b", -4, {"f": 3})]
    assert warm.translate(system, test, nbest=2).nbest() == [pair] * 30
    row = {"name": "lists", "product": "system", "id": system.id, "status": "done"}
    assert row | {"project": "shared"} in warm.names()


def test_a_refusal_is_told_once(warm, test, caplog):
    parts = test.split(20, 20)
    with pytest.raises(InputError):
        parts[0].wait()
    while {part.status for part in parts} != {"failed"}:
        test.wait()
    test.wait()
    assert not caplog.records


def test_sides_that_look_mistaken_get_a_warning(warm, test, tmp_path):
    german, english = tmp_path / "test.de", tmp_path / "test.en"
    with pytest.warns(UserWarning, match="the same text"):
        warm.add_corpus(german, german, **LANGS)
    with pytest.warns(UserWarning, match="Swap the files"):
        warm.add_corpus(english, german, **LANGS)
    with warnings.catch_warnings(action="error"):
        warm.add_corpus(english, german, langs=("en", "de"))


@pytest.mark.parametrize(
    ("epochs", "updates", "minutes", "warned"),
    [(0.3, 100, 1, True), (1.5, 100, 1, False), (0.3, 100, None, False), (0.3, 100_000, 60, False)],
)
def test_only_a_network_that_barely_learned_gets_a_warning(epochs, updates, minutes, warned):
    recipe = {"minutes": minutes, "batch_tokens": 1024}
    stats = {"epochs": epochs, "updates": updates, "recipe": recipe}
    assert ("barely learned" in str(undertraining_warnings(stats))) == warned


def test_help_and_bars_are_in_a_users_words(warm):
    assert re.search(r"max_phrase_length=\d", pydoc.render_doc(warm.train_phrase))
    assert "arch='encdec'" in pydoc.render_doc(warm.score_phrases)
    assert mtfarm.__version__ == version("mtfarm")
    own = [kind for kind in KINDS.values() if kind.__module__.startswith("mtfarm")]
    assert [kind.kind for kind in own if not kind.title] == []
