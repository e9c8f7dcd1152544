import json
import random

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from syncs import Syncs

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host, Interrupted
from mtfarm.core.lm.interface import perplexity
from mtfarm.core.neural.language import model as model_module
from mtfarm.core.neural.language import network as network_module
from mtfarm.core.neural.language.model import NeuralLm
from mtfarm.core.neural.language.shortlist import Shortlist
from mtfarm.core.neural.language.training import plan, prepare, train
from mtfarm.core.neural.settings import LM_ARCHITECTURES, NeuralLmSettings, Shape
from mtfarm.core.text.encoded import Encoded

WORDS = [f"w{n}" for n in range(12)]
RARE = {"rare": 2, "rarer": 1}


@pytest.fixture(params=LM_ARCHITECTURES)
def lm(request, device, monkeypatch):
    """A model with three bands, and no weight that is zero."""
    monkeypatch.setattr(network_module, "BANDS", (5, 9, 100))
    torch.manual_seed(0)
    shortlist = Shortlist(dict.fromkeys(WORDS, 10) | RARE, len(WORDS))
    model = NeuralLm.create(request.param, Shape(16, 2, 2, 2, 24), shortlist, device)
    for weight in model.network.eval().parameters():
        weight.detach().add_(0.2 * torch.randn_like(weight))
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield model


def scores(lm, *sentences):
    return lm.token_scores(Encoded.of(sentences), Host())


def test_training_never_waits_for_the_device(lm):
    network, lengths = lm.network.train(), torch.tensor([3, 2])
    words = torch.tensor([[3, 11, 0], [7, 0, 0]])
    inputs = [
        each.to(network.device) for each in (words, lengths, *network.indices(words, lengths))
    ]
    with Syncs(network.device) as syncs:
        network.padded_scores(*inputs).sum().backward()
    assert syncs.calls == []


def hypotheses():
    """Variations of one sentence, as in an n-best list, with repeats and a blank."""
    rng, base = random.Random(0), WORDS[:8]
    varied = [[rng.choice(WORDS) if rng.random() < 0.15 else w for w in base] for _ in range(40)]
    return [[], *(words[rng.randint(0, 2) : rng.randint(5, 8)] for words in varied), base, base]


@pytest.mark.parametrize("place", range(5))
def test_a_word_never_informs_its_own_prediction(lm, place):
    """If it did, each word in that place would be scored by a distribution of its own."""
    sentence = WORDS[3:8]
    variants = [[*sentence[:place], w, *sentence[place + 1 :]] for w in [*WORDS, *RARE, "new"]]
    found = np.exp(scores(lm, *variants).reshape(len(variants), -1)[:, place])
    words = torch.tensor([[2 + WORDS.index(w) for w in sentence] + [0]], device=lm.network.device)
    with torch.no_grad():
        hidden = lm.network(words, words.new_tensor([6]))[0, place]
        every = lm.network.log_probabilities(
            hidden.expand(14, -1), words.new_tensor(range(14))
        ).exp()
    end, unknown, *listed = every.tolist()
    assert found == pytest.approx([*listed, unknown / 2, unknown / 4, unknown / 4], rel=1e-3)
    assert found.sum() + end == pytest.approx(1, abs=1e-5)


def test_only_the_bidirectional_model_reads_ahead(lm):
    one, other = scores(lm, WORDS[:4]), scores(lm, [*WORDS[:3], "w9"])
    assert (np.abs(one - other)[:3] > 1e-5).tolist() == [lm.arch == "brnn"] * 3
    assert lm.pseudo == (lm.arch == "brnn")


@pytest.mark.parametrize("budget", [20, 10_000])
def test_batched_scores_equal_unbatched_and_those_of_training(lm, budget, monkeypatch):
    monkeypatch.setitem(model_module.SCORING_TOKENS, lm.network.device.type, budget)
    sentences = hypotheses()
    batched = scores(lm, *sentences)
    assert batched == pytest.approx(np.concatenate([scores(lm, s) for s in sentences]), abs=1e-4)
    rows = [torch.tensor([2 + WORDS.index(w) for w in words] + [0]) for words in sentences]
    padded = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True).to(lm.network.device)
    trained = lm.network.padded_scores(padded, padded.new_tensor(list(map(len, rows))))
    assert batched == pytest.approx(trained.detach().cpu().numpy(), abs=1e-4)


