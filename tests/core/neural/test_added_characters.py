"""Characters that a vocabulary lacks: adding them in fine-tuning, and restoring lost letters."""

import pytest
import torch
import toy_pretrained
import toy_text

from mtfarm.core.io.host import Host
from mtfarm.core.neural.added_characters import Added
from mtfarm.core.neural.batches import pad
from mtfarm.core.neural.data import prepare
from mtfarm.core.neural.engine import NeuralEngine
from mtfarm.core.neural.integrity import check_translator
from mtfarm.core.neural.model import Model
from mtfarm.core.neural.pretrained.lost_letters import GAP, fill_gaps, lost_letters
from mtfarm.core.neural.settings import SearchSettings
from mtfarm.core.neural.stored_vocabulary import load_pieces
from mtfarm.core.neural.units import Units
from mtfarm.core.neural.vocabulary import Vocabulary, count_words
from mtfarm.core.text.convention import Convention

CPU = torch.device("cpu")
PAIRS = [("rot żółw", "red Łoś"), ("alt m² hund", "old dog²"), ("ż katze", "cat Ł")]


def prepared(init, folder, pairs=PAIRS, target_lang="en"):
    form = Convention("de", target_lang)
    prepare(lambda: pairs, form, folder, vocabulary_size=None, init=init, host=Host())
    return load_pieces(folder)


@pytest.mark.parametrize("family", ["t5", "madlad", "marian-separate", "m2m100"])
def test_fine_tuning_teaches_a_pretrained_model_the_characters_that_it_lacked(family, tmp_path):
    init = toy_pretrained.imported(family)[0] / "ours"
    pieces = prepared(init, tmp_path / "data")
    assert set("żół²") <= set(pieces.added.source) and set("Łś²") <= set(pieces.added.target)
    assert load_pieces(init).lacks("ż") and not pieces.lacks("ż") and pieces.lacks("é")
    assert pieces.encode("rot hund") == load_pieces(init).encode("rot hund")
    assert pieces.encode("żół") != pieces.encode("łóż")
    sources, targets = zip(*PAIRS, strict=True)
    assert [pieces.decode(pieces.encode_target(text)) for text in targets] == list(targets)

    model = Model.load(init, CPU).with_characters(pieces.added)
    model.prepare_for_tuning(None, 1)
    batch = (
        pad(list(map(pieces.encode, sources)), CPU),
        pad(list(map(pieces.encode_target, targets)), CPU),
    )
    optimizer = torch.optim.Adam(model.network.parameters(), 0.01)
    for _ in range(500):
        if (loss := model.network.loss(*batch, 0)) < 0.5:  # Each target has over half the mass.
            break
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    model.save(tuned := tmp_path / "tuned")
    check_translator(tuned)
    engine = NeuralEngine(tuned, CPU).using(SearchSettings(beam=1, precision="float32"), Host())
    assert [found[0].text for found in engine.translate(sources, 1)] == list(targets)
    assert engine.report()["search"] == "CTranslate2"
    lists = engine.search_ids("static", list(map(pieces.encode, sources)))
    assert [pieces.decode(found[0].ids) for found in lists] == list(targets)
    # Its parent gets the same pieces, and so can still be in an ensemble with it.
    assert len(NeuralEngine(init, CPU, [tuned]).score(sources, targets)) == len(PAIRS)


def test_a_new_piece_is_not_written_for_a_letter_that_the_corpus_lacks(tmp_path):
    init = toy_pretrained.imported("t5")[0] / "ours"
    read = prepared(init, tmp_path / "read", [("rot ż", "red")], "de")
    (new,) = set(read.encode("rot ż")) - set(load_pieces(init).encode("rot ż"))
    assert set(read.banned) - set(load_pieces(init).banned) == {new}
    assert new not in read.with_characters(Added("ż", "ż")).banned
    written = prepared(init, tmp_path / "written", [("rot", "red²")], "de")
    assert set("²äö") <= set(written.added.target)


def test_letters_of_one_base_get_rows_that_lora_can_tell_apart():
    init = toy_pretrained.imported("t5")[0] / "ours"
    model = Model.load(init, CPU).with_characters(Added("öő", "öő"))
    first = model.vocabulary.first_added
    assert len(model.vocabulary.nearest("ő", source=False)) == 2
    assert not torch.allclose(*model.network.model.lm_head.weight[first : first + 2], atol=0.01)


def test_every_rank_makes_the_same_rows():
    init = toy_pretrained.imported("marian-separate")[0] / "ours"
    first, second = (Model.load(init, CPU).with_characters(Added("ż", "Ł")) for _ in range(2))
    assert all(map(torch.equal, first.network.parameters(), second.network.parameters()))


def test_a_vocabulary_of_words_gains_no_character(tmp_path):
    Units.learn("words", {"rot": 2, "red": 2}, 400, marks=True).save(tmp_path)
    assert prepared(tmp_path, tmp_path / "data").lacks("ż")


def test_our_own_vocabulary_lacks_a_character_until_it_is_fine_tuned_on_it(tmp_path):
    words = count_words(text for pair in toy_text.pairs(50) for text in pair)
    Vocabulary.learn(words, 400, marks=True).save(tmp_path)
    old, new = load_pieces(tmp_path), prepared(tmp_path, tmp_path / "data")
    assert [old.lacks(c) for c in "rż?出"] == [False, True, True, True]
    assert [new.lacks(c) for c in "rż?出"] == [False, False, True, True]
    assert new.encode("żółw") == old.encode("żółw")
    assert Added.load(tmp_path / "data") == new.added


def test_a_vocabulary_of_chinese_reads_a_rare_character_in_bytes():
    words = {chr(0x4E00 + n): 5 for n in range(150)}
    assert not Vocabulary.learn(words, 600, marks=True).lacks("龍")


def test_a_lost_letter_is_the_one_that_makes_the_likeliest_translation():
    letters = lost_letters("de", lambda letter: letter not in "ÄÖ")
    assert {letter.own: letter.near for letter in letters} == {"Ä": "ä", "Ö": "ö"}
    known = {"öffnen", "die", "änderungen", "sag", "ja"}

    def score(sources, targets):
        return [10 * sum(word in known for word in text.split()) for text in targets]

    texts = [f"{GAP}ffnen die {GAP}nderungen", f"sag {GAP}ja{GAP}", f"die {GAP}Tür"]
    found = fill_gaps([('say "yes"', text) for text in texts], letters, score)
    assert found == ["Öffnen die Änderungen", "sag ja", "die Tür"]
