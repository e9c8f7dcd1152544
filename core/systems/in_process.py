"""A system's whole tree in this process. The farm makes a job of each of the same steps."""

from dataclasses import replace

from mtfarm.core.systems.base import System, Task, Translated, joint_protection, system_of
from mtfarm.core.systems.guidance import load_glossary, load_indexes, load_memory, stacked
from mtfarm.core.systems.recall import Recall
from mtfarm.core.systems.runtime import Json, Runtime


def load_tree(system: System, runtime: Runtime, outer: Json | None = None) -> None:
    """Load all that `translate` will use. `outer` is the glossary of the systems above this one."""
    glossary = stacked(outer, system.tree.get("glossary"))
    if system.takes_terms:
        load_glossary(glossary, system.convention, runtime)
    if memory := system.tree.get("memory"):
        load_memory(memory, runtime)
        load_indexes(memory, runtime)
    system.load(runtime)
    for part, _ in system.children:
        load_tree(system_of(part["tree"]), runtime, glossary)


def translate(system: System, task: Task, runtime: Runtime) -> Translated:
    """Answer from the memory, or else run the children's steps and then the system's own."""
    if (recall := Recall(system, task, runtime)).exact or recall.near:
        rest = replace(task, lines=recall.sources)
        drafts = translate(system.without_memory(), rest, runtime) if rest.lines else Translated([])
        return recall.answer(drafts)
    glossary = stacked(task.glossary, system.tree.get("glossary"))
    protect = joint_protection(task.protect, system.tree.get("protect"))
    fuzzy = task.fuzzy or system.tree.get("fuzzy")
    task = replace(task, glossary=glossary, protect=protect, fuzzy=fuzzy)
    below = [
        translate(system_of(part["tree"]), replace(task, nbest=nbest), runtime)
        for part, nbest in system.children
    ]
    result = system.step(task, below, runtime)
    return replace(result, reports=[report for own in (*below, result) for report in own.reports])