def test_a_shared_prefix_is_read_once(lm, monkeypatch):
    read, embed = [], lm.network.embed
    monkeypatch.setattr(lm.network, "embed", lambda ids: read.append(len(ids)) or embed(ids))
    scores(lm, *([*WORDS[:5], word, *WORDS[:5]] for word in WORDS[:10]))
    assert sum(read) == 6 + 10 * 6 + (7 + 10 * 5 if lm.pseudo else 0)


def test_a_long_sentence_is_scored_in_parts(lm, monkeypatch):
    monkeypatch.setattr(model_module, "MAX_WORDS", 4)
    parts = scores(lm, WORDS[:4])[:-1], scores(lm, WORDS[4:8]), scores(lm, ["w1"])
    assert scores(lm, WORDS[:8], ["w1"]) == pytest.approx(np.concatenate(parts), abs=1e-4)
    assert len(scores(lm)) == 0


def test_a_saved_model_scores_the_same_and_a_later_format_is_refused(lm, tmp_path):
    lm.save(tmp_path)
    loaded = NeuralLm.load(tmp_path, lm.network.device)
    assert scores(loaded, ["w1", "rare"]).tolist() == scores(lm, ["w1", "rare"]).tolist()
    config = tmp_path / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"format": 99}))
    with pytest.raises(InputError, match="newer mtfarm"):
        NeuralLm.load(tmp_path, lm.network.device)


def counting(count, seed):
    """Three words that count up from one of eight, so that only the first is in doubt."""
    rng = random.Random(seed)
    return Encoded.of(WORDS[(start := rng.randrange(8)) : start + 3] for _ in range(count))


def fit(folder, host, **settings):
    (data := folder / "data").mkdir(exist_ok=True)
    prepare(counting(600, 0), None, data)
    recipe = plan(data, NeuralLmSettings(size="tiny", batch_tokens=200, **settings), host)
    return train(data, recipe, counting(50, 1), folder, host)


@pytest.mark.parametrize("name", LM_ARCHITECTURES)
def test_training_reaches_the_entropy_of_a_known_language(name, tmp_path):
    stats = fit(tmp_path, Host(), arch=name, updates=150)
    found = perplexity(NeuralLm.load(tmp_path, torch.device("cpu")), counting(50, 1), Host())
    assert found["perplexity"] == pytest.approx(1 if name == "brnn" else 8 ** (1 / 4), abs=0.1)
    assert stats["dev_perplexity"] == pytest.approx(found["perplexity"], abs=0.002)


def test_resuming_gives_the_weights_of_an_unbroken_run(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "mtfarm.core.neural.language.training.best_device", lambda: torch.device("cpu")
    )

    class Stopping(Host):
        saved, steps = None, 0

        def progress(self, done, total, note=""):
            self.steps += 1
            self.stopping = self.steps == 17

        def save_checkpoint(self, write):
            write(tmp_path)
            self.saved, self.stopping = tmp_path, False

        def last_checkpoint(self):
            return self.saved

    fit(tmp_path, Host(), updates=40, dropout=0.2)
    unbroken, host = load_file(tmp_path / "weights.safetensors"), Stopping()
    unbroken = {name: tensor.clone() for name, tensor in unbroken.items()}
    with pytest.raises(Interrupted):
        fit(tmp_path, host, updates=40, dropout=0.2)
    fit(tmp_path, host, updates=40, dropout=0.2)
    assert host.steps == 40
    torch.testing.assert_close(
        load_file(tmp_path / "weights.safetensors"), unbroken, rtol=0, atol=0
    )


def test_the_shortlist_and_what_is_left_out_of_training(tmp_path):
    text = Encoded.of([["a", "b", "a"], [], ["a", "c", "b", "b"], ["d"] * 300])
    stats = prepare(text, None, tmp_path)
    assert stats == {
        "sentences": 2,
        "words": 7,
        "blank": 1,
        "too_long": 1,
        "vocabulary": 4,
        "shortlist": 3,
    }
    fixed = Shortlist.of(text, ["unseen", "c"])
    assert (list(fixed.counts), fixed.shares(text).any()) == (["c", "unseen"], False)
    with pytest.raises(InputError, match="1 are blank and 1 have more than 255"):
        prepare(Encoded.of([[], ["d"] * 300]), None, tmp_path)
