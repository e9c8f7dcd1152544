"""A system that translates by itself: an `Engine` within the text pipeline."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

from mtfarm.core.systems.base import System, Task, Translated
from mtfarm.core.systems.guidance import load_glossary
from mtfarm.core.systems.runtime import Json, Runtime
from mtfarm.core.translate.engine import Engine

if TYPE_CHECKING:
    from mtfarm.core.translate.pipeline import Pipeline, TranslatedLine


class DecodingSystem(System):
    takes_terms = True
    #: What the stats call its search.
    search_name: ClassVar[str | None] = None

    def load(self, runtime: Runtime) -> Engine:
        raise NotImplementedError

    def step(self, task: Task, below: Sequence[Translated], runtime: Runtime) -> Translated:
        lines = self._pipeline(self.load(runtime), task, runtime).translate(task.lines)
        return self._translated(task, lines, {"device": "cpu", "search": self.search_name})

    def _pipeline(self, engine: Engine, task: Task, runtime: Runtime) -> "Pipeline":
        from mtfarm.core.translate.pipeline import Pipeline

        glossary = load_glossary(task.glossary, self.convention, runtime)
        return Pipeline(engine, self.rules_for(task), task.nbest, glossary)

    def _translated(self, task: Task, lines: list["TranslatedLine"], report: Json) -> Translated:
        failures = {n: (task.lines[n], why) for n, own in enumerate(lines) if (why := own.failure)}
        passed = {n for n, own in enumerate(lines) if own.passed}
        return Translated([line.hypotheses for line in lines], failures, [report], passed)
