"""Handles to what is trained: alignments, language models and systems."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from mtfarm.arguments import (
    FilePath,
    check_handle,
    check_match,
    check_path,
    listed,
    settings_from,
    title_of,
)
from mtfarm.converting import convert
from mtfarm.core.checks import check_integer, check_number
from mtfarm.core.errors import InputError
from mtfarm.core.text.reading import check_lines
from mtfarm.core.text.spreadsheets import write_table
from mtfarm.evaluation import Evaluation
from mtfarm.handle import Handle
from mtfarm.importing import import_pairs
from mtfarm.products import Corpus, Translation
from mtfarm.report import write_report
from mtfarm.workers.engines import ENGINES, STATISTICAL
from mtfarm.workers.job import Input, Job, Ref
from mtfarm.workers.kinds.alignment import doubts_about, lengths_of, load_links
from mtfarm.workers.kinds.corpora import AddCorpus, AddText
from mtfarm.workers.kinds.guidance import Guide, IndexMemory
from mtfarm.workers.kinds.systems import WithOptions
from mtfarm.workers.kinds.tokens import load_sides
from mtfarm.workers.kinds.translation import Translate
from mtfarm.workers.saving import save_system
from mtfarm.workers.texts import write_chunks

#: A glossary or a memory.
Pairs = Corpus | FilePath | Sequence[FilePath]


class Alignment(Handle):
    """Links between the tokens of each pair of a corpus."""

    @property
    def langs(self) -> tuple[str, str]:
        return cast(tuple[str, str], self._traits.langs)

    def save(
        self,
        path: FilePath,
        source_path: FilePath | None = None,
        target_path: FilePath | None = None,
    ) -> None:
        """Write a line of `i-j` links for each pair, source first and from 0.

        With two more paths, also write the tokens that the links count.
        """
        from mtfarm.core.align.pharaoh import write_links

        if (source_path is None) != (target_path is None):
            raise InputError("To save the tokens, give both source_path and target_path.")
        given = [path] if source_path is None else [path, source_path, target_path]
        path, *sides = paths = list(map(check_path, given))
        if len({file.resolve() for file in paths}) < len(paths):
            raise InputError("The links and the two sides' tokens need three different files.")
        write_links(path, load_links(self._session.store, alignment := self._result))
        if sides:
            convert(self._session, "export_tokens", alignment=alignment, paths=sides)

    def save_dictionary(
        self, path: FilePath, *, min_count: int = 2, min_probability: float = 0.1
    ) -> None:
        """Write each word's translations as CSV or TSV, with their counts and probabilities."""
        from mtfarm.core.align.dictionary import dictionary
        from mtfarm.core.text.words import JOINER, SPACE

        check_integer("min_count", min_count, 1, 10**12)
        least, path = check_number("min_probability", min_probability, 0, 1), check_path(path)
        store, alignment, (source, target) = self._session.store, self._result, self.langs
        signs = "" if self._traits.tokenized else JOINER + SPACE
        parts = load_sides(store, alignment), load_links(store, alignment)
        header = [source, target, "links", f"p({target} | {source})", f"p({source} | {target})"]
        write_table(path, header, dictionary(*parts, signs, min_count, least))

    def save_drawing(self, line: int, path: FilePath) -> None:
        """Draw the links of one pair as SVG. Lines count from 1."""
        if (path := check_path(path)).suffix.lower() != ".svg":
            raise InputError(f"A drawing is SVG, so {path} must end in .svg.")
        check_integer("line", line, 1, self.stats["pairs"])
        convert(self._session, "export_links", path=path, alignment=self._result, line=line)

    def score(self, gold: FilePath, *, encoding: str | None = None) -> dict[str, Any]:
        """`aer`, `precision` and `recall` in per cent, over the first `pairs`, which `gold` covers.

        In `gold`, `i-j` is a sure link and `i?j` a possible one.
        """
        from mtfarm.core.align.scoring import read_gold, score

        gold, store, alignment = check_path(gold), self._session.store, self._result
        for doubt in doubts_about(store, alignment, read_gold(gold, encoding)[1]):
            warnings.warn(f"{gold}: {doubt}", stacklevel=2)
        return score(load_links(store, alignment), gold, lengths_of(store, alignment), encoding)


