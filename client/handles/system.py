"""A handle to a system: its options, and the forms in which it is saved."""

import math
import re
import shutil
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from hashlib import sha256
from pathlib import Path
from typing import Any, cast

from mtfarm.calls.arguments import (
    FilePath,
    check_match,
    check_one_pair,
    listed,
    lists_settings,
    settings_from,
    title_of,
)
from mtfarm.core.errors import InputError
from mtfarm.core.io.checks import check_number
from mtfarm.core.io.checksums import file_hash
from mtfarm.core.io.durable import explaining
from mtfarm.core.io.graphviz import is_graphviz
from mtfarm.core.systems import ENGINES, engine_named
from mtfarm.core.systems.base import System as Stored
from mtfarm.core.systems.combination import Combination
from mtfarm.core.systems.confusion import ConfusionSystem
from mtfarm.core.systems.hiero import HieroSystem
from mtfarm.core.systems.neural import NeuralSystem
from mtfarm.core.systems.phrase import PhraseSystem
from mtfarm.core.systems.rescored import RescoredSystem
from mtfarm.core.systems.saved.folder import FILE, save_system
from mtfarm.core.systems.table import TableSystem
from mtfarm.core.text.language_pairs import Pair, choose_pair, closest_pairs
from mtfarm.core.text.line_files import check_lines
from mtfarm.core.text.patterns import check_patterns
from mtfarm.core.translate.settings import FUZZY, LEAST_FUZZY
from mtfarm.db import views
from mtfarm.db.store import Store
from mtfarm.files.conversions import convert
from mtfarm.files.destinations import destination, is_stream
from mtfarm.files.edits import is_own_output, note_output
from mtfarm.files.inputs import lines_as_text
from mtfarm.files.origins import output_path
from mtfarm.files.outputs import drafting, saving
from mtfarm.handles.corpora import Corpus
from mtfarm.handles.descriptions import recipe_of
from mtfarm.handles.evaluation import Evaluation
from mtfarm.handles.guidance import merging
from mtfarm.handles.guidance_sources import read_guidance
from mtfarm.handles.handle import Handle
from mtfarm.handles.models import LanguageModel
from mtfarm.handles.translation import Translation
from mtfarm.report.index_page import page_of_pair, write_index
from mtfarm.report.page import check_page, write_report
from mtfarm.translator import Translator
from mtfarm.workers.job import Input, Job, Json, Ref
from mtfarm.workers.kinds.systems.bundle import Bundle
from mtfarm.workers.kinds.systems.guidance import Guide, IndexMemory
from mtfarm.workers.kinds.systems.options import WithOptions
from mtfarm.workers.kinds.systems.tools import installed_tool
from mtfarm.workers.kinds.translate.plan import Translate

#: A glossary or a memory.
Pairs = Corpus | FilePath | Sequence[FilePath] | Sequence[Corpus]
Patterns = str | re.Pattern[str] | Sequence[str | re.Pattern[str]]


