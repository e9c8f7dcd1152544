"""The static search against the plain one, with CUDA graphs or, on a CPU, a stand-in for them."""

from dataclasses import replace

import pytest
import torch
import toy_graphs
import toy_pretrained
import transformers
from syncs import Syncs

from mtfarm.core.io.host import Host
from mtfarm.core.neural.engine import Translator
from mtfarm.core.neural.ensemble import ensemble
from mtfarm.core.neural.model import NETWORKS, Model
from mtfarm.core.neural.precision import cast_matrices
from mtfarm.core.neural.search import Lengths
from mtfarm.core.neural.settings import SearchSettings, Shape
from mtfarm.core.neural.static import beams
from mtfarm.core.neural.static import search as static
from mtfarm.core.neural.static.beams import Beams
from mtfarm.core.neural.static.check import disagreement, random_sources
from mtfarm.core.neural.static.layers import Decoder
from mtfarm.core.neural.static.search import StaticSearch
from mtfarm.core.neural.vocabulary import END
from mtfarm.core.text.marks import MARKS

CPU = torch.device("cpu")

#: Some sentences end early, so that the others are moved, and then outgrow the first span.
SIZES, LIMITS = [3, 14, 5, 9, 2, 7, 20, 4], [4, 7, 26, 8, 19, 3, 6, 2]


@pytest.fixture
def graph(device, monkeypatch):
    return toy_graphs.install(monkeypatch) if device == CPU else None


@pytest.fixture
def trained(toy, device):
    return Model.load(toy.model("transformer")[0], device)


def randomized(model, arch="transformer", width=16, seed=0):
    torch.manual_seed(seed)
    network = NETWORKS[arch](len(model.vocabulary), Shape(width, 2, 2, 2, 24), 0.0).eval()
    for weight in network.parameters():
        weight.detach().add_(0.2 * torch.randn_like(weight))
    return replace(model, network=network.to(model.device))


def pretrained(family, device):
    folder = toy_pretrained.imported(family.removeprefix("gated "))[0] / "ours"
    model = Model.load(folder, device)
    if family == "gated t5":  # As in Flan and MADLAD, whose heads also do not add up to the width.
        torch.manual_seed(0)
        shape = {"d_model": 16, "d_kv": 8, "d_ff": 24, "num_layers": 2, "num_heads": 3}
        config = transformers.T5Config(
            vocab_size=64, feed_forward_proj="gated-gelu", tie_word_embeddings=False, **shape
        )
        model.network.model = transformers.T5ForConditionalGeneration(config).eval().to(device)
        model.network._scale = 1.0
    return model


def run(search, sources, settings=None, lengths=None, nbest=5):
    settings = settings or SearchSettings()
    return search.search(sources, settings, nbest, Host(), lambda: None, False, lengths)


def assert_as_plain(search, model, sources, lengths=None, **settings):
    settings = SearchSettings(precision="float32", **settings)
    expected = Translator(model, settings, Host()).search_ids("plain", sources, 1, lengths)
    found = run(search, sources, settings, lengths)
    assert all(expected)
    for ours, plain in zip(found, expected, strict=True):
        assert [h.ids for h in ours] == [h.ids for h in plain]
        for name in "score", "log_probability":
            values = [getattr(h, name) for h in plain]
            assert [getattr(h, name) for h in ours] == pytest.approx(values, abs=2e-3)
    return found


@pytest.mark.parametrize(
    "kind", ["transformer", "transformer-2017", "ensemble", "gated t5", *toy_pretrained.FAMILIES]
)
def test_graphs_give_the_plain_searchs_lists(trained, device, graph, kind):
    if kind == "ensemble":
        model = ensemble([randomized(trained), randomized(trained, "transformer-2017", 32, 1)])
    else:
        model = randomized(trained, kind) if kind in NETWORKS else pretrained(kind, device)
    search, sources = StaticSearch(model, "float32", graphs=True), random_sources(model, SIZES)
    sources[1][4] = 5  # M2M100's padding, which takes no position.
    assert_as_plain(search, model, sources, Lengths(2, LIMITS), beam=3)
    assert not graph or graph.replays > 3 * graph.captures > 0


