"""The calls of `Farm` that choose among a system's hypotheses, and that bring in other systems'."""

from collections.abc import Mapping, Sequence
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
    title_of,
)
from mtfarm.core.errors import InputError
from mtfarm.core.rescore.settings import RescoreSettings
from mtfarm.core.systems.language_models import JointLm, lm_kind
from mtfarm.core.systems.neural import NeuralSystem
from mtfarm.core.systems.scorer import CHANNEL, DIRECT, LM
from mtfarm.core.text.languages import same_language
from mtfarm.core.tune.settings import TuneSettings
from mtfarm.files import inputs
from mtfarm.handles.corpora import Corpus
from mtfarm.handles.models import LanguageModel
from mtfarm.handles.system import System
from mtfarm.workers.kinds.systems.outputs import AddOutputs, check_count
from mtfarm.workers.kinds.tune.rescoring import Rescore
from mtfarm.workers.kinds.tune.weights import Tune

Scorer = LanguageModel | System


class TuningCalls(Calls):
    @lists_settings(TuneSettings)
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
        """Give a system the weights that translate `dev` best.

        The methods are "mira", "mert", "simplex" and "pro".
        """
        chosen = settings_from(TuneSettings, {"method": method, **settings})
        self._check_dev(system, dev)
        if not (kind := system._engine).tunable():
            further = " To train it further, use train_nmt(…, init=system)."
            further *= kind is NeuralSystem
            raise InputError(
                f"{system._label} has no feature weights to tune. "
                f"To rerank its n-best lists, use rescore(system, [], dev).{further}"
            )
        job = Tune(system._known._ref, dev._ref, chosen)
        return System._ask(self._session, job, f"{system._label} tuned", name, priority)

    @lists_settings(TuneSettings, without=["iterations"])
    def rescore(
        self,
        system: System,
        scorers: Scorer | Sequence[Scorer],
        dev: Corpus,
        *,
        nbest: int = RescoreSettings.nbest,
        replace: str | None = None,
        name: str | None = None,
        priority: int = 0,
        **settings: Any,
    ) -> System:
        """Rerank a system's n-best lists, with a feature for each scorer, tuned on `dev`.

        A scorer is a language model, or a neural system or joint model in either direction.
        `replace` names a feature, such as "lm0", that the scorers stand in for. The other settings
        are `tune`'s.
        """
        if "iterations" in settings:
            raise InputError("rescore translates dev once, so it has no iterations=.")
        chosen = settings_from(TuneSettings, {"nbest": nbest, **settings})
        self._check_dev(system, dev)
        given = [s._known if isinstance(s, System) else s for s in listed(scorers)]
        roles = tuple(self._role(scorer, system) for scorer in given)
        if replace is not None and not (isinstance(replace, str) and replace and given):
            raise InputError(
                f'replace must name a feature, such as "lm0", and needs a scorer to stand in for '
                f"it. It is {replace!r:.80}."
            )
        job = Rescore(system._ref, refs_of(given), roles, dev._ref, replace, chosen)
        subject = system._label + ("".join(f" + {s._label}" for s in given) or " reranked")
        if replace:
            subject += f" for {replace}"
        return System._ask(self._session, job, subject, name, priority)

    def add_outputs(
        self,
        outputs: Mapping[Corpus, FilePath],
        *,
        column: str | None = None,
        encoding: str | None = None,
        name: str | None = None,
        priority: int = 0,
    ) -> System:
        """Add another system by its translations, or Moses n-best lists: `{dev: "dev.out", …}`.

        In JSON Lines, Parquet and WMT's formats, `column` names the key or the system to read.
        """
        if not isinstance(outputs, Mapping) or not outputs:
            raise InputError(
                f"outputs must be a dict with a file for each corpus, not {outputs!r:.80}."
            )
        files, first = [], next(iter(outputs))
        for corpus, path in outputs.items():
            check_handle(self._session, "Each key of outputs", corpus, Corpus)
            check_match(first, corpus, casing=True)
            if [other.id for other in outputs].count(corpus.id) > 1:
                raise InputError(f"{corpus._label} has two files. Add each as a system of its own.")
            files.append(inputs.import_outputs(self._session, path, encoding, corpus, column))
            if corpus.status == "done":
                check_count(str(path), files[-1], corpus._label, corpus.stats["lines"])
        job = AddOutputs(refs_of(outputs), tuple(files))
        subject = title_of(outputs[first])
        return System._ask(self._session, job, subject, name, priority, outputs.values())

    def _check_dev(self, system: System, dev: Corpus) -> None:
        check_handle(self._session, "system", system, System)
        check_handle(self._session, "dev", dev, Corpus)
        check_match(system, dev)

    def _role(self, scorer: Scorer, system: System) -> str:
        is_system = isinstance(scorer, System)
        check_handle(self._session, "Each scorer", scorer, System if is_system else LanguageModel)
        if isinstance(scorer, System) and not scorer._engine.scores:
            raise InputError(
                f"A scorer is a language model or a neural system, and {scorer._label} is neither."
            )
        # A system's first language is the one it reads, and a model's the one it predicts.
        langs = scorer._traits.langs if is_system else scorer._traits.langs[::-1]
        # Between varieties of one language, only the regions tell.
        opposite = langs[::-1] == system.langs != langs
        role = DIRECT if same_language(langs[0], system.langs[0]) and not opposite else CHANNEL
        if not is_system and lm_kind(scorer._traits.engine) is not JointLm:
            role = LM
        starts_with_source = role == (DIRECT if is_system else CHANNEL)
        # A lower-case scorer can read capitals, but one that knows them cannot do without.
        check_match(scorer, system, reverse=not starts_with_source, casing=system._traits.lowercase)
        return role
