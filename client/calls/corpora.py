"""The calls of `Farm` that add texts and corpora."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from mtfarm.calls import Calls
from mtfarm.calls.arguments import (
    FilePath,
    check_handle,
    language_pair,
    listed,
    title_of,
)
from mtfarm.core.errors import InputError, NoPairs
from mtfarm.core.io.checks import check_flag
from mtfarm.core.text.languages import parse_language, same_language
from mtfarm.files.inputs import file_as_text, pairs_as_texts
from mtfarm.files.origins import note_origins
from mtfarm.handles.corpora import Corpus, Text
from mtfarm.handles.handle import Handle
from mtfarm.report.notices import warn_of_sides
from mtfarm.workers.job import Input
from mtfarm.workers.kinds.data.corpora import AddCorpus, AddText, check_line_counts


class AddingCalls(Calls):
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
        check_flag("tokenized", tokenized)
        check_flag("lowercase", lowercase)
        job = file_as_text(self._session, path, parse_language(lang), tokenized, encoding)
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

        Those are TMX, XLIFF, PO, TSV or CSV: one, a list, or a folder of them. Several targets are
        several references.
        """
        langs = language_pair(langs)
        check_flag("tokenized", tokenized)
        check_flag("lowercase", lowercase)
        sides: Sequence[Input]
        if target is None and not isinstance(source, Text):
            sides = pairs_as_texts(self._session, listed(source), langs, tokenized, encoding)
        else:
            sides = self._sides([source, *listed(target)], langs, tokenized, encoding)
        if isinstance(sides[0], AddText) and not sides[0].chunks:
            raise NoPairs(f"{source} is empty, or has no finished translation. A corpus needs one.")
        lowered = {side.traits.lowercase for side in sides}
        if len(lowered) > 1 and not lowercase:
            raise InputError("One side has lowercase=True, and so must this corpus.")
        job = AddCorpus(tuple(sides), lowercase or all(lowered))
        given = [*listed(source), *listed(target)]
        corpus = Corpus._ask(self._session, job, title_of(given[0]), name, priority, given)
        note_origins(corpus, given)
        return corpus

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
                sides.append(text := file_as_text(self._session, side, lang, tokenized, encoding))
                counts.append((str(side), sum(chunk["lines"] for chunk in text.chunks)))
        if counts:
            check_line_counts(counts)
        for target, side in zip(given[1:], sides[1:], strict=True):
            if isinstance(sides[0], AddText) and isinstance(side, AddText) and side.chunks:
                warn_of_sides(given[0], target, langs, same=sides[0].chunks == side.chunks)
        return sides
