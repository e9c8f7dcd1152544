"""A neural model as a translation engine and as a scorer."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from mtfarm.core.engine import Carries, Hypothesis, Pairs
from mtfarm.core.errors import InputError
from mtfarm.core.host import Host, Interrupted
from mtfarm.core.neural.attention import word_links
from mtfarm.core.neural.batches import pad, token_batches
from mtfarm.core.neural.ctranslate import FastSearch, fast_search
from mtfarm.core.neural.device import (
    best_device,
    device_name,
    halving,
    has_bfloat16,
    mixed_precision,
    use_threads,
)
from mtfarm.core.neural.ensemble import ensemble
from mtfarm.core.neural.model import Model
from mtfarm.core.neural.precision import usual_precision
from mtfarm.core.neural.prefixes import levels, runs
from mtfarm.core.neural.search import Finished, beam_search
from mtfarm.core.neural.sequences import Sequences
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
        self._fast = lru_cache(maxsize=1)(partial(fast_search, self.model))

    def using(self, search: SearchSettings, host: Host) -> "Translator":
        if search.coverage_penalty and not self.model.network.attends:
            arch = self.model.config.arch
            raise InputError(f"coverage_penalty= needs attention, and {arch} has none.")
        if search.coverage_penalty or search.length_offset:
            return Translator(self.model, search, host)
        precision = search.precision or usual_precision(self.model.device)
        return Translator(self.model, search, host, partial(self._fast, precision))

    def score(self, sources: Sequence[str], targets: Sequence[str]) -> list[float]:
        return self.using(SearchSettings(), Host()).score(sources, targets)

    def device_bytes(self) -> int:
        """The memory of its device that the engine holds between jobs."""
        return sum(weight.nbytes for weight in self.model.network.parameters())

    def release(self) -> None:
        """Give the device's memory back. The engine is not to be used afterwards."""
        self._fast.cache_clear()
        self.model.network.to("meta")
        torch.cuda.empty_cache()


