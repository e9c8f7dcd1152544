"""Loading a stored glossary. A runner keeps the last one.

A glossary's `sides` are the two texts of its terms. A stack of glossaries has two for each.
"""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING

from mtfarm.core.text.convention import Convention
from mtfarm.db.store import Store
from mtfarm.workers.job import Json
from mtfarm.workers.texts import read_text

if TYPE_CHECKING:
    from mtfarm.core.translate.glossary import Glossary


def stacked(*glossaries: Json | None) -> Json | None:
    """One glossary with the terms of all these. For a term that several have, the first wins."""
    distinct = {json.dumps(own, sort_keys=True): own for own in glossaries if own}
    sides = [side for own in distinct.values() for side in own["sides"]]
    return {"sides": sides} if sides else None


def read_terms(stored: Json, store: Store) -> Iterator[tuple[str, str]]:
    from mtfarm.core.translate.glossary import merge_terms

    sides = [read_text(store, side) for side in stored["sides"]]
    layers = zip(sides[::2], sides[1::2], strict=True)
    return merge_terms(zip(source, target, strict=True) for source, target in layers)


def load_glossary(stored: Json | None, convention: Convention, store: Store) -> "Glossary | None":
    return _load(json.dumps(stored), convention, store) if stored else None


@lru_cache(maxsize=1)
def _load(stored: str, convention: Convention, store: Store) -> "Glossary":
    from mtfarm.core.translate.glossary import Glossary

    return Glossary(read_terms(json.loads(stored), store), convention)
