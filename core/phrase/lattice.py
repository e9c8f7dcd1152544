"""A sentence's search lattice (Ueffing, Och and Ney 2002), for OpenFst and for Graphviz."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple, Self

from mtfarm.core.io.graphviz import quoted
from mtfarm.core.phrase.search import SearchGraph
from mtfarm.core.phrase.stacks import EMPTY, NONE
from mtfarm.core.text.marks import MARKS


class Arc(NamedTuple):
    """A phrase pair. `best` says that it is part of the best translation."""

    tail: int
    head: int
    source: Sequence[str]
    target: Sequence[str]
    score: float
    best: bool


@dataclass(frozen=True)
class Lattice:
    """Paths lead from node 0 to node `goal`, and every arc to a higher node. Scores add up."""

    arcs: list[Arc]
    goal: int

    @classmethod
    def of(
        cls,
        graph: SearchGraph,
        source: Sequence[str],
        target: Callable[[int], Sequence[str]],
        margin: float = math.inf,
    ) -> Self:
        """The arcs of the paths within `margin` of the best. `target` gives an option's words."""
        scores, previous, rivals = (
            graph.hypotheses[field].tolist() for field in ("score", "previous", "rival")
        )
        losses = {graph.goal: 0.0}  # How far the best path through each node is behind the best.
        found, on_best = [], graph.goal
        for node in range(graph.goal, EMPTY, -1):
            arc = node if node in losses else NONE
            while arc != NONE:
                loss = losses[node] + (scores[node] - scores[arc])
                if loss <= margin:
                    losses[previous[arc]] = min(loss, losses.get(previous[arc], math.inf))
                    found.append((previous[arc], node, arc, arc == on_best))
                arc = rivals[arc]
            if node == on_best:
                on_best = previous[node]

        numbers = dict(zip(sorted(losses), count()))
        arcs = []
        for tail, head, arc, best in sorted(found):
            last = graph.hypotheses[arc]
            pair = source[last["start"] : last["end"]], target(last["option"])
            score = scores[arc] - scores[tail]
            arcs.append(Arc(numbers[tail], numbers[head], *pair, score, best))
        return cls(arcs, numbers[graph.goal])

    def unmasked(self, spans: Sequence[str]) -> Self:
        """With the protected span for each numbered mark. A space in one is written as ␣."""
        texts = (re.sub(r"\s", "␣", span) for span in spans)
        table = dict(zip(map(ord, MARKS), texts, strict=False))

        def words(tokens: Sequence[str]) -> list[str]:
            return [token.translate(table) for token in tokens]

        arcs = [
            arc._replace(source=words(arc.source), target=words(arc.target)) for arc in self.arcs
        ]
        return replace(self, arcs=arcs)

    def symbols(self) -> Iterator[str]:
        """The lines of OpenFst's symbol table."""
        return (f"{word}\t{number}" for number, word in enumerate(self._vocabulary()))

    def openfst(self) -> Iterator[str]:
        """The lines of an acceptor of target words, whose tropical costs are minus the scores."""
        epsilon, inner = self._vocabulary()[0], count(self.goal + 1)
        for arc in self.arcs:
            words = arc.target or [epsilon]
            states = [arc.tail, *(next(inner) for _ in words[1:]), arc.head]
            for place, word in enumerate(words):
                cost = 0.0 if place else -arc.score
                yield f"{states[place]}\t{states[place + 1]}\t{word}\t{cost:.8g}"
        yield str(self.goal)

    def graphviz(self) -> Iterator[str]:
        """The lines of a drawing with an edge for each phrase pair, and the best path in bold."""
        yield "digraph lattice {"
        yield "  rankdir=LR; node [shape=circle];"
        yield f"  {self.goal} [shape=doublecircle];"
        for arc in self.arcs:
            label = (
                rf"{quoted(' '.join(arc.source))}\n{quoted(' '.join(arc.target))}\n{arc.score:.2f}"
            )
            style = ", style=bold" if arc.best else ""
            yield f'  {arc.tail} -> {arc.head} [label="{label}"{style}];'
        yield "}"

    def _vocabulary(self) -> list[str]:
        """Return an epsilon symbol that differs from every word, followed by the words."""
        words = {word for arc in self.arcs for word in arc.target}
        epsilon = "<eps>"
        while epsilon in words:
            epsilon += "'"
        return [epsilon, *sorted(words)]
