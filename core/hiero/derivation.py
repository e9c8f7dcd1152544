"""Reading a derivation: its words from left to right, its features, and the source of each word."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.hiero.cube import Derivations
from mtfarm.core.hiero.grammar import Rule
from mtfarm.core.hiero.joint import word_at
from mtfarm.core.hiero.lm_context import Models
from mtfarm.core.hiero.parsing import GLUED, NONE, Forest
from mtfarm.core.hiero.rules import Rules
from mtfarm.core.jit.kernels import kernel, wide
from mtfarm.core.lm.query import END, follow
from mtfarm.core.phrase import joint_scores
from mtfarm.core.phrase.detokenize import Piece, ordered_marks
from mtfarm.core.phrase.nbest import Derivation
from mtfarm.core.phrase.options import Options
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.tokenizer import MARK, MARK_TOKENS


@dataclass(frozen=True)
class Chart:
    """A sentence's finished chart. A *leaf* is a target word, as `edge << 32 | symbol index`."""

    forest: Forest
    options: Options
    rules: Rules
    values: NDArray[np.float32]
    models: Models
    joints: Sequence[joint_scores.Sentence]
    marks: Mapping[int, str]
    derivations: Derivations
    best: NDArray[np.int64]

    def readings(self) -> list[Derivation]:
        """Return the n-best derivations, each with its leaves in place of options."""
        leaves, ends, values = _walk(
            self.derivations, self.best, self.rules, self.values, self.models
        )
        joints = (_joint(sentence, self.forest, leaves, ends) for sentence in self.joints)
        values = np.column_stack([values, *joints])
        flat, bounds, scores = leaves.tolist(), ends.tolist(), self.derivations["score"][self.best]
        rows = zip(bounds, bounds[1:], scores.tolist(), values.tolist(), strict=False)
        return [Derivation(flat[start:end], score, totals) for start, end, score, totals in rows]

    def piece(self, leaf: int) -> Piece:
        edge, place = leaf >> 32, leaf & 0xFFFFFFFF
        rule = int(self.rules.starts.searchsorted(place, "right")) - 1
        at, target = place - int(self.rules.starts[rule]), self.options.target(rule)
        places = list(self._places(edge))
        words = [i for i in places if i != NONE]
        links = [(places[i], j) for i, j in self.options.known_links(rule)]
        links = links or [(i, j) for i in words for j in range(len(target))]
        marks = []
        if self.marks and target[at] in MARK_TOKENS:
            earlier = sum(word in MARK_TOKENS for word in target[:at])
            marks = [ordered_marks(words, target, links, self.marks)[earlier]]
        return [target[at]], [(i, 0) for i, j in links if j == at and i != NONE], marks

    def tree(self, labels: list[str], spans: Sequence[str]) -> Iterator[tuple[int, Rule]]:
        """The best derivation's rules with their depths, each before those in its gaps."""
        shown = {mark: "␣".join(span.split()) for mark, span in zip(MARKS, spans, strict=False)}

        def filled(word: str, marks: Iterable[str]) -> str:
            return word.replace(MARK, "".join(shown.get(mark, mark) for mark in marks) or MARK)

        source = [filled(word, self.marks.get(i, "")) for i, word in enumerate(self.options.source)]
        labels = [*labels, " GLUE" if " S" in labels else " S"]
        unvisited = [(0, int(self.best[0]))]
        while unvisited:
            depth, number = unvisited.pop()
            _, edge, rule, *parts, _ = self.derivations[number].tolist()
            node, _, *tails = self.forest.edges[edge].tolist()
            gaps = iter(labels[self.forest.nodes[tail, 2]] for tail in tails)
            symbols = [next(gaps) if i == NONE else source[i] for i in self._places(edge)]
            leaf = edge << 32 | int(self.rules.starts[rule])
            target = [
                filled(w, self.piece(leaf + n)[2]) for n, w in enumerate(self.options.target(rule))
            ]
            if self.forest.nodes[node, 2] == GLUED and not parts[0]:
                symbols, target = symbols[1:], target[:1]
            yield depth, Rule(labels[self.forest.nodes[node, 2]], tuple(symbols), tuple(target))
            unvisited += [(depth + 1, part) for part in parts[::-1] if part > 0]

    def _places(self, edge: int) -> Iterator[int]:
        """The position of each symbol of the edge's source, or `NONE` for a gap."""
        node, _, *tails = self.forest.edges[edge].tolist()
        start, end = self.forest.nodes[node, :2].tolist()
        for tail in tails:
            if tail != NONE:
                yield from (*range(start, self.forest.nodes[tail, 0]), NONE)
                start = self.forest.nodes[tail, 1]
        yield from range(start, end)


@kernel
def _walk(
    derivations: Derivations,
    best: NDArray[np.int64],
    rules: Rules,
    values: NDArray[np.float32],
    models: Models,
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    """Return the derivations' leaves, their bounds, and each one's rule and n-gram features."""
    leaves, ends = [0][:0], [0]
    totals = np.zeros((len(best), len(values) + len(models.weights)))
    for row, top in enumerate(best):
        unvisited = [(top, NONE)]  # A derivation, or one of its words.
        while unvisited:
            number, word = unvisited.pop()
            found, rule = derivations[number], derivations[number]["rule"]
            if word != NONE:
                leaves.append(wide(found["edge"]) << 32 | word)
            elif rule != NONE:
                for feature in range(len(values)):
                    totals[row, feature] += values[feature, rule]
                for place in range(rules.starts[rule + 1] - 1, rules.starts[rule] - 1, -1):
                    symbol = rules.symbols[place]
                    part = wide(found["one"] if symbol == -1 else found["two"])
                    unvisited.append((number, place) if symbol >= 0 else (part, wide(NONE)))
        for model, state in enumerate(models.begins):
            for at in range(ends[-1], len(leaves) + 1):
                word = END if at == len(leaves) else rules.lm_words[model, leaves[at] & 0xFFFFFFFF]
                score, state = follow(models.cells[model], state, wide(word))
                totals[row, len(values) + model] += score
        ends.append(len(leaves))
    return np.array(leaves), np.array(ends), totals


@kernel
def _joint(
    sentence: joint_scores.Sentence,
    forest: Forest,
    leaves: NDArray[np.int64],
    ends: NDArray[np.int64],
) -> NDArray[np.float64]:
    """A joint model's score of each derivation."""
    totals = np.zeros(len(ends) - 1)
    for row in range(len(totals)):
        history = wide(joint_scores.BEGINNING)
        for leaf in leaves[ends[row] : ends[row + 1]]:
            word = word_at(sentence, forest, leaf >> 32, leaf & 0xFFFFFFFF)
            score, history = joint_scores.follow(sentence, history, word)
            totals[row] += score + sentence.shares[leaf & 0xFFFFFFFF]
        totals[row] += joint_scores.follow(sentence, history, joint_scores.end_of(sentence))[0]
    return totals
