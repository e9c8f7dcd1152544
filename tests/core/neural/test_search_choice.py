"""Which search and precision a model gets, and what its report says."""

import json
import logging
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
import torch
import toy_graphs
import toy_pretrained

from mtfarm.core.io.host import Host
from mtfarm.core.neural import ctranslate, precision, search_choice
from mtfarm.core.neural.attention_maps import heat_maps
from mtfarm.core.neural.engine import NeuralEngine, Translator
from mtfarm.core.neural.model import Model
from mtfarm.core.neural.search_choice import Searches
from mtfarm.core.neural.settings import SearchSettings
from mtfarm.core.neural.static.beams import Beams

CPU, GPU, META = map(torch.device, ("cpu", "cuda", "meta"))
LINES = ["rot hund", "klein alt vogel"]


@pytest.fixture
def folder(toy):
    return toy.model("transformer")[0]


@pytest.fixture
def as_on_gpu(folder, monkeypatch):
    """Makes a translator that chooses as on a GPU, with a stand-in for graphs."""
    toy_graphs.install(monkeypatch)
    monkeypatch.setattr(search_choice, "RACE_SENTENCES", 2)
    monkeypatch.setattr(search_choice, "RACE_PIECES", 8)

    def make(precision="float32", **settings):
        model = Model.load(folder, CPU)
        searches = Searches(model, precision)
        searches._gpu = True
        return Translator(model, SearchSettings(**settings), Host(), searches)

    return make


def report(translator):
    assert translator.translate(LINES, 1)[0][0].text == "red dog"
    return json.loads(json.dumps(translator.report()))


def failing(message):
    def fail(*_, **__):
        raise RuntimeError(message)

    return fail


def test_a_cpu_takes_ctranslate2_and_makes_no_other_search(folder):
    translator = NeuralEngine(folder, CPU).using(SearchSettings(), Host())
    expected = {"device": "cpu", "search": "CTranslate2", "precision": "int8", "fallbacks": []}
    assert report(translator) == expected
    assert list(translator.searches._made) == ["CTranslate2"]


def test_a_recurrent_network_has_the_plain_search_by_design(toy):
    translator = NeuralEngine(toy.model("rnnsearch")[0], CPU).using(SearchSettings(), Host())
    expected = {"device": "cpu", "search": "plain", "precision": "float32", "fallbacks": []}
    assert report(translator) == expected


def test_each_job_hears_that_ctranslate2_is_missing(folder, monkeypatch, caplog):
    monkeypatch.delitem(sys.modules, ctranslate.__name__)
    monkeypatch.setitem(sys.modules, "ctranslate2", None)
    engine = NeuralEngine(folder, CPU)
    for _ in range(2):
        caplog.clear()
        found = report(engine.using(SearchSettings(precision="float32"), Host()))
        assert found["search"] == "plain"
        assert found["fallbacks"] == caplog.messages
        assert "CTranslate2 search could not run: ModuleNotFoundError" in found["fallbacks"][0]


def test_the_engine_loads_without_ctranslate2_and_transformers():
    code = "import sys, mtfarm.core.neural.engine; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"ctranslate2", "transformers", "numba"} & {*loaded}


def test_a_precision_that_the_cpu_lacks_is_reported(folder):
    found = report(NeuralEngine(folder, CPU).using(SearchSettings(precision="float16"), Host()))
    assert found["precision"] == "float32"
    assert "has no float16" in found["fallbacks"][0]


def test_sentences_that_go_to_the_plain_search_are_counted(folder, monkeypatch):
    monkeypatch.setattr(ctranslate.FastSearch, "_finished", lambda *_: [])
    translator = NeuralEngine(folder, CPU).using(SearchSettings(), Host())
    translator.without_links().translate(["baum"], 1)
    (sentence,) = report(translator)["fallbacks"]
    assert sentence.startswith("The plain search translated 3 sentences")


def test_only_what_ran_is_reported_and_a_rare_unended_sentence_is_only_logged(folder, caplog):
    translator = NeuralEngine(folder, CPU).using(SearchSettings(), Host())
    assert translator.report() == {"device": "cpu", "fallbacks": []}
    translator._report.count(translator.fast(), 500, unended=1)
    assert translator.report()["fallbacks"] == []
    assert "The plain search translated 1 sentence" in caplog.text


def test_a_search_that_once_lacked_memory_is_tried_again_in_the_next_job(as_on_gpu, monkeypatch):
    def cramped(*_):
        raise torch.OutOfMemoryError

    translator = as_on_gpu(length_offset=1)
    with monkeypatch.context() as patch:
        patch.setattr(search_choice, "disagreement", cramped)
        assert translator.fast() is None
    assert translator.fast() is None
    translator.searches.forget_shortage()
    assert translator.fast().name == "CUDA graphs"


def test_heat_maps_take_a_network_that_was_cast_for_a_gpu(folder, monkeypatch):
    translator, pairs = Translator(Model.load(folder, CPU), SearchSettings(), Host()), [LINES]
    (expected,) = heat_maps(translator, pairs)
    precision.cast_matrices(translator.model.network, "float16")
    monkeypatch.setattr(Translator, "_plain_precision", lambda _: "float16")
    (found,) = heat_maps(translator, pairs)
    assert (torch.tensor(found["weights"]) - torch.tensor(expected["weights"])).abs().max() <= 2


