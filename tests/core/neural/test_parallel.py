"""Splitting a batch, over ranks or for lack of memory, gives the update of the whole batch."""

from dataclasses import replace
from types import SimpleNamespace

import psutil
import pytest
import torch
from safetensors.torch import load_file
from syncs import Syncs

from mtfarm.core.io.host import Host, Interrupted
from mtfarm.core.neural import allreduce, engine, training
from mtfarm.core.neural.batches import Prepared
from mtfarm.core.neural.parallel import Rank
from mtfarm.core.neural.rendezvous import Rendezvous
from mtfarm.core.neural.settings import SearchSettings
from mtfarm.core.neural.updates import Step, Updater


def cramped(function, limit):
    """The function, on a device with room for so many sentences in its second argument."""

    def call(first, sentences, *rest, **options):
        if len(sentences) > limit:
            raise torch.OutOfMemoryError
        return function(first, sentences, *rest, **options)

    return call


def test_a_search_that_runs_out_of_memory_takes_fewer_sentences(toy, monkeypatch):
    model = engine.NeuralEngine(toy.model("transformer")[0]).using(SearchSettings(), Host())
    expected = [found[0].text for found in model.translate(toy.dev_source, 1)]
    monkeypatch.setattr(engine, "beam_search", cramped(engine.beam_search, 7))
    assert [found[0].text for found in model.translate(toy.dev_source, 1)] == expected


def listening(process):
    return {c.laddr.ip for c in process.net_connections() if c.status == psutil.CONN_LISTEN}


class Pausing(Host):
    """Asks for a stop after the fifth update."""

    threads = 1

    def __init__(self, folder):
        self.folder, self.listening = folder, set()

    def progress(self, done, total, note=""):
        self.stopping = done == 5
        for process in psutil.Process().children() if self.stopping else ():
            self.listening |= listening(process)
        self.listening |= listening(psutil.Process()) if self.stopping else set()

    def save_checkpoint(self, write):
        self.folder.mkdir()
        write(self.folder)

    def last_checkpoint(self):
        return self.folder if self.folder.exists() else None


def test_two_ranks_learn_as_one_does_and_resume_exactly(toy, tmp_path, monkeypatch):
    if torch.cuda.device_count() == 1:
        pytest.skip("two ranks need two GPUs, or none")
    recipe = toy.recipe(updates=30, dropout=0.0, gpus=2)
    one = toy.train(replace(recipe, gpus=1), tmp_path / "one")
    read = Rendezvous.read
    monkeypatch.setattr(Rendezvous, "read", lambda *given: read(*given) or ["It was slow."])
    two = toy.train(recipe, tmp_path / "two")
    assert (one["fallbacks"], two["fallbacks"]) == ([], ["Rank 1: It was slow."])
    losses = [[point["loss"] for point in stats["curve"]] for stats in (one, two)]
    assert losses[1] == pytest.approx(losses[0], rel=0.01)

    with pytest.raises(Interrupted):
        toy.train(recipe, tmp_path / "resumed", host := Pausing(tmp_path / "checkpoint"))
    assert host.listening == {"127.0.0.1"}
    toy.train(recipe, tmp_path / "resumed", Pausing(tmp_path / "checkpoint"))
    weights = [load_file(tmp_path / run / "weights.safetensors") for run in ("two", "resumed")]
    torch.testing.assert_close(*weights, rtol=0, atol=0.01 * torch.cuda.is_available())
    # An earlier test's child may be a zombie, which has no command line.
    commands = (child.as_dict(["cmdline"])["cmdline"] for child in psutil.Process().children())
    assert not [command for command in commands if training.__name__ in (command or ())]


@pytest.fixture
def twinned(toy, monkeypatch):
    """Rank 0 of two, whose twin always has the same gradients, and the events of its updates."""
    events = []

    def all_reduce(tensor, async_op=False):
        events.append("sum")
        tensor *= 2
        return SimpleNamespace(wait=lambda: None)

    monkeypatch.setattr(allreduce.dist, "all_reduce", all_reduce)
    monkeypatch.setattr(allreduce.dist, "broadcast", lambda *_: None)
    monkeypatch.setattr("mtfarm.core.neural.updates.training_precision", lambda _: torch.float32)
    rendezvous = SimpleNamespace(rank=0, ranks=2, join=lambda *_: None, broadcast=list)
    rendezvous.gather = lambda topic, mine, poll: [mine, mine]

    def make(device="cpu"):
        recipe = toy.recipe(dropout=0.0)
        network, task = training._untrained(Prepared(toy.data), recipe, toy.model("transformer")[0])
        rank = Rank(network.to(device), task, recipe, Host.node, rendezvous, None)
        network.embedding.weight.register_hook(lambda _: events.append("last gradient"))
        return rank, events

    return make


def test_gradients_are_summed_while_the_backward_pass_goes_on(twinned):
    rank, events = twinned()
    rank.update(Step(1, 0, 0, 0.001, 1), 1)
    assert events.index("last gradient") == len(rank._sums.buckets) - 1 >= 2


def test_a_rank_that_runs_out_of_memory_after_it_has_sent_gradients_sums_rightly(twinned):
    (rank, events), step = twinned(), Step(1, 0, 0, 0.001, 1)
    alone = Updater(twinned()[0].network, rank.task, 0, 2)
    expected = [*alone._gradients(step), *(w.grad for w in alone.network.parameters())]

    def fail_once(_):
        if "sum" in events and rank.parts == 1:
            raise torch.OutOfMemoryError

    rank.recomputing = True  # So that it takes the batch in parts.
    rank.network.encoder_norm.weight.register_hook(fail_once)
    found = [*rank._gradients(step), *(w.grad for w in rank.network.parameters())]
    assert rank.parts == 2
    assert events.count("sum") == len(rank._sums.buckets) + 1
    torch.testing.assert_close(found, [2 * each for each in expected], rtol=1e-3, atol=1e-3)


def test_a_rank_never_waits_for_its_device(twinned):
    rank, _ = twinned("meta")
    with Syncs("meta") as syncs:
        rank.update(Step(1, 0, 0, 0.001, 1), 1)
    assert syncs.calls == []
