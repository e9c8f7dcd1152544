"""The calls of `Farm` that make one system of several."""

from collections.abc import Sequence
from typing import Any

from mtfarm.calls import Calls
from mtfarm.calls.arguments import (
    FilePath,
    check_handle,
    check_match,
    listed,
    lists_settings,
    refs_of,
    settings_from,
)
from mtfarm.core.combine.settings import MAX_LMS, MAX_MEMBERS, METHODS, RiskSettings, risk_weights
from mtfarm.core.errors import InputError
from mtfarm.core.io.checks import check_choice
from mtfarm.core.systems import ENGINES
from mtfarm.core.systems.mbr import MbrSystem
from mtfarm.core.systems.neural import NeuralSystem
from mtfarm.core.tune.settings import METHODS as TUNERS
from mtfarm.core.tune.settings import TuneSettings
from mtfarm.files.inputs import NO_LANGUAGE, file_as_text
from mtfarm.handles.corpora import Corpus
from mtfarm.handles.guidance import guided_ensemble
from mtfarm.handles.models import LanguageModel
from mtfarm.handles.system import System
from mtfarm.workers.job import Input
from mtfarm.workers.kinds.data.tokens import EncodeCorpus
from mtfarm.workers.kinds.tune.combination import PrepareRisk, TrainLexicon, prepare_confusion
from mtfarm.workers.kinds.tune.weights import Tune


class CombiningCalls(Calls):
    @lists_settings(TuneSettings)
    def combine(
        self,
        systems: Sequence[System],
        dev: Corpus,
        *,
        method: str = METHODS[0],
        nbest: int | None = None,
        lms: LanguageModel | Sequence[LanguageModel] = (),
        lexicon: Corpus | None = None,
        synonyms: FilePath | None = None,
        tuner: str = TuneSettings.method,
        encoding: str | None = None,
        name: str | None = None,
        priority: int = 0,
        **settings: Any,
    ) -> System:
        """Combine any systems' translations, with weights tuned on `dev`.

        "confusion" builds a new translation from their words. It can also weigh n-gram `lms`, and
        IBM 1 scores that it learns from the corpus `lexicon`. "mbr" chooses one of their `nbest`
        hypotheses. `tuner` is `tune`'s method, and the other settings are `tune`'s too.
        """
        check_choice("method", method, METHODS)
        check_choice("tuner", tuner, TUNERS)
        tuning = settings_from(TuneSettings, {"method": tuner, **settings})
        members, models = self._members(systems), listed(lms)
        check_handle(self._session, "dev", dev, Corpus)
        check_match(members[0], dev)
        refs = refs_of(members)
        untuned: Input
        if ENGINES[method] is MbrSystem:
            if models or lexicon or synonyms:
                raise InputError('lms=, lexicon= and synonyms= are only for method="confusion".')
            search = RiskSettings() if nbest is None else RiskSettings(nbest)
            untuned = PrepareRisk(refs, search, risk_weights(len(refs)))
        else:
            if nbest is not None:
                raise InputError(
                    'A confusion network takes each system\'s best. nbest= is for method="mbr".'
                )
            self._check_knowledge(members[0], models, lexicon)
            words = None
            if synonyms is not None:
                words = file_as_text(self._session, synonyms, NO_LANGUAGE, True, encoding)
            ibm1 = TrainLexicon(EncodeCorpus(lexicon._ref)) if lexicon else None
            untuned = prepare_confusion(refs, dev._ref, words, refs_of(models), ibm1)
        subject = f"{method} of {', '.join(member._label for member in members)}"
        return System._ask(self._session, Tune(untuned, dev._ref, tuning), subject, name, priority)

    def ensemble(
        self, systems: Sequence[System], *, name: str | None = None, priority: int = 0
    ) -> System:
        """Search with the mean of neural systems' probabilities. They need one vocabulary."""
        for member in (members := [member._known for member in self._members(systems)]):
            if member._engine is not NeuralSystem:
                raise InputError(f"{member._label} is not one neural system. Use combine.")
        subject = f"ensemble of {', '.join(member._label for member in members)}"
        job = guided_ensemble(self._session.database, refs_of(members))
        return System._ask(self._session, job, subject, name, priority)

    def _members(self, systems: Sequence[System]) -> list[System]:
        if not 2 <= len(members := listed(systems)) <= MAX_MEMBERS:
            raise InputError(f"Give a list of 2 to {MAX_MEMBERS} systems, not of {len(members)}.")
        for member in members:
            check_handle(self._session, "Each system", member, System)
            check_match(members[0], member, casing=True)
        return members

    def _check_knowledge(
        self, system: System, lms: list[LanguageModel], lexicon: Corpus | None
    ) -> None:
        if len(lms) > MAX_LMS:
            raise InputError(f"A combination takes at most {MAX_LMS} language models.")
        for lm in lms:
            check_handle(self._session, "Each of lms", lm, LanguageModel)
            check_match(lm, system, reverse=True, casing=system._traits.lowercase)
            lm._check_ngrams("can serve in the search. Rescore the combination with it")
        if lexicon is not None:
            check_handle(self._session, "lexicon", lexicon, Corpus)
            check_match(system, lexicon)
