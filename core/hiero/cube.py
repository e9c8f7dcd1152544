"""The second pass of decoding: cube pruning over the forest (Chiang 2007, section 5.3).

An edge's rules and its tails' hypotheses, each sorted by score, are the axes of a cube. A heap
holds the corners of all of a node's cubes. The best is taken, and its neighbours are scored with
the language models and pushed, `beam` times. Each cell has one predecessor, so it is pushed once.

A *derivation* is a rule with a derivation for each gap. Those of a node that have the same states
are recombined into one *hypothesis*, which the best of them stands for. The others are its rivals.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.hiero.heap import drop_top, push
from mtfarm.core.hiero.joint import Joints, begin, score_rule
from mtfarm.core.hiero.lm_context import STATE, Models, add_hypothesis, add_word, clear, fingerprint
from mtfarm.core.hiero.parsing import NONE, Forest
from mtfarm.core.hiero.rules import Rules
from mtfarm.core.jit.kernels import kernel, step, wide
from mtfarm.core.lm.query import END
from mtfarm.core.phrase.fingerprints import EMPTY
from mtfarm.core.phrase.joint_scores import BEGINNING

#: `one` and `two` fill the gaps. `rival` is the next derivation of the same hypothesis.
DERIVATION = np.dtype(
    [("score", "f8"), ("edge", "i4"), ("rule", "i4"), ("one", "i4"), ("two", "i4"), ("rival", "i8")]
)

Derivations = NDArray[np.void]


class _Chart(NamedTuple):
    derivations: Derivations
    states: NDArray[np.void]  # [derivations, models]
    best: NDArray[np.int64]  # Each node's hypotheses, the best first.
    starts: NDArray[np.int64]  # [nodes + 1] In `best`.


class _Cubes(NamedTuple):
    """The cells that one node has scored."""

    derivations: Derivations
    states: NDArray[np.void]
    cells: NDArray[np.int64]  # [cells, 3] Places on the three axes.
    keys: NDArray[np.float64]  # The heap.
    items: NDArray[np.int64]
    slots: NDArray[np.int64]  # A hash table of the hypotheses' places in `best`, by their states.
    fingerprints: NDArray[np.uint64]  # [slots]


@kernel
def search(
    forest: Forest, rules: Rules, models: Models, joints: Joints | None, beam: int
) -> tuple[Derivations, int]:
    """Run cube pruning. Return the derivations, each after its parts, and the best one's index.

    Numba compiles the search without joint models by itself, with none of their code.
    """
    nodes, lms, slots = forest.nodes, len(models.weights), 4
    if joints is not None:
        lms += len(joints.weights)
    room = 3 * beam + max([nodes[n, 3] - nodes[n - 1, 3] for n in range(len(nodes))])
    while slots < 2 * beam:
        slots *= 2
    cubes = _Cubes(
        np.empty(room, DERIVATION),
        np.empty((room, lms), STATE),
        np.empty((room, 3), np.int64),
        np.empty(room),
        np.empty(room, np.int64),
        np.empty(slots, np.int64),
        np.empty(slots, np.uint64),
    )
    chart, size = _first_chart(models, lms, len(nodes), min(beam, 500) * len(nodes) + beam), wide(1)
    if joints is not None:
        for model in range(len(models.weights), lms):
            begin(chart.states[0, model], wide(BEGINNING))
    for node in range(1, len(nodes)):
        if size + beam > len(chart.best):
            chart = _doubled(chart, size)
        size = _fill(forest, rules, models, joints, beam, chart, cubes, node, size)
    return chart.derivations[:size], chart.best[chart.starts[-2]]


@kernel
def _first_chart(models: Models, lms: int, nodes: int, room: int) -> _Chart:
    """Allocate a chart that holds only the first node's hypothesis, the start of the sentence."""
    derivations, states = np.empty(room, DERIVATION), np.empty((room, lms), STATE)
    chart = _Chart(derivations, states, np.empty(room, np.int64), np.zeros(nodes + 1, np.int64))
    chart.best[0], chart.starts[1], first = 0, 1, derivations[0]
    first["score"] = 0
    first["edge"] = first["rule"] = first["one"] = first["two"] = first["rival"] = NONE
    for model, right in enumerate(models.begins):
        states[0, model]["right"], states[0, model]["size"], states[0, model]["open"] = right, 0, 0
    return chart


@kernel
def _doubled(chart: _Chart, size: int) -> _Chart:
    room, lms = 2 * len(chart.best), chart.states.shape[1]
    states, best = np.empty((room, lms), STATE), np.empty(room, np.int64)
    new = _Chart(np.empty(room, DERIVATION), states, best, chart.starts)
    for n in range(size):
        new.derivations[n], best[n] = chart.derivations[n], chart.best[n]
        for model in range(lms):
            states[n, model] = chart.states[n, model]
    return new


