import pytest
import torch

from mtfarm.core.engine import MARKS
from mtfarm.core.host import Host
from mtfarm.core.neural.engine import NeuralEngine, Translator
from mtfarm.core.neural.settings import SIZES, SearchSettings, Shape
from mtfarm.core.text.pipeline import translate_lines


@pytest.fixture(scope="module")
def engine(toy):
    """Its second layers rotate, which the toy model's single ones do not."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(SIZES, "tiny", Shape(32, 2, 2, 2, 64))
        toy.train(toy.recipe(updates=200), folder := toy.folder / "two layers")
    return NeuralEngine(folder, torch.device("cpu"))


@pytest.mark.parametrize("penalty", [0.0, 1.0])
def test_float32_gives_pytorchs_texts_and_links(toy, engine, penalty):
    search = SearchSettings(beam=1, length_penalty=penalty, precision="float32")
    fast = engine.using(search, Host())
    assert fast.fast()
    plain = Translator(engine.model, search, Host()).translate(toy.dev_source, 1)
    for (ours,), (theirs,) in zip(fast.translate(toy.dev_source, 1), plain, strict=True):
        assert (ours.text, ours.links) == (theirs.text, theirs.links)


@pytest.mark.parametrize("beam", [1, 4])
def test_the_scores_of_lists_are_those_of_forced_scoring(toy, engine, allowed_score, beam):
    search = SearchSettings(beam, 0.6, "float32")
    sources = list(map(engine.model.vocabulary.encode, toy.dev_source[:9]))
    fast = engine.using(search, Host()).fast()
    lists = fast.search(sources, search, beam, Host(), lambda: None, False)
    for source, found in zip(sources, lists, strict=True):
        assert len(found) == beam
        for finished in found:
            total = allowed_score(engine.model, source, finished.ids)
            assert finished.score == pytest.approx(total / len(finished.ids) ** 0.6, abs=1e-3)


def test_int8_mostly_agrees_and_writes_no_mark_of_its_own(toy, engine):
    sources = [*toy.dev_source, f"rot {MARKS[0]} hund"]
    exact, rough = (
        [
            found[0].text
            for found in engine.using(SearchSettings(precision=p), Host()).translate(sources, 1)
        ]
        for p in ("float32", "int8")
    )
    assert sum(map(str.__eq__, exact, rough)) >= 0.8 * len(sources)
    assert not set("".join(rough[:-1])) & set(MARKS)


def test_converting_leaves_the_network_as_it_was(toy):
    engine, pairs = NeuralEngine(toy.model("transformer")[0]), (toy.dev_source, toy.dev_target)
    before = engine.score(*pairs)
    engine.using(SearchSettings(precision="int8"), Host()).translate(["rot hund"], 1)
    assert engine.score(*pairs) == before


def test_pytorch_serves_a_recurrent_network_with_links(toy):
    engine = NeuralEngine(toy.model("rnnsearch")[0]).using(SearchSettings(), Host())
    assert engine.fast() is None
    ((found,),) = engine.translate(["rot hund haus"], 1)
    assert sorted(j for _, j in found.links) == list(range(len(found.text.split())))


def test_links_are_made_only_for_tags_and_for_lists(engine):
    translator, convention = engine.using(SearchSettings(), Host()), engine.model.config.convention
    lines = ["rot hund haus", "rot <b>hund</b> haus"]
    plain, tagged = (line.hypotheses[0] for line in translate_lines(translator, lines, convention))
    assert plain.links is None
    assert tagged.links
    assert tagged.text.replace("<b>", "").replace("</b>", "") == plain.text
    listed = translate_lines(translator, lines[:1], convention, 2)[0].hypotheses[0]
    assert listed.text == plain.text
    assert listed.links
