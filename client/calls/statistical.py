"""The calls of `Farm` that make alignments and statistical systems."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from mtfarm.calls.arguments import (
    FilePath,
    check_handle,
    check_match,
    check_path,
    language_pair,
    listed,
    lists_settings,
    ref_of,
    refs_of,
    settings_from,
    title_of,
)
from mtfarm.calls.language_models import LanguageCalls
from mtfarm.core.align.settings import AlignSettings
from mtfarm.core.errors import InputError
from mtfarm.core.hiero.settings import PARSED_SPAN, ChartSettings, GrammarSettings, parsing_weights
from mtfarm.core.joint.settings import JointSettings
from mtfarm.core.neural.settings import TrainSettings
from mtfarm.core.phrase.table_settings import TableSettings
from mtfarm.core.systems.language_models import IN_DECODERS
from mtfarm.core.systems.phrase import PhraseSystem
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.languages import same_language
from mtfarm.files import inputs
from mtfarm.files.edits import note_inputs
from mtfarm.files.origins import note_origins
from mtfarm.handles.corpora import Corpus
from mtfarm.handles.models import Alignment, LanguageModel
from mtfarm.handles.system import System
from mtfarm.workers.job import Input
from mtfarm.workers.kinds.align.words import Align, ImportAlignment
from mtfarm.workers.kinds.data.corpora import check_line_counts
from mtfarm.workers.kinds.data.tokens import EncodeCorpus
from mtfarm.workers.kinds.lm.joint import PrepareJoint, TrainJoint
from mtfarm.workers.kinds.smt.hiero import ImportGrammar, hiero_system
from mtfarm.workers.kinds.smt.phrase import ImportMoses, default_parts, phrase_system
from mtfarm.workers.kinds.smt.phrase_scores import with_phrase_scores

#: Scoring millions of pairs costs mostly the softmax, so the vocabulary is small.
_PHRASE_SCORER: dict[str, Any] = {"arch": "encdec", "vocabulary_size": 2048}


class StatisticalCalls(LanguageCalls):
    @lists_settings(AlignSettings)
    def align(
        self,
        corpus: Corpus,
        model: str = AlignSettings.model,
        *,
        name: str | None = None,
        priority: int = 0,
        **settings: Any,
    ) -> Alignment:
        """Link the words of each pair, by "hmm" or one of "ibm1" to "ibm5", in both directions.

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
        links = inputs.import_links(self._session, path, encoding)
        if corpus.status == "done":
            lines = sum(chunk["lines"] for chunk in links.chunks)
            counts = [(corpus._label, corpus.stats["lines"]), (str(path), lines)]
            check_line_counts(counts, "An alignment needs one line for each pair, even if blank.")
        job = ImportAlignment(EncodeCorpus(corpus._ref), links)
        alignment = Alignment._ask(self._session, job, title_of(path), name, priority, [path])
        note_origins(alignment, [path])
        return alignment

    @lists_settings(TableSettings)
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
        parts = self._parts(corpus, alignment, lms)
        job = phrase_system(corpus._ref, chosen, *parts)
        return System._ask(self._session, job, f"phrases of {corpus._label}", name, priority)

    @lists_settings(GrammarSettings)
    def train_hiero(
        self,
        corpus: Corpus,
        *,
        alignment: Alignment | None = None,
        lms: LanguageModel | Sequence[LanguageModel] | None = None,
        name: str | None = None,
        priority: int = 0,
        **settings: Any,
    ) -> System:
        """Train a hierarchical system, whose rules have gaps. It takes what `train_phrase` does."""
        chosen = settings_from(GrammarSettings, settings)
        parts = self._parts(corpus, alignment, lms)
        job = hiero_system(corpus._ref, chosen, *parts)
        return System._ask(self._session, job, f"grammar of {corpus._label}", name, priority)

    @lists_settings(JointSettings)
    def train_joint_lm(
        self,
        corpus: Corpus,
        dev: Corpus,
        *,
        arch: str = JointSettings.arch,
        alignment: Alignment | None = None,
        name: str | None = None,
        priority: int = 0,
        **settings: Any,
    ) -> LanguageModel:
        """Train a neural language model of the target that also sees a window of the source.

        A "forward" one can be among `lms=`. It, a "backward" and a "lexical" one can `rescore`, in
        either direction. The other settings are those of `train_neural_lm`.
        """
        chosen = settings_from(JointSettings, {"arch": arch, **settings})
        parts = self._parts(corpus, alignment, ())
        aligned, _ = default_parts(corpus._ref, *parts)
        check_handle(self._session, "dev", dev, Corpus)
        check_match(corpus, dev)
        job = TrainJoint(PrepareJoint(aligned, arch), dev._ref, chosen)
        subject = f"{arch} joint model of {corpus._label}"
        return LanguageModel._ask(self._session, job, subject, name, priority)

    @lists_settings(TrainSettings, **_PHRASE_SCORER)
    def score_phrases(
        self, system: System, *, name: str | None = None, priority: int = 0, **settings: Any
    ) -> System:
        """Add a neural model's score to each pair of a phrase table. `tune` then weighs it.

        The model learns from the table's pairs, with `train_nmt`'s settings, and is an "encdec"
        unless `arch=` says otherwise.
        """
        chosen = settings_from(TrainSettings, _PHRASE_SCORER | settings)
        check_handle(self._session, "system", system, System)
        system._check_engine(PhraseSystem, "a phrase-based system has phrases to score")
        job = with_phrase_scores(system._known._ref, chosen)
        return System._ask(self._session, job, f"{system._label} + {chosen.arch}", name, priority)

    def import_grammar(
        self,
        path: FilePath,
        *,
        langs: tuple[str, str],
        lms: LanguageModel | Sequence[LanguageModel] = (),
        encoding: str | None = None,
        name: str | None = None,
        priority: int = 0,
    ) -> System:
        """Add a synchronous grammar with labelled gaps. It translates tokenized text."""
        source, target = language_pair(langs)
        for lm in (models := self._decoding_models(lms)):
            if not all(same_language(given, source) for given in lm._traits.langs[1:]):
                raise InputError(f"{lm._label} is a joint model of another source than {source}.")
            as_written = lm._traits.tokenized and not lm._traits.lowercase
            if not (as_written and same_language(lm.lang, target)):
                raise InputError(
                    f"{lm._label} must be of {target} text with tokenized=True and no lowercase=."
                )
        stored = inputs.import_grammar(self._session, path, encoding)
        table = stored["table"] | {"convention": asdict(Convention(source, target, True))}
        weights = parsing_weights(stored["scores"], len(models))
        search, stats = ChartSettings(max_span=PARSED_SPAN), stored["stats"] | {"warnings": []}
        job = ImportGrammar(table, refs_of(models), weights, search, stats)
        return System._ask(self._session, job, title_of(path), name, priority, [path])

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
        note_inputs(self._session.store, [ini])
        lms = tuple(self._arpa(path, encoding, target, True, False) for path in model.lms)
        stored = inputs.import_tables(self._session, model, encoding)
        table = stored["table"] | {"convention": asdict(Convention(source, target, True))}
        stats = stored["stats"] | {"warnings": list(model.warnings)}
        job = ImportMoses(table, lms, model.weights, model.search, stats)
        return System._ask(self._session, job, title_of(ini), name, priority, [ini])

    def _parts(
        self,
        corpus: Corpus,
        alignment: Alignment | None,
        lms: LanguageModel | Sequence[LanguageModel] | None,
    ) -> tuple[Input | None, tuple[Input, ...] | None]:
        check_handle(self._session, "corpus", corpus, Corpus)
        if alignment is not None:
            check_handle(self._session, "alignment", alignment, Alignment)
            if alignment._traits.corpus != corpus.id:
                raise InputError(
                    f"The alignment {alignment._label} was made from another corpus than "
                    f"{corpus._label}. Give align or import_alignment this very corpus."
                )
        for lm in (models := self._decoding_models(() if lms is None else lms)):
            check_match(lm, corpus, reverse=True, casing=True)
        return ref_of(alignment), None if lms is None else refs_of(models)

    def _decoding_models(self, lms: LanguageModel | Sequence[LanguageModel]) -> list[LanguageModel]:
        for lm in (models := listed(lms)):
            check_handle(self._session, "Each of lms", lm, LanguageModel)
            if lm._traits.engine not in IN_DECODERS:
                raise InputError(
                    f"{lm._label} is not one n-gram model or a forward joint model, and only such "
                    "can serve in the decoder. Use it in rescore."
                )
        return models
