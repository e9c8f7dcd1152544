"""The calls of `Farm` that translate, and that score translations."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from mtfarm.calls import Calls
from mtfarm.calls.arguments import (
    FilePath,
    check_handle,
    check_match,
    check_path,
    listed,
    paths_among,
    refs_of,
    title_of,
)
from mtfarm.core.documents import formats
from mtfarm.core.errors import InputError
from mtfarm.core.io.checks import check_choice, check_flag, check_integer
from mtfarm.core.metrics.settings import ScoreSettings
from mtfarm.files.documents import Documents
from mtfarm.files.inputs import file_as_text, lines_as_text
from mtfarm.files.sources import document_format, pair_for
from mtfarm.handles.corpora import Corpus, Text
from mtfarm.handles.evaluation import Evaluation
from mtfarm.handles.handle import Handle
from mtfarm.handles.system import Pairs, System
from mtfarm.handles.translation import Translation
from mtfarm.workers.job import Input, Job
from mtfarm.workers.kinds.data.corpora import Side
from mtfarm.workers.kinds.evaluate.scores import evaluation
from mtfarm.workers.kinds.translate.changes import TranslateChanges

MAX_NBEST = 1000


class TranslatingCalls(Calls):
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
        existing: FilePath | None = None,
        in_place: bool = False,
        approve_matches: bool = False,
        name: str | None = None,
        priority: int = 0,
    ) -> Translation:
        """Translate a file, a folder, a text, a corpus's source, or a list of strings.

        A file's `format` is such as "po", "markdown" or "text". By default its suffix says. Of a
        folder, `format` picks the files. `glossary` and `memory` are as in `with_options`.

        `existing` is an earlier output, of which only what is missing is translated. `in_place`
        fills in the target language's own files of a project. `approve_matches` leaves a memory's
        exact matches approved.
        """
        check_handle(self._session, "system", system, System)
        check_integer("nbest", nbest, 1, MAX_NBEST)
        system = system._fitting(source) if isinstance(source, Text | Corpus) else system
        path = check_path(source) if isinstance(source, str | os.PathLike) else None
        if format is not None:
            check_choice("format", format, formats.DOCUMENTS)
        for argument, given in {
            "format": format,
            "existing": existing,
            "in_place": in_place,
        }.items():
            if given and not path:
                raise InputError(f"{argument}= is for a file or a folder.")
        check_flag("in_place", in_place)
        check_flag("approve_matches", approve_matches)
        if in_place and existing:
            raise InputError(
                "With in_place=True each file is its own earlier output. Leave out existing=."
            )
        if path and len(system.pairs) > 1:
            system = system.pair(*pair_for(path, system.pairs, encoding))
        if path and not path.is_dir():
            format = format or document_format(path, system.langs)
        subject = f"{title_of(source)} by {system._label}"
        if glossary is not None or memory is not None:
            system = system.with_options(glossary=glossary, memory=memory, priority=priority)
        job: Job
        tree, earlier = None, check_path(existing) if existing else None
        if path and (in_place or path.is_dir() or format not in (None, "text")):
            documents = Documents(self._session.store, system._ref, encoding, approve_matches)
            if in_place:
                tree = documents.add_in_place(path, format)
            elif path.is_dir():
                documents.add_folder(path, format, earlier)
            else:
                documents.add_file(path, format or "text", earlier)
            job = documents.job(nbest)
        else:
            text = self._to_translate(system, source, format, encoding)
            job = TranslateChanges(system._ref, text, nbest)
        translation = Translation._ask(self._session, job, subject, name, priority, [path])
        inputs = paths_among([path, *listed(glossary), *listed(memory)])
        resolved = frozenset(file.resolve() for file in inputs)
        return replace(translation, _inputs=resolved, _tree=tree and tree.absolute())

    def evaluate(
        self,
        systems: System | Sequence[System] | Mapping[str, System],
        corpus: Corpus,
        *,
        metrics: Sequence[str] = ScoreSettings.metrics,
        lowercase: bool = ScoreSettings.lowercase,
        significance: str = ScoreSettings.test,
        resamples: int = ScoreSettings.resamples,
        seed: int = ScoreSettings.seed,
        name: str | None = None,
        priority: int = 0,
    ) -> Evaluation:
        """Translate a corpus with each system, score them, and test each against the first.

        The keys of a dict of systems label the rows. Beside the default metrics there are "meteor",
        "nist" and "wer". `significance` is "bootstrap" or "randomization".
        """
        labels = tuple(systems) if isinstance(systems, Mapping) else ()
        for label in labels:
            if not (isinstance(label, str) and label.strip() and label.isprintable()):
                raise InputError(f"A system's label must be a line of text, not {label!r:.80}.")
        if not (
            systems := list(systems.values()) if isinstance(systems, Mapping) else listed(systems)
        ):
            raise InputError("Give at least one system to evaluate.")
        check_handle(self._session, "corpus", corpus, Corpus)
        for system in systems:
            if isinstance(system, Text | str | os.PathLike):
                raise InputError(
                    f"evaluate takes systems, not {system!r:.80}. Give the System itself, whose "
                    "translations are reused: farm.get(name) finds one. To score a file, "
                    "make it a system with farm.add_outputs({corpus: path})."
                )
            check_handle(self._session, "Each system", system, System)
        systems = [system._fitting(corpus) for system in systems]
        for system in systems:
            check_match(system, systems[0])
            check_match(system, corpus)
        names = [metrics] if isinstance(metrics, str) else metrics
        chosen = tuple(dict.fromkeys(str(metric).lower() for metric in names))
        lowercase = lowercase or corpus._traits.lowercase
        settings = ScoreSettings(chosen, lowercase, significance, resamples, seed)
        job = evaluation(refs_of(systems), corpus._ref, settings)
        labels = labels or tuple(system._label for system in systems)
        subject = f"{corpus._label} by {', '.join(labels)}"
        scores = Evaluation._ask(self._session, job, subject, name, priority)
        return replace(scores, _systems=labels)

    def _to_translate(
        self, system: System, source: Any, format: str | None, encoding: str | None
    ) -> Input:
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
            return file_as_text(
                self._session,
                source,
                lang,
                tokenized,
                encoding,
                format=format,
                other=system.langs[1],
            )
        return lines_as_text(self._session, source, lang, tokenized)
