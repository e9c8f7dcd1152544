"""The calls of `Farm` that add texts and corpora."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mtfarm.calls import Calls
from mtfarm.calls.arguments import (
    FilePath,
    check_handle,
    check_path,
    language_pair,
    listed,
    paths_among,
    title_of,
)
from mtfarm.core.documents.corpora.line_inputs import are_documents
from mtfarm.core.documents.corpora.segments import Choice
from mtfarm.core.documents.formats import FORMATS, format_of_pairs
from mtfarm.core.errors import InputError, NoPairs
from mtfarm.core.io.checks import check_flag
from mtfarm.core.text.languages import parse_language, same_language
from mtfarm.files.inputs import file_as_rows, file_as_text, pairs_as_rows
from mtfarm.files.origins import note_origins
from mtfarm.files.pair_files import PairFile, find_pair_files, pair_sides
from mtfarm.files.stored_rows import in_order
from mtfarm.handles.corpora import Corpus, Text
from mtfarm.handles.handle import Handle
from mtfarm.report.notices import warn_of_sides
from mtfarm.workers.job import Input, Json
from mtfarm.workers.kinds.data.corpora import AddCorpus, AddText, check_line_counts


class AddingCalls(Calls):
    def add_text(
        self,
        path: FilePath,
        *,
        lang: str,
        tokenized: bool = False,
        lowercase: bool = False,
        column: str | None = None,
        encoding: str | None = None,
        name: str | None = None,
        priority: int = 0,
    ) -> Text:
        """Add a file of lines in one language.

        Of JSON Lines, Parquet and WMT's formats it takes the texts in `lang`, or those of the key,
        translator or system that `column` names.
        """
        check_flag("tokenized", tokenized)
        check_flag("lowercase", lowercase)
        choice = Choice(purpose="text", column=column)
        job = file_as_text(self._session, path, parse_language(lang), tokenized, encoding, **choice)
        job = replace(job, lowercase=lowercase)
        text = Text._ask(self._session, job, title_of(path), name, priority, [path])
        note_origins(text, [path])
        return text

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

        Those are tables, JSON Lines, Parquet, WMT's test sets, memories and catalogues: one, a
        list, or a folder of them. Several targets are several references. A source and a target may
        also be two documents, such as `en.json` and `de.json`, or two folders of them.
        """
        langs = language_pair(langs)
        check_flag("tokenized", tokenized)
        check_flag("lowercase", lowercase)
        given = [*listed(source), *listed(target)]
        sides: Sequence[Input]
        if files := _pair_files(source, target, langs, encoding):
            rows = pairs_as_rows(self._session, paths_among(given), files, langs, encoding)
            texts, columns = enumerate(rows["texts"]), rows["columns"]
            sides = [AddText(tuple(own), langs[min(n, 1)], tokenized) for n, own in texts]
        else:
            sides, columns = self._sides([source, *listed(target)], langs, tokenized, encoding)
        if isinstance(sides[0], AddText) and not sides[0].chunks:
            raise NoPairs(f"{source} is empty, or has no finished translation. A corpus needs one.")
        lowered = {side.traits.lowercase for side in sides}
        if len(lowered) > 1 and not lowercase:
            raise InputError("One side has lowercase=True, and so must this corpus.")
        job = AddCorpus(tuple(sides), lowercase or all(lowered), tuple(columns))
        corpus = Corpus._ask(self._session, job, title_of(given[0]), name, priority, given)
        note_origins(corpus, given)
        return corpus

    def _sides(
        self, given: list[Any], langs: tuple[str, str], tokenized: bool, encoding: str | None
    ) -> tuple[list[Input], list[Json]]:
        """Return the texts, and the columns of the first file that has any."""
        if len(given) < 2 or any(side is None for side in given):
            raise InputError("A corpus needs a target: a path, a Text, or a list of them.")
        sides: list[Input] = []
        firsts: list[Input] = []  # A file may hold several references.
        counts, columns = list[tuple[str, int]](), list[Json]()
        for side in given:
            lang, other = langs[::-1] if sides else langs
            if isinstance(side, Handle):
                check_handle(self._session, "A side", side, Text)
                if not same_language(found := side._traits.langs[0], lang):
                    raise InputError(f"{side._label} is in {found}, and langs= says {lang}.")
                if side._traits.tokenized != tokenized:
                    raise InputError(
                        f"{side._label} has tokenized={not tokenized}, and so must this corpus."
                    )
                sides.append(side._ref)
                firsts.append(side._ref)
                continue
            choice = Choice(purpose="target" if sides else "source", other=other, suites=False)
            rows = file_as_rows(self._session, side, lang, encoding, **choice)
            texts = in_order(self._session.store, str(side), rows, columns)
            sides += [AddText(tuple(chunks), lang, tokenized) for chunks in texts]
            counts.append((str(side), sum(chunk["lines"] for chunk in texts[0])))
            firsts.append(sides[-len(texts)])
            columns = columns or rows["columns"]
        if counts:
            check_line_counts(counts)
        for target, side in zip(given[1:], firsts[1:], strict=True):
            if isinstance(sides[0], AddText) and isinstance(side, AddText) and side.chunks:
                warn_of_sides(given[0], target, langs, same=sides[0].chunks == side.chunks)
        return sides, columns


def _pair_files(
    source: Any, target: Any, langs: tuple[str, str], encoding: str | None
) -> list[PairFile]:
    """Return the files that give whole pairs, which is none if the sides are lines."""
    if target is None and not isinstance(source, Text):
        return find_pair_files(list(map(check_path, listed(source))), langs, encoding)
    if len(given := [source, *listed(target)]) == len(paths := paths_among(given)) == 2:
        ours, theirs = paths
        if ours == theirs and FORMATS[format_of_pairs(ours)].columns:
            return [PairFile(ours)]
        if (ours.is_dir() and theirs.is_dir()) or are_documents(ours, theirs, langs):
            return pair_sides(ours, theirs, langs)
    return []
