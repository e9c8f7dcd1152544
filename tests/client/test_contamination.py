"""An evaluation warns of each way in which a system has seen its corpus."""

import pytest
import toy_text

from mtfarm.handles import contamination

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(discounts|reversed scorer|cut off|ended no|Each dev)"
)

PAIRS = [pair for pair in dict.fromkeys(toy_text.pairs(400, seed=7)) if pair[0].count(" ") > 2]
TRAIN, DEV, TEST = PAIRS[:100], PAIRS[100:120], PAIRS[120:140]


@pytest.fixture
def add(warm, write):
    def add(pairs):
        file = write("pairs.tsv", "".join(f"{source}\t{target}\n" for source, target in pairs))
        return warm.add_corpus(file, langs=("de", "en"))

    return add


@pytest.fixture
def doubts(warm, add):
    """The warnings beside a system's score on `TEST`. The clean system beside it has none."""

    def doubts(system):
        clean, row = warm.evaluate([warm.train_phrase(add(TRAIN)), system], add(TEST)).rows()
        assert clean["warnings"] == []
        return " ".join(row["warnings"])

    return doubts


def test_a_memory_that_holds_test_pairs_even_in_a_member(warm, add, doubts):
    plain = warm.train_phrase(add(TRAIN))
    knowing = plain.with_options(memory=add(DEV + TEST[:5]))
    assert doubts(knowing) == "Its memory holds 5 of the 20 sentences."
    combined = warm.combine([plain, knowing], add(DEV), method="mbr", iterations=2)
    assert doubts(combined) == "Its memory holds 5 of the 20 sentences."


def test_a_language_model_of_the_references(warm, add, doubts):
    system = warm.train_phrase(add(TRAIN), lms=[warm.train_lm(add(TRAIN + TEST).target)])
    assert doubts(system) == "One of its models was trained on 20 of the 20 references."


def test_references_that_were_back_translated(warm, add, doubts):
    synthetic = [(f"{source} {source}", target) for source, target in TEST[:4]]
    assert "trained on 4 of the 20 references" in doubts(warm.train_phrase(add(TRAIN + synthetic)))


def test_training_on_whole_pairs_is_told_once(warm, add, doubts):
    system = warm.train_phrase(add(TRAIN + TEST[:4]))
    assert doubts(system) == "It was trained on 4 of the 20 sentences."


def test_a_selection_for_the_test_set(warm, add, doubts):
    system = warm.train_phrase(warm.select(add(TRAIN), like=add(TEST), words=300))
    assert "selected to resemble 20 of the 20 sentences" in doubts(system)
    system = warm.train_phrase(warm.select(add(TRAIN), like=add(TEST), method="random", words=300))
    assert doubts(system) == ""


def test_a_dev_set_that_overlaps_the_test_set(warm, add, doubts):
    shouted = [(source.upper(), target) for source, target in TEST[:3]]
    system = warm.tune(warm.train_phrase(add(TRAIN)), add(DEV + shouted), iterations=2)
    assert "tuned on 3 of the 20 sentences" in doubts(system)


def test_the_sample_that_train_takes_of_a_large_dev_set(warm, add):
    dev = add(PAIRS[100:] * 30)
    best = warm.train(add(TRAIN), dev=dev, test=add(TEST), engines="phrase", minutes=0.1)
    assert best.stats["dev"] != dev.id
    (row,) = warm.evaluate(best, add(PAIRS[100:])).rows()
    assert any("tuned on" in text for text in row["warnings"])


def test_a_reversed_scorer_and_a_network_s_dev_set(warm, add, doubts):
    tiny = {"size": "tiny", "updates": 1}
    back = warm.train_nmt(add(TRAIN + TEST[:6]).reversed(), add(TEST[10:12]).reversed(), **tiny)
    found = doubts(warm.rescore(warm.train_phrase(add(TRAIN)), [back], add(DEV), nbest=2))
    assert "trained on 6 of the 20 references" in found
    assert "validated on 2 of the 20 sentences" in found


def test_of_a_long_text_chunks_from_all_over_are_read(warm, add, doubts, monkeypatch):
    monkeypatch.setattr(contamination, "MAX_CHUNKS", 2)
    text = (add(TRAIN[:50]) + add(TEST[:7]) + add(TEST[7:10]) + add(TRAIN[50:])).target
    system = warm.train_phrase(add(TRAIN), lms=[warm.train_lm(text)])
    assert "trained on at least 3 of the 20 references" in doubts(system)


def test_a_text_that_is_gone_does_not_keep_the_scores_from_being_read(warm, add, doubts):
    dev = add(DEV[:9] + TEST[:1])
    system = warm.tune(warm.train_phrase(add(TRAIN)), dev, iterations=2)
    assert "tuned on 1 of" in doubts(system)
    warm._session.store.remove(dev._result["sides"][0]["chunks"][0]["file"]["path"])
    assert doubts(system) == ""
