import json
import threading
import time
from dataclasses import replace

import pytest
import torch
from keeper import Keeper, finish, outcome
from safetensors.torch import load_file, save_file

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host, Interrupted
from mtfarm.core.neural import training
from mtfarm.core.neural.engine import NeuralEngine
from mtfarm.core.neural.settings import SearchSettings, TrainSettings
from mtfarm.core.neural.training import plan


def test_statistics(toy, arch):
    folder, stats = toy.model(arch)
    assert json.loads(json.dumps(stats, allow_nan=False)) == stats
    assert stats["updates"] == 200
    assert stats["dev_bleu"] == max(point["dev_bleu"] for point in stats["curve"]) > 90
    weights = load_file(folder / "weights.safetensors")
    assert stats["parameters"] == sum(weight.numel() for weight in weights.values())


@pytest.mark.usefixtures("on_cpu")
def test_resuming_gives_the_weights_of_an_unbroken_run(toy, arch, tmp_path, monkeypatch):
    recipe = replace(toy.recipe(arch=arch, updates=60, dropout=0.1), validate_every=20)
    unbroken = toy.train(recipe, tmp_path / "unbroken")
    assert unbroken["epochs"] > 1

    host = Keeper(tmp_path, stop_after=(7, 20), die_after=(13, 50), checkpoint_seconds=0)
    validate, calls = training.Translation.validate, []

    def stop_in_some(self, network, validation_host):
        calls.append(None)
        host.stopping = len(calls) in (2, 5)  # One in the middle, and one at the very end.
        return validate(self, network, validation_host)

    monkeypatch.setattr(training.Translation, "validate", stop_in_some)
    resumed, attempts = finish(toy, recipe, tmp_path / "resumed", host)
    assert attempts == 7
    assert 60 + 2 <= host.updates < 100  # A death loses what came after the last checkpoint began.
    assert outcome(tmp_path / "resumed", resumed) == outcome(tmp_path / "unbroken", unbroken)


def test_training_goes_on_while_a_checkpoint_is_written(toy, tmp_path):
    """The store takes until the last update, and what it gets is from before any later one."""
    finished = threading.Event()

    class Slow(Keeper):
        def progress(self, done, total, note=""):
            super().progress(done, total)
            if done == total:
                finished.set()

        def save_checkpoint(self, write):
            assert finished.wait(60)
            if not self.checkpoint:
                super().save_checkpoint(write)

    recipe, slow = toy.recipe(updates=30), Slow(tmp_path, checkpoint_seconds=0)
    toy.train(recipe, tmp_path / "model", slow)
    updates = json.loads((slow.checkpoint / "run.json").read_text())["updates"]
    with pytest.raises(Interrupted):
        toy.train(recipe, tmp_path / "model", stopped := Keeper(tmp_path, stop_after=(updates,)))
    early, exact = (load_file(host.checkpoint / "tensors.safetensors") for host in (slow, stopped))
    assert updates < 20
    torch.testing.assert_close(early, exact, rtol=0, atol=0.01 * torch.cuda.is_available())


@pytest.mark.usefixtures("on_cpu")
def test_the_seed_matters(toy, tmp_path):
    runs = [toy.train(toy.recipe(updates=2, seed=n), tmp_path / str(n)) for n in (1, 2)]
    assert outcome(tmp_path / "1", runs[0])[0] != outcome(tmp_path / "2", runs[1])[0]


@pytest.mark.usefixtures("on_cpu")
def test_early_stopping_survives_a_stop_and_keeps_the_best(toy, tmp_path, monkeypatch):
    scores, seen = iter([5, 9, 8, 9, 3, 4]), []

    def scripted(self, network, host):
        seen.append(network.embedding.weight.detach().clone())
        return next(scores)

    monkeypatch.setattr(training.Translation, "validate", scripted)
    recipe = replace(toy.recipe(patience=2), validate_every=10, warmup=5)
    stats, _ = finish(toy, recipe, tmp_path / "model", Keeper(tmp_path, stop_after=(35, 43)))
    assert (stats["updates"], stats["stopped_early"], stats["dev_bleu"]) == (48, True, 9)
    assert load_file(tmp_path / "model/weights.safetensors")["embedding.weight"].equal(seen[1])


