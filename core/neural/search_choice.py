"""Which search a model gets on its device, and why it did not get a faster one."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.neural.ensemble import members_of
from mtfarm.core.neural.model import Model
from mtfarm.core.neural.search import Lengths, Search
from mtfarm.core.neural.settings import SearchSettings
from mtfarm.core.neural.static.check import disagreement, random_sources
from mtfarm.core.neural.static.search import StaticSearch, is_transformer

CTRANSLATE, GRAPHS, STATIC, PLAIN = "CTranslate2", "CUDA graphs", "static", "plain"

#: The sentences of the race between two searches, and the pieces of each side.
RACE_SENTENCES, RACE_PIECES = 256, 24

#: What a library or a device raises when it cannot run a network.
_FAILURES = (ImportError, OSError, RuntimeError, ValueError, LookupError, AttributeError)


@dataclass(frozen=True)
class Choice:
    #: `None` is the plain search.
    search: Search | None = None
    #: A sentence for each faster search that the model should have had.
    fallbacks: tuple[str, ...] = ()
    #: What else the log should say.
    notes: tuple[str, ...] = ()


class Searches:
    """A model's fast searches in one precision. Each is made when it is first needed."""

    def __init__(self, model: Model, precision: str) -> None:
        self._model, self.precision = model, precision
        self._gpu = model.device.type != "cpu"
        self._made: dict[str, Search] = {}
        self._choices: dict[bool, Choice] = {}
        #: Whether a search was left out of a choice for lack of memory.
        self._cramped = False

    def choose(self, settings: SearchSettings) -> Choice:
        """CTranslate2 has no ensembles and no length offset, and another coverage penalty."""
        network = self._model.network
        suits = len(members_of(network)) == 1
        suits &= not settings.length_offset and not settings.coverage_penalty
        if not is_transformer(network) or not (suits or self._gpu):
            return Choice()
        if suits not in self._choices:
            self._choices[suits] = (
                self._for_gpu(suits) if self._gpu else self._first_of([CTRANSLATE])
            )
        return self._choices[suits]

    def named(self, name: str) -> Search:
        """That search, unchecked. It raises an error if it cannot run here."""
        if name not in (CTRANSLATE, GRAPHS, STATIC) or not is_transformer(self._model.network):
            raise InputError(f"A {self._model.config.arch} model has no search named {name!r}.")
        if name not in self._made and name == CTRANSLATE:
            from mtfarm.core.neural.ctranslate import FastSearch

            self._made[name] = FastSearch(self._model, self.precision)
        elif name not in self._made:
            precision = self.precision if self._gpu else "float32"
            self._made[name] = StaticSearch(self._model, precision, graphs=name == GRAPHS)
        return self._made[name]

    def forget_shortage(self) -> None:
        """Memory that an earlier job lacked may be free now, so undo what was done without it."""
        for search in self._made.values():
            search.restore_batches()
        if self._cramped:
            self._choices.clear()
        self._cramped = False

    def release(self) -> None:
        """Drop every search, and with them the choices."""
        for name in list(self._made):
            self._drop(name)
        self._choices.clear()

    def _for_gpu(self, suits_ctranslate: bool) -> Choice:
        ours = self._first_of([GRAPHS, STATIC])
        # CTranslate2 adds up a beam's totals in the network's precision, and bfloat16 has 8 bits.
        if not suits_ctranslate or (ours.search and self.precision == "bfloat16"):
            return ours
        theirs = self._first_of([CTRANSLATE])
        if not ours.search:
            return replace(theirs, fallbacks=ours.fallbacks + theirs.fallbacks)
        if not theirs.search:
            return replace(ours, notes=theirs.fallbacks)
        own_seconds = self._seconds(ours.search)
        try:
            their_seconds = self._seconds(theirs.search)
        except _FAILURES as error:
            self._drop(CTRANSLATE)
            return replace(ours, notes=(_refusal(CTRANSLATE, error),))
        note = (
            f"A trial took {own_seconds * 1000:.0f} ms with the {ours.search.name} search, "
            f"and {their_seconds * 1000:.0f} ms with {CTRANSLATE}."
        )
        if their_seconds < own_seconds:
            ours.search.release()
            return Choice(theirs.search, ours.fallbacks, (note,))
        self._drop(CTRANSLATE)
        return replace(ours, notes=(note,))

    def _first_of(self, names: Sequence[str]) -> Choice:
        """The first that runs here and, if it is ours, agrees with the plain search."""
        fallbacks: list[str] = []
        for name in names:
            try:
                search = self.named(name)
                if name == CTRANSLATE or not (cause := disagreement(search, self._model)):
                    return Choice(search, tuple(fallbacks))
                fallbacks.append(f"The {name} search was not used, since in its check {cause}.")
            except _FAILURES as error:
                fallbacks.append(_refusal(name, error))
                self._cramped |= isinstance(error, torch.OutOfMemoryError)
            self._drop(name)
        return Choice(None, tuple(fallbacks))

    def _seconds(self, search: Search) -> float:
        """The time of a second run, when kernels are loaded and graphs captured."""
        sources = random_sources(self._model, [RACE_PIECES] * RACE_SENTENCES)
        length = min(RACE_PIECES, self._model.limit(RACE_PIECES))
        lengths = Lengths(length, [length] * len(sources))
        for _ in range(2):
            started = time.perf_counter()
            search.search(sources, SearchSettings(), 1, Host(), lambda: None, False, lengths)
        return time.perf_counter() - started

    def _drop(self, name: str) -> None:
        if search := self._made.pop(name, None):
            search.release()
        torch.cuda.empty_cache()


def _refusal(name: str, error: Exception) -> str:
    cause = str(error).strip().partition("\n")[0].rstrip(".")
    return f"The {name} search could not run: {type(error).__name__}: {cause}."
