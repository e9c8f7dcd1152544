"""The ways in which real checkpoints lay out their weights and vocabularies."""

import shutil

import pytest
import torch
import transformers
from safetensors.torch import load_file
from toy_pretrained import edit_config, edit_weights, imported

from mtfarm.core.neural.batches import pad
from mtfarm.core.neural.model import Model
from mtfarm.core.neural.pretrained import checkpoint
from mtfarm.core.neural.pretrained.importing import import_pretrained
from mtfarm.core.neural.pretrained.pieces import SHIFT, PretrainedPieces
from mtfarm.core.neural.pretrained.tuning import weight_sizes
from mtfarm.core.neural.vocabulary import END

CPU, META, LANGS = torch.device("cpu"), torch.device("meta"), ("de", "en")


def batch(model):
    pieces = model.vocabulary
    source = pad([pieces.encode("rot hund"), pieces.encode("klein alt vogel")], model.device)
    return source, pad(list(map(pieces.encode_target, ["red dog", "bird"])), model.device)


@torch.no_grad()
def scores(folder):
    model = Model.load(folder, CPU)
    return model.network.score(*batch(model)).tolist()


def copy_of(family, part, tmp_path):
    return shutil.copytree(imported(family)[0] / part, tmp_path / part)


def add_random_head(weights):
    torch.manual_seed(0)
    table = weights.get("model.shared.weight", weights.get("model.decoder.embed_tokens.weight"))
    weights["lm_head.weight"] = 0.02 * torch.randn_like(table)


@pytest.mark.parametrize(
    ("family", "table"),
    [
        ("marian", "model.shared.weight"),
        ("marian", "model.decoder.embed_tokens.weight"),
        ("marian", "model.encoder.embed_tokens.weight"),
        ("marian-separate", None),
        ("m2m100", None),
    ],
)
def test_a_stale_output_layer_is_dropped(family, table, tmp_path):
    source = copy_of(family, "theirs", tmp_path)
    edit_weights(source, add_random_head)
    edit_weights(source, lambda w: table and w.update({table: w.pop("model.shared.weight")}))
    edit_config(source, transformers_version="4.18.0.dev0")
    import_pretrained(source, tmp_path / "ours", LANGS, "")
    assert scores(tmp_path / "ours") == scores(imported(family)[0] / "ours")
    assert "lm_head.weight" not in checkpoint.stored_tensors(tmp_path / "ours/network")


def test_a_stored_system_loses_a_stale_output_layer_but_keeps_one_that_it_has_trained(tmp_path):
    folder = copy_of("marian", "ours", tmp_path)
    right = scores(folder)
    edit_weights(folder / "network", add_random_head)
    assert scores(folder) == right

    untied = transformers.MarianMTModel.from_pretrained(folder / "network", use_kernels=False)
    optimizer = torch.optim.Adam(untied.parameters(), 0.01)
    for _ in range(3):
        untied(torch.tensor([[5, 6, 0]]), labels=torch.tensor([[7, 8, 0]])).loss.backward()
        optimizer.step()
    checkpoint.save_model(untied, folder / "network")
    model = Model.load(folder, CPU).network.model
    assert torch.equal(model.lm_head.weight, untied.lm_head.weight)
    assert not torch.equal(model.lm_head.weight, model.model.shared.weight)


def test_madlad_keeps_its_own_output_layer_through_tuning(tmp_path):
    folder, theirs, *_ = imported("madlad")
    model = Model.load(folder / "ours", CPU)
    model.prepare_for_tuning(4, 1)
    model.save(tmp_path)
    again = Model.load(tmp_path, CPU).network.model
    assert torch.equal(again.lm_head.weight, theirs.lm_head.weight)
    assert torch.equal(again.encoder.embed_tokens.weight, theirs.shared.weight)
    assert scores(tmp_path) == scores(folder / "ours")


def test_an_unknown_character_does_not_end_madlads_source():
    ids = PretrainedPieces(imported("madlad")[0] / "ours").encode("rot ☃ hund")
    assert (ids.count(END), ids.count(SHIFT)) == (1, 1)


def test_separate_vocabularies_spell_every_piece_of_the_target():
    folder, _, tokenizer, _ = imported("marian-separate")
    pieces, ids = PretrainedPieces(folder / "ours"), tokenizer.target_encoder
    assert pieces.banned == [ids["<pad>"] + SHIFT]
    for name in ids.keys() - {"<pad>", "</s>", "<unk>"}:
        assert pieces.decode([ids[name] + SHIFT]) == name.strip("▁")
    for side, encode in (True, pieces.encode), (False, pieces.encode_target):
        assert set(pieces.words(encode("red dog"), "red dog", source=side)) == {0, 1, -1}
    assert pieces.decode(pieces.encode_target("small red dog")) == "small red dog"


