"""One language pair of a served system, with its queue and its corrections."""

import asyncio
import re
import threading
import unicodedata
from collections.abc import Callable, Sequence
from contextlib import suppress

from mtfarm.core.documents.files import one_line
from mtfarm.core.documents.segments.wrapping import row_pairs
from mtfarm.core.errors import InputError
from mtfarm.core.systems.base import Task
from mtfarm.core.text.language_pairs import Pair
from mtfarm.core.text.line_files import check_lines
from mtfarm.server.batches import Answer, Batcher
from mtfarm.server.corrections import Corrections
from mtfarm.server.metrics import Metrics
from mtfarm.server.refusals import MAX_SEGMENTS, log, too_large
from mtfarm.server.texts import Text, segmented
from mtfarm.translator import Translator

#: Requests of more characters are segmented in a thread, so that others are answered meanwhile.
_SHORT_CHARS = 2_000

#: What Weblate sends in place of a message's placeholder, and needs back unchanged.
_WEBLATES_MARK = re.compile(r"\[X\d+X\]")


class Direction:
    """`owns` says whether the corrections for a pair of languages are for this one."""

    def __init__(
        self,
        translator: Translator,
        corrections: Corrections,
        owns: Callable[[Pair], bool],
        metrics: Metrics,
    ) -> None:
        self.langs, self.queue = translator.langs, Batcher(self._translate_lines, metrics)
        self._translator, self._corrections, self._owns = translator, corrections, owns
        #: Corrections of whole texts, which keep their line breaks and need no turn in the queue.
        self._approved: dict[str, str] = {}
        #: The same as lines, which the translator's thread has yet to put into its memory.
        self._pending: list[tuple[str, str]] = []
        #: How many of the corrections it has seen.
        self._learned, self._learning = 0, threading.Lock()
        self._notices = set[str]()
        self.learn()
        with suppress(InputError):  # The first translation loads kernels, which no client awaits.
            self._translate_lines(["Test."], 1)

    def learn(self) -> None:
        """Take in the corrections that have come since the last call."""
        with self._learning:
            for correction in self._corrections.taken[self._learned :]:
                source_lang, target_lang, source, target = correction
                if source and target and self._owns((source_lang, target_lang)):
                    pairs = [*row_pairs(source, target), (source, target)]
                    self._approved |= {_key(ours): theirs.strip() for ours, theirs in pairs}
                    self._pending += [(_key(ours), one_line(theirs)) for ours, theirs in pairs]
                self._learned += 1

    async def translate(
        self, texts: Sequence[str], *, html: bool = False, nbest: int = 1
    ) -> list[Answer]:
        def segment() -> list[Text]:
            self.learn()
            return [self._segmented(text, html) for text in texts]

        is_short = sum(map(len, texts)) <= _SHORT_CHARS
        parts = segment() if is_short else await asyncio.to_thread(segment)
        if len(lines := [line for part in parts for line in part.lines]) > MAX_SEGMENTS:
            raise too_large(MAX_SEGMENTS, "segments")
        answers = iter(await self.queue.translate(lines, nbest))
        return [part.answer([next(answers) for _ in part.lines]) for part in parts]

    def _segmented(self, text: str, html: bool) -> Text:
        # A correction without tags is plain text, which a page gets escaped, by its segments.
        whole = self._approved.get(_key(text)) if not html or text.count("</") else None
        if whole or not text.strip():
            return Text([], lambda _: text.replace(text.strip(), whole or "", 1))
        return segmented(text, self.langs, html=html)

    def _translate_lines(self, lines: list[str], nbest: int) -> list[Answer]:
        if new := self._pending[:]:
            self._translator._remember(new)
            del self._pending[: len(new)]
        distinct, answers = list(dict.fromkeys(lines)), {}
        has_marks = any(map(_WEBLATES_MARK.search, distinct))
        protect = {"patterns": [_WEBLATES_MARK.pattern]} if has_marks else None
        task = Task(list(check_lines(distinct)), nbest, protect=protect)
        found, faults = self._translator._run(task)
        for number, (line, own) in enumerate(zip(distinct, found.lists, strict=True)):
            if number in found.failures:  # Its cause may quote another client's line.
                faults[number] = "The engine failed, so the text was copied untranslated."
            elif own[0].cut:
                faults[number] = "The translation was cut off at the model's length limit."
            reasons = [faults[number]] if number in faults else []
            answers[line] = Answer([hypothesis.text for hypothesis in own], reasons)
        notices = {said for report in found.reports for said in report.get("fallbacks", ())}
        for notice in sorted(notices - self._notices):
            log.warning("%s", notice)
        self._notices |= notices
        return [answers[line] for line in lines]


def _key(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())
