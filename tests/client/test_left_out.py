"""Training warns when it leaves out much of its data, or builds less than it could have."""

import pytest
import toy_text

import mtfarm
from mtfarm.core.auto.budget import AutoSettings, Budget, Capacity
from mtfarm.core.select.dropped_data import lost_in_cleaning

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(discounts|left out|barely learned|no (word )?links|too few for good)"
)

PAIRS = toy_text.pairs(200)


def paragraphs(count, repeats):
    """Each has at least twice that many words."""
    return [tuple(" ".join([side] * repeats) for side in pair) for pair in PAIRS[:count]]


def table(write, pairs, name="pairs.tsv"):
    return write(name, "".join(f"{source}\t{target}\n" for source, target in pairs))


def add(farm, write, pairs):
    return farm.add_corpus(table(write, pairs), langs=("de", "en"))


def losses(handle):
    return [text for text in handle.stats["warnings"] if "left out" in text]


def test_neural_training_counts_the_long_pairs_against_the_corpus_s_lines(trained, write):
    # A line that is kept gives ten sentences, which must not dilute the share.
    kept = [tuple("</p><p>".join([side] * 10) for side in pair) for pair in PAIRS[:90]]
    corpus, dev = add(trained, write, kept + paragraphs(10, 250)), add(trained, write, PAIRS[-3:])
    with pytest.warns(UserWarning, match=r"10 of the 100 pairs \(10%\) were left out"):
        trained.train_nmt(corpus, dev, size="tiny", updates=1).wait()
    text = add(trained, write, PAIRS[:90] + paragraphs(10, 250)).target
    with pytest.warns(UserWarning, match=r"10 of the 100 sentences \(10%\) were left out"):
        trained.train_neural_lm(text, dev.target, size="tiny", updates=1).wait()
    few = add(trained, write, kept + paragraphs(1, 250))
    assert not losses(trained.train_nmt(few, dev, size="tiny", updates=1))


def test_a_table_s_alignment_tells_of_the_pairs_that_have_no_links(warm, write):
    system = warm.train_phrase(add(warm, write, PAIRS[:90] + paragraphs(10, 300)))
    assert "Pairs with over 500 tokens on a side have no links: 10." in system.stats["warnings"]
    corpus, links = add(warm, write, PAIRS[:10]), write("links", "0-0 1-1\n" * 8 + "\n" * 2)
    system = warm.train_phrase(corpus, alignment=warm.import_alignment(corpus, links))
    assert "2 of the 10 pairs (20%) were left out" in losses(system)[0]


def test_train_warns_of_what_cleaning_and_aligning_lose_but_not_of_duplicates(warm, write):
    distinct = list(dict.fromkeys(PAIRS))[:90]
    names = [
        (name, name) for name in ["OK", "PDF", "URL", "Status", "Tags", "Admin", "Menu", "Blog"]
    ]
    assert not losses(warm.train(add(warm, write, distinct * 2 + names), engines="phrase"))
    # These have few enough words for cleaning, and too many tokens for alignment.
    listed = [
        tuple(" ".join(f"({word})" for word in side.split()[:180]) for side in pair)
        for pair in paragraphs(10, 90)
    ]
    corpus = add(warm, write, distinct[:80] + listed + paragraphs(10, 250))
    dev = add(warm, write, distinct[80:])
    with pytest.warns(UserWarning, match=r"10 of the 100 pairs \(10%\) were left.*10 overlong"):
        best = warm.train(corpus, dev=dev, test=dev, engines="phrase").wait()
    assert any("10 pairs have no word links" in text for text in best.stats["warnings"])


@pytest.mark.parametrize(
    ("names", "sentences", "lost"), [(8, 0, None), (8, 3, None), (8, 4, 4), (40, 0, 40)]
)
def test_names_that_are_the_same_in_both_languages_are_no_loss(names, sentences, lost):
    copies = ["Google Maps"] * names + ["This page was never translated."] * sentences
    found = lost_in_cleaning({"untranslated": len(copies)}, 100 - len(copies), copies)
    assert [text.split(" (")[0] for text in found] == [f"{lost} of the 100 pairs"] * bool(lost)


@pytest.mark.parametrize(
    ("size", "minutes", "farm", "expected"),
    [
        ((29_000, 320_000), 10, Capacity(2, 0, 2), []),
        ((500, 6000), 10, Capacity(2, 0, 2), []),
        ((29_000, 320_000), None, Capacity(8, 0, 0), ["gpu queue"]),
        ((273_000, 7_900_000), 10, Capacity(2, 0, 2), ["No neural system"]),
        ((273_000, 7_900_000), 3, Capacity(2, 0, 2), ["read only", "Phrases", "No neural system"]),
    ],
)
def test_a_plan_warns_of_what_more_time_or_workers_would_build(size, minutes, farm, expected):
    plan = Budget(*size, AutoSettings(minutes), farm, False).plan()
    assert all(any(text in warning for warning in plan.warnings) for text in expected)
    assert len(plan.warnings) == len(expected)


def test_a_training_from_a_poorer_farm_says_so_and_shows_its_own_plan(cluster, write, run):
    cluster.worker("cpu", slots=1)
    file = table(write, PAIRS + paragraphs(2, 250))
    with mtfarm.connect() as farm:
        corpus = farm.add_corpus(file, langs=("de", "en"))
        with pytest.warns(UserWarning, match="No neural model.*another seed"):
            followed = farm.train(corpus, engines=["phrase", "neural"]).stats["plan"]
        cluster.worker("gpu")
        assert "gpu queue" not in farm.plan(corpus, engines=["phrase", "neural"], seed=2)
    done = run("train", file, "--langs", "de", "en", "--engine=phrase", "--engine=neural")
    assert "\n".join(followed) in done.stdout
    assert "bidirectional" not in done.stdout
    assert "No neural model" in done.stderr
    assert "2 overlong" in done.stdout
