"""A neural model as a translation engine and as a scorer."""

import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import torch
from numpy.typing import NDArray

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host, Interrupted
from mtfarm.core.neural.attention import word_links
from mtfarm.core.neural.batches import pad, token_batches
from mtfarm.core.neural.device import best_device, device_name, halving, use_threads
from mtfarm.core.neural.ensemble import ensemble, members_of
from mtfarm.core.neural.familiarity import familiarity
from mtfarm.core.neural.model import Model
from mtfarm.core.neural.precision import (
    cast_matrices,
    computing_in,
    gpu_precision,
    usual_precision,
)
from mtfarm.core.neural.prefixes import levels, runs
from mtfarm.core.neural.report import Report
from mtfarm.core.neural.search import Finished, Lengths, Search, beam_search
from mtfarm.core.neural.search_choice import PLAIN, Searches
from mtfarm.core.neural.sequences import Sequences
from mtfarm.core.neural.settings import SearchSettings
from mtfarm.core.neural.static.search import is_transformer
from mtfarm.core.neural.vocabulary import START
from mtfarm.core.text.marks import Pairs
from mtfarm.core.translate.engine import Carries, Hypothesis

if TYPE_CHECKING:
    from mtfarm.core.neural.pretrained.pieces import PretrainedPieces

#: Source pieces × beam in one batch of the search, and pieces in one batch of scoring.
SEARCH_TOKENS = {"cpu": 10_000, "cuda": 60_000}
SCORING_TOKENS = {"cpu": 1_000, "cuda": 8_000}

#: With fewer targets for a source, scoring all positions at once is faster than sharing.
MIN_SHARING = 4


#: A pretrained tokenizer switches itself between the two languages, so threads take turns with it.
_ENCODING = threading.Lock()


class NeuralEngine:
    """A loaded model, which may serve many jobs. With `others`, it is their ensemble.

    On a GPU a Transformer's matrices are held only in the precision of the latest search.
    """

    def __init__(
        self, folder: Path, device: torch.device | None = None, others: Sequence[Path] = ()
    ) -> None:
        self._folders, self._device = (folder, *others), device or best_device()
        self.model = self._load()
        self._searches: Searches | None = None

    def using(self, search: SearchSettings, host: Host) -> "Translator":
        if search.coverage_penalty and not self.model.network.attends:
            arch = self.model.config.arch
            raise InputError(f"coverage_penalty= needs attention, and {arch} has none.")
        if self._device.type == "cpu":
            precision = search.precision or usual_precision(self._device)
        else:
            precision, _ = _plain_precision(self.model, search)
        if not self._searches or self._searches.precision != precision:
            self._prepare(precision)
        else:
            self._searches.forget_shortage()
        return Translator(self.model, search, host, self._searches)

    def score(self, sources: Sequence[str], targets: Sequence[str]) -> list[float]:
        return self.using(SearchSettings(), Host()).score(sources, targets)

    def release(self) -> None:
        """Give the device's memory back. The engine is not to be used afterwards."""
        if self._searches:
            self._searches.release()
        for member in members_of(self.model.network):
            member.to("meta")
        torch.cuda.empty_cache()

    def _load(self) -> Model:
        models = [Model.load(folder, self._device) for folder in self._folders]
        return ensemble(models) if len(models) > 1 else models[0]

    def _prepare(self, precision: str) -> None:
        """Casting loses digits, so a second precision starts again from the files."""
        if self._searches:
            self._searches.release()
        if self._device.type != "cpu" and is_transformer(self.model.network):
            if self._searches:
                self.model = self._load()
            for member in members_of(self.model.network):
                cast_matrices(member, precision)
        self._searches = Searches(self.model, precision)


def _plain_precision(model: Model, search: SearchSettings) -> tuple[str, str | None]:
    """The precision in which PyTorch runs the model, and why if a GPU replaces the one wanted."""
    if model.device.type == "cpu":
        return "float32", None
    return gpu_precision(search.precision, model.device, model.network.fits_float16)


