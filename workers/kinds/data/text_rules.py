"""What a training records about text. It becomes the system's `text`: see `TextRules`."""

from collections.abc import Iterator
from itertools import chain, zip_longest

from mtfarm.core.text.convention import NORMALIZING
from mtfarm.core.text.rules import NUMBER_FIELDS
from mtfarm.db.store import Store
from mtfarm.workers.job import Json
from mtfarm.workers.texts import read_pairs

#: The sample of a corpus has this many stretches, of at most this many lines.
_STRETCHES, _STRETCH_LINES = 10, 20_000


def recorded_rules(
    store: Store, sides: list[Json], parent: Json | None = None, normalizing: int = NORMALIZING
) -> Json:
    """Return `{"text": …}` for a system that is trained on these sides, starting from `parent`.

    Tokenized text has no rules, and gives an empty dict.
    """
    from mtfarm.core.text.number_habits import number_habits

    if sides[0]["tokenized"]:
        return {}
    inherited = parent.get("text", {}) if parent else {}
    rules = {name: inherited[name] for name in NUMBER_FIELDS if name in inherited}
    rules |= number_habits(_sample(store, sides), (sides[0]["lang"], sides[1]["lang"]))
    return {"text": rules | {"normalizing": normalizing}}


def _sample(store: Store, sides: list[Json]) -> Iterator[tuple[str, str]]:
    """Yield pairs from all over the corpus, one from each of its stretches in turn."""
    step = -(-sides[0]["lines"] // _STRETCHES) or 1
    stretches = (
        read_pairs(store, sides, range(start, start + min(step, _STRETCH_LINES)))
        for start in range(0, sides[0]["lines"], step)
    )
    return filter(None, chain.from_iterable(zip_longest(*stretches)))
