"""What the phrase-based and hierarchical engines share: tokens, forced terms and zones."""

from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, count
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.jit.kernels import in_threads
from mtfarm.core.joint.model import FILE
from mtfarm.core.lm.query import NgramModel
from mtfarm.core.phrase.joint_model import JointModel
from mtfarm.core.phrase.options import Given, Options
from mtfarm.core.phrase.settings import MAX_WORDS
from mtfarm.core.phrase.table import PhraseTable
from mtfarm.core.phrase.term_forms import Scores, TermForms, Tokens
from mtfarm.core.phrase.zones import NO_ZONES, Zones, find_zones
from mtfarm.core.text.marks import Pairs
from mtfarm.core.text.tokenizer import JOINER, MARK_TOKENS, SPACE, Split, Tokenizer
from mtfarm.core.translate.engine import Carries, Hypothesis, Term

_FORESEEN = 100

#: Says whether a target word is to be avoided.
Avoids = Callable[[str], bool] | None


@dataclass(frozen=True)
class Forced:
    """Tokens `start` to `end` of `TableModel.split(sentence)` must become the text `target`."""

    start: int
    end: int
    target: str
    #: Any forms of the target among which the search chooses instead, with their table scores.
    forms: Mapping[Tokens, Scores] | None = None


class TableModel:
    """A loaded phrase table or grammar, with its language models and tokenizers."""

    def __init__(
        self, table: Path, lms: Sequence[Path], source: Tokenizer, target: Tokenizer
    ) -> None:
        self.table, self.source, self.target = PhraseTable.load(table), source, target
        self.lms = [
            JointModel(lm, self.table.target_words) if (lm / FILE).exists() else NgramModel.load(lm)
            for lm in lms
        ]
        self._source_ids = self.table.source_ids
        self._target_ids = dict(zip(self.table.target_words, count()))
        #: Each source word's number of translations, which truecasing uses as its frequency.
        self._evidence = np.zeros(len(self._source_ids), np.int64)
        self._roots: list[int] = []
        self._forms = TermForms(self._target_ids, target, len(self.table.score_names))

    def split(self, sentence: str) -> Split:
        """Tokenize and truecase a sentence into the tokens that the search translates."""
        return self.source.split(sentence, self._count)

    def familiarity(self, text: str) -> float:
        """Return the number of translations of a phrase, a word, or a sign with any joiners.

        A word that the table has only within phrases counts a half.
        """
        if " " in text:
            return sum(len(self._entries(root, text.split(" "))) for root in self._roots)
        joiners = ("",) if text[0].isalpha() else ("", JOINER)
        counts = (self._count(left + text + right) for left in joiners for right in joiners)
        return float(sum(max(count - 1, 0.5) for count in counts if count))

    def forms_of(self, term: Term, source: Sequence[str], avoids: Avoids) -> dict[Tokens, Scores]:
        """Return the forms that may translate a term, whose tokens are `source`."""
        arrays, words = self.table.arrays, self.table.target_words
        entries: dict[Tokens, Scores] = {}
        for entry in (n for root in self._roots for n in self._entries(root, source)):
            start = arrays.target_offsets.item(entry)
            ids = arrays.targets[start : start + arrays.target_lengths.item(entry)].tolist()
            entries.setdefault(tuple(words[n] for n in ids), tuple(arrays.scores[entry].tolist()))
        return self._forms.of(term, entries, avoids)

    def word_numbers(self, options: Options) -> NDArray[np.int32]:
        """Return an id for each of the options' target words. Equal words have equal ids."""
        if not options.given_words:
            return options.table_words
        new = dict(zip(options.given_words, count(len(self.table.target_words))))
        given = [self._target_ids.get(word, new[word]) for word in options.given_words]
        return np.concatenate([options.table_words, np.array(given, np.int32)])

    def _count_translations(self, roots: Iterable[int]) -> None:
        """Count the translations of each single word under these trie nodes, for truecasing."""
        arrays, self._roots = self.table.arrays, list(roots)
        for root in self._roots:
            edges = slice(*arrays.edge_starts[root : root + 2])
            nodes = arrays.edge_nodes[edges]
            counts = arrays.entry_starts[nodes + 1] - arrays.entry_starts[nodes]
            self._evidence[arrays.edge_words[edges]] += counts

    def _entries(self, node: int, words: Sequence[str]) -> range:
        """Return the entries of the phrase that these words lead to from a node of the trie."""
        arrays = self.table.arrays
        for word in (self._source_ids.get(word, -1) for word in words):
            first, end = arrays.edge_starts[node : node + 2]
            edge = first + arrays.edge_words[first:end].searchsorted(word)
            if edge == end or arrays.edge_words[edge] != word:
                return range(0)
            node = arrays.edge_nodes[edge]
        return range(*arrays.entry_starts[node : node + 2].tolist())

    def _count(self, token: str) -> float:
        return self._evidence[self._source_ids[token]] + 1 if token in self._source_ids else 0


