"""The calls of `Farm` that make statistical models: alignments, n-gram models and phrase tables."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from mtfarm import importing
from mtfarm.arguments import (
    FilePath,
    check_handle,
    check_match,
    check_path,
    check_same_tokens,
    language_pair,
    settings_from,
    title_of,
)
from mtfarm.core.align.settings import AlignSettings
from mtfarm.core.checks import check_flag, check_integer
from mtfarm.core.errors import InputError
from mtfarm.core.lm.settings import LmSettings
from mtfarm.core.phrase.settings import SearchSettings, default_weights
from mtfarm.core.phrase.table_settings import TableSettings
from mtfarm.core.text.convention import BOUNDARIES, Convention
from mtfarm.core.text.languages import parse_language
from mtfarm.core.text.reading import check_lines, read_lines
from mtfarm.core.tune.settings import TuneSettings
from mtfarm.handle import Handle
from mtfarm.models import Alignment, LanguageModel, System
from mtfarm.products import Corpus, Text
from mtfarm.session import Session
from mtfarm.workers.engines import ENGINES
from mtfarm.workers.job import Input
from mtfarm.workers.kinds.alignment import Align, ImportAlignment
from mtfarm.workers.kinds.corpora import AddText, Side, check_line_counts
from mtfarm.workers.kinds.ngrams import ImportLm, Perplexity, TrainLm
from mtfarm.workers.kinds.phrase import ImportMoses, PrepareTable, TrainPhrase, TrainTable
from mtfarm.workers.kinds.systems import Fingerprint
from mtfarm.workers.kinds.tokens import EncodeCorpus
from mtfarm.workers.kinds.tuning import Tune
from mtfarm.workers.texts import write_chunks

Vocabulary = int | LanguageModel | Text | FilePath | Iterable[str]


class StatisticalCalls:
    _session: Session

    def align(
        self,
        corpus: Corpus,
        model: str = AlignSettings.model,
        *,
        name: str | None = None,
        priority: int = 0,
        **settings: Any,
    ) -> Alignment:
        """Link the words of each pair, by "ibm1", "ibm2" or "hmm" in both directions.

        The main settings are `iterations=`, `symmetrize=` and `threshold=`.
        """
        check_handle(self._session, "corpus", corpus, Corpus)
        chosen = settings_from(AlignSettings, {"model": model, **settings})
        job = Align(EncodeCorpus(corpus._ref), chosen)
        return Alignment._ask(self._session, job, f"links of {corpus._label}", name, priority)

    def import_alignment(
        self,
        corpus: Corpus,
        path: FilePath,
        *,
        encoding: str | None = None,
        name: str | None = None,
        priority: int = 0,
    ) -> Alignment:
        """Add another aligner's `i-j` links: source first, from 0, and a line for each pair."""
        check_handle(self._session, "corpus", corpus, Corpus)
        chunks = importing.import_links(self._session, path, encoding)
        if corpus.status == "done":
            lines = sum(chunk["lines"] for chunk in chunks)
            counts = [(corpus._label, corpus.stats["lines"]), (str(path), lines)]
            check_line_counts(counts, "An alignment needs one line for each pair, even if blank.")
        job = ImportAlignment(EncodeCorpus(corpus._ref), AddText(chunks, "zxx", True))
        return Alignment._ask(self._session, job, title_of(path), name, priority)

    def train_lm(
        self,
        text: Text,
        order: int = LmSettings.order,
        *,
        vocabulary: Vocabulary | None = None,
        encoding: str | None = None,
        name: str | None = None,
        priority: int = 0,
        **settings: Any,
    ) -> LanguageModel:
        """Estimate an n-gram model by interpolated modified Kneser-Ney. `prune=` makes it smaller.

        `vocabulary` is a number of most frequent words, or a model, text, file or list of words.
        """
        check_handle(self._session, "text", text, Text)
        chosen = settings_from(LmSettings, {"order": order, **settings})
        if isinstance(vocabulary, int | float):
            check_integer("vocabulary", vocabulary, 1, 10**9)
            job = TrainLm(text._ref, chosen, shortlist=vocabulary)
        else:
            job = TrainLm(text._ref, chosen, self._vocabulary(text, vocabulary, encoding))
        subject = f"{order}-grams of {text._label}"
        return LanguageModel._ask(self._session, job, subject, name, priority)

    def import_lm(
        self,
        arpa: FilePath,
        *,
        lang: str,
        tokenized: bool = True,
        lowercase: bool = False,
        encoding: str | None = None,
        name: str | None = None,
        priority: int = 0,
    ) -> LanguageModel:
        """Add an ARPA file. Give `tokenized=False` only for one that mtfarm made from raw text."""
        check_flag("tokenized", tokenized)
        check_flag("lowercase", lowercase)
        job = self._arpa(arpa, encoding, parse_language(lang), tokenized, lowercase)
        return LanguageModel._ask(self._session, job, title_of(arpa), name, priority)

    def perplexity(
        self, lm: LanguageModel, text: Text, *, name: str | None = None, priority: int = 0
    ) -> Handle:
        """Score a text. `.stats` has its `perplexity`, unknown words included, and their share."""
        check_handle(self._session, "lm", lm, LanguageModel)
        check_handle(self._session, "text", text, Text)
        check_match(lm, text)
        job, subject = Perplexity(lm._ref, text._ref), f"{text._label} under {lm._label}"
        return Handle._ask(self._session, job, subject, name, priority)

    def train_phrase(
        self,
        corpus: Corpus,
        *,
        alignment: Alignment | None = None,
        lms: LanguageModel | Sequence[LanguageModel] | None = None,
        name: str | None = None,
        priority: int = 0,
        **settings: Any,
    ) -> System:
        """Train a phrase-based system, which `tune` then gives its weights.

        By default it aligns the corpus, and has one language model, of the corpus's target.
        """
        chosen = settings_from(TableSettings, settings)
        check_handle(self._session, "corpus", corpus, Corpus)
        links: Input = Align(EncodeCorpus(corpus._ref), AlignSettings())
        if alignment is not None:
            check_handle(self._session, "alignment", alignment, Alignment)
            if alignment._traits.corpus != corpus.id:
                raise InputError(
                    f"The alignment {alignment._label} was made from another corpus than "
                    f"{corpus._label}. Give align or import_alignment this very corpus."
                )
            links = alignment._ref
        models: tuple[Input, ...] = (TrainLm(Side(corpus._ref, 1), LmSettings()),)
        if lms is not None:
            given: list[Any] = list(lms) if isinstance(lms, list | tuple) else [lms]
            for lm in given:
                check_handle(self._session, "Each of lms", lm, LanguageModel)
                check_same_tokens(lm, corpus)
            models = tuple(lm._ref for lm in given)
        job = TrainPhrase(
            corpus._ref,
            TrainTable(PrepareTable(links, chosen)),
            models,
            Fingerprint(Side(corpus._ref, 0)),
            default_weights(lms=len(models), reordering=chosen.reordering),
            SearchSettings(),
        )
        return System._ask(self._session, job, f"phrases of {corpus._label}", name, priority)

    def import_moses(
        self,
        ini: FilePath,
        *,
        langs: tuple[str, str],
        encoding: str | None = None,
        name: str | None = None,
        priority: int = 0,
    ) -> System:
        """Add a phrase-based Moses model that has text tables. It translates tokenized text."""
        from mtfarm.core.phrase.moses_ini import read_ini

        source, target = language_pair(langs)
        model = read_ini(check_path(ini), encoding)
        lms = tuple(self._arpa(path, encoding, target, True, False) for path in model.lms)
        stored = importing.import_tables(self._session, model, encoding)
        table = stored["table"] | {"convention": asdict(Convention(source, target, True))}
        stats = stored["stats"] | {"warnings": list(model.warnings)}
        job = ImportMoses(table, lms, model.weights, model.search, stats)
        return System._ask(self._session, job, title_of(ini), name, priority)

    def tune(
        self,
        system: System,
        dev: Corpus,
        method: str = TuneSettings.method,
        *,
        name: str | None = None,
        priority: int = 0,
        **settings: Any,
    ) -> System:
        """Give a system the weights that translate `dev` best, by BLEU.

        The settings are `nbest=`, `iterations=`, `restarts=` and `seed=`.
        """
        chosen = settings_from(TuneSettings, {"method": method, **settings})
        check_handle(self._session, "system", system, System)
        check_handle(self._session, "dev", dev, Corpus)
        check_match(system, dev)
        if ENGINES[engine := system._traits.engine or ""].fixed is None:
            raise InputError(
                f"{system._label} is {engine}, and has no feature weights to tune. "
                "To train it further, use train_nmt(…, init=system)."
            )
        job = Tune(system._ref, dev._ref, chosen)
        return System._ask(self._session, job, f"{system._label} tuned", name, priority)

    def _arpa(
        self, path: FilePath, encoding: str | None, lang: str, tokenized: bool, lowercase: bool
    ) -> ImportLm:
        words = {"lang": lang, "tokenized": tokenized, "lowercase": lowercase}
        model = {"engine": "ngram", "words": words | {"version": BOUNDARIES}}
        stored = importing.import_arpa(self._session, path, encoding)
        if not tokenized and stored["foreign"]:
            raise InputError(
                f"{path} does not have mtfarm's tokens, such as ￭. for a full stop, so it cannot "
                "serve raw text. Use it with tokenized text, or train a model with train_lm."
            )
        return ImportLm(model | {"files": stored["files"]}, stored["stats"])

    def _vocabulary(self, text: Text, given: Any, encoding: str | None) -> Input | None:
        """The job whose words are those of a model, a text, a file or a list."""
        if given is None:
            return None
        if isinstance(given, Handle):
            kind = Text if isinstance(given, Text) else LanguageModel
            check_handle(self._session, "vocabulary", given, kind)
            check_match(text, given)
            return given._ref
        listed = isinstance(given, Iterable) and not isinstance(given, str)
        words = set()
        for line in check_lines(given) if listed else read_lines(check_path(given), encoding):
            if " " in (word := line.replace("\t", " ").strip(" ")):
                raise InputError(
                    f"A vocabulary has one word on each line, and {line!r:.40} is several. "
                    "Leave out any counts. For the words of a text, give farm.add_text(…)."
                )
            words.add(word)
        if not (words := words - {"", "<s>", "</s>", "<unk>", "<UNK>"}):
            raise InputError("vocabulary has no words. Leave it out to keep every word.")
        return AddText(tuple(write_chunks(self._session.store, sorted(words))), text.lang, True)
