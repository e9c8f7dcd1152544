"""Loading a stored glossary. A runner keeps the last one."""

import json
from functools import lru_cache
from typing import TYPE_CHECKING

from mtfarm.core.text.convention import Convention
from mtfarm.db.store import Store
from mtfarm.workers.job import Json
from mtfarm.workers.texts import read_text

if TYPE_CHECKING:
    from mtfarm.core.text.glossary import Glossary


def load_glossary(stored: Json | None, convention: Convention, store: Store) -> "Glossary | None":
    return _load(json.dumps(stored), convention, store) if stored else None


@lru_cache(maxsize=1)
def _load(stored: str, convention: Convention, store: Store) -> "Glossary":
    from mtfarm.core.text.glossary import Glossary

    sides = (read_text(store, side) for side in json.loads(stored)["sides"])
    return Glossary(zip(*sides, strict=True), convention)
