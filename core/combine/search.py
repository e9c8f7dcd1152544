"""Searching the union of a sentence's confusion networks, one for each primary.

A forward pass through each network's slots makes a lattice of the states that paths reach, keeping
the best `beam` at each slot. A backward pass gives every node its best score to the end, with which
paths come out best first (Soong and Huang 1991).
"""

import heapq
from typing import NamedTuple

import numpy as np

from mtfarm.core.combine.consensus import LM
from mtfarm.core.combine.features import (
    EMPTY,
    LAST,
    Floats,
    Models,
    add_arc,
    add_context,
    advance,
    start_state,
)
from mtfarm.core.combine.hypothesis_alignment import Int32s, Int64s
from mtfarm.core.jit.kernels import kernel, step, wide

#: Many paths spell one text. The search gives up after this many for each text that is wanted.
_TRIES = 20


class _Lattice(NamedTuple):
    """Node 0 is the end, and nodes 1 to M start the networks. Edges lead to later nodes or to 0."""

    states: Int64s  # [nodes, 1 + LMs]
    best: Floats  # [nodes] The best score from the start, and later to the end.
    spans: Int64s  # [nodes, 2] Its first edge, and the one after its last.
    edges: Int64s  # [edges, 3] The next node, the slot and the token.
    scores: Floats  # [edges]
    sizes: Int64s  # The numbers of nodes and of edges.


class Paths(NamedTuple):
    """Path `n` has the tokens `tokens[starts[n] : starts[n + 1]]`, from those slots."""

    tokens: Int64s
    slots: Int64s
    starts: Int64s
    primaries: Int64s
    features: Floats


@kernel
def search(
    models: Models, slots: Int32s, bounds: Int64s, weights: Floats, beam: int, nbest: int
) -> Paths:
    """Return the n best distinct paths. Primary `m` has `slots[bounds[m] : bounds[m + 1]]`."""
    members = slots.shape[1]
    most = beam * (members * len(models.words) + len(slots) + members) + members + 1
    lattice = _Lattice(
        np.empty((most, 1 + len(models.lm_starts)), np.int64),
        np.empty(most),
        np.empty((most, 2), np.int64),
        np.empty((most, 3), np.int64),
        np.empty(most),
        np.array([members + 1, 0]),
    )
    context = weights[2 * members : 2 * members + models.consensus.features.shape[1]]
    node_scores = (models.consensus.features * context).sum(1)
    for primary in range(members):
        start_state(models, lattice.states[primary + 1])
        lattice.best[primary + 1], first, end = 0.0, primary + 1, primary + 2
        for slot in range(bounds[primary], bounds[primary + 1] + 1):
            nodes = first + np.argsort(-lattice.best[first:end], kind="mergesort")
            lattice.spans[first:end], first = 0, lattice.sizes[0]
            arcs, scores = _arcs(models, slots[slot : min(slot + 1, bounds[primary + 1])], weights)
            _expand(
                models, lattice, nodes[:beam], slot, arcs, scores, node_scores, weights, members
            )
            end = lattice.sizes[0]
    _score_backwards(lattice)
    return _best_paths(models, lattice, slots, weights, nbest)


@kernel
def _arcs(models: Models, slots: Int32s, weights: Floats) -> tuple[Int64s, Floats]:
    """Return a token and score for each distinct word of a slot. No slot gives the final arc."""
    if not len(slots):
        return np.full(1, LAST), np.zeros(1)
    arcs, scores, count = np.empty(slots.shape[1], np.int64), np.empty(slots.shape[1]), 0
    for token in slots[0]:
        for arc in arcs[:count]:
            if arc == token or (min(arc, token) >= 0 and models.words[arc] == models.words[token]):
                break
        else:
            features = np.zeros(len(weights))
            add_arc(models, slots[0], wide(token), features)
            arcs[count], scores[count], count = token, (features * weights).sum(), count + 1
    return arcs[:count], scores[:count]


