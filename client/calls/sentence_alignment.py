"""`align_sentences`: a corpus from documents that translate each other."""

from dataclasses import replace
from typing import Any

from mtfarm.calls import Calls
from mtfarm.calls.arguments import (
    FilePath,
    check_path,
    language_pair,
    lists_settings,
    settings_from,
    title_of,
)
from mtfarm.core.errors import InputError
from mtfarm.core.io.checks import check_flag
from mtfarm.core.sentence_align.settings import PairingSettings
from mtfarm.files.origins import note_origins
from mtfarm.handles.corpora import Corpus
from mtfarm.report.notices import warn_of_sides
from mtfarm.workers.job import Json
from mtfarm.workers.kinds.align.sentences import AlignSentences
from mtfarm.workers.kinds.data.corpora import AddText
from mtfarm.workers.texts import ChunkWriter


class PairingCalls(Calls):
    @lists_settings(PairingSettings)
    def align_sentences(
        self,
        source: FilePath,
        target: FilePath,
        *,
        langs: tuple[str, str],
        tokenized: bool = False,
        lowercase: bool = False,
        encoding: str | None = None,
        name: str | None = None,
        priority: int = 0,
        **settings: Any,
    ) -> Corpus:
        """Pair the sentences of a document and its translation, or of two folders of them.

        Documents are plain text, or in any format of one language that `translate` reads.
        `.matches` has each pair's confidence, and the sentences without a partner.
        """
        from mtfarm.core.sentence_align.folders import match_files
        from mtfarm.core.sentence_align.paragraphs import read_paragraphs

        langs, chosen = language_pair(langs), settings_from(PairingSettings, settings)
        check_flag("tokenized", tokenized)
        check_flag("lowercase", lowercase)
        chosen = replace(chosen, split=chosen.split and not tokenized)
        source, target = check_path(source), check_path(target)
        if (folders := source.is_dir()) != target.is_dir() and source.exists() and target.exists():
            raise InputError(f"Give two files or two folders, not {source} and {target}.")
        pairs, alone = match_files(source, target, langs) if folders else ([(source, target)], [])
        left_out = [f"Left out: {note}" for note in alone]
        writers, files = [ChunkWriter(self._session.store) for _ in langs], list[Json]()
        for pair in pairs:
            try:
                sides = [
                    read_paragraphs(file, lang, encoding, chosen.split)
                    for file, lang in zip(pair, langs, strict=True)
                ]
            except InputError as error:
                if not files and pair is pairs[-1]:
                    raise
                left_out.append(f"Left out: {error}")
                continue
            for writer, paragraphs in zip(writers, sides, strict=True):
                for paragraph in paragraphs:
                    writer.write(paragraph)
            title = pair[0].relative_to(source).as_posix() if folders else source.name
            files.append({"name": title, "lines": list(map(len, sides))})
        ours, theirs = (
            AddText(tuple(writer.finish()), lang, tokenized)
            for writer, lang in zip(writers, langs, strict=True)
        )
        job = AlignSentences(ours, theirs, tuple(files), lowercase, chosen, tuple(left_out))
        warn_of_sides(source, target, langs, same=source.resolve() == target.resolve())
        subject = f"sentences of {title_of(source)}"
        corpus = Corpus._ask(self._session, job, subject, name, priority, [source, target])
        note_origins(corpus, [file for pair in pairs for file in pair])
        return corpus
