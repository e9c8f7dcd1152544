"""What a training records about text. It becomes the system's `text`: see `TextRules`."""

from mtfarm.core.text.rules import NUMBER_FIELDS
from mtfarm.db.store import Store
from mtfarm.workers.job import Json


def recorded_rules(store: Store, sides: list[Json], parent: Json | None = None) -> Json:
    """Return `{"text": …}` for a system that is trained on these sides, starting from `parent`.

    Tokenized text has no rules, and gives an empty dict.
    """
    if sides[0]["tokenized"]:
        return {}
    inherited = parent.get("text", {}) if parent else {}
    return {"text": {name: inherited[name] for name in NUMBER_FIELDS if name in inherited}}