class TableDecoder(ABC):
    carries = Carries.EVERYTHING

    def __init__(self, model: TableModel, host: Host) -> None:
        self.model, self.host = model, host

    def fits(self, sentence: str) -> bool:
        return len(self.model.source.tokens(sentence)) <= MAX_WORDS

    def familiarity(self, text: str) -> float:
        return self.model.familiarity(text)

    def translate(
        self,
        sentences: Sequence[str],
        nbest: int,
        forced: Sequence[Sequence[Forced]] | None = None,
        *,
        pairs: Sequence[Pairs] | None = None,
    ) -> list[list[Hypothesis]]:
        """Return an n-best list for each sentence. `forced` has each one's forced translations."""
        nothing = [()] * len(sentences)
        tasks = zip(self._foreseen(sentences), forced or nothing, pairs or nothing, strict=True)
        results = []
        for hypotheses in in_threads(lambda task: self._translate(*task, nbest), tasks, self.host):
            results.append(hypotheses)
            self.host.progress(len(results), len(sentences))
        return results

    def constrain(
        self, sentence: str, terms: Sequence[Term], nbest: int, pairs: Pairs, avoids: Avoids = None
    ) -> list[Hypothesis]:
        """Translate with glossary terms forced, except any term that is only part of a token."""
        # Places are counted in characters that are not spaces.
        tokens = self.model.source.tokens(sentence)
        if not self.model.source.tokenized:
            tokens = [token.strip(JOINER + SPACE) for token in tokens]
        bounds = list(accumulate((len("".join(token.split())) for token in tokens), initial=0))
        forced, cased = [], self.model.split(sentence).tokens
        for term in terms:
            start, end = (len("".join(sentence[:at].split())) for at in (term.start, term.end))
            if start in bounds and end in bounds:
                first, last = bisect_right(bounds, start) - 1, bounds.index(end)
                forms = self.model.forms_of(term, cased[first:last], avoids) if term.lang else None
                forced.append(Forced(first, last, term.targets[0], forms))
        return self._translate(sentence, forced, pairs, nbest, avoids)

    def _foreseen(self, sentences: Sequence[str]) -> Iterator[str]:
        for first in range(0, len(sentences), _FORESEEN):
            self._foresee(batch := sentences[first : first + _FORESEEN])
            yield from batch

    def _foresee(self, sentences: Sequence[str]) -> None:  # noqa: B027
        """Do any work that is faster in a batch, before these sentences are translated."""

    @abstractmethod
    def _translate(
        self,
        sentence: str,
        forced: Sequence[Forced],
        pairs: Pairs,
        nbest: int,
        avoids: Avoids = None,
    ) -> list[Hypothesis]: ...

    def _constraints(
        self, split: Split, forced: Sequence[Forced], pairs: Pairs
    ) -> tuple[list[Given], Zones]:
        if len(split.tokens) > MAX_WORDS:
            raise InputError(
                f"A sentence has {len(split.tokens):,} words, and the search takes up to "
                f"{MAX_WORDS}. Split it."
            )
        given = _given(forced, split, self.model.target)
        taken = {place for span in forced for place in range(span.start, span.end)}
        return given, NO_ZONES if self.model.source.tokenized else find_zones(split, pairs, taken)


def _given(forced: Sequence[Forced], split: Split, words: Tokenizer) -> list[Given]:
    given, free = list[Given](), 0
    for span in sorted(forced, key=lambda span: span.start):
        if not free <= span.start < span.end <= len(split.tokens):
            raise InputError(
                f"{span} is empty, overlaps another, or is outside the sentence's "
                f"{len(split.tokens)} tokens. Give separate spans of at least one token."
            )
        target = words.tokens(span.target)
        marks = sum(span.start <= place < span.end for place in split.marks)
        if not words.tokenized and marks != sum(token in MARK_TOKENS for token in target):
            raise InputError(
                f"{span} makes or loses a protected span. Give it the source's {marks}."
            )
        forms = span.forms or {tuple(target): ()}
        given += (Given(span.start, span.end, own, scores=forms[own]) for own in forms)
        free = span.end
    return given
