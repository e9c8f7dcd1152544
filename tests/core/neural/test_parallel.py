"""Splitting a batch, over ranks or for lack of memory, gives the update of the whole batch."""

from dataclasses import replace

import psutil
import pytest
import torch
from safetensors.torch import load_file

from mtfarm.core.host import Host, Interrupted
from mtfarm.core.neural import device, engine, optimizer, training
from mtfarm.core.neural.batches import Prepared
from mtfarm.core.neural.settings import SearchSettings
from mtfarm.core.neural.updates import Updater


def cramped(function, limit):
    """The function, on a device with room for so many sentences in its second argument."""

    def call(first, sentences, *rest, **options):
        if len(sentences) > limit:
            raise torch.OutOfMemoryError
        return function(first, sentences, *rest, **options)

    return call


def test_running_out_of_memory_halves_the_batch_and_keeps_the_update(toy, monkeypatch):
    for module in (device, optimizer):
        monkeypatch.setattr(module, "has_bfloat16", lambda _: False)

    def updated(limit):
        network, task = training._untrained(Prepared(toy.data), toy.recipe(dropout=0.0), None)
        task.loss = cramped(task.loss, limit)
        updater = Updater(network, task)
        loss, tokens = updater._gradients(task.batches(0)[0][:20])
        return updater, [loss, torch.tensor(tokens), *(w.grad for w in network.parameters())]

    (whole, expected), (halved, found) = updated(20), updated(3)
    assert (whole.parts, halved.parts) == (1, 8)
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)
    with pytest.raises(torch.OutOfMemoryError):
        updated(0)


def test_a_search_that_runs_out_of_memory_takes_fewer_sentences(toy, monkeypatch):
    model = engine.NeuralEngine(toy.model("transformer")[0]).using(SearchSettings(), Host())
    expected = [found[0].text for found in model.translate(toy.dev_source, 1)]
    monkeypatch.setattr(engine, "beam_search", cramped(engine.beam_search, 7))
    assert [found[0].text for found in model.translate(toy.dev_source, 1)] == expected


class Pausing(Host):
    """Asks for a stop after the fifth update."""

    threads = 1

    def __init__(self, folder):
        self.folder = folder

    def progress(self, done, total, note=""):
        self.stopping = done == 5

    def save_checkpoint(self, write):
        self.folder.mkdir()
        write(self.folder)

    def last_checkpoint(self):
        return self.folder if self.folder.exists() else None


def test_two_ranks_learn_as_one_does_and_resume_exactly(toy, tmp_path):
    if torch.cuda.device_count() == 1:
        pytest.skip("two ranks need two GPUs, or none")
    recipe = toy.recipe(updates=30, dropout=0.0, gpus=2)
    one = toy.train(replace(recipe, gpus=1), tmp_path / "one")
    two = toy.train(recipe, tmp_path / "two")
    losses = [[point["loss"] for point in stats["curve"]] for stats in (one, two)]
    assert losses[1] == pytest.approx(losses[0], rel=0.01)

    with pytest.raises(Interrupted):
        toy.train(recipe, tmp_path / "resumed", Pausing(tmp_path / "checkpoint"))
    toy.train(recipe, tmp_path / "resumed", Pausing(tmp_path / "checkpoint"))
    weights = [load_file(tmp_path / run / "weights.safetensors") for run in ("two", "resumed")]
    torch.testing.assert_close(*weights, rtol=0, atol=0.01 * torch.cuda.is_available())
    assert not [p for p in psutil.Process().children() if training.__name__ in p.cmdline()]
