"""Search for translations that hold given phrases: dynamic beam allocation (Post and Vilar 2018).

Hypotheses are grouped in banks by how many of the phrases' pieces they have written, and the banks
share the beam. Beside the best extensions, each hypothesis is extended by the pieces that bring it
nearer. Only one that has every phrase may end.

Departures: the word that ends a phrase may not go on, so "dog" is not met by "dogs". And the search
gives each piece a fixed reward, since dividing by the length would let long nonsense dilute the
cost of an unlikely phrase.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

import torch
from torch import Tensor

from mtfarm.core.neural.network import EncoderDecoder
from mtfarm.core.neural.search import Finished
from mtfarm.core.neural.settings import SearchSettings
from mtfarm.core.neural.vocabulary import END, START, Pieces

#: Each bank gets at least so many places in the beam, up to `MAX_BEAM`.
BANK_SIZE = 2
MAX_BEAM = 40

Phrase = tuple[int, ...]


@dataclass(frozen=True)
class _Need:
    """The phrases that are `left`, the pieces of one that is `begun`, and if one has just ended."""

    left: tuple[Phrase, ...]
    begun: Phrase = ()
    closed: bool = False

    @property
    def distance(self) -> int:
        return sum(map(len, self.left)) - len(self.begun)

    def wanted(self) -> set[int]:
        done = len(self.begun)
        return {p[done] for p in self.left if p[:done] == self.begun} if self.left else {END}

    def after(self, piece: int) -> "_Need":
        for begun in (*self.begun, piece), (piece,):
            if begun in self.left:
                place = self.left.index(begun)
                return _Need(self.left[:place] + self.left[place + 1 :], (), True)
            if any(phrase[: len(begun)] == begun for phrase in self.left):
                return _Need(self.left, begun)
        return _Need(self.left)


@torch.no_grad()
def constrained_search(
    network: EncoderDecoder,
    vocabulary: Pieces,
    source: Tensor,
    phrases: Sequence[Phrase],
    limit: int,
    reward: float,
    beam: int,
    poll: Callable[[], None],
) -> list[Finished]:
    """The finished hypotheses of the one sentence in `source` [1, S], best first.

    Their scores are the log probability plus `reward` for each piece.
    """
    needs, prefixes = [_Need(tuple(phrases))], [[START]]
    beam = max(beam, min(BANK_SIZE * (needs[0].distance + 1), MAX_BEAM))
    given = source[0].tolist()
    never = source.new_tensor([*vocabulary.banned, *(set(vocabulary.copied) - set(given))])
    rationed = set(vocabulary.copied) & set(given)
    inner = source.new_tensor(vocabulary.continuing)
    memory = network.encode(source)
    state, totals = network.start(memory), torch.zeros(1, device=source.device)
    finished: list[Finished] = []

    for length in range(1, limit + 1):
        poll()
        hidden, state = network.step(memory, state, source.new_tensor([[p[-1] for p in prefixes]]))
        scores = totals[:, None] + network.log_probabilities(hidden)[0]
        scores.index_fill_(1, never, -torch.inf)
        for row, (need, prefix) in enumerate(zip(needs, prefixes, strict=True)):
            spent = [piece for piece in rationed if prefix.count(piece) >= given.count(piece)]
            scores[row, spent + [END] * bool(need.left)] = -torch.inf
            if need.closed:
                scores[row, inner] = -torch.inf

        kept = []
        for total, row, piece, need in _allocate(scores, needs, beam):
            if piece == END:
                finished.append(Finished([*prefixes[row][1:], END], total, total + reward * length))
            else:
                kept.append((total, row, [*prefixes[row], piece], need))
        best = max((hypothesis.score for hypothesis in finished), default=-torch.inf)
        if not kept or max(total for total, *_ in kept) + reward * limit <= best:
            break
        sums, rows, prefixes, needs = map(list, zip(*kept, strict=True))
        totals = totals.new_tensor(sums)
        state = [tensor.index_select(0, source.new_tensor(rows)) for tensor in state]
    return sorted(finished, key=lambda hypothesis: -hypothesis.score)


def _allocate(scores: Tensor, needs: list[_Need], beam: int) -> list[tuple[float, int, int, _Need]]:
    """The total, parent, piece and need of each bank's best, then its second best, and so on."""
    width = scores.size(1)
    places = set(scores.flatten().topk(min(beam, width)).indices.tolist())
    for row, (need, best) in enumerate(zip(needs, scores.argmax(1).tolist(), strict=True)):
        places.update(row * width + piece for piece in (best, *need.wanted()))
    banks: dict[int, list[tuple[float, int, int, _Need]]] = {}
    totals = scores.flatten()[ordered := sorted(places)].tolist()
    for total, place in sorted(zip(totals, ordered, strict=True), reverse=True):
        if total > -torch.inf:
            row, piece = divmod(place, width)
            need = needs[row].after(piece)
            banks.setdefault(need.distance, []).append((total, row, piece, need))
    rounds = zip_longest(*(banks[distance] for distance in sorted(banks)))
    return list(filter(None, chain.from_iterable(rounds)))[:beam]