@dataclass(frozen=True)
class Translator:
    """An `Engine`. The plain search serves where `searches` has none, or that one finds nothing.

    One thread at a time may translate or score, while others call `fits`, `lacks` and
    `familiarity`.

    The features are "nmt", the natural log probability, and the counts "pieces" and "words".
    """

    model: Model
    search: SearchSettings
    host: Host
    searches: Searches | None = None
    linking: bool = True
    #: Whether it restores the letters that a pretrained model cannot write.
    spelling: bool = False
    #: Each source is encoded once, though `fits` and then `translate` read it.
    _sources: dict[str, list[int]] = field(default_factory=dict)
    _report: Report = field(default_factory=Report)

    @property
    def carries(self) -> Carries:
        return self.model.vocabulary.carries

    def without_links(self) -> "Translator":
        return replace(self, linking=False)

    def lacks(self, character: str) -> bool:
        with _ENCODING:
            return self.model.vocabulary.lacks(character)

    def familiarity(self, text: str) -> float:
        with _ENCODING:
            return familiarity(self.model.vocabulary, text)

    def with_all_letters(self) -> "Translator":
        return replace(self, spelling=self.model.config.arch == "pretrained")

    def report(self) -> dict[str, Any]:
        """The device, search and precision that ran, and why each faster path was not taken."""
        return {"device": device_name(self.model.device)} | self._report.to_json()

    def fast(self) -> Search | None:
        """The search that `translate` uses, if not the plain one. The first call may choose it."""
        report = self._report
        report.fall_back(_plain_precision(self.model, self.search)[1])
        if not self.searches:
            return None
        choice, wanted = self.searches.choose(self.search), self.searches.precision
        for sentence in choice.fallbacks:
            report.fall_back(sentence)
        for sentence in choice.notes:
            report.note(sentence)
        if (fast := choice.search) and fast.precision != wanted:
            report.fall_back(
                f"The model ran in {fast.precision}, since the {fast.name} search has no {wanted} "
                "on this device."
            )
        return fast

    def fits(self, sentence: str) -> bool:
        return len(self._encode(sentence)) <= self.model.config.max_source_pieces

    def translate(
        self, sentences: Sequence[str], nbest: int, *, pairs: Sequence[Pairs] | None = None
    ) -> list[list[Hypothesis]]:
        search = replace(self.search, beam=max(self.search.beam, nbest))
        sources = list(map(self._encode, sentences))
        best: list[dict[str, Finished]] = [{} for _ in sentences]
        if fast := self.fast():
            lists = fast.search(sources, search, nbest, self.host, self._poll, self.linking)
            best = [self._distinct(found, nbest) for found in lists]
            self._report.count(fast, len(best), unended=best.count({}))
        else:
            self._report.ran = {"search": PLAIN, "precision": self._plain_precision()}
        left = [n for n, found in enumerate(best) if not found]
        for n, found in zip(left, self._plain([sources[n] for n in left], search), strict=True):
            best[n] = self._distinct(found, nbest) or self._copy(sentences[n])
        if self.spelling:
            self._restore_letters(sentences, best)
        hypotheses = self._hypotheses(sentences, sources, best)
        self._release_spare()
        return hypotheses

    def search_ids(
        self,
        name: str,
        sources: Sequence[list[int]],
        nbest: int = 1,
        lengths: Lengths | None = None,
    ) -> list[list[Finished]]:
        """Run one search by its name, with no check and no fallback, as a benchmark does."""
        search = replace(self.search, beam=max(self.search.beam, nbest))
        if name == PLAIN:
            return self._plain(sources, search, lengths)
        if not self.searches:
            raise InputError("This translator has only the plain search.")
        fast = self.searches.named(name)
        return fast.search(sources, search, nbest, self.host, self._poll, False, lengths)

    @torch.no_grad()
    def score(self, sources: Sequence[str], targets: Sequence[str]) -> list[float]:
        """log p(target | source) for each pair.

        Where a source has several targets, as in an n-best list, it is encoded once, and so is
        each prefix that they share.
        """
        device = self.model.device
        self._report.ran.setdefault("precision", self._plain_precision())
        encode, encode_target = self._encode, cache(self._encode_target)
        pairs = [(encode(s), encode_target(t)) for s, t in zip(sources, targets, strict=True)]
        scores, counts = np.zeros(len(pairs)), Counter(sources)
        shared = np.array([counts[source] >= MIN_SHARING for source in sources], bool)
        alone = np.flatnonzero(~shared)
        lengths = [len(pairs[n][0]) for n in alone], [len(pairs[n][1]) for n in alone]
        for batch in self._batches(*lengths, SCORING_TOKENS[device.type]):
            with self.computing():
                scores[alone[batch]] = halving(self._score_pairs, [pairs[n] for n in alone[batch]])
        order = sorted(np.flatnonzero(shared).tolist(), key=lambda n: (len(pairs[n][0]), pairs[n]))
        sizes = np.array([max(len(pairs[n][0]), 8) for n in order], np.int64)
        for run in runs(sizes, SEARCH_TOKENS[device.type]):
            self._poll()
            with self.computing():
                scores[order[run]] = halving(self._score_lists, [pairs[n] for n in order[run]])
            self.host.progress(run.stop, len(order))
        self._release_spare()
        return list(map(float, scores))

    def _encode(self, sentence: str) -> list[int]:
        if sentence not in self._sources:
            with _ENCODING:
                self._sources[sentence] = self.model.vocabulary.encode(sentence)
        return self._sources[sentence]

    def _encode_target(self, sentence: str) -> list[int]:
        with _ENCODING:
            return self.model.vocabulary.encode_target(sentence)

    def _release_spare(self) -> None:
        """Give the GPU back what PyTorch keeps for reuse, since a warm runner may now lie idle."""
        if self.model.device.type == "cuda":
            torch.cuda.empty_cache()

    def _plain(
        self, sources: Sequence[list[int]], search: SearchSettings, lengths: Lengths | None = None
    ) -> list[list[Finished]]:
        vocabulary, device = self.model.vocabulary, self.model.device
        least, limits = lengths or Lengths.usual(self.model, sources)

        def run(numbers: list[int]) -> list[list[Finished]]:
            return beam_search(
                self.model.network,
                pad([sources[n] for n in numbers], device),
                torch.tensor([limits[n] for n in numbers], device=device),
                search,
                banned=vocabulary.banned,
                copied=vocabulary.copied,
                least=least,
                poll=self._poll,
            )

        # However short its source, a hypothesis takes a row of logits.
        sizes, lists = [max(len(source), 8) for source in sources], dict[int, list[Finished]]()
        for batch in self._batches(sizes, sizes, SEARCH_TOKENS[device.type] // search.beam):
            with self.computing():
                lists.update(zip(batch, halving(run, batch), strict=True))
        return [lists[n] for n in range(len(sources))]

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

    def _plain_precision(self) -> str:
        """It also reports a precision that had to be replaced."""
        precision, why = _plain_precision(self.model, self.search)
        self._report.fall_back(why)
        return precision

    def computing(self) -> AbstractContextManager[object]:
        """The network must run within this, since on a GPU its matrices are in half precision."""
        return computing_in(self._plain_precision(), self.model.device)

    def _distinct(self, found: list[Finished], nbest: int) -> dict[str, Finished]:
        """The best way to each text that is not blank. Different pieces can spell one text."""
        best: dict[str, Finished] = {}
        for finished in found:
            if (text := self.model.vocabulary.decode(finished.ids)).strip():
                # A pretrained model's spaces stay, as they do in Transformers.
                best.setdefault(text if self.model.network.pretrained else text.strip(), finished)
            if len(best) == nbest:
                break
        return best

    def _restore_letters(self, sentences: Sequence[str], best: list[dict[str, Finished]]) -> None:
        """Respell each hypothesis that has the unknown piece."""
        from mtfarm.core.neural.pretrained.lost_letters import fill_gaps, lost_letters

        pieces = cast("PretrainedPieces", self.model.vocabulary)
        rows = [(n, t) for n, own in enumerate(best) for t in own if pieces.has_gaps(own[t].ids)]
        if not rows:
            return
        with _ENCODING:
            lang = self.model.config.convention.target_lang
            letters = lost_letters(lang, lambda letter: not pieces.lacks(letter, source=False))
        pairs = [(sentences[n], pieces.decode(best[n][text].ids, gaps=True)) for n, text in rows]
        texts = fill_gaps(pairs, letters, replace(self, host=Host()).score)
        spellings = dict(zip(rows, texts, strict=True))
        for n in {n for n, _ in rows}:
            best[n] = {spellings.get((n, text), text): own for text, own in best[n].items()}

    def _copy(self, sentence: str) -> dict[str, Finished]:
        """The source itself, for when the model has written nothing but spaces."""
        ids = self._encode_target(sentence)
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
                cut = len(ids) >= self.model.limit(len(source))
                lists[-1].append(Hypothesis(text, finished.score, features, links, cut))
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
            with self.computing():
                found = halving(weights, chosen := [rows[n] for n in batch])
            for (n, text), attention in zip(chosen, found, strict=True):
                best[n][text] = replace(best[n][text], attention=attention)
