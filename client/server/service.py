"""The systems that a server has loaded: choosing among them, and following their names."""

import threading
import time
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache, partial

from mtfarm.core.errors import InputError
from mtfarm.core.text.language_pairs import Pair, closest_pairs, spelled
from mtfarm.server.access import Access
from mtfarm.server.corrections import Corrections
from mtfarm.server.direction import Direction
from mtfarm.server.metrics import Metrics
from mtfarm.server.refusals import Refusal, log
from mtfarm.server.sources import Source

#: How often names are looked up, and how long one is left alone after a failure.
FOLLOW_SECONDS = 2.0
RETRY_SECONDS = 30.0

_MAX_CODE_CHARS = 40


@dataclass
class _Served:
    source: Source
    version: Hashable = None
    directions: list[Direction] = field(default_factory=list)
    #: When it was last found that it cannot be followed, unless it has been followed since.
    failed: float | None = None


class Service:
    def __init__(
        self,
        sources: Sequence[Source],
        corrections: Corrections,
        key: str | None = None,
        device: str | None = None,
    ) -> None:
        self.corrections, self.access, self.metrics = corrections, Access(key), Metrics()
        self._device, self._served = device, [_Served(source) for source in sources]
        for served in self._served:
            self._update(served)

    def directions(self, name: str = "") -> list[Direction]:
        """Return those of the system with this name or, if there is none, those of all."""
        named = [served for served in self._served if served.source.name == name]
        return [own for served in named or self._served for own in served.directions]

    @property
    def pairs(self) -> tuple[Pair, ...]:
        return tuple(dict.fromkeys(own.langs for own in self.directions()))

    def names(self, langs: Pair) -> list[str]:
        """Return the names of the systems that have this pair."""
        having = (s for s in self._served if any(own.langs == langs for own in s.directions))
        return [served.source.name for served in having]

    def direction(self, source: str, target: str, name: str = "") -> Direction:
        """Return the first that fits the languages best, of the named system if that has one."""
        for directions in self.directions(name), self.directions():
            found = fitting(tuple(dict.fromkeys(own.langs for own in directions)), source, target)
            if len(found) == 1:
                return next(own for own in directions if own.langs == found[0])
        if found:
            raise Refusal(400, f"Those languages could be {spelled(found)}. Give the region.")
        raise Refusal(400, f"That language pair is not supported. There is {spelled(self.pairs)}.")

    def follow(self, stop: threading.Event) -> None:
        while not stop.wait(FOLLOW_SECONDS):
            self.refresh()

    def refresh(self) -> None:
        """Load each system that has changed. The old one answers until then, or if that fails."""
        for served in self._served:
            if served.failed and time.monotonic() < served.failed + RETRY_SECONDS:
                continue
            try:
                self._update(served)
                served.failed = None
            except Exception as error:
                if not served.failed:
                    log.warning("%s stays as it was loaded. %s", served.source.name, error)
                served.failed = time.monotonic()
        self.metrics.stale.set(sum(bool(served.failed) for served in self._served))

    def _update(self, served: _Served) -> None:
        """A request keeps the direction that it was given, so replacing that drops none."""
        if (version := served.source.version()) == served.version:
            return
        translators = served.source.load(self._device)
        pairs = [own.langs for own in translators]
        served.directions = [
            Direction(own, self.corrections, partial(_is_for, own.langs), self.metrics)
            for own in translators
        ]
        served.version = version
        log.info("Loaded %s: %s", served.source.name, spelled(pairs))


def fitting(pairs: tuple[Pair, ...], source: str | None, target: str) -> list[Pair]:
    """Return the pairs that fit a client's codes best. A `source` of `None` fits any."""
    is_code = max(len(source or ""), len(target)) <= _MAX_CODE_CHARS
    return _closest(pairs, source, target) if is_code else []


@lru_cache(maxsize=1024)
def _closest(pairs: tuple[Pair, ...], source: str | None, target: str) -> list[Pair]:
    with suppress(InputError):
        return closest_pairs(pairs, source, target)
    return []


@lru_cache(maxsize=1024)
def _is_for(langs: Pair, corrected: Pair) -> bool:
    """Whether a correction holds for these languages: `pt` does for `pt-BR`, and `pt-PT` not."""
    return bool(_closest((langs,), *corrected)) and all(
        ours == theirs or "-" not in ours or "-" not in theirs
        for ours, theirs in zip(langs, corrected, strict=True)
    )
