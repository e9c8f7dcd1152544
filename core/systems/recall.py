"""What a system's memory has for some lines, and what its engine must translate beside that."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from mtfarm.core.systems.base import System, Task, Translated
from mtfarm.core.systems.faults import line_check
from mtfarm.core.systems.guidance import match_finder, remembered, with_remembered
from mtfarm.core.systems.runtime import Runtime

if TYPE_CHECKING:
    from mtfarm.core.translate.near_matches import Matches


class Recall:
    """The farm makes one to plan a shard, and an equal one to finish it."""

    def __init__(self, system: System, task: Task, runtime: Runtime) -> None:
        self._system, self._task, self._runtime = system, task, runtime
        #: The translations of the lines that the memory has, by their numbers.
        self.exact = remembered(system, task.lines, runtime)
        self._rest = [line for n, line in enumerate(task.lines) if n not in self.exact]

    @cached_property
    def near(self) -> dict[int, "Matches"]:
        """The near matches of the other lines, which are numbered among themselves."""
        stored = self._system.tree.get("memory")
        finder = match_finder(self._system, stored, self._runtime, self._task) if stored else None
        found = enumerate(map(finder.matches, self._rest)) if finder else ()
        return {number: matches for number, matches in found if matches}

    @cached_property
    def sources(self) -> list[str]:
        """What the engine gets: the lines with no exact match, and then what a repair needs."""
        parts = (own for matches in self.near.values() for own in matches)
        needed = dict.fromkeys(text for part, match in parts for text in (part, match.source))
        known = set(self._rest)
        return self._rest + [text for text in needed if text not in known]

    def answer(self, drafts: Translated) -> Translated:
        """Return the lists of the task's lines, given the engine's for the `sources`."""
        count = len(self._rest)
        lists, passed = drafts.lists[:count], {n for n in drafts.passed if n < count}
        for number, text in self._repairs(drafts):
            # It keeps the draft's scores, by which the review rates it.
            lists[number] = [replace(lists[number][0], text=text, links=None)]
        failures = {n: why for n, why in drafts.failures.items() if n < count}
        return with_remembered(self.exact, Translated(lists, failures, drafts.reports, passed))

    def _repairs(self, drafts: Translated) -> Iterable[tuple[int, str]]:
        """Yield each line that a near match changes. It passes the check if its draft does."""
        if not self.near:
            return
        from mtfarm.core.translate.near_matches import repaired_line

        best = enumerate(own[0] for own in drafts.lists)
        whole = {n: own.text for n, own in best if not (own.cut or n in drafts.failures)}
        texts = {self.sources[number]: text for number, text in whole.items()}
        check = line_check(self._system, self._runtime, self._task)
        for number in sorted(self.near.keys() & whole.keys()):
            text = repaired_line(self._rest[number], whole[number], self.near[number], texts, check)
            if text != whole[number]:
                yield number, text