@pytest.mark.parametrize(
    "settings",
    [
        {"beam": 1},
        {"beam": 12, "length_penalty": 0},
        {"length_offset": 5, "length_penalty": 0.6, "coverage_penalty": 0.2},
    ],
    ids=str,
)
def test_a_trained_model_stops_and_ranks_as_in_the_plain_search(toy, trained, settings):
    sources = list(map(trained.vocabulary.encode, [*toy.dev_source, "hund " * 20, "x"]))
    assert_as_plain(StaticSearch(trained, "float32", graphs=False), trained, sources, **settings)


def test_a_captured_step_serves_other_sentences_settings_and_lengths(toy, trained, graph):
    search = StaticSearch(trained, "float32", graphs=True)
    sources = list(map(trained.vocabulary.encode, toy.dev_source))
    assert_as_plain(search, trained, sources[:8], Lengths(2, [16] * 8))
    captured = len(search._graphs)
    search._memory.fill_(torch.nan)
    found = assert_as_plain(search, trained, sources[8:15], Lengths(14, [14] * 7), length_penalty=2)
    assert {len(h.ids) for hypotheses in found for h in hypotheses} == {14}
    assert len(search._graphs) == captured
    best = run(search, sources[8:15], SearchSettings(length_penalty=2), Lengths(14, [14] * 7), 1)
    assert [[h.ids for h in each] for each in best] == [[each[0].ids] for each in found]


def test_bans_and_quotas_hold_against_a_model_that_wants_those_pieces(trained, graph):
    model, pieces = randomized(trained), trained.vocabulary
    wanted = [*pieces.banned, *pieces.copied]
    model.network.decoder_norm.bias.detach().fill_(1)
    model.network.embedding.weight.detach()[wanted] += 1
    sources = list(map(pieces.encode, ["rot", f"{MARKS[1]} rot {MARKS[1]} \0"]))
    search = StaticSearch(model, "float32", graphs=True)
    found = assert_as_plain(search, model, sources, Lengths(6, [8, 8]))
    for source, (best, *_) in zip(sources, found, strict=True):
        assert sorted(p for p in best.ids if p in wanted) == sorted(
            p for p in source if p in wanted
        )


def test_a_beam_wider_than_the_choices_is_filled_with_nothing(device):
    model = pretrained("marian", device)
    search = StaticSearch(model, "float32", graphs=False)
    assert_as_plain(search, model, random_sources(model, [4]), Lengths(2, [2]), beam=150)


@pytest.mark.parametrize("family", [None, "nllb", "t5"])
def test_the_host_waits_once_in_eight_steps_at_most(trained, device, family, monkeypatch):
    model = pretrained(family, device) if family else randomized(trained)
    search, sources = StaticSearch(model, "float32", graphs=False), random_sources(model, SIZES)
    run(search, sources, lengths=Lengths(2, LIMITS))
    steps, step = [], Beams.step
    monkeypatch.setattr(Beams, "step", lambda *arguments: steps.append(step(*arguments)))
    with Syncs(device) as syncs:
        run(search, sources, lengths=Lengths(2, LIMITS))
    assert 0 < 8 * len(syncs.calls) <= len(steps)


def test_no_copy_to_the_device_waits_and_no_tensor_is_left_on_the_host(toy):
    model = randomized(Model.load(toy.model("transformer")[0], CPU))
    model.network.to("meta")
    search = StaticSearch(model, "float16", graphs=False)
    sources = random_sources(model, [5, 9])
    bucket = search._bucket(2, 9, 16)
    search._beams_for(bucket, 8)
    with Syncs("meta") as syncs:
        search._run(bucket, sources, [8, 8], 2, SearchSettings(2), lambda: None)
    assert syncs.calls == ["cpu"]


