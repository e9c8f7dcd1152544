"""Finding the lines of a system's translation that fail the check."""

from typing import TYPE_CHECKING

from mtfarm.core.systems.base import System, Task, Translated
from mtfarm.core.systems.guidance import load_glossary, load_memory, stacked
from mtfarm.core.systems.runtime import Runtime

if TYPE_CHECKING:
    from mtfarm.core.translate.line_check import LineCheck


def line_check(system: System, runtime: Runtime, task: Task | None = None) -> "LineCheck":
    """Return the system's check, with the terms and patterns that a `task` adds to its own."""
    from mtfarm.core.translate.line_check import LineCheck

    task = task or Task(())
    terms = stacked(task.glossary, *system.layers("glossary"))
    return LineCheck(system.rules_for(task), load_glossary(terms, system.convention, runtime))


def failed_checks(
    system: System, task: Task, found: Translated, runtime: Runtime
) -> dict[int, str] | None:
    """Map each line whose best translation fails the check to the first reason.

    Lines that were copied or cut off are left out. Tokenized text is for experiments, where the
    check would only cost time, so it gets `None`.
    """
    if system.convention.tokenized:
        return None
    check, failed = line_check(system, runtime, task), {}
    memories = [load_memory(stored, runtime) for stored in system.layers("memory")]
    matches = [memory.recall(task.lines) for memory in memories]
    for line, (source, (best, *_)) in enumerate(zip(task.lines, found.lists, strict=True)):
        if line in found.failures or best.cut:
            continue
        if line in found.passed:
            faults = check.forbidden(source, best.text)
        else:
            approved = any(own.get(line) == best.text for own in matches)
            faults = check.faults(source, best.text, approved=approved)
        if faults:
            failed[line] = faults[0].reason
    return failed
