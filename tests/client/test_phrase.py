"""Training, tuning, importing and exporting phrase-based systems through the public API."""

import subprocess
import sys
from itertools import pairwise

import pytest
import sqlalchemy as sa

import mtfarm
from mtfarm import InputError
from mtfarm.core.translate.moses_nbest import read_nbest

TUNING = {"iterations": 4, "nbest": 30, "restarts": 3}


@pytest.fixture(scope="module")
def system(warm, captions):
    return warm.train_phrase(captions(warm, "train", 3000), name="phrases")


@pytest.fixture(scope="module")
def dev(warm, captions):
    return captions(warm, "dev", 150)


@pytest.fixture(scope="module")
def raw(warm, captions):
    return warm.train_phrase(captions(warm, "train", 3000, tokenized=False))


def lists_of(translation, path, **options):
    translation.save_nbest(path, **options)
    return list(read_nbest(path))


def test_tuning_raises_dev_bleu_to_what_it_reports(warm, system, dev):
    tuned = warm.tune(system, dev, **TUNING)
    before, after = warm.evaluate([system, tuned], dev, metrics="bleu").rows()
    assert ["tuned on" in str(row["warnings"]) for row in (before, after)] == [False, True]
    assert tuned.stats["iterations"][0]["bleu"] == pytest.approx(before["bleu"])
    assert tuned.stats["dev_bleu"] == pytest.approx(after["bleu"])
    assert after["bleu"] > before["bleu"] + 0.5 > 20
    assert tuned.stats["weights"]["unknown"] == 1


def test_each_iteration_is_jobs_and_has_a_row_of_nbest_lists(warm, system, dev):
    tuned = warm.tune(system, dev, **TUNING).wait()
    steps = tuned.lineage()
    listed = warm._session.database.execute(sa.text("SELECT job_id FROM nbest_lists"))
    lists = [step["id"] for step in steps if step["id"] in {row.job_id for row in listed}]
    optimized = [step for step in steps if step["kind"] == "optimize"]
    assert len(lists) == len(optimized) == len(tuned.stats["iterations"]) > 1
    assert (warm.get(lists[-1]).lang, len(warm.get(lists[-1]).lines())) == ("en", 150)


def test_a_shared_farm_gives_the_same_weights(warm, system, dev, captions, cluster):
    cluster.worker("cpu", slots=1)
    with mtfarm.connect() as farm:
        shared = farm.train_phrase(captions(farm, "train", 3000))
        stats = farm.tune(shared, captions(farm, "dev", 150), **TUNING).stats
    assert stats == warm.tune(system, dev, **TUNING).stats


def test_lists_are_distinct_and_have_features_that_add_up_and_links(warm, system, tmp_path):
    translation = warm.translate(system, ["ein hund läuft durch xyzzy .", ""], nbest=20)
    found, blank = lists_of(translation, tmp_path / "lists", links=True)
    assert (len({h.text for h in found}), [h.text for h in blank]) == (20, [""])
    weights = system.stats["weights"]
    for hypothesis in found:
        total = sum(weights[name] * value for name, value in hypothesis.features.items())
        assert total == pytest.approx(hypothesis.score, abs=1e-2)
        assert (4, hypothesis.text.split().index("xyzzy")) in hypothesis.links
    assert all(a.score >= b.score for a, b in pairwise(found))


def test_raw_text_keeps_its_placeholders_capitals_and_layout(warm, raw):
    source = ["- Ein Hund läuft. Zwei Männer sitzen auf %(name)s.", "<b>EIN HUND.</b>"]
    first, second = warm.translate(raw, source).lines()
    assert first.startswith("- A dog ") and ". Two men " in first and "%(name)s" in first
    assert second == "<b>A DOG.</b>"


def test_tags_and_brackets_keep_their_words(warm, raw):
    source = ["Ein <b>Mann</b> läuft.", "Ein [Hund](http://x.org) läuft.", "Ein (Hund) läuft."]
    bold, link, aside = warm.translate(raw, source)
    assert "<b>man</b>" in bold and "[dog](http://x.org)" in link and "(dog)" in aside


