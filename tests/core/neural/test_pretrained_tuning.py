"""Fine-tuning a pretrained model: its loss, LoRA, its precision and its memory."""

import pytest
import torch
import torch.nn.functional as F
import toy_pretrained
import transformers
from safetensors.torch import load_file
from syncs import Syncs
from torch.testing import assert_close

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.neural.batches import pad
from mtfarm.core.neural.engine import NeuralEngine
from mtfarm.core.neural.model import Model
from mtfarm.core.neural.pretrained.tuning import weight_sizes
from mtfarm.core.neural.settings import TrainSettings
from mtfarm.core.neural.training import plan

CPU, META = torch.device("cpu"), torch.device("meta")
CLOSE = {"atol": 1e-3, "rtol": 1e-4}
SOURCES = ["rot hund", "klein alt vogel fisch haus", "baum"]
TARGETS = ["red dog", "small old bird", "tree tree house cat"]

#: NLLB's network is M2M100's.
each_network = pytest.mark.parametrize("family", ["t5", "marian", "m2m100"])
each_way = pytest.mark.parametrize("lora", [None, 4])


def tunable(folder, lora, device=CPU, seed=1, dropout=0):
    model = Model.load(folder / "ours", device, dropout)
    model.prepare_for_tuning(lora, seed)
    return model


def batch(model):
    pieces, device = model.vocabulary, model.device
    source = pad(list(map(pieces.encode, SOURCES)), device)
    return source, pad(list(map(pieces.encode_target, TARGETS)), device)


def trained(model):
    return [weight for weight in model.network.parameters() if weight.requires_grad]


def perturb(model):
    for weight in trained(model):
        weight.detach().add_(0.02 * torch.randn_like(weight))


@each_network
def test_the_loss_and_its_gradients_are_transformers_own(family, device):
    folder, theirs, tokenizer, options = toy_pretrained.imported(family)
    inputs = tokenizer(SOURCES, text_target=TARGETS, padding=True, return_tensors="pt")
    skipped, labels = int("forced_bos_token_id" in options), inputs["labels"]
    expected = F.cross_entropy(
        theirs(**inputs).logits[:, skipped:].flatten(0, 1),
        labels[:, skipped:].flatten(),
        ignore_index=tokenizer.pad_token_id,
        reduction="sum",
        label_smoothing=0.1,
    )
    model = tunable(folder, None, device)
    loss = model.network.loss(*batch(model), 0.1)
    assert loss.item() == pytest.approx(expected.item(), rel=1e-4)
    ours = {n: w for n, w in model.network.model.named_parameters() if w.requires_grad}
    gradients = [each.cpu() for each in torch.autograd.grad(loss, list(ours.values()))]
    wanted = torch.autograd.grad(expected, list(map(theirs.get_parameter, ours)))
    assert_close(gradients, list(wanted), atol=2e-3, rtol=2e-3)


@each_network
@each_way
@pytest.mark.parametrize("recompute", [False, True])
def test_the_loss_never_waits_for_the_device(family, lora, recompute):
    model = tunable(toy_pretrained.imported(family)[0], lora, META, dropout=0.1)
    network, inputs = model.network.train(), batch(model)
    if recompute:
        network.checkpoint_activations()
    with Syncs(META) as syncs:
        network.loss(*inputs, 0.1).backward()
    assert syncs.calls == []
    encoder = network.model.get_encoder()
    assert all(w.grad is not None for w in encoder.parameters() if w.requires_grad)


@each_network
@each_way
def test_recomputing_activations_keeps_few_and_changes_no_gradient(family, lora, device):
    model = tunable(toy_pretrained.imported(family)[0], lora, device, dropout=0.1)
    perturb(model)

    def gradients():
        kept = []
        torch.manual_seed(0)
        with torch.autograd.graph.saved_tensors_hooks(lambda t: kept.append(t) or t, lambda t: t):
            loss = model.network.train().loss(*batch(model), 0.1)
        return torch.autograd.grad(loss, trained(model)), sum(t.nbytes for t in kept)

    expected, before = gradients()
    assert model.network.checkpoint_activations()
    found, after = gradients()
    assert_close(found, expected, atol=1e-4, rtol=1e-4)
    assert after < before / 3


@each_network
@each_way
def test_the_saved_model_is_ordinary_and_computes_what_was_trained(family, lora, device, tmp_path):
    """Marian's position tables are not saved, so they must not be trained."""
    folder = toy_pretrained.imported(family)[0]
    model = tunable(folder, lora, device)
    before = model.network.eval().score(*batch(model))
    perturb(model)
    expected = model.network.score(*batch(model))
    assert not torch.allclose(before, expected, atol=0.01)
    model.save(tmp_path)
    assert_close(model.network.score(*batch(model)), expected)
    assert_close(Model.load(tmp_path, device).network.score(*batch(model)), expected, **CLOSE)
    old, new = (load_file(f / "network/model.safetensors") for f in (folder / "ours", tmp_path))
    assert old.keys() == new.keys()
    assert transformers.AutoModelForSeq2SeqLM.from_pretrained(tmp_path / "network")


def test_adapters_follow_the_seed():
    folder = toy_pretrained.imported("t5")[0]
    first, again, other = (trained(tunable(folder, 4, seed=seed)) for seed in (1, 1, 2))
    assert all(map(torch.equal, first, again))
    assert not all(map(torch.equal, first, other))


@each_network
@each_way
def test_the_declared_sizes_are_the_networks(family, lora):
    folder = toy_pretrained.imported(family)[0]
    model = tunable(folder, lora)
    parameters, frozen_bytes = weight_sizes(folder / "ours/network", lora)
    assert parameters == pytest.approx(sum(w.numel() for w in trained(model)), rel=0.01)
    frozen = (
        weight
        for name, weight in model.network.named_parameters()
        if not weight.requires_grad and "embed_positions" not in name
    )
    assert frozen_bytes == pytest.approx(sum(weight.nbytes for weight in frozen), rel=0.01)


@pytest.mark.parametrize(("family", "lora"), [("t5", 4), ("marian", 4), ("nllb", None)])
def test_training_learns(family, lora, device, toy, tmp_path, monkeypatch):
    monkeypatch.setattr("mtfarm.core.neural.training.best_device", lambda: device)
    init = toy_pretrained.imported(family)[0] / "ours"
    data = toy.prepare(toy.pairs(300), tmp_path / "data", init)
    settings = TrainSettings(updates=30, batch_tokens=200, learning_rate=0.02, lora=lora)
    toy.train(plan(data, settings, init, Host()), tmp_path / "tuned", init=init, data=data)
    before, after = (NeuralEngine(folder, device) for folder in (init, tmp_path / "tuned"))
    pairs = toy.dev_source, toy.dev_target
    assert sum(after.score(*pairs)) > 0.9 * sum(before.score(*pairs))
    tables = (engine.model.network.model.lm_head.weight for engine in (before, after))
    assert torch.equal(*tables) == bool(lora)


def test_lora_needs_a_pretrained_model(toy):
    for init in None, toy.model("transformer")[0]:
        with pytest.raises(InputError, match="lora= adapts a pretrained model"):
            plan(toy.data, TrainSettings(lora=4, updates=1), init, Host())
