"""Neural features of the statistical systems: the joint model, and scores of phrase pairs."""

import numpy as np
import pytest
import torch

import mtfarm
from mtfarm.core.align.links import Links
from mtfarm.core.io.host import Host
from mtfarm.core.joint.examples import Examples
from mtfarm.core.joint.pair_scorer import JointScorer
from mtfarm.core.phrase.table import PhraseTable
from mtfarm.core.systems import system_of
from mtfarm.core.systems.runtime import Runtime
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.encoded import Encoded
from mtfarm.db import views

SMALL = {"size": "tiny", "updates": 150, "batch_tokens": 256}

pytestmark = pytest.mark.filterwarnings("ignore:.*discounts")


@pytest.fixture(scope="module")
def parts(warm, captions):
    train, dev = captions(warm, "train", 2000), captions(warm, "dev", 60)
    return train, dev, warm.train_lm(train.target), warm.train_joint_lm(train, dev, **SMALL)


def folder_of(farm, handle):
    return farm._session.store.fetch_folder(handle._result["files"])


def by_pytorch(scorer, source, target, links):
    source, target = Encoded.of([source.split()]), Encoded.of([target.split()])
    examples = Examples.of("forward", source, target, Links.of([links]), scorer.shortlists)
    scores = scorer.apply(scorer.network.score, examples, Host())
    return scores.sum() + scorer.shortlists[1].shares(target).sum()


def test_it_learns_and_normalizes_itself(parts):
    stats = parts[-1].stats
    assert stats["dev_perplexity"] < stats["curve"][0]["dev_perplexity"] / 2
    assert stats["mean_log_normalizer"] < 1


@pytest.mark.parametrize("engine", ["phrase", "hiero"])
def test_the_decoders_scores_equal_pytorchs(warm, parts, engine, write):
    """Each target word is linked, so that its phrase and its sentence agree on its affiliation."""
    train, dev, lm, joint = parts
    lengths = [[len(line.split()) for line in side] for side in (train.source, train.target)]
    lines = [" ".join(f"{j * s // t}-{j}" for j in range(t)) for s, t in zip(*lengths, strict=True)]
    alignment = warm.import_alignment(train, write("links", "\n".join(lines)))
    system = getattr(warm, f"train_{engine}")(train, alignment=alignment, lms=[joint, lm])
    decoder = system_of(system._result).load(Runtime(warm._session.store, Host()))
    scorer, sources = JointScorer.load(folder_of(warm, joint)), dev.source.lines()[:12]
    for source, found in zip(sources, decoder.translate(sources, 20), strict=True):
        for h in found:
            expected = by_pytorch(scorer, source, h.text, h.links)
            assert h.features["lm0"] == pytest.approx(expected, abs=2e-3)
            total = sum(system.stats["weights"][name] * v for name, v in h.features.items())
            assert h.score == pytest.approx(total, abs=2e-3)


def test_it_serves_raw_text_and_is_saved_with_its_system(warm, captions, tmp_path):
    train, dev = (captions(warm, *part, tokenized=False) for part in [("train", 500), ("dev", 30)])
    joint = warm.train_joint_lm(train, dev, **SMALL | {"updates": 30})
    system = warm.train_phrase(train, lms=[warm.train_lm(train.target), joint])
    lines = ["Ein Hund läuft.", "", "Zwei <b>Männer</b> sehen 3 Xyzzys.", "Hund " * 300]
    translation = warm.translate(system, lines)
    assert "dog" in translation.lines()[0]
    assert not translation.failures
    scorer, form = JointScorer.load(folder_of(warm, joint)), Convention("de", "en")
    pairs = ["Zwei Hunde.", "Nur zwei Hunde."], ["Two dogs.", "Only two dogs."]
    alone = scorer.score(pairs[0][:1], pairs[1][:1], form, Host())
    assert scorer.score(*pairs, form, Host())[:1] == pytest.approx(alone, abs=1e-4)
    system.save(tmp_path / "saved")
    again = warm.import_model(tmp_path / "saved", langs=("de", "en"))
    assert warm.translate(again, lines).lines() == translation.lines()
    assert warm.rescore(again, again.lms[1], dev, nbest=5).stats["weights"]["scorer0"]
    with pytest.raises(mtfarm.InputError, match="Moses cannot load"), pytest.warns(UserWarning):
        system.save(tmp_path / "moses", format="moses")


def test_every_variant_rescores_and_only_one_decodes(warm, parts):
    train, dev, lm, joint = parts
    backward = warm.train_joint_lm(train, dev, arch="backward", **SMALL)
    inverse = warm.train_joint_lm(train.reversed(), dev.reversed(), arch="lexical", **SMALL)
    rescored = warm.rescore(warm.train_phrase(train), [joint, backward, inverse], dev, nbest=10)
    assert [s["role"] for s in rescored._result["scorers"]] == ["direct", "direct", "channel"]
    assert rescored.stats["dev_bleu"] > rescored.stats["base_bleu"]
    with pytest.raises(mtfarm.InputError, match="Use it in rescore"):
        warm.train_phrase(train, lms=[lm, backward])
    with pytest.raises(mtfarm.InputError, match="languages don't match"):
        warm.train_phrase(train.reversed(), lms=joint)
    with pytest.raises(mtfarm.JobFailed, match="needs a source"):
        warm.perplexity(joint, dev.target).wait()


@torch.no_grad()
def test_a_phrase_table_gets_a_networks_score_for_each_pair(warm, captions):
    train, dev = captions(warm, "train", 150), captions(warm, "dev", 60)
    base = warm.train_phrase(train)
    system = warm.score_phrases(base, **SMALL | {"updates": 20})
    assert (system.stats["feature"], system.stats["model"]["arch"]) == ("tm4", "encdec")
    assert warm.translate(system, dev).lines() == warm.translate(base, dev).lines()
    old, new = (list(PhraseTable.load(folder_of(warm, s)))[::97] for s in (base, system))
    assert [entry._replace(scores=entry.scores[:4]) for entry in new] == old
    job = views.job(warm._session.database, system.id).params["model"]["$job"]
    model = system_of(warm.get(job)._result).load(Runtime(warm._session.store, Host()))
    expected = [model.score([" ".join(e.source)], [" ".join(e.target)])[0] for e in new]
    assert [entry.scores[4] for entry in new] == pytest.approx(np.clip(expected, -100, 0), abs=1e-2)