@pytest.mark.parametrize("family", ["t5", "nllb"])
def test_shards_are_joined(family, tmp_path):
    source = copy_of(family, "theirs", tmp_path)
    (source / "model.safetensors").unlink()
    imported(family)[1].save_pretrained(source, max_shard_size="8KB")
    assert len(list(source.glob("model-*.safetensors"))) > 2
    import_pretrained(source, tmp_path / "ours", LANGS, "")
    assert scores(tmp_path / "ours") == scores(imported(family)[0] / "ours")


@pytest.fixture
def in_half(tmp_path):
    """Imports a model whose weights are in half precision, though its config says float32."""

    def make(family, dtype, *, pickled=False):
        source = copy_of(family, "theirs", tmp_path)
        edit_weights(source, lambda w: w.update({name: t.to(dtype) for name, t in w.items()}))
        if pickled:
            torch.save(load_file(source / "model.safetensors"), source / "pytorch_model.bin")
            (source / "model.safetensors").unlink()
        import_pretrained(source, tmp_path / "ours", LANGS, "")
        return tmp_path / "ours"

    return make


@pytest.mark.parametrize(
    ("family", "dtype", "pickled", "on_new_gpu", "on_old_gpu"),
    [
        ("marian", torch.float16, True, torch.float16, torch.float16),
        ("nllb", torch.bfloat16, False, torch.bfloat16, torch.float32),
        ("t5", torch.float16, False, torch.float32, torch.float32),
    ],
)
def test_half_precision_is_stored_and_loaded_where_it_computes(
    family, dtype, pickled, on_new_gpu, on_old_gpu, in_half, monkeypatch
):
    in_float32 = scores(imported(family)[0] / "ours")
    loaded, load = [], checkpoint.load_model
    monkeypatch.setattr(checkpoint, "load_model", lambda *a: loaded.append(load(*a)) or loaded[-1])
    folder = in_half(family, dtype, pickled=pickled)
    assert {model.dtype for model in loaded} == {dtype}
    assert checkpoint.stored_dtype(folder / "network") == dtype
    assert Model.load(folder, CPU).network.model.dtype == torch.float32
    assert scores(folder) == pytest.approx(in_float32, rel=0.03)
    for new, expected in (True, on_new_gpu), (False, on_old_gpu):
        monkeypatch.setattr(
            "mtfarm.core.neural.pretrained.network.has_bfloat16", lambda _, n=new: n
        )
        assert Model.load(folder, META).network.model.dtype == expected


@pytest.mark.parametrize(
    ("family", "dtype", "autocast"),
    [
        ("marian", torch.float16, torch.float16),
        ("marian", torch.float16, torch.bfloat16),
        ("t5", torch.bfloat16, torch.bfloat16),
    ],
)
def test_adapters_train_in_float32_over_a_base_in_half(
    family, dtype, autocast, in_half, device, tmp_path, monkeypatch
):
    if device == CPU:
        dtype = autocast  # Only CUDA's autocast lets a layer norm mix the two.
    folder = in_half(family, dtype)
    full = Model.load(folder, CPU)
    expected = full.network.loss(*batch(full), 0.1).item()
    with monkeypatch.context() as patch:
        patch.setattr("mtfarm.core.neural.pretrained.network._dtype_on", lambda *_: dtype)
        model = Model.load(folder, device)
    model.prepare_for_tuning(4, 1)
    weights = list(model.network.parameters())
    assert {(w.requires_grad, w.dtype) for w in weights} == {(True, torch.float32), (False, dtype)}
    assert weight_sizes(folder / "network", 4)[1] == 2 * weight_sizes(folder / "network", None)[0]

    with torch.autocast(device.type, autocast):
        loss = model.network.loss(*batch(model), 0.1)
    loss.backward()
    assert (loss.dtype, loss.item()) == (torch.float32, pytest.approx(expected, rel=0.03))
    torch.optim.Adam([w for w in weights if w.requires_grad], 1e-5).step()
    model.save(tmp_path / "tuned")  # So small a step would be rounded away in half precision.
    assert sum(scores(tmp_path / "tuned")) > sum(scores(folder))


def test_attention_is_fused_but_for_word_links():
    model = Model.load(imported("t5")[0] / "ours", CPU)
    network, (source, target) = model.network, batch(model)
    weights = network.attention(network.encode(source), target)
    torch.testing.assert_close(weights.sum(-1), torch.ones(target.shape))
    with torch.profiler.profile() as profile:
        network.score(source, target)
    names = [event.name for event in profile.events()]
    assert names.count("aten::scaled_dot_product_attention") == 6
    assert not network.fits_float16
    assert not network.model.use_kernels