@pytest.mark.parametrize(("earlier", "kept"), [(33, "last"), (34, "earlier")])
def test_the_last_weights_yield_only_to_a_clear_lead(toy, tmp_path, monkeypatch, earlier, kept):
    """The 40 dev sentences allow 3.2 BLEU for chance."""
    scores = iter([earlier, 30, 29])
    monkeypatch.setattr(training.Translation, "validate", lambda *_: next(scores))
    recipe = replace(toy.recipe(updates=3), validate_every=2, dev_tokens=10**6)
    assert toy.train(recipe, tmp_path)["weights"] == kept


def test_minutes_count_over_all_attempts(toy, tmp_path, monkeypatch):
    """The clock moves a second with each update, and three with each validation."""
    host, ticks, loss = Keeper(tmp_path, stop_after=(30, 60)), [], training.Translation.loss
    recipe = replace(toy.recipe(updates=1000), minutes=2, validate_every=10)
    monkeypatch.setattr(training.Translation, "loss", lambda *a: ticks.append(1) or loss(*a))
    monkeypatch.setattr(training.Translation, "validate", lambda *_: ticks.append(3) or 1)
    monkeypatch.setattr(time, "monotonic", lambda: sum(ticks))
    stats, attempts = finish(toy, recipe, tmp_path / "model", host)
    assert attempts == 3
    assert 110 < time.monotonic() == stats["seconds"] <= 120
    assert 3 <= ticks.count(3) <= 5


def test_a_validation_that_outlasts_the_minutes_is_given_up(toy, tmp_path, monkeypatch):
    def endless(self, network, host):
        while not host.stopping:
            time.sleep(0.01)
        raise Interrupted

    monkeypatch.setattr(training.Translation, "validate", endless)
    stats = toy.train(replace(toy.recipe(updates=2), minutes=0.01), tmp_path)
    assert stats["dev_bleu"] is None
    assert NeuralEngine(tmp_path).score(["rot"], ["red"])[0] < 0


def test_fine_tuning_starts_from_init(toy, arch, tmp_path):
    init = toy.model(arch)[0]
    pairs = [(source, target.replace("dog", "cat")) for source, target in toy.pairs(300, seed=2)]
    data = toy.prepare(pairs, tmp_path / "data", init)
    recipe = plan(data, TrainSettings(updates=40, batch_tokens=200), init, Host())
    assert (recipe.arch, recipe.size) == (arch, "tiny")
    assert recipe.learning_rate < toy.recipe(arch=arch, updates=40).learning_rate
    references = [target.replace("dog", "cat") for target in toy.dev_target]
    toy.train(recipe, tmp_path / "model", init=init, data=data, references=references)
    engine = NeuralEngine(tmp_path / "model").using(SearchSettings(), Host())
    assert engine.translate(["alt hund baum"], 1)[0][0].text == "old cat tree"
    with pytest.raises(InputError, match="leave size= out"):
        plan(data, TrainSettings(size="base"), init, Host())


def test_divergence_is_an_error(toy, tmp_path):
    toy.train(toy.recipe(updates=1), tmp_path)
    weights = load_file(tmp_path / "weights.safetensors")
    save_file({name: w * 1e30 for name, w in weights.items()}, tmp_path / "huge")
    (tmp_path / "huge").replace(tmp_path / "weights.safetensors")
    with pytest.raises(InputError, match=r"diverged at update 1\b.*learning_rate="):
        toy.train(toy.recipe(updates=5), tmp_path / "model", init=tmp_path)


def test_a_blank_dev_set_is_an_error(toy, tmp_path):
    with pytest.raises(InputError, match="dev corpus"):
        toy.train(toy.recipe(updates=1), tmp_path, references=[""] * len(toy.dev_source))


@pytest.mark.usefixtures("on_cpu")
def test_bfloat16_trains_and_searches(toy, arch, tmp_path, monkeypatch):
    """A CPU emulates it, which runs the casts that a GPU makes."""
    for module in ("device", "optimizer"):
        monkeypatch.setattr(f"mtfarm.core.neural.{module}.has_bfloat16", lambda device: True)
    low = torch.autocast("cpu", torch.bfloat16)
    monkeypatch.setattr("mtfarm.core.neural.engine.Translator.computing", lambda self: low)
    recipe = toy.recipe(arch=arch, updates=3, dropout=0.1, learning_rate=1e-4)
    stats = toy.train(replace(recipe, validate_every=9), tmp_path, init=toy.model(arch)[0])
    assert stats["dev_bleu"] > 90
