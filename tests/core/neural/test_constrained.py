from itertools import product
from types import SimpleNamespace

import pytest
import torch

from mtfarm.core.engine import Term
from mtfarm.core.host import Host
from mtfarm.core.neural.constrained import constrained_search
from mtfarm.core.neural.engine import NeuralEngine
from mtfarm.core.neural.settings import SearchSettings
from mtfarm.core.neural.vocabulary import END


def test_a_wide_beam_finds_the_best_of_all_that_have_the_phrases(random_network, device):
    network, source = random_network(8), torch.tensor([[5, 7, 4, END]], device=device)
    pieces = SimpleNamespace(banned=[0, 1, 2], copied=[], continuing=[7])

    def allowed(ids):
        text = "".join(map(str, ids))
        return "45" in text and "6" in text and "457" not in text and "67" not in text

    targets = [
        [*ids, END] for n in (3, 4) for ids in product(range(4, 8), repeat=n) if allowed(ids)
    ]
    with torch.no_grad():
        scores = [network.score(source, source.new_tensor([t])).item() / len(t) for t in targets]
    search = SearchSettings(beam=1000)
    found = constrained_search(network, pieces, source, [(4, 5), (6,)], 5, search, lambda: None)
    assert found[0].ids == targets[scores.index(max(scores))]
    assert found[0].score == pytest.approx(max(scores), abs=1e-4)


def test_a_term_goes_into_the_translation(toy, arch):
    engine = NeuralEngine(toy.model(arch)[0]).using(SearchSettings(), Host())
    (found,) = engine.constrain("rot hund haus", [Term(4, 8, ("old fish",))], 1, ())
    assert " old fish " in f" {found.text} "
    assert found.features["nmt"] < 0
