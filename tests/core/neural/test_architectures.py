"""What holds for every architecture."""

from dataclasses import replace

import pytest
import torch
from equations import EQUATIONS
from keeper import Keeper, finish, outcome
from torch.testing import assert_close

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.neural.batches import pad
from mtfarm.core.neural.engine import NeuralEngine
from mtfarm.core.neural.model import NETWORKS
from mtfarm.core.neural.settings import ARCHITECTURES, SearchSettings, Shape
from mtfarm.core.neural.vocabulary import END, START

pytestmark = pytest.mark.parametrize("arch", ARCHITECTURES)

SOURCES = [[5, 6, 7, 8, 9, END], [10, END], [11, 4, 4, END], [END], [4, 9, 6] * 4 + [END]]
TARGETS = [[7, END], [4, 5, 6, 7, END], [9, 9, END], [5, END], [8, 4, 11, END]]
CPU = torch.device("cpu")


def close(actual, expected):
    assert_close(actual, expected, atol=2e-4, rtol=2e-4)


@torch.no_grad()
def test_a_batch_follows_the_papers_equations(arch, random_network, device):
    network, pairs = random_network(12), list(zip(SOURCES, TARGETS, strict=True))
    pairs += [([5, 7, 7] * 110, [6, END])] * (arch == "rctm1")  # Past its widest kernel.
    batch = network(*(pad(side, device) for side in zip(*pairs, strict=True)))
    for row, (source, target) in zip(batch, pairs, strict=True):
        sides = (torch.tensor(ids, device=device) for ids in (source, [START, *target[:-1]]))
        expected = EQUATIONS[arch](network, *(list(network.embed(ids)) for ids in sides))
        close(row[: len(target)], torch.stack(list(expected)))


@torch.no_grad()
def test_steps_equal_the_full_forward_pass(random_network, device):
    network, source, target = random_network(12), pad(SOURCES, device), pad(TARGETS, device)
    memory = network.encode(source)
    state, previous = network.start(memory), torch.full((len(source), 1), START, device=device)
    for position, expected in enumerate(network(source, target).split(1, dim=1)):
        hidden, state = network.step(memory, state, previous)
        close(hidden, expected)
        previous = target[:, position, None]


def test_every_weight_gets_a_gradient_in_bfloat16(arch):
    network = NETWORKS[arch](12, Shape(16, 2, 2, 2, 24), 0.1)
    with torch.autocast("cpu", torch.bfloat16, torch.ops.mkldnn._is_mkldnn_bf16_supported()):
        loss = network.loss(pad(SOURCES, CPU), pad(TARGETS, CPU), 0.1)
    loss.backward()
    assert [name for name, weight in network.named_parameters() if weight.grad is None] == []


def test_a_saved_model_has_learned_and_searches_as_it_scores(toy, arch, device):
    loaded = NeuralEngine(toy.model(arch)[0], device)
    engine = loaded.using(SearchSettings(precision="float32"), Host())
    found = [h for (h,) in engine.translate(toy.dev_source, 1)]
    right = sum(h.text == t for h, t in zip(found, toy.dev_target, strict=True))
    assert right >= (36 if loaded.model.network.attends else 24)
    assert all((h.links is not None) == loaded.model.network.attends for h in found)

    plain = replace(engine, searches=None)
    batched = plain.translate(sentences := [*toy.dev_source[:6], "hund " * 15, "x"], 3)
    for sentence, hypotheses in zip(sentences, batched, strict=True):
        (alone,) = plain.translate([sentence], 3)
        assert [h.text for h in alone] == [h.text for h in hypotheses]
        assert [h.score for h in alone] == pytest.approx([h.score for h in hypotheses], abs=1e-3)
    best = [hypotheses[0] for hypotheses in batched[:6]]
    forced = plain.score(sentences[:6] * 4, [h.text for h in best] * 4)
    assert [h.features["nmt"] for h in best] * 4 == pytest.approx(forced, abs=1e-3)

    if not loaded.model.network.attends:
        with pytest.raises(InputError, match=f"{arch} has none"):
            loaded.using(SearchSettings(coverage_penalty=0.2), Host())


@pytest.mark.usefixtures("on_cpu")
def test_it_resumes_exactly(toy, arch, tmp_path):
    recipe = replace(toy.recipe(arch=arch, updates=8, dropout=0.1), validate_every=5, dev_tokens=20)
    unbroken = toy.train(recipe, tmp_path / "unbroken")
    host = Keeper(tmp_path, stop_after=(2,), die_after=(7,), checkpoint_seconds=0)
    resumed, attempts = finish(toy, recipe, tmp_path / "resumed", host)
    assert attempts == 3
    assert outcome(tmp_path / "resumed", resumed) == outcome(tmp_path / "unbroken", unbroken)
