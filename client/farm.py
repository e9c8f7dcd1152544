"""The public calls. Each checks its arguments, records its jobs and returns a handle at once."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from types import TracebackType
from typing import Any, Self

from mtfarm.arguments import (
    FilePath,
    check_handle,
    check_match,
    check_path,
    language_pair,
    listed,
    ref_of,
    settings_from,
    title_of,
)
from mtfarm.automatic import AutomaticCalls
from mtfarm.combining import CombiningCalls
from mtfarm.core.checks import check_choice, check_flag, check_integer
from mtfarm.core.documents import formats
from mtfarm.core.errors import InputError
from mtfarm.core.metrics.settings import ScoreSettings
from mtfarm.core.neural.settings import TrainSettings
from mtfarm.core.text.languages import parse_language, same_language
from mtfarm.core.text.reading import check_lines, read_chunks
from mtfarm.db import requests, views
from mtfarm.documents import Documents
from mtfarm.evaluation import Evaluation
from mtfarm.external import ExternalCalls
from mtfarm.handle import Handle
from mtfarm.importing import import_pairs, import_text
from mtfarm.importing_models import ImportingCalls
from mtfarm.models import Alignment, LanguageModel, Pairs, System
from mtfarm.pairing import PairingCalls
from mtfarm.products import Corpus, Text, Translation
from mtfarm.selecting import SelectingCalls
from mtfarm.session import Session
from mtfarm.statistical import StatisticalCalls
from mtfarm.tuning import TuningCalls
from mtfarm.workers import machine
from mtfarm.workers.job import Input, Job
from mtfarm.workers.kinds.corpora import AddCorpus, AddText, Side, check_line_counts
from mtfarm.workers.kinds.evaluation import evaluation
from mtfarm.workers.kinds.nmt import neural_system
from mtfarm.workers.kinds.reusing import TranslateChanges
from mtfarm.workers.settings import Settings
from mtfarm.workers.texts import write_chunks

MAX_NBEST = 1000

_HANDLES: dict[str | None, type[Handle]] = {
    "text": Text,
    "corpus": Corpus,
    "alignment": Alignment,
    "lm": LanguageModel,
    "system": System,
    "translation": Translation,
    "evaluation": Evaluation,
    None: Handle,
}


def connect(home: FilePath | None = None) -> "Farm":
    """The farm that MTFARM_DB, MTFARM_BROKER and MTFARM_STORE name, or else one on this machine.

    That one lives in `home`, which defaults to MTFARM_HOME and then to `./.mtfarm`.
    """
    return Farm(Session(Settings.load(home)))


class Farm(
    ImportingCalls,
    AutomaticCalls,
    CombiningCalls,
    ExternalCalls,
    PairingCalls,
    SelectingCalls,
    StatisticalCalls,
    TuningCalls,
):
    """Get one from `connect`.

    Every call takes `name=`, by which any client can `get` the result, and `priority=`, with
    which higher numbers run first.
    """

    def __init__(self, session: Session) -> None:
        self._session = session

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        self._session.close(wait=kind is None)

    def __repr__(self) -> str:
        return f"<Farm {self._session.settings.home or self._session.database}>"

    def add_text(
        self,
        path: FilePath,
        *,
        lang: str,
        tokenized: bool = False,
        lowercase: bool = False,
        encoding: str | None = None,
        name: str | None = None,
        priority: int = 0,
    ) -> Text:
        """Add a file of lines in one language."""
        check_flag("lowercase", lowercase)
        job = self._file(path, parse_language(lang), tokenized, encoding)
        job = replace(job, lowercase=lowercase)
        return Text._ask(self._session, job, title_of(path), name, priority)

    def add_corpus(
        self,
        source: FilePath | Text | Sequence[FilePath],
        target: FilePath | Text | Sequence[FilePath | Text] | None = None,
        *,
        langs: tuple[str, str],
        tokenized: bool = False,
        lowercase: bool = False,
        encoding: str | None = None,
        name: str | None = None,
        priority: int = 0,
    ) -> Corpus:
        """Add texts that translate each other line by line, or files that hold pairs.

        Those are TMX, XLIFF, PO, TSV or CSV: one, a list, or a folder of them. Several targets are
        several references.
        """
        langs = language_pair(langs)
        check_flag("tokenized", tokenized)
        check_flag("lowercase", lowercase)
        sides: Sequence[Input]
        if target is None and not isinstance(source, Text):
            columns = import_pairs(self._session, listed(source), langs, encoding)
            sides = [AddText(*column, tokenized) for column in zip(columns, langs, strict=True)]
        else:
            sides = self._sides([source, *listed(target)], langs, tokenized, encoding)
        if isinstance(sides[0], AddText) and not sides[0].chunks:
            raise InputError(
                f"{source} is empty, or has no finished translation. A corpus needs one."
            )
        lowered = {side.traits.lowercase for side in sides}
        if len(lowered) > 1 and not lowercase:
            raise InputError("One side has lowercase=True, and so must this corpus.")
        job = AddCorpus(tuple(sides), lowercase or all(lowered))
        return Corpus._ask(self._session, job, title_of(listed(source)[0]), name, priority)

    def train_nmt(
        self,
        corpus: Corpus,
        dev: Corpus,
        *,
        init: System | None = None,
        name: str | None = None,
        priority: int = 0,
        **settings: Any,
    ) -> System:
        """Train a neural system, or fine-tune the one in `init`.

        The main settings are `arch=`, `size=`, `units=`, `seed=`, `gpus=`, and one of `minutes=`
        and `updates=`. With neither of those, training stops when dev BLEU does.
        """
        training = settings_from(TrainSettings, settings)
        check_handle(self._session, "corpus", corpus, Corpus)
        check_handle(self._session, "dev", dev, Corpus)
        check_match(corpus, dev)
        if init is not None:
            check_handle(self._session, "init", init, System)
            init = init._to_fine_tune(corpus)
            for kept in settings.keys() & {"arch", "units", "vocabulary_size"}:
                raise InputError(f"Fine-tuning keeps the {kept} of init, so leave {kept}= out.")
        if training.gpus > 1 and self._session.settings.home:
            machine.check_devices(training.gpus)
        job = neural_system(corpus._ref, dev._ref, training, ref_of(init))
        subject = f"{f'{init._label} tuned' if init else training.arch} on {corpus._label}"
        return System._ask(self._session, job, subject, name, priority)

    def translate(
        self,
        system: System,
        source: FilePath | Text | Corpus | Iterable[str],
        *,
        nbest: int = 1,
        glossary: Pairs | None = None,
        memory: Pairs | None = None,
        format: str | None = None,
        encoding: str | None = None,
        name: str | None = None,
        priority: int = 0,
    ) -> Translation:
        """Translate a file, a folder, a text, a corpus's source, or a list of strings.

        A file's `format` is "po", "xliff", "srt", "html" or "text". By default its suffix says.
        `glossary` and `memory` are as in `with_options`.
        """
        check_handle(self._session, "system", system, System)
        check_integer("nbest", nbest, 1, MAX_NBEST)
        path = check_path(source) if isinstance(source, str | os.PathLike) else None
        if format is not None:
            check_choice("format", format, formats.DOCUMENTS)
            if not path or path.is_dir():
                raise InputError("format= is for one file. In a folder, the suffixes say.")
        format = format or (formats.format_of(path) if path else None)
        if format == "tmx":
            raise InputError(
                f"{path} is a memory. Give add_corpus's corpus to translate its source."
            )
        subject = f"{title_of(source)} by {system._label}"
        if glossary is not None or memory is not None:
            system = system.with_options(glossary=glossary, memory=memory, priority=priority)
        job: Job
        if path and (path.is_dir() or format not in (None, "text", "table")):
            documents = Documents(self._session.store, system._ref, encoding)
            if path.is_dir():
                documents.add_folder(path)
            else:
                documents.add(path.name, read_chunks(path), format or "text")
            job = documents.job(nbest)
        else:
            job = TranslateChanges(system._ref, self._to_translate(system, source, encoding), nbest)
        translation = Translation._ask(self._session, job, subject, name, priority)
        given = [path, *listed(glossary), *listed(memory)]
        inputs = (check_path(p).resolve() for p in given if isinstance(p, str | os.PathLike))
        return replace(translation, _inputs=frozenset(inputs))

    def evaluate(
        self,
        systems: System | Sequence[System],
        corpus: Corpus,
        *,
        metrics: Sequence[str] = ScoreSettings.metrics,
        lowercase: bool = ScoreSettings.lowercase,
        name: str | None = None,
        priority: int = 0,
        **significance: Any,
    ) -> Evaluation:
        """Translate a corpus with each system, score them, and test each against the first.

        Beside the default metrics there are "meteor", "nist" and "wer". `test=` is "bootstrap" or
        "randomization", and takes `resamples=` and `seed=`.
        """
        if not (systems := listed(systems)):
            raise InputError("Give at least one system to evaluate.")
        check_handle(self._session, "corpus", corpus, Corpus)
        for system in systems:
            check_handle(self._session, "Each system", system, System)
            check_match(system, systems[0])
            check_match(system, corpus)
        names = [metrics] if isinstance(metrics, str) else metrics
        scoring = {"metrics": tuple(dict.fromkeys(str(metric).lower() for metric in names))}
        cased = {"lowercase": lowercase or corpus._traits.lowercase}
        settings = settings_from(ScoreSettings, scoring | cased | significance)
        job = evaluation(tuple(system._ref for system in systems), corpus._ref, settings)
        labels = tuple(system._label for system in systems)
        subject = f"{corpus._label} by {', '.join(labels)}"
        return replace(
            Evaluation._ask(self._session, job, subject, name, priority), _systems=labels
        )

    def get(self, name_or_id: str) -> Any:
        """The handle for a name, an id or the start of an id, from whichever client asked for it.

        A name stands for the last result that succeeded under it.
        """
        job_id, request = requests.resolve(self._session.database, str(name_or_id))
        product = views.job(self._session.database, job_id).product
        return _HANDLES[product]._recorded(self._session, job_id, request)

    def _to_translate(self, system: System, source: Any, encoding: str | None) -> Input:
        lang, tokenized = system.langs[0], system._traits.tokenized
        if isinstance(source, Handle):
            paired = isinstance(source, Corpus)
            check_handle(self._session, "source", source, Corpus if paired else Text)
            check_match(system, source)
            return Side(source._ref, 0) if paired else source._ref
        if isinstance(source, str | os.PathLike) or not isinstance(source, Iterable):
            if isinstance(source, str) and " " in source and not os.path.lexists(source):
                raise InputError(
                    f"There is no file {source!r:.80}. To translate a sentence, put it in a list."
                )
            return self._file(source, lang, tokenized, encoding)
        chunks = write_chunks(self._session.store, check_lines(source))
        return AddText(tuple(chunks), lang, tokenized)

    def _file(self, path: FilePath, lang: str, tokenized: bool, encoding: str | None) -> AddText:
        check_flag("tokenized", tokenized)
        return AddText(import_text(self._session, path, encoding), lang, tokenized)

    def _sides(
        self, given: list[Any], langs: tuple[str, str], tokenized: bool, encoding: str | None
    ) -> list[Input]:
        if len(given) < 2 or any(side is None for side in given):
            raise InputError("A corpus needs a target: a path, a Text, or a list of them.")
        sides: list[Input] = []
        counts = []
        for side, lang in zip(given, [langs[0], *[langs[1]] * (len(given) - 1)], strict=True):
            if isinstance(side, Handle):
                check_handle(self._session, "A side", side, Text)
                if not same_language(found := side._traits.langs[0], lang):
                    raise InputError(f"{side._label} is in {found}, and langs= says {lang}.")
                if side._traits.tokenized != tokenized:
                    raise InputError(
                        f"{side._label} has tokenized={not tokenized}, and so must this corpus."
                    )
                sides.append(side._ref)
            else:
                sides.append(text := self._file(side, lang, tokenized, encoding))
                counts.append((str(side), sum(chunk["lines"] for chunk in text.chunks)))
        if counts:
            check_line_counts(counts)
        return sides
