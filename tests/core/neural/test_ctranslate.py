from types import SimpleNamespace

import pytest
import torch
import toy_pretrained

from mtfarm.core.io.host import Host
from mtfarm.core.neural import ctranslate
from mtfarm.core.neural.engine import NeuralEngine, Translator
from mtfarm.core.neural.model import Model
from mtfarm.core.neural.precision import cast_matrices
from mtfarm.core.neural.search import Lengths
from mtfarm.core.neural.settings import SIZES, SearchSettings, Shape
from mtfarm.core.text.marks import MARKS
from mtfarm.core.translate.pipeline import translate_lines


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


class Watched:
    """CTranslate2's translator, with the arguments of its batches, and memory for only so many."""

    def __init__(self, fast, room=1000):
        self.real, self.room, self.batches = fast._translator, room, []
        self.num_translators, fast._translator = self.real.num_translators, self

    def translate_batch(self, tokens, prefixes, **options):
        def fail():
            raise RuntimeError("CUDA failed with error out of memory")

        self.batches.append((len(tokens), len(options["suppress_sequences"])))
        if len(tokens) > self.room:
            return [SimpleNamespace(result=fail)] * len(tokens)
        return self.real.translate_batch(tokens, prefixes, **options)


def ids_of(fast, sources, beam=3, lengths=None):
    lists = fast.search(sources, SearchSettings(beam), beam, Host(), lambda: None, False, lengths)
    return [[finished.ids for finished in found] for found in lists]


def test_as_on_a_gpu_it_suppresses_nothing_and_takes_one_batch(toy, engine, monkeypatch):
    texts = [*toy.dev_source[:6], f"rot {MARKS[0]} hund", f"{MARKS[1]} haus"]
    sources = list(map(engine.model.vocabulary.encode, texts))
    expected = ids_of(ctranslate.FastSearch(engine.model, "float32"), sources, 1)
    monkeypatch.setitem(ctranslate.BANS_IN_BIAS, "cpu", True)
    watched = Watched(fast := ctranslate.FastSearch(engine.model, "float32"))
    assert ids_of(fast, sources, 1) == expected
    assert watched.batches == [(8, 0)]


@pytest.mark.parametrize(("kind", "searches"), [("banned", 1), ("copied", 2)])
def test_as_on_a_gpu_no_piece_escapes_its_ban(toy, monkeypatch, kind, searches):
    monkeypatch.setitem(ctranslate.BANS_IN_BIAS, "cpu", True)
    model = Model.load(toy.model("transformer")[0], torch.device("cpu"))
    red = model.vocabulary.encode("red")[0]
    sources = [model.vocabulary.encode("rot hund")]
    assert red in ids_of(ctranslate.FastSearch(model, "float32"), sources)[0][0]
    getattr(model.vocabulary, kind).append(red)
    watched = Watched(fast := ctranslate.FastSearch(model, "float32"))
    (found,) = ids_of(fast, sources)
    assert found
    assert not any(red in ids for ids in found)
    assert len(watched.batches) == searches


def test_batches_are_halved_until_they_fit_and_the_report_says_so(toy):
    engine = NeuralEngine(toy.model("transformer")[0], torch.device("cpu"))
    translator = engine.using(SearchSettings(precision="float32"), Host())
    expected = [found[0].text for found in translator.translate(toy.dev_source, 1)]
    assert translator.report()["fallbacks"] == []
    watched = Watched(translator.fast(), room=3)
    assert [found[0].text for found in translator.translate(toy.dev_source, 1)] == expected
    assert "memory ran out" in translator.report()["fallbacks"][0]
    assert not engine.using(SearchSettings(precision="float32"), Host()).fast().halved
    watched.room = 0
    with pytest.raises(RuntimeError, match="out of memory"):
        translator.translate(toy.dev_source, 1)


@pytest.mark.parametrize("family", ["t5", "marian", "nllb"])
def test_a_pretrained_model_converts_from_a_copy_on_the_host(family, monkeypatch):
    """Half precision stands in for a GPU: CTranslate2 must get other tensors than the model's."""
    monkeypatch.setitem(ctranslate.BANS_IN_BIAS, "cpu", True)
    model = Model.load(toy_pretrained.imported(family)[0] / "ours", torch.device("cpu"))
    cast_matrices(model.network, "bfloat16")
    before = {name: (w.data_ptr(), w.dtype) for name, w in model.network.named_parameters()}
    spec, _, _ = ctranslate._pretrained(model.network, model.vocabulary)
    tensors = [value for value in spec.variables().values() if isinstance(value, torch.Tensor)]
    assert {tensor.dtype for tensor in tensors} == {torch.float32}
    fast = ctranslate.FastSearch(model, "float32")
    assert before == {n: (w.data_ptr(), w.dtype) for n, w in model.network.named_parameters()}
    watched, sources = Watched(fast), [model.vocabulary.encode("rot hund")]
    ids_of(fast, sources, lengths=Lengths(2, [6]))
    assert watched.batches == [(1, 0)]


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
@pytest.mark.parametrize("family", [None, "marian"])
def test_on_a_gpu_it_writes_what_it_does_on_a_cpu(toy, family):
    try:
        ctranslate._try_device("cuda")
    except RuntimeError as error:
        pytest.skip(f"CTranslate2 cannot use this GPU: {error}")
    folder = toy_pretrained.imported(family)[0] / "ours" if family else toy.model("transformer")[0]
    models = [Model.load(folder, torch.device(name)) for name in ("cpu", "cuda")]
    sources = list(map(models[0].vocabulary.encode, toy.dev_source[:10]))
    here, there = (ids_of(ctranslate.FastSearch(m, "float32"), sources, 1) for m in models)
    assert here == there
