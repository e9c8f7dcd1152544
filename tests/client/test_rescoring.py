"""Neural language models, interpolation, rescoring and others' outputs through the public API."""

import gzip
from collections import Counter

import pytest
import toy_text

import mtfarm
from mtfarm import InputError
from mtfarm.core.translate.moses_nbest import read_nbest
from mtfarm.db import views

pytestmark = pytest.mark.filterwarnings("ignore:.*(the discounts|reversed scorer|in lower case)")

QUICK = {"nbest": 30, "restarts": 2}
TINY = {"size": "tiny", "updates": 120, "batch_tokens": 400}


@pytest.fixture(scope="module")
def train(warm, captions):
    return captions(warm, "train", 3000)


@pytest.fixture(scope="module")
def dev(warm, captions):
    return captions(warm, "dev", 150)


@pytest.fixture(scope="module")
def phrase(warm, train):
    return warm.train_phrase(train)


@pytest.fixture(scope="module")
def brnn(warm, train, dev):
    return warm.train_neural_lm(train.target, dev.target, name="brnn", **TINY)


@pytest.fixture(scope="module")
def rnn(warm, train, dev):
    return warm.train_neural_lm(train.target, dev.target, arch="rnn", vocabulary=300, **TINY)


def bleu(farm, system, corpus, metric="bleu"):
    return farm.evaluate(system, corpus, metrics=metric).rows()[0][metric]


def lists_of(translation, path):
    translation.save_nbest(path)
    return list(read_nbest(path))


def test_perplexity_on_a_fixed_vocabulary_and_of_a_bidirectional_model(warm, train, dev, brnn, rnn):
    ngrams = [warm.train_lm(train.target, n, vocabulary=rnn) for n in (1, 5)]
    unigram, five, neural = (warm.perplexity(lm, dev.target).stats for lm in (*ngrams, rnn))
    assert unigram["unknown"] == five["unknown"] == neural["unknown"] > 0
    assert neural["perplexity"] < unigram["perplexity"] / 2
    assert not neural["pseudo"]
    assert (
        warm.train_neural_lm(dev.target, dev.target, size="tiny", updates=1).stats["dev_overlap"]
        == 150
    )
    whole = warm.perplexity(warm.train_lm(train.target), dev.target, vocabulary=rnn).stats
    assert whole["unknown"] == neural["unknown"]
    assert whole["perplexity"] == pytest.approx(five["known_perplexity"], rel=0.1)
    with pytest.warns(UserWarning, match="pseudo-perplexity"):
        assert warm.perplexity(warm.get("brnn"), dev.target).stats["pseudo"]


def test_an_interpolation_that_is_fitted_beats_its_members(warm, train, dev, rnn, brnn):
    members = [rnn, warm.train_lm(train.target, vocabulary=rnn)]
    mixed = warm.interpolate(members, dev=dev.target)
    found = [warm.perplexity(lm, dev.target).stats["perplexity"] for lm in (mixed, *members)]
    assert found[0] < min(found[1:])
    only = warm.interpolate(members, weights=[0, 5])
    assert warm.perplexity(only, dev.target).stats["perplexity"] == pytest.approx(found[2])
    with pytest.raises(InputError, match="cannot choose weights"):
        warm.interpolate([brnn, rnn], dev=dev.target).wait()


@pytest.mark.parametrize("use", ["added", "replacing", "interpolated"])
def test_a_rescored_system_translates_dev_as_its_stats_say(warm, phrase, brnn, dev, use, tmp_path):
    scorer = warm.interpolate([brnn, phrase.lms[0]]) if use == "interpolated" else brnn
    replace = None if use == "added" else "lm0"
    system = warm.rescore(phrase, [scorer], dev, replace=replace, **QUICK)
    stats = system.stats
    assert stats["dev_bleu"] == pytest.approx(bleu(warm, system, dev))
    assert stats["base_bleu"] == pytest.approx(bleu(warm, phrase, dev))
    assert stats["oracle_bleu"] > stats["dev_bleu"] > stats["base_bleu"]
    assert ("lm0" in stats["weights"], bool(stats["interpolation"])) == (
        not replace,
        use == "interpolated",
    )
    found, blank = lists_of(
        warm.translate(system, ["ein hund läuft .", ""], nbest=5), tmp_path / "n"
    )
    assert (len(found), blank[0].text) == (5, "")
    for hypothesis in found:
        total = sum(stats["weights"][name] * value for name, value in hypothesis.features.items())
        assert hypothesis.score == pytest.approx(total, abs=1e-3)


def test_a_scorer_s_feature_is_its_log_probability(warm, phrase, dev, tmp_path):
    system = warm.rescore(phrase, phrase.lms, dev, **QUICK)
    (found,) = lists_of(warm.translate(system, ["zwei männer spielen ."], nbest=30), tmp_path / "n")
    assert [h.features["scorer0"] for h in found] == pytest.approx(
        [h.features["lm0"] for h in found], rel=1e-5
    )


