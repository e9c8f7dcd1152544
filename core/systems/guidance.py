"""A system's stored glossary and memory.

A glossary's `sides` are the two texts of its terms, and a stack of glossaries has two for each. A
target that is forbidden starts with `term_status.FORBIDDEN`. The glossary reaches every engine
under the system. A memory has its `files`, and answers before any of them. For near matches it also
has `indexes`, each with its `files` and the newest last, unless it is tokenized or 0.1.0 made it.
A system's `fuzzy` has the `least` similarity that is used, or `False`. The outermost one decides.

To give corrections to a system that is loaded in this process, use `with_pairs`.
"""

import json
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from mtfarm.core.systems.base import System, Task, Translated, system_of
from mtfarm.core.systems.runtime import Files, Json, Runtime
from mtfarm.core.text.convention import Convention
from mtfarm.core.translate.engine import Hypothesis
from mtfarm.core.translate.settings import FUZZY

if TYPE_CHECKING:
    from mtfarm.core.text.similarity import NearMatch
    from mtfarm.core.translate.glossary import Glossary
    from mtfarm.core.translate.match_index import MatchIndex
    from mtfarm.core.translate.memory import Memory
    from mtfarm.core.translate.near_matches import MatchFinder


class _Added(NamedTuple):
    """A layer of a memory that exists only in this process."""

    pairs: list[tuple[str, str]]
    memory: "Memory"
    match_index: "MatchIndex"


def stacked(*glossaries: Json | None) -> Json | None:
    """Return one glossary with the terms of all. For a term that several have, the first wins."""
    distinct = {json.dumps(own, sort_keys=True): own for own in glossaries if own}
    sides = [side for own in distinct.values() for side in own["sides"]]
    return {"sides": sides} if sides else None


def read_terms(stored: Json, files: Files) -> Iterator[tuple[str, str]]:
    from mtfarm.core.text.casing import lower
    from mtfarm.core.translate.glossary import merge_terms

    def lines(side: Json) -> list[str]:
        text = b"".join(files.read(chunk["file"]) for chunk in side["chunks"]).decode()
        return (lower(text, side["lang"]) if side["lowercase"] else text).split("\n")[:-1]

    sides = list(map(lines, stored["sides"]))
    layers = zip(sides[::2], sides[1::2], strict=True)
    return merge_terms(zip(source, target, strict=True) for source, target in layers)


def load_glossary(
    stored: Json | None, convention: Convention, runtime: Runtime
) -> "Glossary | None":
    return (
        runtime.model(_glossary, json.dumps(stored), convention, runtime.files) if stored else None
    )


def load_memory(stored: Json, runtime: Runtime) -> "Memory":
    from mtfarm.core.translate.memory import LayeredMemory, Memory

    own = [runtime.model(Memory, runtime.folder(stored["files"]))] if "files" in stored else []
    return LayeredMemory(own + [layer.memory for layer in stored.get("added", ())])


def load_indexes(stored: Json, runtime: Runtime) -> list["MatchIndex"]:
    from mtfarm.core.translate.match_index import MatchIndex

    folders = (runtime.folder(index["files"]) for index in stored.get("indexes", ()))
    own = [runtime.model(MatchIndex, folder) for folder in folders]
    return own + [layer.match_index for layer in stored.get("added", ())]


def with_pairs(system: System, pairs: Iterable[tuple[str, str]]) -> System:
    """Return the system with these (source, target) pairs on top of its memory, if it has one.

    They count at once, as exact and as near matches, and the last pair with a source wins. As in
    any memory, one that would break its source's format is not used. The result translates with
    the runtime of `system`, which is unchanged, and can be given more pairs in turn. It cannot be
    stored or saved. A call takes time in proportion to its pairs, on average.
    """
    from mtfarm.core.text.casing import lower
    from mtfarm.core.translate.match_index import MatchIndex, write_index
    from mtfarm.core.translate.memory import Memory, write_memory

    form, stored = system.convention, system.tree.get("memory") or {}
    added, layers = list(pairs), list(stored.get("added", ()))
    if form.lowercase:
        added = [(lower(s, form.source_lang), lower(t, form.target_lang)) for s, t in added]
    # Each layer is over twice as large as the next, so there are few to search.
    while layers and len(layers[-1].pairs) <= 2 * len(added):
        added = layers.pop().pairs + added
    with tempfile.TemporaryDirectory(prefix="mtfarm-") as scratch:
        write_memory(added, folder := Path(scratch))
        write_index((source for source, _ in added), form.source_lang, folder)
        layers.append(_Added(added, Memory(folder), MatchIndex(folder)))
    return type(system)(system.tree | {"memory": stored | {"added": layers}})


def match_finder(
    system: System, stored: Json, runtime: Runtime, task: Task
) -> "MatchFinder | None":
    """Return what finds near matches in one of the system's memories, if it is to use them."""
    least = next(filter(None, [task.fuzzy, *system.layers("fuzzy")]), {"least": FUZZY})["least"]
    if not (least and stored.keys() & {"indexes", "added"}) or system.rules_for(task).verbatim:
        return None
    if any(own.by_place for own in system.walk()):  # It could not translate a match's source.
        return None
    from mtfarm.core.translate.near_matches import MatchFinder

    memory, indexes = load_memory(stored, runtime), load_indexes(stored, runtime)
    return MatchFinder(memory, indexes, system.convention, least)


def near_matches(system: System, runtime: Runtime) -> Callable[[str], list["NearMatch"]] | None:
    """Return what gives the near matches that a line's translation drew on, if any line's did."""
    found = (match_finder(system, stored, runtime, Task(())) for stored in system.layers("memory"))
    finders = list(filter(None, found))

    def matches(line: str) -> list["NearMatch"]:
        first = next(filter(None, (finder.matches(line) for finder in finders)), ())
        return [match for _, match in first]

    return matches if finders else None


def without_unused_indexes(system: System, outer: Json | None = None) -> Json:
    """Return its tree without the indexes, and so the sources, that `fuzzy=False` leaves unused."""
    tree, fuzzy = dict(system.tree), outer or next(iter(system.layers("fuzzy")), None)
    if fuzzy and not fuzzy["least"] and tree.get("memory"):
        tree["memory"] = {"files": tree["memory"]["files"]}

    def rewritten(part: Json) -> Json:
        below = outer or tree.get("fuzzy")
        return part | {"tree": without_unused_indexes(system_of(part["tree"]), below)}

    if "base" in tree:
        tree["base"] = rewritten(tree["base"])
    if "members" in tree:
        tree["members"] = list(map(rewritten, tree["members"]))
    return tree


def remembered(system: System, lines: Sequence[str], runtime: Runtime) -> dict[int, str]:
    """Return the translations that the system's own memory has, by the lines' numbers."""
    stored = system.tree.get("memory")
    return load_memory(stored, runtime).recall(lines) if stored else {}


def with_remembered(found: dict[int, str], rest: Translated) -> Translated:
    """Put the matches, which have no features, among the lists of the other lines."""
    numbers, others = range(len(found) + len(rest.lists)), iter(rest.lists)
    lists = [[Hypothesis(found[n], 0.0, {})] if n in found else next(others) for n in numbers]
    places = [n for n in numbers if n not in found]
    failures = {places[n]: failure for n, failure in rest.failures.items()}
    return replace(rest, lists=lists, failures=failures, passed={places[n] for n in rest.passed})


def _glossary(stored: str, convention: Convention, files: Files) -> "Glossary":
    from mtfarm.core.translate.glossary import Glossary

    return Glossary(read_terms(json.loads(stored), files), convention)