@step
def _fill(
    forest: Forest,
    rules: Rules,
    models: Models,
    joints: Joints | None,
    beam: int,
    chart: _Chart,
    cubes: _Cubes,
    node: int,
    size: int,
) -> int:
    """Cube-prune one node, adding to the chart's `size` derivations. Return the new size."""
    scored, waiting, first = wide(0), wide(0), size
    for edge in range(forest.nodes[node - 1, 3], forest.nodes[node, 3]):
        corner = rules.ranges[edge, 0], wide(0), wide(0)
        _score(forest, rules, models, chart, cubes, scored, edge, corner)
        new = cubes.derivations[scored]
        if joints is not None:
            _add_joints(forest, rules, joints, chart.states, new, cubes.states[scored])
        waiting = push(cubes.keys, cubes.items, waiting, new["score"], scored)
        scored += 1
    chart.starts[node + 1] = chart.starts[node]
    for slot in range(len(cubes.slots)):
        cubes.slots[slot] = NONE
    while waiting and size < first + beam:
        taken = cubes.items[0]
        waiting = drop_top(cubes.keys, cubes.items, waiting)
        _keep(chart, cubes, taken, node, size)
        size += 1
        edge, (r, a, b) = wide(cubes.derivations[taken]["edge"]), cubes.cells[taken]
        for cell in ((r, a, b + 1), (r, a + 1, b), (r + 1, a, b)):
            follows = cell[2] > b or (b == 0 and (cell[1] > a or a == 0))
            if follows and _exists(forest, rules, chart, edge, cell):
                _score(forest, rules, models, chart, cubes, scored, edge, cell)
                new = cubes.derivations[scored]
                if joints is not None:
                    _add_joints(forest, rules, joints, chart.states, new, cubes.states[scored])
                waiting = push(cubes.keys, cubes.items, waiting, new["score"], scored)
                scored += 1
    _sort(chart, chart.starts[node], chart.starts[node + 1])
    return size


@step
def _exists(
    forest: Forest, rules: Rules, chart: _Chart, edge: int, cell: tuple[int, int, int]
) -> bool:
    for gap in range(2):
        tail = forest.edges[edge, 2 + gap]
        if cell[1 + gap] >= (1 if tail == NONE else chart.starts[tail + 1] - chart.starts[tail]):
            return False
    return bool(cell[0] < rules.ranges[edge, 1])


@step
def _score(
    forest: Forest,
    rules: Rules,
    models: Models,
    chart: _Chart,
    cubes: _Cubes,
    number: int,
    edge: int,
    cell: tuple[int, int, int],
) -> None:
    rule, left, right = rules.ranked[cell[0]], forest.edges[edge, 2], forest.edges[edge, 3]
    one = NONE if left == NONE else chart.best[chart.starts[left] + cell[1]]
    two = NONE if right == NONE else chart.best[chart.starts[right] + cell[2]]
    score = rules.scores[rule]
    for part in (one, two):
        score += 0 if part == NONE else chart.derivations[part]["score"]
    for model in range(len(models.weights)):
        cells, order, state = models.cells[model], models.orders[model], cubes.states[number, model]
        clear(state)
        total = 0.0
        for place in range(rules.starts[rule], rules.starts[rule + 1]):
            if rules.symbols[place] >= 0:
                total += add_word(cells, order, state, wide(rules.lm_words[model, place]))
            else:
                part = one if rules.symbols[place] == -1 else two
                total += add_hypothesis(cells, order, state, chart.states[part, model])
        if forest.edges[edge, 0] == len(forest.nodes) - 1:
            total += add_word(cells, order, state, wide(END))
            clear(state)
        score += models.weights[model] * total
    new = cubes.derivations[number]
    new["score"], new["edge"], new["rule"], new["one"], new["two"] = score, edge, rule, one, two
    cubes.cells[number, 0], cubes.cells[number, 1], cubes.cells[number, 2] = cell


@step
def _add_joints(
    forest: Forest,
    rules: Rules,
    joints: Joints,
    older: NDArray[np.void],
    new: np.void,
    states: NDArray[np.void],
) -> None:
    edge, rule = wide(new["edge"]), (rules.starts[new["rule"]], rules.starts[new["rule"] + 1])
    for n in range(len(joints.sentences)):
        sentence, model = joints.sentences[n], len(states) - len(joints.sentences) + n
        parts = older[max(new["one"], 0), model], older[max(new["two"], 0), model]
        total = score_rule(sentence, forest, edge, rules.symbols, rule, parts, states[model])
        new["score"] += joints.weights[n] * total


@step
def _keep(chart: _Chart, cubes: _Cubes, taken: int, node: int, number: int) -> None:
    """Copy a cell into the chart, as a new hypothesis or as one more derivation of an old one."""
    derivations, key, mask = chart.derivations, EMPTY, len(cubes.slots) - 1
    derivations[number] = cubes.derivations[taken]
    derivations[number]["rival"] = NONE
    for model in range(chart.states.shape[1]):
        chart.states[number, model] = cubes.states[taken, model]
        key = fingerprint(key, cubes.states[taken, model])
    slot = wide(key) & mask
    while cubes.slots[slot] != NONE and cubes.fingerprints[slot] != key:
        slot = (slot + 1) & mask
    if cubes.slots[slot] == NONE:
        cubes.slots[slot], cubes.fingerprints[slot] = chart.starts[node + 1], key
        chart.best[cubes.slots[slot]] = number
        chart.starts[node + 1] += 1
        return
    old = chart.best[cubes.slots[slot]]
    if derivations[number]["score"] > derivations[old]["score"]:
        derivations[number]["rival"], chart.best[cubes.slots[slot]] = old, number
    else:
        derivations[number]["rival"], derivations[old]["rival"] = derivations[old]["rival"], number


@step
def _sort(chart: _Chart, first: int, end: int) -> None:
    """Sort a node's hypotheses, best first. Insertion sort suits them, being nearly in order."""
    best, derivations = chart.best, chart.derivations
    for place in range(first + 1, end):
        moved, at = best[place], place
        while at > first and derivations[best[at - 1]]["score"] < derivations[moved]["score"]:
            best[at], at = best[at - 1], at - 1
        best[at] = moved