def test_batches_are_halved_when_memory_runs_out(toy, trained, monkeypatch):
    def cramped(self, source, mask):
        if len(source) > 8:
            raise torch.OutOfMemoryError
        read(self, source, mask)

    read, search = Decoder.read, StaticSearch(trained, "float32", graphs=False)
    monkeypatch.setattr(Decoder, "read", cramped)
    assert_as_plain(search, trained, list(map(trained.vocabulary.encode, toy.dev_source)))
    assert search.halved


def test_memory_and_graphs_are_bounded_and_given_back(trained, graph, monkeypatch):
    monkeypatch.setattr(static, "MAX_GRAPHS", 1)
    monkeypatch.setitem(static.MEMORY, trained.device.type, 200_000)
    search = StaticSearch(trained, "float32", graphs=True)
    sources = random_sources(trained, [3, 3, 3, 3, 18, 30, 40, 60])
    assert_as_plain(search, trained, sources, Lengths(2, [8] * 8))
    assert 0 < search._memory.nbytes <= 200_000
    assert len(search._graphs) <= 2
    search.release()
    assert search._memory.nbytes == len(search._graphs) == 0


def test_no_graph_is_replayed_after_another_models_are_destroyed(trained, graph):
    """That frees the cuBLAS workspace that both had used."""
    kept, dropped = (StaticSearch(trained, "float32", graphs=True) for _ in range(2))
    sources, lengths = random_sources(trained, [3, 5]), Lengths(2, [8, 8])
    for search in kept, dropped:
        assert_as_plain(search, trained, sources, lengths)
    dropped.release()
    torch.cuda.empty_cache()
    assert not len(kept._graphs)
    assert_as_plain(kept, trained, sources, lengths)


def test_the_search_holds_no_second_copy_of_a_matrix(device):
    model = pretrained("marian", device)
    cast_matrices(model.network, "float16")
    (weights,) = StaticSearch(model, "float16", graphs=False)._members
    theirs, layer = model.network.model, weights.decoder.layers[0]
    for ours, module in [
        (weights.output.keywords["weight"], theirs.lm_head),
        (weights.encoder.embedding, theirs.lm_head),
        (
            layer.attention.inward.keywords["weight"],
            theirs.get_decoder().layers[0].self_attn.v_proj,
        ),
    ]:
        assert ours.untyped_storage().data_ptr() == module.weight.untyped_storage().data_ptr()


@pytest.mark.parametrize(
    ("family", "precision"),
    [(None, "float32"), (None, "float16"), ("marian", "float16"), ("t5", "bfloat16")],
)
def test_the_check_passes_a_sound_search(trained, device, family, precision):
    model = pretrained(family, device) if family else trained
    cast_matrices(model.network, precision)
    assert disagreement(StaticSearch(model, precision, graphs=device != CPU), model) is None


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("fault", ["ancestors", "moves", "choices", "overflow"])
def test_the_check_catches_a_wrong_search(toy, precision, fault, monkeypatch):
    def forgetful(self, pieces, place, mask, source_mask):
        return step(self, pieces, place, mask.roll(1, -1), source_mask)

    def second_best(totals, log_p, beam):
        return best(totals, log_p.scatter(2, log_p.argmax(2, keepdim=True), -torch.inf), beam)

    step, best = Decoder.step, beams.best_extensions
    model = Model.load(toy.model("transformer")[0], CPU)
    monkeypatch.setattr(
        *{
            "ancestors": (Decoder, "step", forgetful),
            "moves": (Beams, "move", lambda *_: None),
            "choices": (beams, "best_extensions", second_best),
            "overflow": (Decoder, "step", lambda *arguments: step(*arguments) * torch.inf),
        }[fault]
    )
    cast_matrices(model.network, precision)
    assert disagreement(StaticSearch(model, precision, graphs=False), model)


def test_no_source_gives_no_list_and_the_shortest_gives_one(trained):
    search = StaticSearch(trained, "float32", graphs=False)
    assert run(search, []) == []
    assert_as_plain(search, trained, [[END]])