@pytest.mark.filterwarnings("ignore:.*too small or too repetitive")
@pytest.mark.parametrize(
    "pairs", [{"Haus": "house"}, {"das Haus": "the house"}, {"a b": "v w", "c": "x", "d e": "y z"}]
)
def test_the_smallest_corpora_are_learned(warm, write, pairs):
    sides = write("a.de", "\n".join(pairs)), write("a.en", "\n".join(pairs.values()))
    system = warm.train_phrase(warm.add_corpus(*sides, langs=("de", "en"), tokenized=True))
    assert warm.translate(system, list(pairs)).lines() == list(pairs.values())
    assert any("discounts of 1-grams" in warning for warning in system.stats["warnings"])


def test_a_systems_models_are_those_of_the_separate_calls(warm, system, captions):
    corpus = captions(warm, "train", 3000)
    (lm,) = warm.get("phrases").lms
    assert lm.id == warm.train_lm(corpus.target).id
    two = warm.train_phrase(corpus, lms=[lm, warm.train_lm(corpus.target, 2)], reordering=False)
    assert [len(model.stats["ngrams"]) for model in two.with_options(beam=5).lms] == [5, 2]
    assert {"lm0", "lm1"} <= two.stats["weights"].keys()
    assert warm.translate(two, ["ein hund ."]).lines() == ["a dog ."]


def test_a_model_saved_for_moses_imports_and_translates_alike(warm, system, dev, tmp_path):
    system.save(tmp_path / "model", format="moses")
    again = warm.import_moses(tmp_path / "model/moses.ini", langs=("de", "en"))
    ours, theirs = (lists_of(warm.translate(s, dev), tmp_path / "lists") for s in (system, again))
    assert [found[0].text for found in theirs] == [found[0].text for found in ours]
    assert [f[0].score for f in theirs] == pytest.approx([f[0].score for f in ours], abs=2e-3)


@pytest.mark.filterwarnings("ignore:.*(<unk>|as KenLM does|only words)")
def test_mosess_models_give_mosess_translations(warm, data, tmp_path):
    folder = data / "moses-model"
    french = warm.import_moses(folder / "fr-en/moses.ini", langs=("fr", "en"))
    lists = lists_of(warm.translate(french, folder / "fr-en/input.fr"), tmp_path / "lists")
    expected = (folder / "fr-en/expected.txt").read_text()
    assert len(lists) == 5
    for number, (best,) in enumerate(lists, 1):
        assert f"TRANSLATION_{number}={best.text}" in expected
        score = expected.split(f"SCORE_{number} = ")[1].split()[0]
        assert best.score == pytest.approx(float(score), abs=2e-3)
    german = warm.import_moses(folder / "de-en/moses.ini", langs=("de", "en"))
    words = [token.split("|")[0] for token in (folder / "de-en/input.de").read_text().split()]
    (line,) = warm.translate(german, [" ".join(words)])
    assert f"TRANSLATION_0={line}" in (folder / "de-en/expected.txt").read_text()


def test_a_lattice_has_the_translation_as_its_best_path(warm, raw, tmp_path):
    raw.save_lattice("Ein Hund sitzt auf {name}.", tmp_path / "best.fst", margin=0)
    *arcs, _ = (line.split("\t") for line in (tmp_path / "best.fst").read_text().splitlines())
    path = " ".join(arc[2] for arc in arcs).replace(" ￭", "")
    (line,) = warm.translate(raw, ["Ein Hund sitzt auf {name}."])
    assert path == line[0].lower() + line[1:]
    assert "{name}\t" in (tmp_path / "best.fst.syms").read_text()
    raw.save_lattice("Ein Hund.", tmp_path / "all.dot")
    assert (tmp_path / "all.dot").read_text().startswith("digraph")
    with pytest.raises(InputError, match="of one sentence"):
        raw.save_lattice("Ein Hund. Zwei Hunde.", tmp_path / "two.dot")


def test_saving_loads_no_numba_into_the_client(warm, system, tmp_path):
    code = f"""import mtfarm, sys
system = mtfarm.connect({str(warm._session.settings.home)!r}).get({system.wait().id!r})
system.lms[0].save("lm.arpa")
assert "numba" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True)
    assert (tmp_path / "lm.arpa").read_text().endswith("\\end\\\n")


def test_each_engine_refuses_what_only_the_other_has(warm, system, dev, trained, tmp_path):
    toy = trained.get("toy")
    with pytest.raises(InputError, match="no feature weights"):
        trained.tune(toy, trained.get("dev"))
    with pytest.raises(InputError, match="Only a phrase-based or hierarchical"):
        toy.save(tmp_path, format="moses")
    with pytest.raises(InputError, match="init must be a neural system"):
        warm.train_nmt(dev, dev, init=system)
