"""What an update costs a GPU, and what it does when memory, range or the compiler fail it."""

import threading
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
from syncs import Syncs

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.neural import compiled_layers, loss_scale, optimizer, training, updates
from mtfarm.core.neural import device as devices
from mtfarm.core.neural.batches import Prepared
from mtfarm.core.neural.feed import Feed
from mtfarm.core.neural.settings import ARCHITECTURES, SIZES, Shape
from mtfarm.core.neural.trainer import Trainer
from mtfarm.core.neural.updates import Step, Updater


@pytest.fixture
def make(toy, monkeypatch):
    """Makes an updater of a network whose second layers rotate, and in which no weight is zero."""
    monkeypatch.setitem(SIZES, "tiny", Shape(32, 2, 2, 2, 64))

    def make(where="cpu", precision=torch.float32, **settings):
        monkeypatch.setattr(updates, "training_precision", lambda _: precision)
        monkeypatch.setattr(optimizer, "has_bfloat16", lambda _: False)
        recipe = toy.recipe(**{"dropout": 0.0} | settings)
        network, task = training._untrained(Prepared(toy.data), recipe, None)
        for weight in network.cpu().parameters():
            weight.detach().add_(0.05 * torch.randn_like(weight))
        return Updater(network.to(where), task)

    return make


def step(number, rate=0.003):
    return Step(number, 0, number, rate, number)


def gradients(updater, number=1):
    loss, tokens = updater._gradients(step(number))
    found = [loss, tokens, *(weight.grad.clone() for weight in updater.network.parameters())]
    updater.optimizer.clear()
    return found


def losses(updater, count):
    for number in range(1, count + 1):
        updater.update(step(number), 1)
    return [outcome.loss for outcome in updater.outcomes()]


# The meta device breaks a recurrent layer into its steps, which is too slow to try for each.
@pytest.mark.parametrize("arch", ["transformer", "rnnsearch", "gnmt", "rctm"])
def test_an_update_never_waits_for_the_device(make, arch):
    updater = make("meta", arch=arch, dropout=0.1, batch_tokens=30)
    updater.scaler, updater.parts = loss_scale.LossScale(updater.device), 1 + (arch == "rctm")
    updater.network.encode(torch.zeros(1, 2, dtype=torch.long, device="meta"))  # It fills tables.
    with Syncs("meta") as syncs:
        updater.update(step(1), 1)
        assert syncs.calls == []
        updater.outcomes()
        assert syncs.calls == ["tolist"]


def test_the_trainer_waits_once_in_64_updates(make, monkeypatch):
    updater, waits = make(updates=130, arch="rctm1"), []
    monkeypatch.setattr(training.Translation, "validate", lambda *_: None)

    class Counting(Host):
        threads = 1

        def progress(self, done, total, note=""):
            waits.extend([done] * len(syncs.calls))
            syncs.calls.clear()

    recipe = replace(updater.task.recipe, validate_every=1000)
    trainer = Trainer(updater, recipe, Counting(), 0)
    # The sums of a real update stand in for the update, which the test above has covered.
    monkeypatch.setattr(updater, "_gradients", lambda _: torch.ones(2).unbind())
    with Syncs("cpu") as syncs:
        trainer.train()
    assert waits == [1, 2, 4, 8, 16, 32, 64, 128]


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
@pytest.mark.parametrize("arch", ARCHITECTURES)
@pytest.mark.parametrize("precision", [torch.float16, torch.bfloat16])
def test_cuda_reports_no_sync_in_an_update(make, arch, precision):
    updater = make("cuda", precision, arch=arch, dropout=0.1)
    updater.update(step(1), 1)
    torch.cuda.set_sync_debug_mode("error")
    try:
        updater.update(step(2), 1)
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert all(outcome.loss > 0 for outcome in updater.outcomes())


def test_a_gpus_next_batch_is_made_in_the_background(toy):
    corpus, threads = Prepared(toy.data), []

    def inputs(batch):
        threads.append(threading.current_thread())
        return [torch.from_numpy(batch)], len(batch)

    task = SimpleNamespace(batches=lambda epoch: corpus.batches(4000, 1, epoch), inputs=inputs)
    feed = Feed(task, torch.device("meta"), 1, 2)
    for epoch in (0, 1):
        for index, batch in enumerate(task.batches(epoch)):
            (((share,), _),) = feed.take(epoch, index, 1)
            assert share.tolist() == batch[1::2].tolist()
    assert threads.count(threading.current_thread()) == 2 < len(threads) - 2


@pytest.mark.parametrize(
    ("capability", "fits", "expected"),
    [(9, True, "bfloat16"), (7, True, "float16"), (7, False, "float32"), (6, True, "float32")],
)
def test_a_gpu_without_bfloat16_trains_in_float16(monkeypatch, capability, fits, expected):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: (capability, 0))
    monkeypatch.setattr(devices, "has_bfloat16", devices.has_bfloat16.__wrapped__)
    weight = SimpleNamespace(device=torch.device("cuda"))
    network = SimpleNamespace(parameters=lambda: iter([weight]), fits_float16=fits)
    assert devices.training_precision(network) == getattr(torch, expected)


def test_a_gpu_that_a_worker_named_is_never_passed_over(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert devices.best_device().type == "cpu"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "GPU-1234")
    with pytest.raises(RuntimeError, match="given a GPU, which PyTorch cannot use"):
        devices.best_device()


def test_float16_learns_as_float32_does(make, device):
    exact, half = (losses(make(device, p), 12) for p in (torch.float32, torch.float16))
    assert half == pytest.approx(exact, rel=0.02)
    assert half[-1] < 0.9 * half[0]


