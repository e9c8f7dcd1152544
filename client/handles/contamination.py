"""The ways in which a system has seen the corpus that it is scored on, found from its lineage.

The evaluation's job checks what a system's own tree records: its training sources and its memory.
This checks the texts of the jobs behind it, so it cannot see behind an imported system.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from math import ceil
from typing import TYPE_CHECKING

from mtfarm.core.text.languages import same_language
from mtfarm.db import views
from mtfarm.db.store import LostBlob
from mtfarm.handles.handle import Handle
from mtfarm.session import Session
from mtfarm.workers.job import Json
from mtfarm.workers.texts import read_chunk

if TYPE_CHECKING:
    from mtfarm.core.text.holdout import Fingerprints

#: Of a longer text, this many chunks at even intervals are read: a million lines at most.
MAX_CHUNKS = 100

#: Different sources can have one translation, so this share of the references may recur by chance.
#: In the short messages of software, nearly 3% do.
CHANCE_SHARE = 0.05

_TRAINED = "One of its models was trained on {} references."
_TUNED = "It, or a part of it, was tuned on {} sentences, which flatters its scores."
_VALIDATED = "One of its networks was validated on {} sentences, which flatters its scores."
_SELECTED = "Its data was selected to resemble {} sentences, which flatters its scores."
_TUNED_ON_ALL = "It, or a part of it, was tuned on this corpus, which flatters its scores."

#: For each kind of job that learns from a text or corpus, that parameter and its warning.
_USES = {
    **dict.fromkeys(("train_lm", "prepare_neural_lm"), ("text", _TRAINED)),
    **dict.fromkeys(("encode_corpus", "prepare_nmt"), ("corpus", _TRAINED)),
    **dict.fromkeys(("tune", "rescore", "fit_mixture"), ("dev", _TUNED)),
    **dict.fromkeys(("train_nmt", "train_neural_lm", "train_joint"), ("dev", _VALIDATED)),
    **dict.fromkeys(("select", "select_text"), ("like", _SELECTED)),
}


def contamination(evaluation: Handle) -> list[list[str]]:
    """The warnings for each system. They wait for the evaluation, as its whole lineage does."""
    rows, uses = evaluation._result["systems"], dict[str, set[tuple[str, str]]]()
    *steps, last = evaluation.lineage()
    for step in steps:
        uses[step["id"]] = set(_uses_of(step)).union(*map(uses.__getitem__, step["inputs"]))
    test = _TestSet(evaluation._session, last["params"]["corpus"]["$job"])
    return [
        test.warnings(uses[system["$job"]], row["overlap"])
        for system, row in zip(last["params"]["systems"], rows, strict=True)
    ]


def _uses_of(step: Json) -> Iterator[tuple[str, str]]:
    """The warning and the id of the data that this job learned from, if it learned from any."""
    if step["kind"] in _USES and step["params"].get("method") != "random":
        parameter, warning = _USES[step["kind"]]
        yield warning, step["params"][parameter]["$job"]


class _TestSet:
    """Finds a corpus's lines in other jobs' texts. A chunk that `gc` has removed is passed over."""

    def __init__(self, session: Session, corpus: str) -> None:
        self._session, self._corpus = session, corpus
        self._sides = self._texts(corpus)
        #: The lines that each chunk shares with each side, by the chunk's hash and that side.
        self._shared: dict[tuple[str, int], set[int]] = {}

    def warnings(self, uses: set[tuple[str, str]], overlap: int) -> list[str]:
        """`overlap` counts the sources that the system is already known to be trained on."""
        jobs, total, warnings = defaultdict(list), self._sides[0]["lines"], []
        for warning, job in uses:
            jobs[warning].append(job)
        if self._corpus in jobs[_TUNED]:
            warnings.append(_TUNED_ON_ALL)
            del jobs[_TUNED]
            jobs.pop(_VALIDATED, None)
        for warning in _TRAINED, _TUNED, _VALIDATED, _SELECTED:
            if warning == _TRAINED:
                texts = [text for job in jobs[warning] for text in self._texts(job)]
                first_side, least = 1, overlap + CHANCE_SHARE * total
            else:
                texts = [text for job in jobs[warning] for text in self._texts(job)[:1]]
                first_side, least = 0, 0
            if (count := self._count(texts, first_side)) > least:
                sampled = any(len(text["chunks"]) > MAX_CHUNKS for text in texts)
                warnings.append(
                    warning.format(f"{'at least ' * sampled}{count:,} of the {total:,}")
                )
        return warnings

    def _count(self, texts: list[Json], first_side: int) -> int:
        """How many lines are in those texts, on any side from the `first_side`."""
        lines = set[int]()
        for side in range(first_side, len(self._sides)):
            for text in texts:
                if same_language(text["lang"], self._sides[side]["lang"]):
                    for chunk in text["chunks"][:: ceil(len(text["chunks"]) / MAX_CHUNKS) or 1]:
                        with suppress(LostBlob):
                            lines |= self._shared_with(chunk, side)
        return len(lines)

    def _shared_with(self, chunk: Json, side: int) -> set[int]:
        import numpy as np

        if (key := (chunk["file"]["sha256"], side)) not in self._shared:
            ours = self._fingerprints[side]
            found = np.isin(ours, self._read([chunk])) & (ours != 0)
            self._shared[key] = set(np.flatnonzero(found).tolist())
        return self._shared[key]

    @cached_property
    def _fingerprints(self) -> list["Fingerprints"]:
        return [self._read(side["chunks"]) for side in self._sides]

    def _read(self, chunks: list[Json]) -> "Fingerprints":
        from mtfarm.core.text.holdout import fingerprints

        store = self._session.store
        return fingerprints(line for chunk in chunks for line in read_chunk(store, chunk))

    def _texts(self, job_id: str) -> list[Json]:
        """A corpus's sides, or a text alone. A job that has yet to run again has none."""
        result = views.job(self._session.database, job_id).result
        return list(result.get("sides", [result])) if result else []