@pytest.mark.parametrize(
    ("method", "metric"), [("simplex", "ter"), ("mira", "chrf"), ("pro", "bleu")]
)
def test_every_tuner_and_metric_tunes_and_rescores(warm, phrase, brnn, dev, method, metric):
    settings, sign = {"method": method, "metric": metric, **QUICK}, -1 if metric == "ter" else 1
    before = bleu(warm, phrase, dev, metric)
    for system in (
        warm.tune(phrase, dev, iterations=3, **settings),
        warm.rescore(phrase, brnn, dev, **settings),
    ):
        after = bleu(warm, system, dev, metric)
        assert system.stats[f"dev_{metric}"] == pytest.approx(after)
        assert sign * after > sign * before


def test_scores_and_lists_are_shared_and_rescorings_nest(warm, phrase, brnn, rnn, dev):
    def steps(system, kind):
        return {step["id"] for step in system.wait().lineage() if step["kind"] == kind}

    first = warm.rescore(phrase, brnn, dev, **QUICK)
    second = warm.rescore(phrase, [rnn, brnn], dev, seed=2, **QUICK)
    assert steps(first, "translate_shard") == steps(second, "translate_shard")
    assert set() < steps(first, "score_shard") < steps(second, "score_shard")
    nested = warm.rescore(first, rnn, dev, **QUICK)
    assert {"scorer0", "scorer1"} < nested.stats["weights"].keys()
    assert bleu(warm, nested, dev) == pytest.approx(nested.stats["dev_bleu"])
    retuned = warm.tune(first, dev, iterations=2, **QUICK)
    assert retuned.stats["dev_bleu"] >= first.stats["dev_bleu"]
    assert bleu(warm, first.with_options(nbest=2), dev) < first.stats["dev_bleu"]


def test_on_a_shared_farm_decoding_and_scoring_take_their_own_queues(captions, cluster):
    cluster.worker("cpu", slots=1)
    cluster.worker("gpu")
    with mtfarm.connect() as farm:
        train, dev = captions(farm, "train", 500), captions(farm, "dev", 30)
        lm = farm.train_neural_lm(train.target, dev.target, size="tiny", updates=5)
        system = farm.rescore(
            farm.train_phrase(train), [lm, farm.train_lm(train.target, 2)], dev, **QUICK
        )
        translation = farm.translate(system, ["ein hund ."]).wait()
        jobs = (views.job(farm._session.database, step["id"]) for step in translation.lineage())
        queues = Counter((job.kind, job.queue) for job in jobs)
    assert queues["score_shard", "gpu"] == queues["score_shard", "cpu"] == 2
    assert (queues["translate_shard", "cpu"], queues["rerank_shard", "cpu"]) == (2, 1)


def test_neural_systems_score_in_both_directions_and_choose_the_translation(trained, write):
    """The lists' own features are useless, and their first hypotheses wrong."""
    dev, test, toy = map(trained.get, ("dev", "test", "toy"))
    back = trained.train_nmt(
        trained.get("train").reversed(), dev.reversed(), size="tiny", updates=400, batch_tokens=200
    )

    def nbest(corpus):
        lines = [
            f"{n} ||| {text} ||| rank= {-rank} ||| {-rank}\n"
            for n, right in enumerate(corpus.target)
            for rank, text in enumerate(
                [
                    *(f"{w} {right.partition(' ')[2]}" for w in toy_text.ENGLISH[: n % 4 + 1]),
                    right,
                    f"{right} fish",
                ]
            )
        ]
        return write(f"{corpus.name}.nbest", "".join(lines))

    theirs = trained.add_outputs({dev: nbest(dev), test: nbest(test)})
    assert bleu(trained, theirs, test) < 75
    for scorer in toy, back:
        assert bleu(trained, trained.rescore(theirs, scorer, dev), test) > 90
    channel = trained.rescore(toy, back, dev, nbest=4)
    assert channel.stats["dev_bleu"] >= channel.stats["base_bleu"]
    assert "{name}" in trained.translate(channel, ["rot {name} hund"]).lines()[0]


def test_moses_s_lists_are_retuned_to_its_own_optimum(warm, data, write):
    folder = data / "moses-mert"
    source = write("source", "".join(f"phrase {n}\n" for n in range(10)))
    dev = warm.add_corpus(source, folder / "reference.en", langs=("fr", "en"), tokenized=True)
    moses = warm.add_outputs({dev: folder / "nbest.1.gz"})
    assert (moses.stats["hypotheses"], len(moses.stats["features"])) == (1000, 14)
    system = warm.rescore(moses, [], dev, method="mert")
    assert bleu(warm, system, dev) == pytest.approx(system.stats["dev_bleu"])
    assert system.stats["dev_bleu"] > 30
    replaced = warm.rescore(moses, warm.train_lm(dev.target), dev, replace="lm", method="mert")
    assert replaced.stats["dev_bleu"] > 30
    assert not {"lm", "base_score"} & replaced.stats["weights"].keys()