class LanguageModel(Handle):
    """Probabilities of the sentences of one language."""

    @property
    def lang(self) -> str:
        return self._traits.langs[0]

    def save(self, path: FilePath) -> None:
        """Write an ARPA file, compressed if the path ends in .gz, .bz2, .xz or .zst."""
        self._check_ngrams("can be saved as ARPA")
        convert(self._session, "export_arpa", path=check_path(path), lm=self._result)

    def _check_ngrams(self, ability: str) -> None:
        if self._traits.engine != "ngram":
            raise InputError(f"{self._label} is not one n-gram model, and only such {ability}.")


class System(Handle):
    """Something that translates."""

    @property
    def langs(self) -> tuple[str, str]:
        return cast(tuple[str, str], self._traits.langs)

    @property
    def lms(self) -> list[LanguageModel]:
        """The language models behind the features `lm0`, `lm1` and so on."""
        return [
            LanguageModel._recorded(self._session, job_id) for job_id in self._known._traits.lms
        ]

    def with_options(
        self,
        *,
        glossary: Pairs | None = None,
        memory: Pairs | None = None,
        weights: Mapping[str, float] | None = None,
        encoding: str | None = None,
        name: str | None = None,
        priority: int = 0,
        **search: Any,
    ) -> "System":
        """The same model with other search settings, such as `beam=`. Nothing is retrained.

        `glossary` and `memory` are each a corpus, or files or a folder that `add_corpus` reads.
        `weights` replace those of the features that they name.
        """
        settings = settings_from(ENGINES[self._engine].search, search)
        options = {key: getattr(settings, key) for key in sorted(search)}
        notes = [f"{key}={search[key]}" for key in options]
        changed = {} if weights is None else self._checked_weights(weights)
        notes += ["reweighted"] * bool(changed)
        job: Job = WithOptions(self._known._ref, options, changed)
        if glossary is not None or memory is not None:
            terms, pairs = (
                self._pairs("glossary", glossary, encoding),
                self._pairs("memory", memory, encoding),
            )
            job = Guide(
                job if options or changed else self._known._ref, terms, pairs and IndexMemory(pairs)
            )
            notes += [f"with {title_of(listed(given)[0])}" for given in (glossary, memory) if given]
        return System._ask(self._session, job, " ".join([self._label, *notes]), name, priority)

    def save(self, folder: FilePath, *, format: str | None = None) -> None:
        """Write it, with all its parts, as a folder that `import_model` loads.

        With `format="moses"`, write a statistical system as a folder that Moses loads.
        """
        if format is None:
            session, path = self._session, check_path(folder)
            session.reading(lambda: save_system(session.store, self._result, path))
            return
        if format != "moses":
            raise InputError('The one other format that a system can be saved in is "moses".')
        self._check_engine(
            STATISTICAL, "a phrase-based or hierarchical system can be saved for Moses"
        )
        if not self._traits.tokenized:
            warnings.warn(
                f"{self._label} was trained on raw text, and Moses does not have mtfarm's "
                "tokenizer. For a model meant for Moses, add the corpus with tokenized=True.",
                stacklevel=2,
            )
        convert(self._session, "export_moses", folder=check_path(folder), system=self._result)

    def save_lattice(self, sentence: str, path: FilePath, *, margin: float = math.inf) -> None:
        """Write the search lattice of a sentence, or its paths within `margin` of the best score.

        A path that ends in .dot or .gv gets Graphviz. Any other gets OpenFst's text format, and
        the same path with .syms added gets the symbols.
        """
        self._check_engine(["phrase"], "a phrase-based system has lattices")
        (line,) = check_lines([sentence])
        order = {"line": line, "margin": check_number("margin", margin, 0, math.inf)}
        convert(
            self._session, "export_lattice", path=check_path(path), system=self._result, **order
        )

    def save_tree(self, sentence: str, path: FilePath) -> None:
        """Write a hierarchical system's derivation of a sentence: for Graphviz if the path ends in
        .dot or .gv, and else as indented rules.
        """
        self._check_engine(["hiero"], "a hierarchical system has trees")
        (line,) = check_lines([sentence])
        convert(self._session, "export_tree", path=check_path(path), system=self._result, line=line)

    def save_network(self, sentence: str, path: FilePath) -> None:
        """Write a combination's confusion network of a sentence for Graphviz."""
        self._check_engine(["confusion"], "combine's systems have networks")
        (line,), session, system = check_lines([sentence]), self._session, self._result
        text = AddText(
            tuple(write_chunks(session.store, [line])), self.langs[0], self._traits.tokenized
        )
        jobs = [
            Translate(Ref(member["job"], self._traits), text, 1) for member in system["members"]
        ]
        translations = [Translation._ask(session, job, f"a line for {self._label}") for job in jobs]
        order = {"line": line, "texts": [translation.lines()[0] for translation in translations]}
        convert(session, "export_network", path=check_path(path), system=system, **order)

    def save_report(self, path: FilePath) -> None:
        """Write the report of a system from `train` as one HTML page."""
        if self._traits.engine:
            raise InputError(f"{self._label} is not from train. Use farm.evaluate(…).save(path).")
        write_report(
            Evaluation._recorded(self._session, self.stats["evaluation"]), check_path(path), self
        )

    @property
    def _known(self) -> "System":
        """Itself or, for a system from `train`, the one that is chosen, which this waits for."""
        if self._traits.engine:
            return self
        return replace(System._recorded(self._session, self.stats["system"]), name=self._label)

    @property
    def _engine(self) -> str:
        return self._known._traits.engine or ""

    def _checked_weights(self, weights: Mapping[str, float]) -> dict[str, float]:
        if ENGINES[self._engine].fixed is None:
            raise InputError(f"{self._label} is {self._engine}, and has no weights.")
        if not isinstance(weights, Mapping) or not all(isinstance(key, str) for key in weights):
            raise InputError('weights must map names to numbers, as in {"lm0": 0.5}.')
        return {key: check_number(key, weights[key], -1e30, 1e30) for key in sorted(weights)}

    def _pairs(self, argument: str, given: Pairs | None, encoding: str | None) -> Input | None:
        if given is None:
            return None
        if isinstance(given, Handle):
            check_handle(self._session, argument, given, Corpus)
            check_match(self, given)
            return given._ref
        if not listed(given):
            return None
        sides = import_pairs(self._session, listed(given), self.langs, encoding)
        if not sides[0]:
            title = title_of(listed(given)[0])
            raise InputError(f"The {argument} {title} is empty, or has no finished translation.")
        traits = self._traits
        texts = (AddText(*side, traits.tokenized) for side in zip(sides, self.langs, strict=True))
        return AddCorpus(tuple(texts), traits.lowercase)

    def _to_fine_tune(self, corpus: Handle) -> "System":
        """A system from `train` gives its neural member."""
        check_match(corpus, self)
        found = [] if self._traits.engine else self.stats["candidates"]
        system = next(
            (System._recorded(self._session, c["id"]) for c in found if c["name"] == "neural"), self
        )
        if system._traits.engine != "neural":
            raise InputError(f"init must be a neural system, and {self._label} is not.")
        return system

    def _check_engine(self, engines: Sequence[str], ability: str) -> None:
        if (engine := self._engine) not in engines:
            raise InputError(f"{self._label} is {engine}. Only {ability}.")
