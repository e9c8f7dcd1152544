from itertools import product
from math import log

import pytest
import torch

from mtfarm.core.neural.batches import pad
from mtfarm.core.neural.search import beam_search
from mtfarm.core.neural.settings import SearchSettings
from mtfarm.core.neural.vocabulary import END, PAD, START, UNKNOWN

BANNED = [PAD, UNKNOWN, START]
SOURCES = [[4, 5, 6, 4, 5, END], [6, END], [5, 5, 4, END]]


def search(network, sources, limits, copied=(), **settings):
    device = network.embedding.weight.device
    source, limits = pad(sources, device), torch.tensor(limits, device=device)
    settings = SearchSettings(**settings)
    return beam_search(network, source, limits, settings, banned=BANNED, copied=copied)


@torch.no_grad()
def forced(network, source, targets):
    device = network.embedding.weight.device
    return network.score(pad([source] * len(targets), device), pad(targets, device)).tolist()


@pytest.mark.parametrize("length_penalty", [0, 1])
def test_a_wide_beam_equals_brute_force(random_network, length_penalty):
    network, limits = random_network(7), [4, 5, 3]
    found = search(network, SOURCES, limits, [6], beam=150, length_penalty=length_penalty)
    for source, limit, hypotheses in zip(SOURCES, limits, found, strict=True):
        every = [[*ids, END] for n in range(1, limit) for ids in product([4, 5, 6], repeat=n)]
        allowed = [ids for ids in every if ids.count(6) <= source.count(6)]
        totals = zip(allowed, forced(network, source, allowed), strict=True)
        expected = {tuple(ids): total / len(ids) ** length_penalty for ids, total in totals}
        assert {tuple(h.ids): h.score for h in hypotheses} == pytest.approx(expected, abs=1e-3)
        assert tuple(hypotheses[0].ids) == max(expected, key=expected.get)


@pytest.mark.parametrize("arch", ["gnmt"])
@torch.no_grad()
def test_gnmts_penalties_follow_equation_14(random_network, device):
    network, settings = random_network(9), {"length_offset": 5, "length_penalty": 0.6}
    found = search(network, SOURCES, [9, 4, 7], coverage_penalty=0.3, **settings)
    for source, hypotheses in zip(SOURCES, found, strict=True):
        expected = []
        for h in hypotheses:
            p = network.attention(network.encode(pad([source], device)), pad([h.ids], device))[
                0
            ].tolist()
            coverage = sum(log(min(sum(column), 1)) for column in zip(*p, strict=True))
            length = (5 + len(h.ids)) ** 0.6 / 6**0.6
            expected.append(forced(network, source, [h.ids])[0] / length + 0.3 * coverage)
        assert [h.score for h in hypotheses] == pytest.approx(sorted(expected)[::-1], abs=1e-3)


def plain_search(network, source, limit, beam, pieces):
    """The same search for one sentence, with lists, scoring each prefix from its start."""
    live, finished = [[]], []
    for length in range(1, limit + 1):
        choices = [END] if length == limit else range(END + (length == 1), pieces)
        longer = [[*ids, piece] for ids in live for piece in choices]
        ranked = sorted(zip(forced(network, source, longer), longer, strict=True), reverse=True)
        finished += [(total / length, ids) for total, ids in ranked[:beam] if ids[-1] == END]
        going = [(total / length, ids) for total, ids in ranked if ids[-1] != END][:beam]
        if not going or (len(finished) >= beam and going[0] <= max(finished)):
            break
        live = [ids for _, ids in going]
    return [ids for _, ids in sorted(finished, reverse=True)]


@pytest.mark.parametrize(("beam", "pieces"), [(1, 9), (3, 9), (2, 192)])
def test_a_narrow_beam_in_a_batch_equals_a_plain_search_alone(random_network, beam, pieces):
    network, limits = random_network(pieces), [9, 4, 7]
    found = search(network, SOURCES, limits, beam=beam)
    for source, limit, hypotheses in zip(SOURCES, limits, found, strict=True):
        ids = [hypothesis.ids for hypothesis in hypotheses]
        assert ids == plain_search(network, source, limit, beam, pieces)
        totals = [hypothesis.log_probability for hypothesis in hypotheses]
        assert totals == pytest.approx(forced(network, source, ids), abs=1e-3)