class System(Handle):
    """Something that translates."""

    @property
    def langs(self) -> tuple[str, str]:
        check_one_pair(self)
        return cast(tuple[str, str], self._traits.langs)

    @property
    def pairs(self) -> list[tuple[str, str]]:
        """The source and target of each direction that it translates. Most systems have one."""
        return list(self._traits.pairs) or [self.langs]

    def pair(self, source: str, target: str) -> "System":
        """One of its directions, as an ordinary system. `pt` stands in for `pt-BR`, and so on."""
        return self._directions[choose_pair(self.pairs, source, target, self._label)]

    @property
    def lms(self) -> list[LanguageModel]:
        """The language models behind the features `lm0`, `lm1` and so on."""
        ids = self._known._traits.lms
        return [LanguageModel._recorded(self._session, job_id) for job_id in ids]

    @lists_settings({engine: kind.settings for engine, kind in ENGINES.items()})
    def with_options(
        self,
        *,
        glossary: Pairs | None = None,
        memory: Pairs | None = None,
        fuzzy: float | bool | None = None,
        protect: Patterns | bool | None = None,
        weights: Mapping[str, float] | None = None,
        encoding: str | None = None,
        name: str | None = None,
        priority: int = 0,
        **search: Any,
    ) -> "System":
        """The same model with other search settings, such as `beam=`. Nothing is retrained.

        `glossary` and `memory` are each a corpus, or files or a folder that `add_corpus` reads.
        They are merged with any that the system has, and win over those.
        `fuzzy` is the least similarity of a memory's near match that is used, or `False` for none.
        `protect` is one or more regular expressions for more text to copy, or `False` for the bare
        model, with nothing protected, split or tried again.
        `weights` replace those of the features that they name. A rescored system passes the
        settings that are not its own to the system that it reranks, and waits to be made for that.

        With several pairs, each gets the settings, and what the glossary and the memory have for
        its languages.
        """
        guidance = {"glossary": glossary, "memory": memory}
        guidance = {key: given for key, given in guidance.items() if given is not None}
        found = read_guidance(self, guidance, encoding)
        if self._traits.pairs:
            every = search or weights is not None or protect is not None or fuzzy is not None
            members = tuple(
                own._changed(search, weights, protect, fuzzy, found[pair])
                if every or found[pair]
                else own._ref
                for pair, own in self._directions.items()
            )
            unchanged = tuple(n for n, member in enumerate(members) if isinstance(member, Ref))
            job: Job = Bundle(members, unchanged)
        else:
            job = self._changed(search, weights, protect, fuzzy, found[self.langs])
        notes = [f"{key}={search[key]}" for key in sorted(search)] + ["reweighted"] * bool(weights)
        notes += [] if protect is None else ["bare" if protect is False else "protected"]
        notes += [] if fuzzy is None else [f"fuzzy={fuzzy}"]
        notes += [f"with {title_of(listed(given)[0])}" for given in guidance.values() if given]
        subject, given = " ".join([self._label, *notes]), [*listed(glossary), *listed(memory)]
        return System._ask(self._session, job, subject, name, priority, given)

    def load(self, device: str | None = None) -> Translator:
        """Load it into this process, to translate a few lines at a time without jobs.

        `device` is "cpu" or "cuda". By default networks run on a GPU if there is one.
        """
        check_one_pair(self)
        settings = self._session.settings
        # A store of its own pins its copies of a bucket's files only until they are loaded.
        store = Store(settings.store, settings.cache, settings.cache_bytes)
        try:
            return self._session.reading(
                lambda: Translator(self._result, store, device, installed_tool)
            )
        finally:
            store.release()

    def save(self, path: FilePath, *, format: str | None = None) -> None:
        """Write it, with all its parts, as a folder that `import_model` loads.

        With `format="moses"`, write a statistical system as a folder that Moses loads.
        """
        session, folder = self._session, destination(path, folder=True)
        if format is None:
            self._save_folder(folder)
            return
        if format != "moses":
            raise InputError('The one other format that a system can be saved in is "moses".')
        self._check_engine(
            TableSystem, "a phrase-based or hierarchical system can be saved for Moses"
        )
        if not self._traits.tokenized:
            warnings.warn(
                f"{self._label} was trained on raw text, and Moses does not have mtfarm's "
                "tokenizer. For a model meant for Moses, add the corpus with tokenized=True.",
                stacklevel=2,
            )
        for part in filter(self._result.get, ("glossary", "memory")):
            warnings.warn(f"{self._label} has a {part}, which Moses will not use.", stacklevel=2)
        with saving(session.store) as save:
            scratch = save.scratch(folder)
            convert(session, "export_moses", folder=scratch, system=self._result)
            for file in sorted(scratch.iterdir(), key=lambda file: file.name == "moses.ini"):
                with explaining(folder / file.name):
                    shutil.move(file, save.draft(folder / file.name))

    def save_lattice(self, sentence: str, path: FilePath, *, margin: float = math.inf) -> None:
        """Write the search lattice of a sentence, or its paths within `margin` of the best score.

        A path that ends in .dot or .gv gets Graphviz. Any other gets OpenFst's text format, and
        the same path with .syms added gets the symbols, unless it is a stream.
        """
        self._check_engine(PhraseSystem, "a phrase-based system has lattices")
        margin = check_number("margin", margin, 0, math.inf)
        (line,), file = check_lines([sentence]), output_path(self, path)
        order: Json = {"line": line, "margin": margin}
        with saving(self._session.store) as save:
            order["path"] = save.draft(file)
            if not (is_graphviz(file) or is_stream(file)):
                order["symbols"] = save.draft(output_path(self, f"{file}.syms"))
            convert(self._session, "export_lattice", system=self._result, **order)

    def save_tree(self, sentence: str, path: FilePath) -> None:
        """Write a hierarchical system's derivation of a sentence: for Graphviz if the path ends in
        .dot or .gv, and else as indented rules.
        """
        self._check_engine(HieroSystem, "a hierarchical system has trees")
        self._draw("export_tree", sentence, path)

    def save_network(self, sentence: str, path: FilePath) -> None:
        """Write a combination's confusion network of a sentence for Graphviz."""
        self._check_engine(ConfusionSystem, "combine's systems have networks")
        session, subject = self._session, f"a line for {self._label}"
        text = lines_as_text(session, [sentence], self.langs[0], self._traits.tokenized)
        members = (Ref(member["job"], self._traits) for member in self._result["members"])
        asked = [Translation._ask(session, Translate(job, text, 1), subject) for job in members]
        self._draw("export_network", sentence, path, texts=[found.lines()[0] for found in asked])

    def save_report(self, path: FilePath) -> None:
        """Write the report of a system from `train` as one HTML page.

        With several pairs, it links to a page for each beside it, such as `report.en-pl.html`.
        """
        if not self._from_train:
            raise InputError(f"{self._label} is not from train. Use farm.evaluate(…).save(path).")
        page, session = output_path(self, check_page(destination(path))), self._session
        pages: dict[System, Path] = {self: page}
        if self._traits.pairs:
            pages = {own: page_of_pair(page, pair) for pair, own in self._directions.items()}
        with saving(session.store) as save:
            for own, file in pages.items():
                evaluation = Evaluation._recorded(session, own.stats["evaluation"])
                write_report(evaluation, save.draft(file), own)
            if self._traits.pairs:
                write_index(self, page, save.draft(page))

    @property
    def _from_train(self) -> bool:
        return not any(own._traits.engine for own in self._directions.values())

    @property
    def _directions(self) -> dict[Pair, "System"]:
        """The ordinary system of each pair. This waits for none of them."""
        if not self._traits.pairs:
            return {self.langs: self}
        members, found = views.job(self._session.database, self.id).params["members"], {}
        for pair, member in zip(self.pairs, members, strict=True):
            own = System._recorded(self._session, member["$job"])
            found[pair] = replace(own, _subject=f"{self._label}:{'-'.join(pair)}")
        return found

    @property
    def _known(self) -> "System":
        """Itself or, for a system from `train`, the one that is chosen, which this waits for."""
        check_one_pair(self)
        if self._traits.engine:
            return self
        return replace(System._recorded(self._session, self.stats["system"]), name=self._label)

    @property
    def _engine(self) -> type[Stored]:
        return engine_named(self._known._traits.engine or "")

    def _fitting(self, data: Handle) -> "System":
        """Itself or, if it has several pairs, the one for this text's or corpus's languages."""
        if not self._traits.pairs:
            return self
        source, target, *_ = *data._traits.langs, None
        if len(closest_pairs(self.pairs, source, target)) > 1:
            check_one_pair(self)
        return self._directions[choose_pair(self.pairs, source, target, self._label)]

    def _changed(
        self,
        search: Json,
        weights: Mapping[str, float] | None,
        protect: Patterns | bool | None,
        fuzzy: float | bool | None,
        guidance: Mapping[str, Input],
    ) -> Job:
        changed = {} if weights is None else self._checked_weights(weights)
        job = self._searching(search, changed)
        job = replace(job, protect=_protection(protect), fuzzy=self._threshold(fuzzy))
        if not guidance:
            return job
        system, memory = self._known._ref, guidance.get("memory")
        base = job if search or changed or protect is not None or job.fuzzy else system
        indexed = memory and IndexMemory(memory, near=not self._traits.tokenized)
        guide = Guide(base, guidance.get("glossary"), indexed)
        return merging(self._session.database, guide, system)

    def _searching(self, search: Json, weights: dict[str, float]) -> WithOptions:
        system, kind, base = self._known, self._engine.settings, None
        own = [field.name for field in fields(kind)]
        others = {key: value for key, value in search.items() if key not in own}
        if others and issubclass(system._engine, RescoredSystem):
            reranked = System._recorded(self._session, system._result["base"]["job"])
            base = reranked._searching(others, {})
            search = {key: value for key, value in search.items() if key in own}
        elif others and issubclass(system._engine, Combination):
            raise InputError(
                f"{self._label} is a combination, which has only {'=, '.join(own)}=. To set a "
                f"member's {min(others)}=, give that member to with_options and combine again."
            )
        settings = settings_from(kind, search)
        options = {key: getattr(settings, key) for key in sorted(search)}
        return WithOptions(system._ref, options, weights, base)

    def _threshold(self, fuzzy: float | bool | None) -> Json | None:
        if fuzzy is None or fuzzy is False:
            return None if fuzzy is None else {"least": False}
        if self._traits.tokenized:
            raise InputError(f"{self._label} is tokenized, and only raw text has near matches.")
        return {"least": FUZZY if fuzzy is True else check_number("fuzzy", fuzzy, LEAST_FUZZY, 1)}

    def _checked_weights(self, weights: Mapping[str, float]) -> dict[str, float]:
        if not self._engine.tunable():
            raise InputError(f"{self._label} is {self._engine.engine}, and has no weights.")
        if not isinstance(weights, Mapping) or not all(isinstance(key, str) for key in weights):
            raise InputError('weights must map names to numbers, as in {"lm0": 0.5}.')
        return {key: check_number(key, weights[key], -1e30, 1e30) for key in sorted(weights)}

    def _to_fine_tune(self, corpus: Handle) -> "System":
        """A system from `train` gives its neural member."""
        check_match(corpus, self)
        found = {} if self._traits.engine else {c["name"]: c for c in self.stats["candidates"]}
        neural = found.get("neural")
        system = System._recorded(self._session, neural["id"]) if neural else self
        if ENGINES.get(system._traits.engine or "") is not NeuralSystem:
            raise InputError(f"init must be a neural system, and {self._label} is not.")
        return system

    def _save_folder(self, folder: Path) -> None:
        """Only what the same project saved there is replaced without a backup."""
        store, file = self._session.store, folder / FILE
        recipe, project = recipe_of(self._session, self.wait().id), self._session.settings.project

        def mark() -> str:
            return sha256(f"{project}/{file_hash(file)}".encode()).hexdigest()

        with explaining(folder):
            ours = file.is_file() and is_own_output(store, file, mark())
            self._session.reading(
                lambda: save_system(store, self._result, folder, recipe=recipe, ours=ours)
            )
            note_output(store, file, mark())

    def _draw(self, conversion: str, sentence: str, path: FilePath, **more: Any) -> None:
        (line,) = check_lines([sentence])
        with drafting(self, path) as draft:
            convert(self._session, conversion, system=self._result, line=line, path=draft, **more)

    def _check_engine(self, kind: type[Stored], ability: str) -> None:
        if not issubclass(self._engine, kind):
            raise InputError(f"{self._label} is {self._engine.engine}. Only {ability}.")


def _protection(protect: Patterns | bool | None) -> Json | None:
    if protect is None or isinstance(protect, bool):
        return None if protect is None else {"bare": not protect}
    patterns = check_patterns(protect if isinstance(protect, list | tuple | set) else [protect])
    return {"patterns": sorted(patterns), "bare": False} if patterns else None