@pytest.mark.parametrize("winner", ["CUDA graphs", "CTranslate2"])
def test_a_gpu_takes_the_winner_of_the_race(as_on_gpu, monkeypatch, winner):
    seconds = Searches._seconds
    monkeypatch.setattr(
        Searches, "_seconds", lambda self, s: seconds(self, s) + 1000 * (s.name != winner)
    )
    found = report(translator := as_on_gpu())
    assert (found["search"], found["fallbacks"]) == (winner, [])
    losers = (search for name, search in translator.searches._made.items() if name != winner)
    assert not any(search._memory.nbytes for search in losers)


def test_a_missing_cublas_is_only_logged_when_our_search_runs(as_on_gpu, monkeypatch, caplog):
    monkeypatch.setattr(ctranslate, "_load", failing("Library libcublas.so.12 is not found"))
    with caplog.at_level(logging.INFO):
        found = report(as_on_gpu())
    assert (found["search"], found["fallbacks"]) == ("CUDA graphs", [])
    assert "libcublas.so.12" in caplog.text


@pytest.mark.parametrize("options", [{"precision": "bfloat16"}, {"length_offset": 5}])
def test_ctranslate2_is_not_tried_where_it_would_rank_wrongly(as_on_gpu, monkeypatch, options):
    monkeypatch.setattr(ctranslate, "FastSearch", pytest.fail)
    assert report(as_on_gpu(**options))["search"] == "CUDA graphs"


@pytest.mark.parametrize(
    ("method", "fault", "cause"),
    [("capture_begin", failing("no capture"), "no capture"), ("replay", lambda _: None, "check")],
)
def test_broken_graphs_give_way_to_the_static_search(as_on_gpu, monkeypatch, method, fault, cause):
    monkeypatch.setattr(torch.cuda.CUDAGraph, method, fault)
    found = report(as_on_gpu(length_offset=1))
    (sentence,) = found["fallbacks"]
    assert found["search"] == "static"
    assert sentence.startswith("The CUDA graphs search")
    assert cause in sentence


def test_with_every_fast_search_broken_the_plain_one_runs(as_on_gpu, monkeypatch):
    monkeypatch.setattr(Beams, "step", failing("no kernel"))
    monkeypatch.setattr(ctranslate, "_load", failing("no cuBLAS"))
    found = report(as_on_gpu())
    assert (found["search"], len(found["fallbacks"])) == ("plain", 3)


@pytest.mark.parametrize(
    ("wanted", "fits", "bfloat16", "expected"),
    [
        (None, True, True, "float16"),
        (None, False, True, "bfloat16"),
        (None, False, False, "float32"),
        ("bfloat16", True, True, "bfloat16"),
        ("bfloat16", True, False, "float16"),
        ("float16", False, True, "bfloat16"),
        ("int8", True, True, "float16"),
    ],
)
def test_a_gpus_precision_is_replaced_only_aloud(monkeypatch, wanted, fits, bfloat16, expected):
    monkeypatch.setattr(precision, "has_bfloat16", lambda device: bfloat16)
    found, sentence = precision.gpu_precision(wanted, GPU, fits)
    assert found == expected
    assert bool(sentence) == (wanted not in (None, expected))


def test_a_saved_t5_gets_bfloat16_and_other_models_float16(folder, monkeypatch):
    monkeypatch.setattr(precision, "has_bfloat16", lambda device: True)
    folders = [folder, *(toy_pretrained.imported(name)[0] / "ours" for name in ("marian", "t5"))]
    found = [precision.model_precision(each, GPU) for each in folders]
    assert found == ["float16", "float16", "bfloat16"]


@pytest.mark.filterwarnings("ignore:.*meta parameter")
def test_a_gpu_holds_the_matrices_only_in_the_searchs_precision(folder):
    engine = NeuralEngine(folder, META)
    half, whole = (engine.using(SearchSettings(precision=p), Host()) for p in (None, "float32"))
    for translator, dtype in (half, torch.float16), (whole, torch.float32):
        assert {w.dtype for w in translator.model.network.parameters() if w.dim() > 1} == {dtype}


def test_an_engine_counts_its_memory_and_gives_it_back(toy, folder, device):
    engine = NeuralEngine(folder, device, [toy.model("rnnsearch")[0]])
    members = engine.model.network.members
    engine.release()
    assert all(weight.is_meta for member in members for weight in member.parameters())


def test_fits_may_be_called_while_another_thread_scores():
    """Marian's tokenizer is in its target mode while it encodes a target."""
    engine = NeuralEngine(toy_pretrained.imported("marian")[0] / "ours", CPU)
    translator, pieces = engine.using(SearchSettings(), Host()), engine.model.vocabulary
    encode_target, waited = pieces.encode_target, []

    def interrupted(text):
        fitting = pool.submit(translator.fits, "baum")
        waited.append(not wait([fitting], timeout=0.2).done)
        return encode_target(text)

    pieces.encode_target = interrupted
    with ThreadPoolExecutor(1) as pool:
        translator.score(["rot"], ["red"])
    assert waited == [True]


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
def test_a_gpu_gets_a_fast_search_and_keeps_no_spare_memory(folder):
    engine = NeuralEngine(folder, GPU)
    translator = engine.using(SearchSettings(), Host())
    found = report(translator)
    assert found["search"] in ("CUDA graphs", "CTranslate2")
    assert (found["precision"], found["fallbacks"]) == ("float16", [])
    torch.empty(1 << 28, dtype=torch.uint8, device=GPU)
    reserved = torch.cuda.memory_reserved()
    report(translator)
    assert torch.cuda.memory_reserved() < reserved
