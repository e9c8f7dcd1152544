"""A system's stored glossary and memory.

A glossary's `sides` are the two texts of its terms, and a stack of glossaries has two for each. A
target that is forbidden starts with `term_status.FORBIDDEN`. The glossary reaches every engine
under the system. A memory has its `files`, and answers before any of them.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from mtfarm.core.systems.base import System, Translated
from mtfarm.core.systems.runtime import Files, Json, Runtime
from mtfarm.core.text.convention import Convention
from mtfarm.core.translate.engine import Hypothesis

if TYPE_CHECKING:
    from mtfarm.core.translate.glossary import Glossary
    from mtfarm.core.translate.memory import Memory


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
    from mtfarm.core.translate.memory import Memory

    return runtime.model(Memory, runtime.folder(stored["files"]))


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
