"""A user's own function or command as a system. Its `call` names the tool and its settings."""

import threading
from collections.abc import Callable, Iterable, Sequence
from itertools import islice

from mtfarm.core.errors import InputError
from mtfarm.core.systems.base import System, Task, Translated
from mtfarm.core.systems.runtime import Runtime
from mtfarm.core.translate.engine import Hypothesis

#: A tool runs with the store's keys out of the process's environment, so threads take turns.
_RUNNING = threading.RLock()


class ToolSystem(System):
    engine = "tool"
    keys = ("call",)
    joins_shards = False
    unsavable = "A system that runs a tool is not a model, and has no saved form."

    def load(self, runtime: Runtime) -> Callable[[list[str]], Iterable[str]]:
        if not runtime.tools:
            raise TypeError("This runtime was given no tools.")
        with _RUNNING:
            return runtime.tools(self.tree["call"])

    def step(self, task: Task, below: Sequence[Translated], runtime: Runtime) -> Translated:
        from mtfarm.core.translate.whole_lines import translate_whole

        call = self.tree["call"]

        def run(given: list[str]) -> list[str]:
            with _RUNNING:
                answers = list(islice(self.load(runtime)(given), 2 * len(given)))
            if len(answers) != len(given):
                raise InputError(
                    f"The tool {call['name']} gave {len(answers):,} lines for {len(given):,}. "
                    "A system must give one for each."
                )
            return answers

        texts = translate_whole(run, task.lines, self.rules_for(task))
        doubt = (
            f"This system does not record the code of the tool {call['name']}, so an edit to "
            "that would go unnoticed. Call tool_system again."
        )
        reports = [] if call.get("digest") else [{"fallbacks": [doubt]}]
        return Translated([[Hypothesis(text, 0.0, {})] for text in texts], reports=reports)
