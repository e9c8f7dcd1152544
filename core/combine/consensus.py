"""The n-grams of one sentence's translations, as an automaton that scores a path word by word.

A node is an n-gram of at most `ORDER` words that some member has. Reading a word leads to the
longest one that ends the path so far. Its features count the members that have it and its suffixes,
and give the word's probability under a language model of these translations alone. That model is
interpolated with a fixed weight (Jelinek and Mercer 1980), as a few sentences allow no better.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.combine.hypothesis_alignment import Int64s, Tokens
from mtfarm.core.jit.kernels import kernel, step, wide
from mtfarm.core.jit.ngram_slots import find_slot, table_size

ORDER = 4

#: The weight of the shorter context, wherever a longer one has been seen.
BACKOFF = 0.3

#: A node's features: the LM's, the share of members for n = 2…ORDER, then a count for each member.
LM, MEMBERS = 0, ORDER
_LENGTH, _COUNT, _PARENT, _SUFFIX, _OWNERS = range(5)


class Consensus(NamedTuple):
    """Node 0 is the empty n-gram. The words `boundary` and `boundary + 1` start and end a line."""

    keys: Int64s
    nodes: Int64s  # [slots] The node of each key.
    lengths: Int64s  # [nodes]
    suffixes: Int64s  # [nodes] Without the first word.
    features: NDArray[np.float64]  # [nodes, ORDER + members]
    boundary: int


@kernel
def build_consensus(tokens: Tokens) -> Consensus:
    members, boundary = len(tokens.starts) - 1, len(tokens.likeness)
    most = ORDER * (len(tokens.words) + 2 * members) + 1
    keys, nodes = np.zeros(table_size(most), np.int64), np.zeros(table_size(most), np.int64)
    about, count = np.zeros((most, 5), np.int64), 1
    for member in range(members):
        ending = np.zeros(ORDER + 1, np.int64)  # The n-grams that end at the last word, by length.
        first, end = tokens.starts[member], tokens.starts[member + 1]
        for place in range(first - 1, end + 1):
            word = wide(tokens.words[place]) if first <= place < end else boundary + (place == end)
            about[0, _COUNT] += 1
            parent = 0
            for n in range(1, min(ORDER, place - first + 2) + 1):
                slot, key = find_slot(keys, parent, word)
                if not keys[slot]:
                    keys[slot], nodes[slot], count = key, count, count + 1
                node = nodes[slot]
                about[node, _LENGTH], about[node, _PARENT] = n, parent
                about[node, _SUFFIX] = ending[n - 1]
                about[node, _COUNT] += 1
                about[node, _OWNERS] |= 1 << member
                parent, ending[n] = ending[n], node
    features = np.zeros((count, ORDER + members))
    _add_features(about, features)
    lengths, suffixes = about[:count, _LENGTH].copy(), about[:count, _SUFFIX].copy()
    return Consensus(keys, nodes, lengths, suffixes, features, boundary)


@step
def _add_features(about: Int64s, features: NDArray[np.float64]) -> None:
    """Fill in each node's features, starting from its suffix's, which comes earlier."""
    members = features.shape[1] - MEMBERS
    for node in range(1, len(features)):
        row, length, suffix = features[node], about[node, _LENGTH], about[node, _SUFFIX]
        for column in range(len(row)):
            row[column] = features[suffix, column]
        seen = about[node, _COUNT] / about[about[node, _PARENT], _COUNT]
        row[LM] = math.log(
            seen if length == 1 else (1 - BACKOFF) * seen + BACKOFF * math.exp(row[LM])
        )
        for member in range(members if length > 1 else 0):
            if about[node, _OWNERS] >> member & 1:
                row[length - 1] += 1 / members
                row[MEMBERS + member] += 1


@step
def read_word(consensus: Consensus, state: int, word: int) -> tuple[int, float, int]:
    """Advance by one word. Return the node, the LM feature's backoff cost, and the next state."""
    backoff = 0.0
    slot, _ = find_slot(consensus.keys, state, word)
    while not consensus.keys[slot]:
        state, backoff = consensus.suffixes[state], backoff + math.log(BACKOFF)
        slot, _ = find_slot(consensus.keys, state, word)
    node = consensus.nodes[slot]
    return node, backoff, consensus.suffixes[node] if consensus.lengths[node] == ORDER else node