@dataclass(frozen=True)
class Translator:
    """An `Engine`. It searches with `fast`, and with PyTorch where that is none or finds nothing.

    PyTorch computes in float32, but in bfloat16 on a GPU unless the precision is "float32".

    The features are "nmt", the natural log probability, and the counts "pieces" and "words".
    """

    model: Model
    search: SearchSettings
    host: Host
    fast: Callable[[], FastSearch | None] = lambda: None
    linking: bool = True
    #: Each source is encoded once, though `fits` and then `translate` read it.
    _sources: dict[str, list[int]] = field(default_factory=dict)
    _ran: dict[str, str] = field(default_factory=dict)

    @property
    def carries(self) -> Carries:
        return self.model.vocabulary.carries

    def without_links(self) -> "Translator":
        return replace(self, linking=False)

    def report(self) -> dict[str, Any]:
        """The device, search and precision that ran, and why each faster path was not taken."""
        device = self.model.device
        half = device.type == "cuda" and self.search.precision != "float32" and has_bfloat16(device)
        plain = {"search": "plain", "precision": "bfloat16" if half else "float32"}
        return {"device": device_name(device), **plain, **self._ran, "fallbacks": []}

    def fits(self, sentence: str) -> bool:
        return len(self._encode(sentence)) <= self.model.config.max_source_pieces

    def translate(
        self, sentences: Sequence[str], nbest: int, *, pairs: Sequence[Pairs] | None = None
    ) -> list[list[Hypothesis]]:
        search = replace(self.search, beam=max(self.search.beam, nbest))
        sources, device = list(map(self._encode, sentences)), self.model.device
        best: list[dict[str, Finished]] = [{} for _ in sentences]
        if fast := self.fast():
            precision = search.precision or usual_precision(device)
            self._ran.update(search="CTranslate2", precision=precision)
            lists = fast.search(sources, search, nbest, self.host, self._poll, self.linking)
            best = [self._distinct(found, nbest) for found in lists]
        left = [n for n, found in enumerate(best) if not found]
        # However short its source, a hypothesis takes a row of logits.
        lengths = [max(len(sources[n]), 8) for n in left]
        for batch in self._batches(lengths, lengths, SEARCH_TOKENS[device.type] // search.beam):
            numbers = [left[n] for n in batch]
            with self._precision():
                lists = halving(partial(self._search, search), [sources[n] for n in numbers])
            for n, found in zip(numbers, lists, strict=True):
                best[n] = self._distinct(found, nbest) or self._copy(sentences[n])
        return self._hypotheses(sentences, sources, best)

    @torch.no_grad()
    def score(self, sources: Sequence[str], targets: Sequence[str]) -> list[float]:
        """log p(target | source) for each pair.

        Where a source has several targets, as in an n-best list, it is encoded once, and so is
        each prefix that they share.
        """
        vocabulary, device = self.model.vocabulary, self.model.device
        encode, encode_target = self._encode, cache(vocabulary.encode_target)
        pairs = [(encode(s), encode_target(t)) for s, t in zip(sources, targets, strict=True)]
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

    def _encode(self, sentence: str) -> list[int]:
        if sentence not in self._sources:
            self._sources[sentence] = self.model.vocabulary.encode(sentence)
        return self._sources[sentence]

    def _search(self, search: SearchSettings, sources: list[list[int]]) -> list[list[Finished]]:
        vocabulary, device = self.model.vocabulary, self.model.device
        return beam_search(
            self.model.network,
            pad(sources, device),
            torch.tensor([self.model.limit(len(source)) for source in sources], device=device),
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
        return mixed_precision(
            device, enabled=device.type == "cuda" and self.search.precision != "float32"
        )

    def _distinct(self, found: list[Finished], nbest: int) -> dict[str, Finished]:
        """The best way to each text that is not blank. Different pieces can spell one text."""
        best: dict[str, Finished] = {}
        for finished in found:
            if text := self.model.vocabulary.decode(finished.ids).strip():
                best.setdefault(text, finished)
            if len(best) == nbest:
                break
        return best

    def _copy(self, sentence: str) -> dict[str, Finished]:
        """The source itself, for when the model has written nothing but spaces."""
        ids = self.model.vocabulary.encode_target(sentence)
        (total,) = replace(self, host=Host()).score([sentence], [sentence])
        return {sentence: Finished(ids, total, total / self.search.normalizer(len(ids)))}

    def _hypotheses(
        self, sentences: Sequence[str], sources: list[list[int]], best: list[dict[str, Finished]]
    ) -> list[list[Hypothesis]]:
        if linking := self.linking and self.model.network.attends:
            self._attend(sources, best)
        words, lists = self.model.vocabulary.words, list[list[Hypothesis]]()
        deep = self.model.config.attends_behind
        for sentence, source, found in zip(sentences, sources, best, strict=True):
            lists.append([])
            places = words(source, sentence, source=True) if linking else []
            for text, finished in found.items():
                ids, weights, links = finished.ids, finished.attention, None
                if linking and weights is not None:
                    links = word_links(weights, places, words(ids, text, source=False), deep)
                features = {"nmt": finished.log_probability, "pieces": float(len(ids))}
                features["words"] = float(len(text.split()))
                lists[-1].append(Hypothesis(text, finished.score, features, links))
        return lists

    @torch.no_grad()
    def _attend(self, sources: list[list[int]], best: list[dict[str, Finished]]) -> None:
        """Give its attention to each hypothesis that has none."""

        def weights(rows: list[tuple[int, str]]) -> NDArray[np.float32]:
            sides = [sources[n] for n, _ in rows], [best[n][text].ids for n, text in rows]
            source, target = (pad(side, device) for side in sides)
            return network.attention(network.encode(source), target).float().cpu().numpy()

        network, device = self.model.network, self.model.device
        rows = [(n, t) for n, found in enumerate(best) for t in found if found[t].attention is None]
        lengths = [len(sources[n]) for n, _ in rows], [len(best[n][text].ids) for n, text in rows]
        for batch in token_batches(
            np.array(lengths[0]), np.array(lengths[1]), SCORING_TOKENS[device.type]
        ):
            self._poll()
            with self._precision():
                found = halving(weights, chosen := [rows[n] for n in batch])
            for (n, text), attention in zip(chosen, found, strict=True):
                best[n][text] = replace(best[n][text], attention=attention)