@kernel
def _expand(
    models: Models,
    lattice: _Lattice,
    nodes: Int64s,
    slot: int,
    arcs: Int64s,
    arc_scores: Floats,
    node_scores: Floats,
    weights: Floats,
    members: int,
) -> None:
    first, lm_scores = lattice.sizes[0], np.empty(len(models.lm_starts))
    for node in nodes:
        lattice.spans[node, 0] = lattice.sizes[1]
        for arc, token in enumerate(arcs):
            state, score = lattice.states[lattice.sizes[0]], arc_scores[arc]
            for n in range(len(state)):
                state[n] = lattice.states[node, n]
            if token != EMPTY:
                ngram, backoff = advance(models, state, token, lm_scores)
                score += node_scores[ngram] + weights[2 * members + LM] * backoff
                for n, value in enumerate(lm_scores):
                    score += weights[len(weights) - len(lm_scores) + n] * value
            target = 0 if token == LAST else _recombine(lattice, first, lattice.best[node] + score)
            edge = lattice.sizes[1]
            lattice.edges[edge, 0], lattice.edges[edge, 1] = target, slot
            lattice.edges[edge, 2], lattice.scores[edge] = token, score
            lattice.sizes[1] += 1
        lattice.spans[node, 1] = lattice.sizes[1]


@step
def _recombine(lattice: _Lattice, first: int, score: float) -> int:
    """Return the node from `first` on that has the newly written state, adding one if needed."""
    new = wide(lattice.sizes[0])
    for node in range(first, new):
        for n in range(lattice.states.shape[1]):
            if lattice.states[node, n] != lattice.states[new, n]:
                break
        else:
            lattice.best[node] = max(lattice.best[node], score)
            return node
    lattice.best[new], lattice.sizes[0] = score, new + 1
    return new


@step
def _score_backwards(lattice: _Lattice) -> None:
    lattice.best[0] = 0.0
    for node in range(lattice.sizes[0] - 1, 0, -1):
        best = -np.inf
        for edge in range(lattice.spans[node, 0], lattice.spans[node, 1]):
            best = max(best, lattice.scores[edge] + lattice.best[lattice.edges[edge, 0]])
        lattice.best[node] = best


@kernel
def _best_paths(
    models: Models, lattice: _Lattice, slots: Int32s, weights: Floats, nbest: int
) -> Paths:
    """Extract the n best paths with distinct words from the lattice, best first.

    A step is an edge and the step before it, or `~primary`. The queue has the steps not yet taken.
    """
    members = slots.shape[1]
    queue = [(-weights[members + m] - lattice.best[m + 1], ~m, -1) for m in range(members)]
    heapq.heapify(queue)
    steps, seen = [(0, 0) for _ in range(0)], {0}
    taken, starts, primaries = [0 for _ in range(0)], [0], [0 for _ in range(0)]
    for _ in range(_TRIES * nbest):
        if not queue or len(primaries) == nbest:
            break
        cost, last, edge = heapq.heappop(queue)
        node = ~last + 1 if edge < 0 else lattice.edges[edge, 0]
        while node:  # The last edge has no word, and needs no step.
            if edge >= 0:
                steps.append((edge, last))
                last = len(steps) - 1
            edge = -1
            for other in range(lattice.spans[node, 0], lattice.spans[node, 1]):
                onward = lattice.scores[other] + lattice.best[lattice.edges[other, 0]]
                loss = lattice.best[node] - onward
                if edge < 0 and loss == 0:
                    edge = other
                elif nbest > 1 and loss < np.inf:
                    heapq.heappush(queue, (cost + loss, last, other))
            node = lattice.edges[edge, 0]
        path, signature = [0 for _ in range(0)], 1
        while last >= 0:
            edge, last = steps[last]
            if lattice.edges[edge, 2] >= 0:
                path.append(edge)
                signature = signature * 1_000_003 + models.words[lattice.edges[edge, 2]]
        if signature not in seen:
            seen.add(signature)
            taken.extend(path[::-1])
            starts.append(len(taken))
            primaries.append(~last)
    edges = lattice.edges[np.array(taken)]
    features = np.zeros((len(primaries), len(weights)))
    paths = Paths(
        edges[:, 2].copy(), edges[:, 1].copy(), np.array(starts), np.array(primaries), features
    )
    _add_features(models, slots, paths)
    return paths


@kernel
def _add_features(models: Models, slots: Int32s, paths: Paths) -> None:
    lms = len(models.lm_starts)
    state, lm_scores = np.empty(1 + lms, np.int64), np.empty(lms)
    for n, features in enumerate(paths.features):
        features[slots.shape[1] + paths.primaries[n]] = 1
        start_state(models, state)
        for place in range(paths.starts[n], paths.starts[n + 1] + 1):
            token = paths.tokens[place] if place < paths.starts[n + 1] else LAST
            if token != LAST:
                add_arc(models, slots[paths.slots[place]], token, features)
            node, backoff = advance(models, state, token, lm_scores)
            add_context(models, node, backoff, lm_scores, slots.shape[1], features)
