"""Several networks with one vocabulary, as one: each piece gets the mean of their probabilities."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from operator import or_

import torch
from torch import Tensor, nn

from mtfarm.core.neural.model import Model
from mtfarm.core.neural.network import EncoderDecoder, Memory, State


def ensemble(models: Sequence[Model]) -> Model:
    added = reduce(or_, (model.vocabulary.added for model in models))
    models = [model.with_characters(added) for model in models]
    longest = min(model.config.max_source_pieces for model in models)
    first = next((model for model in models if model.network.attends), models[0])
    config = replace(first.config, max_source_pieces=longest)
    return Model(config, models[0].vocabulary, Ensemble([model.network for model in models]))


class Ensemble(EncoderDecoder):
    """Its memory, its state and its tᵢ are its members', one after another."""

    def __init__(self, members: Sequence[EncoderDecoder]) -> None:
        nn.Module.__init__(self)
        self.members, self._first = members, members[0]  # As a submodule, it gives the device.
        self.attends = any(member.attends for member in members)
        self.fits_float16 = all(member.fits_float16 for member in members)
        #: How many tensors each member's memory and state have.
        self._memories, self._states = [0] * len(members), [0] * len(members)

    def encode(self, source: Tensor) -> Memory:
        return _joined([member.encode(source) for member in self.members], self._memories)

    def decode(self, memory: Memory, previous: Tensor) -> Tensor:
        parts = zip(self.members, _parts(memory, self._memories), strict=True)
        return torch.cat([member.decode(own, previous) for member, own in parts], -1)

    def start(self, memory: Memory) -> State:
        parts = zip(self.members, _parts(memory, self._memories), strict=True)
        return _joined([member.start(own) for member, own in parts], self._states)

    def step(self, memory: Memory, state: State, previous: Tensor) -> tuple[Tensor, State]:
        parts = zip(
            self.members, _parts(memory, self._memories), _parts(state, self._states), strict=True
        )
        hidden, states = zip(*(member.step(m, s, previous) for member, m, s in parts), strict=True)
        return torch.cat(hidden, -1), _joined(states, self._states)

    def attention(self, memory: Memory, target: Tensor) -> Tensor:
        parts = zip(self.members, _parts(memory, self._memories), strict=True)
        return torch.stack([m.attention(own, target) for m, own in parts if m.attends]).mean(0)

    def log_probabilities(self, hidden: Tensor) -> Tensor:
        parts = zip(
            self.members, torch.split(hidden, [m.width for m in self.members], -1), strict=True
        )
        each = (member.log_probabilities(own) for member, own in parts)
        return reduce(torch.logaddexp, each) - math.log(len(self.members))


def members_of(network: EncoderDecoder) -> Sequence[EncoderDecoder]:
    return network.members if isinstance(network, Ensemble) else [network]


def _joined(lists: Sequence[list[Tensor]], sizes: list[int]) -> list[Tensor]:
    sizes[:] = map(len, lists)
    return [tensor for tensors in lists for tensor in tensors]


def _parts(tensors: list[Tensor], sizes: list[int]) -> Iterator[list[Tensor]]:
    for size in sizes:
        yield tensors[:size]
        tensors = tensors[size:]
