"""A neural model as a translation engine and as a scorer."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from mtfarm.core.engine import Hypothesis, Pairs
from mtfarm.core.host import Host, Interrupted
from mtfarm.core.neural.batches import pad, token_batches
from mtfarm.core.neural.device import best_device, halving, mixed_precision, use_threads
from mtfarm.core.neural.ensemble import ensemble
from mtfarm.core.neural.model import Model
from mtfarm.core.neural.prefixes import Sequences, levels, runs
from mtfarm.core.neural.search import Finished, beam_search
from mtfarm.core.neural.settings import SearchSettings
from mtfarm.core.neural.vocabulary import START

#: Source pieces × beam in one batch of the search, and pieces in one batch of scoring.
SEARCH_TOKENS = {"cpu": 10_000, "cuda": 60_000}
SCORING_TOKENS = {"cpu": 1_000, "cuda": 8_000}

#: With fewer targets for a source, scoring all positions at once is faster than sharing.
MIN_SHARING = 4


class NeuralEngine:
    """A loaded model, which may serve many jobs. With `others`, it is their ensemble."""

    def __init__(
        self, folder: Path, device: torch.device | None = None, others: Sequence[Path] = ()
    ) -> None:
        models = [Model.load(each, device or best_device()) for each in (folder, *others)]
        self.model = ensemble(models) if others else models[0]

    def using(self, search: SearchSettings, host: Host) -> "Translator":
        return Translator(self.model, search, host)

    def score(self, sources: Sequence[str], targets: Sequence[str]) -> list[float]:
        return self.using(SearchSettings(), Host()).score(sources, targets)


@dataclass(frozen=True)
class Translator:
    """An `Engine`. A GPU computes in bfloat16 unless `float32` is set, and a CPU never does.

    The features are "nmt", the natural log probability, and the counts "pieces" and "words".
    """

    model: Model
    search: SearchSettings
    host: Host
    float32: bool = False

    def fits(self, sentence: str) -> bool:
        return len(self.model.vocabulary.encode(sentence)) <= self.model.config.max_source_pieces

    def translate(
        self, sentences: Sequence[str], nbest: int, *, pairs: Sequence[Pairs] | None = None
    ) -> list[list[Hypothesis]]:
        vocabulary, device = self.model.vocabulary, self.model.device
        search = replace(self.search, beam=max(self.search.beam, nbest))
        sources = [vocabulary.encode(sentence) for sentence in sentences]
        results: list[list[Hypothesis]] = [[] for _ in sentences]
        # However short its source, a hypothesis takes a row of logits.
        lengths = [max(len(source), 8) for source in sources]
        for batch in self._batches(lengths, lengths, SEARCH_TOKENS[device.type] // search.beam):
            with self._precision():
                found = halving(partial(self._search, search), [sources[n] for n in batch])
            for n, hypotheses in zip(batch, found, strict=True):
                results[n] = self._distinct(hypotheses, nbest) or [self._copy(sentences[n])]
        return results

    @torch.no_grad()
    def score(self, sources: Sequence[str], targets: Sequence[str]) -> list[float]:
        """log p(target | source) for each pair.

        Where a source has several targets, as in an n-best list, it is encoded once, and so is
        each prefix that they share.
        """
        encode, device = cache(self.model.vocabulary.encode), self.model.device
        pairs = [(encode(s), encode(t)) for s, t in zip(sources, targets, strict=True)]
        scores, counts = np.zeros(len(pairs)), Counter(sources)
        shared = np.array([counts[source] >= MIN_SHARING for source in sources], bool)
        alone = np.flatnonzero(~shared)
        lengths = [len(pairs[n][0]) for n in alone], [len(pairs[n][1]) for n in alone]
        for batch in self._batches(*lengths, SCORING_TOKENS[device.type]):
            with self._precision():
                scores[alone[batch]] = halving(self._score_pairs, [pairs[n] for n in alone[batch]])
        order = sorted(np.flatnonzero(shared).tolist(), key=lambda n: (len(pairs[n][0]), pairs[n]))
        sizes = np.array([max(len(pairs[n][0]), 8) for n in order], np.int64)
        for run in runs(sizes, SEARCH_TOKENS[device.type]):
            self._poll()
            with self._precision():
                scores[order[run]] = halving(self._score_lists, [pairs[n] for n in order[run]])
            self.host.progress(run.stop, len(order))
        return list(map(float, scores))

    def _search(self, search: SearchSettings, sources: list[list[int]]) -> list[list[Finished]]:
        vocabulary, device = self.model.vocabulary, self.model.device
        return beam_search(
            self.model.network,
            pad(sources, device),
            torch.tensor([3 * len(source) + 10 for source in sources], device=device),
            search,
            banned=vocabulary.banned,
            copied=vocabulary.copied,
            poll=self._poll,
        )

    def _score_pairs(self, pairs: list[tuple[list[int], list[int]]]) -> list[float]:
        source, target = (pad(side, self.model.device) for side in zip(*pairs, strict=True))
        return list(self.model.network.score(source, target).tolist())

    def _score_lists(self, pairs: list[tuple[list[int], list[int]]]) -> NDArray[np.float64]:
        network, device = self.model.network, self.model.device
        numbers: dict[tuple[int, ...], int] = {}
        roots = np.array([numbers.setdefault(tuple(source), len(numbers)) for source, _ in pairs])
        memory = network.encode(pad(list(map(list, numbers)), device))
        state, scores = network.start(memory), np.zeros(len(pairs))
        targets = Sequences.of([target for _, target in pairs])
        for level in levels(targets, START, device, roots):
            memory, state = ([part[level.parents] for part in old] for old in (memory, state))
            hidden, state = network.step(memory, state, level.previous[:, None])
            log_p = network.log_probabilities(hidden[:, 0])[level.nodes, level.words]
            scores[level.rows] += log_p.cpu().numpy()[level.edges]
        return scores

    def _batches(self, source: list[int], target: list[int], tokens: int) -> Iterator[list[int]]:
        done, total = 0, sum(source)
        for batch in token_batches(np.array(source), np.array(target), tokens):
            self._poll()
            yield batch.tolist()
            done += sum(source[n] for n in batch)
            self.host.progress(done, total)

    def _poll(self) -> None:
        if self.host.stopping:
            raise Interrupted
        use_threads(self.host.threads)

    def _precision(self) -> torch.autocast:
        device = self.model.device
        return mixed_precision(device, enabled=device.type == "cuda" and not self.float32)

    def _distinct(self, found: list[Finished], nbest: int) -> list[Hypothesis]:
        """The best way to each text that is not blank. Different pieces can spell one text."""
        best: dict[str, Hypothesis] = {}
        for finished in found:
            text = self.model.vocabulary.decode(finished.ids).strip()
            if text and text not in best:
                best[text] = _hypothesis(text, finished)
            if len(best) == nbest:
                break
        return list(best.values())

    def _copy(self, sentence: str) -> Hypothesis:
        """The source itself, for when the model has written nothing but spaces."""
        ids = self.model.vocabulary.encode(sentence)
        (total,) = replace(self, host=Host()).score([sentence], [sentence])
        score = total / len(ids) ** self.search.length_penalty
        return _hypothesis(sentence, Finished(ids, total, score))


def _hypothesis(text: str, finished: Finished) -> Hypothesis:
    counts = {"pieces": float(len(finished.ids)), "words": float(len(text.split()))}
    return Hypothesis(text, finished.score, {"nmt": finished.log_probability, **counts})