def test_outputs_answer_by_line_number_and_by_text(warm, write):
    source, target = write("a.de", "ja\nnein\nja\ngut\n"), write("a.en", "yes\nno\nyes\ngood\n")
    corpus = warm.add_corpus(source, target, langs=("de", "en"))
    system = warm.add_outputs({corpus: write("out.gz", gzip.compress(b"yes\r\nno\r\naye\r\n\r\n"))})
    assert warm.translate(system, corpus).lines() == ["yes", "no", "aye", ""]
    assert warm.translate(system, ["gut", "ja", "", "nein"]).lines() == ["", "yes", "", "no"]
    other = warm.add_corpus(source, source, langs=("de", "en"))
    with pytest.raises(InputError, match="same source"):
        warm.add_outputs({corpus: target, other: source}).wait()
    one = warm.add_corpus(
        line := write("one", "0 ||| eins ||| LM0= 1 ||| 1\n"), line, langs=("de", "en")
    )
    with pytest.warns(UserWarning, match="Only some of the files have LM0"):
        warm.add_outputs({corpus: target, one: line}).wait()
    with pytest.raises(InputError, match="no translation of 'neu'"):
        warm.translate(system, ["ja", "neu"]).wait()
    with pytest.raises(InputError, match="has 1 n-best list and"):
        warm.add_outputs({corpus: write("short", "0 ||| yes ||| f= 1 ||| 1\n")})
    with pytest.raises(InputError, match="bad, line 2"):
        warm.add_outputs({corpus: write("bad", "0 ||| yes ||| f= 1 ||| 1\n1 ||| no\n")})


@pytest.mark.parametrize(
    ("lines", "doubt"),
    [
        (["It &apos;s a house."], "Moses's escapes"),
        (["It|P is|V a|D house|N"], "factors"),
        (["it is a house."], "lower case"),
        (["Es ist ein Haus."], "equal their source"),
        (["0 ||| It is. ||| f= 1 ||| 1", "0 ||| It is a house. ||| f= 2 ||| 2"], "Scores rise"),
        (["0 ||| It is. ||| f= 1 2 ||| 2", "0 ||| It is a house. ||| f= 2 ||| 1"], "one value"),
    ],
)
def test_outputs_that_look_wrong_get_a_warning(warm, write, lines, doubt):
    sides = write("de", "Es ist ein Haus."), write("en", "It is a house.")
    corpus = warm.add_corpus(*sides, langs=("de", "en"))
    with pytest.warns(UserWarning, match=doubt):
        warm.add_outputs({corpus: write("out", "\n".join(lines))}).wait()


def test_a_reversed_scorer_is_known_between_varieties_of_one_language(farm, write):
    corpus = farm.add_corpus(
        write("a", "color\n"), write("b", "colour\n"), langs=("en-US", "en-GB")
    )
    there, back = (farm.train_nmt(c, c, size="tiny") for c in (corpus, corpus.reversed()))
    rescored = farm.rescore(there, [there, back], corpus)
    assert views.job(farm._session.database, rescored.id).params["roles"] == ["direct", "channel"]
    for handle in rescored, there, back:
        handle.cancel()


def test_what_does_not_fit_is_refused_at_the_call(warm, phrase, brnn, train, dev, tmp_path):
    german = warm.train_lm(train.source)
    for call, message in [
        (lambda: warm.rescore(phrase, [german], dev), "languages don't match"),
        (lambda: warm.rescore(phrase, [phrase], dev), "language model or a neural system"),
        (lambda: warm.rescore(phrase, [], dev, replace="lm0"), "needs a scorer"),
        (lambda: warm.rescore(phrase, brnn, dev, replace="lm7").wait(), "It has: tm0"),
        (lambda: warm.interpolate([brnn]), "at least two"),
        (lambda: warm.interpolate([brnn, german]), "languages don't match"),
        (lambda: warm.interpolate([brnn, brnn], weights=[1]), "must be 2 numbers"),
        (lambda: warm.train_phrase(train, lms=[brnn]), "Use it in rescore"),
        (lambda: warm.train_neural_lm(train.target, dev.target, arch="lstm"), "brnn, rnn"),
        (lambda: warm.train_neural_lm(train, dev), "corpus.target"),
        (lambda: brnn.save(tmp_path / "lm.arpa"), "saved as ARPA"),
        (lambda: warm.add_outputs({"dev.de": "dev.out"}), "must be a Corpus"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
