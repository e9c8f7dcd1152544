"""Training, translating and evaluating through the public API."""

import pytest
import sacrebleu
import sqlalchemy as sa
from toy_text import pairs, write_corpus

import mtfarm
from mtfarm import InputError


@pytest.fixture
def toy(trained):
    return trained.get("toy")


def query(farm, sql):
    return farm._session.database.execute(sa.text(sql))


def test_shards_give_one_line_for_each_line_in_order(trained, toy):
    source, expected = map(list, zip(*pairs(1200, seed=5), strict=True))
    source[600:600] = expected[600:600] = ["", "***", "https://example.org/a?b=1"]
    translation = trained.translate(toy, source)
    lines = translation.lines()
    assert (len(lines), lines[600:603]) == (1203, source[600:603])
    assert sum(map(str.__eq__, lines, expected)) > 0.8 * len(lines)
    assert (translation.stats["shards"], translation.failures) == (3, [])


def test_a_file_a_text_a_corpus_and_a_list_are_translated_once(trained, toy, tmp_path):
    test = trained.get("test")
    test.source.save(path := tmp_path / "test.de")
    sources = [test, path, trained.add_text(path, lang="de"), test.source.lines()]
    translations = [trained.translate(toy, source).wait() for source in sources]
    assert len({t.id for t in translations}) == 2
    assert [t.stats["translated"] for t in translations[1:]] == [0, 0, 0]
    translations[0].save(tmp_path / "test.en")
    assert (tmp_path / "test.en").read_text().splitlines() == translations[3].lines()


def test_nothing_translates_to_nothing(trained, toy):
    assert trained.translate(toy, []).lines() == []


def test_running_the_script_again_runs_no_job(trained, toy, tmp_path):
    def script():
        train = trained.add_corpus(*write_corpus(tmp_path, 1500), langs=("de", "en"))
        settings = {"size": "tiny", "updates": 400, "batch_tokens": 200}
        system = trained.train_nmt(train, trained.get("dev"), priority=3, **settings)
        assert system.id == toy.id
        return trained.evaluate(system, trained.get("test")).rows()

    first, attempts = script(), query(trained, "SELECT sum(attempt) FROM jobs")
    assert (script(), query(trained, "SELECT sum(attempt) FROM jobs")) == (first, attempts)


def test_other_options_retrain_nothing(trained, toy):
    greedy = toy.with_options(beam=1)
    assert greedy.status == "done"
    assert trained.translate(greedy, ["rot hund"]).lines() == ["red dog"]
    with pytest.raises(InputError, match="beam must be"):
        toy.with_options(beam=0)


def test_nbest_lists_are_saved_in_moses_format_and_have_a_row(trained, toy, tmp_path):
    translation = trained.translate(toy, ["rot hund", "alt haus"], nbest=3)
    translation.save_nbest(tmp_path / "nbest")
    rows = [line.split(" ||| ") for line in (tmp_path / "nbest").read_text().splitlines()]
    assert [row[0] for row in rows] == list("000111")
    assert [rows[0][1], rows[3][1]] == translation.lines()
    assert rows[0][2].split()[::2] == ["nmt=", "pieces=", "words="]
    assert float(rows[0][3]) >= float(rows[1][3]) >= float(rows[2][3])
    sql = f"SELECT system_id, size, hypotheses FROM nbest_lists WHERE job_id = '{translation.id}'"
    assert query(trained, sql) == [(toy.id, 3, 6)]


def test_an_evaluation_has_sacrebleus_scores_for_several_references(trained, toy, write):
    test = trained.get("test")
    second = write("second.en", "\n".join(f"the {line}" for line in test.target))
    corpus = trained.add_corpus(test.source, [test.target, second], langs=("de", "en"))
    evaluation = trained.evaluate([toy, toy.with_options(beam=1)], corpus, name="scores")
    output = trained.translate(toy, test).lines()
    references = [test.target.lines(), second.read_text().splitlines()]
    first, other = evaluation.rows()
    for metric in ("bleu", "chrf", "ter"):
        expected = getattr(sacrebleu, f"corpus_{metric}")(output, references).score
        assert first[metric] == pytest.approx(expected)
    assert (first["system"], first["bleu_p"], other["system"]) == ("toy", None, "toy beam=1")
    assert 0 < other["bleu_p"] <= 1
    assert "nrefs:2" in evaluation.signatures["bleu"]
    assert f"{first['bleu']:.2f}" in str(evaluation)
    assert trained.get("scores").rows() == evaluation.rows()
    assert len(query(trained, f"SELECT * FROM evaluations WHERE job_id = '{evaluation.id}'")) == 6


def test_a_misleading_score_has_a_warning(trained, toy, write):
    dev = trained.get("dev")
    capitals = write("capitals.en", "\n".join(line.title() for line in dev.target))
    corpus = trained.add_corpus(dev.source, capitals, langs=("de", "en"))
    seen = sum(source in dict(pairs(1500)) for source in dev.source)
    table = str(trained.evaluate(toy, corpus, metrics="bleu"))
    assert "in lower case" in table
    assert f"It was trained on {seen} of the 40 sentences" in table


def test_fine_tuning_starts_from_the_system_and_warns_of_dev_overlap(trained, toy):
    dev = trained.get("dev")
    with pytest.warns(UserWarning, match="has 40 of the 40 dev sentences"):
        tuned = trained.train_nmt(dev, dev, init=toy, updates=2).wait()
    assert tuned.stats["dev_bleu"] > 80
    assert toy.id in [step["id"] for step in tuned.lineage()]


def test_a_translation_is_a_side_of_a_corpus(trained, toy):
    source = trained.get("dev").source
    synthetic = trained.add_corpus(trained.translate(toy, source), source, langs=("en", "de"))
    assert synthetic.stats["lines"] == 40


def test_a_handle_times_out_and_cancels(trained):
    endless = trained.train_nmt(
        trained.get("train"), trained.get("dev"), updates=10**8, size="tiny"
    )
    with pytest.raises(TimeoutError):
        endless.wait(timeout=0.1)
    endless.cancel()
    assert endless.status == "cancelled"
    with pytest.raises(mtfarm.JobFailed, match="was cancelled"):
        endless.wait()


def test_sources_that_do_not_fit_are_refused(trained, toy, farm, write):
    mistakes = {
        "put it in a list": "Das ist ein Satz.",
        "languages don't match": trained.get("test").target,
        "is tokenized": trained.add_text(write("a.de", "rot"), lang="de", tokenized=True),
        "another farm": farm.add_text(write("a.de", "rot"), lang="de"),
        "not a string": ["rot", None],
    }
    for message, source in mistakes.items():
        with pytest.raises(InputError, match=message):
            trained.translate(toy, source)
