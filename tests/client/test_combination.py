"""Combining systems through the public API."""

import shutil
import subprocess
from itertools import islice

import pytest

from mtfarm import InputError
from mtfarm.core.text.line_files import read_lines, write_lines

pytestmark = pytest.mark.filterwarnings("ignore:.*estimate the discounts")

QUICK = {"iterations": 3}


@pytest.fixture(scope="module")
def wmt(warm, data, tmp_path_factory):
    """Dev and test parts of WMT11's first lines, and five of its systems."""
    folder = tmp_path_factory.mktemp("wmt11")

    def first_lines(name):
        write_lines(
            path := folder / name.replace("/", ""),
            islice(read_lines(data / "wmt11-systems" / name), 600),
        )
        return path

    corpus = warm.add_corpus(
        first_lines("source.de.gz"), first_lines("reference.en.gz"), langs=("de", "en")
    )
    files = (first_lines(f"systems/system{n}.en.gz") for n in (18, 13, 19, 16, 11))
    return *corpus.split(300), [warm.add_outputs({corpus: file}) for file in files]


def bleus(farm, systems, corpus):
    return [row["bleu"] for row in farm.evaluate(systems, corpus, metrics="bleu").rows()]


def test_a_confusion_network_beats_every_member_on_held_out_lines(warm, wmt, tmp_path):
    dev, test, systems = wmt
    combined = warm.combine(systems, dev, name="combined", **QUICK)
    ours, *theirs = bleus(warm, [combined, *systems], test)
    assert ours > max(theirs) + 0.3
    assert combined.stats["dev_bleu"] == pytest.approx(bleus(warm, [combined], dev)[0])
    assert combined.stats["learned_matches"] > 20
    line = test.source.lines()[5]
    assert warm.translate(combined, [line, ""]).lines() == [
        warm.translate(combined, test).lines()[5],
        "",
    ]
    warm.get("combined").save_network(line, tmp_path / "network.dot")
    assert (tmp_path / "network.dot").read_text().count("color=red") >= len(line.split()) / 2
    if shutil.which("dot"):
        subprocess.run(["dot", "-Tsvg", "-O", tmp_path / "network.dot"], check=True)


def test_mbr_chooses_among_the_members(warm, wmt):
    dev, test, systems = wmt
    chosen = warm.combine(systems, dev, method="mbr", **QUICK)
    rows = list(zip(*(warm.translate(system, test) for system in [chosen, *systems]), strict=True))
    assert all(ours in theirs for ours, *theirs in rows)
    assert all(any(row[0] != row[n] for row in rows) for n in range(1, 6))
    assert chosen.stats["dev_bleu"] > sorted(bleus(warm, systems, dev))[-2]


def test_our_own_systems_combine_with_a_language_model_a_lexicon_and_synonyms(
    warm, captions, write
):
    train, dev = (
        captions(warm, part, n, tokenized=False) for part, n in [("train", 3000), ("dev", 100)]
    )
    members = [warm.train_phrase(part) for part in train.split(1000, 1000)]
    endless = warm.add_corpus(write("a.de", "ja " * 501), write("a.en", "yes"), langs=train.langs)
    knowledge = {
        "lms": warm.train_lm(train.target),
        "lexicon": train + endless,
        "synonyms": write("s.csv", "kid,child\n"),
    }
    with pytest.warns(UserWarning, match="lexicon lacks pairs with over 500 tokens on a side: 1"):
        combined = warm.combine(members, dev, **knowledge, **QUICK).wait()
    assert combined.stats["lexicon_too_long"] == 1
    assert {"lm0", "ibm1_direct", "ibm1_inverse"} < combined.stats["weights"].keys()
    assert combined.stats["weights"]["lm0"] > 0
    listed = warm.combine(members, dev, method="mbr", nbest=5, **QUICK)
    nested = warm.rescore(
        warm.combine([combined, listed], dev, **QUICK), combined.lms, dev, nbest=5
    )
    *ours, best = [*bleus(warm, [combined, listed, nested], dev), max(bleus(warm, members, dev))]
    assert min(ours) > best
    (line,) = warm.translate(nested.with_options(nbest=3), ["Ein <b>Hund</b> holt {ball}."])
    assert (line.count("<b>"), line.count("</b>"), line.count("{ball}")) == (1, 1, 1)


def test_an_ensemble_translates_and_scores_and_needs_one_vocabulary(trained):
    train, dev, test, toy = map(trained.get, ("train", "dev", "test", "toy"))
    tiny = {"size": "tiny", "batch_tokens": 200}
    both = trained.ensemble([toy, trained.train_nmt(train, dev, updates=150, seed=2, **tiny)])
    assert bleus(trained, [both.with_options(beam=2)], test)[0] > 85
    assert trained.rescore(toy, both, dev, nbest=3).stats["dev_bleu"] > 85
    with pytest.raises(InputError, match="one vocabulary"):
        trained.ensemble(
            [toy, trained.train_nmt(dev, dev, updates=1, vocabulary_size=500, **tiny)]
        ).wait()


def test_what_does_not_fit_is_refused_at_the_call(warm, wmt, tmp_path):
    dev, _, systems = wmt
    for call, message in [
        (lambda: warm.combine(systems[0], dev), "2 to 32 systems"),
        (lambda: warm.combine(systems, dev.reversed()), "languages don't match"),
        (lambda: warm.combine(systems, dev, method="mert"), "confusion, mbr"),
        (lambda: warm.combine(systems, dev, nbest=5), "is for method"),
        (lambda: warm.combine(systems, dev, method="mbr", lexicon=dev), "only for method"),
        (lambda: warm.combine(systems, dev, lms=warm.train_lm(dev.source)), "languages don't"),
        (lambda: warm.ensemble(systems), "Use combine"),
        (lambda: systems[0].save_network("Ja.", tmp_path / "a.dot"), "have networks"),
    ]:
        with pytest.raises(InputError, match=message):
            call()
