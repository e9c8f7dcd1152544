"""Handles to alignments and language models."""

import warnings
from typing import Any, cast

from mtfarm.calls.arguments import FilePath, check_path
from mtfarm.core.errors import InputError
from mtfarm.core.io.checks import check_integer, check_number
from mtfarm.core.systems.language_models import NgramLm, lm_kind
from mtfarm.core.text.line_files import write_lines
from mtfarm.core.text.spreadsheets import write_table
from mtfarm.files.conversions import convert, converter
from mtfarm.files.destinations import is_stream
from mtfarm.files.edits import note_inputs
from mtfarm.files.origins import output_path
from mtfarm.files.outputs import drafting, saving
from mtfarm.handles.handle import Handle
from mtfarm.workers.kinds.align.words import doubts_about, lengths_of, load_links
from mtfarm.workers.kinds.data.tokens import load_sides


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
        from mtfarm.core.align.pharaoh import link_lines

        if (source_path is None) != (target_path is None):
            raise InputError("To save the tokens, give both source_path and target_path.")
        given = [path, *(side for side in (source_path, target_path) if side is not None)]
        with saving(store := self._session.store) as save:
            links, *sides = (save.draft(output_path(self, file)) for file in given)
            write_lines(links, link_lines(load_links(store, alignment := self._result)))
            if sides:
                convert(self._session, "export_tokens", alignment=alignment, paths=sides)

    def save_dictionary(
        self, path: FilePath, *, min_count: int = 2, min_probability: float = 0.1
    ) -> None:
        """Write each word's translations as CSV or TSV, with their counts and probabilities."""
        from mtfarm.core.align.dictionary import dictionary
        from mtfarm.core.text.tokenizer import JOINER, SPACE

        check_integer("min_count", min_count, 1, 10**12)
        least = check_number("min_probability", min_probability, 0, 1)
        path = output_path(self, path)
        store, alignment, (source, target) = self._session.store, self._result, self.langs
        signs = "" if self._traits.tokenized else JOINER + SPACE
        parts = load_sides(store, alignment), load_links(store, alignment)
        header = [source, target, "links", f"p({target} | {source})", f"p({source} | {target})"]
        with drafting(self, path) as draft:
            write_table(draft, header, dictionary(*parts, signs, min_count, least))

    def save_drawing(self, line: int, path: FilePath) -> None:
        """Draw the links of one pair as SVG. Lines count from 1."""
        if (path := output_path(self, path)).suffix.lower() != ".svg" and not is_stream(path):
            raise InputError(f"A drawing is SVG, so {path} must end in .svg.")
        check_integer("line", line, 1, self.stats["pairs"])
        with drafting(self, path) as draft:
            convert(self._session, "export_links", path=draft, alignment=self._result, line=line)

    def score(self, gold: FilePath, *, encoding: str | None = None) -> dict[str, Any]:
        """`aer`, `precision` and `recall` in per cent, over the first `pairs`, which `gold` covers.

        In `gold`, `i-j` is a sure link and `i?j` a possible one.
        """
        from mtfarm.core.align.aer import read_gold, score

        gold, store, alignment = check_path(gold), self._session.store, self._result
        note_inputs(store, [gold])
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
        with drafting(self, path) as draft, converter(self._session, "export_arpa") as export:
            export(path=draft, lm=self._result)

    def _check_ngrams(self, ability: str) -> None:
        if lm_kind(self._traits.engine) is not NgramLm:
            raise InputError(f"{self._label} is not one n-gram model, and only such {ability}.")