def test_an_overflow_skips_the_update_and_halves_the_scale(make, device, monkeypatch):
    monkeypatch.setattr(loss_scale, "GROWTH_INTERVAL", 2)
    updater = make(device, torch.float16)
    losses(updater, 3)
    assert updater.scaler.scale == 2 * loss_scale.FIRST
    state = [*updater.network.parameters(), *updater.optimizer.state()]
    before = [tensor.detach().clone() for tensor in state]
    updater.scaler.scale.fill_(2.0**30)
    losses(updater, 2)
    assert updater.scaler.scale == 2.0**28
    assert all(map(torch.equal, state, before))

    updater.network.embedding.weight.detach().fill_(torch.nan)
    updater.scaler.scale.fill_(4 * loss_scale.LEAST)
    with pytest.raises(InputError, match="diverged at update 3"):
        losses(updater, 3)


def cramp(updater, limit):
    """Give its device room for so many sentences, and for twice that when it recomputes."""
    loss = updater.task.loss

    def cramped(network, source, target):
        if len(source) > limit * (1 + updater.recomputing):
            raise torch.OutOfMemoryError
        return loss(network, source, target)

    updater.task.loss = cramped
    return updater


@pytest.mark.parametrize(("least", "parts", "recomputing"), [(1, 8, False), (30, 4, True)])
def test_running_out_of_memory_keeps_the_update(
    make, device, monkeypatch, least, parts, recomputing
):
    monkeypatch.setattr(updates, "MIN_PART_TOKENS", least)
    whole = make(device)
    small = cramp(make(device), -(-len(whole.feed.batches(0)[1]) // 8))
    torch.testing.assert_close(gradients(small), gradients(whole), rtol=1e-3, atol=1e-3)
    assert (small.parts, small.recomputing) == (parts, recomputing)
    assert f"in {parts} parts" in small.fallbacks()[0]
    assert len(small.fallbacks()) == 1 + recomputing
    with pytest.raises(torch.OutOfMemoryError):
        gradients(cramp(make(device), 0))


def test_recomputing_keeps_fewer_activations_and_the_same_dropout(make, device):
    def run(updater):
        kept = []
        torch.manual_seed(0)
        hooks = lambda tensor: kept.append(tensor.nbytes) or tensor, lambda tensor: tensor
        with torch.autograd.graph.saved_tensors_hooks(*hooks):
            return gradients(updater), sum(kept)

    plain, saving = make(device, dropout=0.2), make(device, dropout=0.2)
    assert saving.network.checkpoint_activations()
    (expected, whole), (found, less) = run(plain), run(saving)
    torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-3)
    assert less < whole / 3


@pytest.fixture
def backend(monkeypatch):
    """Has layers compiled by a function of the test's, which takes a graph."""

    def use(function):
        cached = compiled_layers.functools.cache(
            lambda layer: torch.compile(layer, fullgraph=True, backend=function)
        )
        monkeypatch.setattr(compiled_layers, "_compiled", cached)

    return use


def test_one_graph_serves_all_like_layers_batches_and_threads(make, backend):
    graphs = []
    backend(lambda graph, _: graphs.append(graph) or graph.forward)
    plain, compiled = make(), make()
    compiled.compile()
    assert compiled.compiled
    for number in range(1, 12):
        found, expected = gradients(compiled, number), gradients(plain, number)
        torch.testing.assert_close(found, expected, rtol=1e-3, atol=1e-3)
    for threads in (2, 1):
        compiled.update(step(threads), threads)
    assert len(graphs) == 2  # One for each stack.
    assert not compiled.fallbacks()


def test_compiled_dropout_is_checked_in_the_graphs_that_train(make, backend):
    graphs = []
    backend(lambda graph, _: graphs.append(graph) or graph.forward)
    updater = make(dropout=0.3)
    updater.compile()
    updater.network.dropout.disable()
    assert gradients(updater)[0] != gradients(updater)[0]
    assert (updater.compiled, len(graphs)) == (True, 2)


def test_a_wrong_compiler_gives_way_and_says_so(make, backend):
    def without_relu(graph, _):
        for node in graph.graph.nodes:
            node.target = torch.abs if node.target is torch.nn.functional.relu else node.target
        graph.recompile()
        return graph.forward

    backend(without_relu)
    (updater := make()).compile()
    assert not updater.compiled
    assert "disagree with the plain ones" in updater.fallbacks()[0]
    torch.testing.assert_close(gradients(updater), gradients(make()))


def test_a_compiler_that_fails_in_the_run_costs_no_update(make, monkeypatch):
    monkeypatch.setattr(compiled_layers, "_compiled", lambda layer: layer)
    (updater := make()).compile()
    assert updater.compiled

    def broken(_):
        raise RuntimeError("No C compiler was found.")

    monkeypatch.setattr(compiled_layers, "_compiled", broken)
    assert losses(updater, 2) == losses(make(), 2)
    assert updater.fallbacks() == [
        "The layers ran uncompiled. RuntimeError: No C compiler was found."
    ]


@pytest.mark.cuda
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
def test_a_gpu_compiles_the_layers_and_learns_as_without(make):
    precision = devices.training_precision(torch.nn.Linear(1, 1).cuda())
    plain, compiled = make("cuda", precision), make("cuda", precision)
    compiled.compile()
    assert losses(compiled, 12) == pytest.approx(losses(plain, 12), rel=0.03)
    assert not compiled.fallbacks()
